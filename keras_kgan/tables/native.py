"""A DataFrame's own types: reading a column that has one, and giving it back."""

import base64
import decimal
from typing import Any

import numpy as np
import pandas as pd

from keras_kgan.tables.cells import Typed
from keras_kgan.tables.spelling import Spelling

_TYPES = pd.api.types
TEXTS = ("str", "string", "objects: string")


def as_text(column: pd.Series) -> pd.Series:
    codes, values = pd.factorize(column.astype(object))
    texts = np.array([*map(str, values), ""], object)
    return pd.Series(texts[codes], column.index, object, column.name)


def without_arrow(column: pd.Series) -> pd.Series:
    """A column of an Arrow type in the type that pandas has for it."""
    if not isinstance(column.dtype, pd.ArrowDtype):
        return column
    import pyarrow as pa

    return pa.array(column).to_pandas().set_axis(column.index).rename(column.name)


def arrow_name(arrow_type: Any) -> str:
    """An Arrow type as text. Its own name cannot always be read back."""
    import pyarrow as pa

    return base64.b64encode(pa.schema([("", arrow_type)]).serialize()).decode()


def as_arrow(column: pd.Series, name: str) -> Any:
    """The column as an Arrow array of the type that `arrow_name` gave."""
    import pyarrow as pa

    wanted = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(name)))[0].type
    values = pa.array(column, from_pandas=True)
    if isinstance(wanted, pa.BaseExtensionType):
        return values
    return (
        pa.nulls(len(values), wanted) if values.null_count == len(values) else values.cast(wanted)
    )


def seconds(column: pd.Series) -> pd.Series | None:
    """Dates on their own clock, periods, times and durations in seconds. Others give `None`."""
    held = _TYPES.infer_dtype(column) if column.dtype == object else ""
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    elif held in ("date", "datetime"):
        own = (
            column.map(lambda each: each.replace(tzinfo=None), "ignore")
            if held != "date"
            else column
        )
        column = own.astype("datetime64[us]")
    elif held in ("time", "timedelta"):
        column = pd.to_timedelta(column.map(str, "ignore") if held == "time" else column)
    if column.dtype.kind not in "mM":
        return None
    naive = column.dt.tz_localize(None) if column.dtype.kind == "M" else column
    ticks = naive.dt.as_unit("us").to_numpy().astype("int64")
    return pd.Series(ticks / 1e6, column.index).where(column.notna())


def _timed(column: pd.Series, values: pd.Series) -> Typed:
    present, held = values.dropna(), _TYPES.infer_dtype(column)
    fraction = ".%6f" if (present % 1).any() else ""
    if held == "time":
        return Typed("time", values, Spelling(date="%H:%M:%S" + fraction))
    if held.startswith("timedelta"):
        return Typed("duration", values, Spelling(date="%-d days %H:%M:%S" + fraction))
    clock = f" %H:%M:%S{fraction}" if (present % 86_400).any() else ""
    return Typed("date", values, Spelling(date="%Y-%m-%d" + clock))


def typed(column: pd.Series, kind: str | None) -> Typed | None:
    """A column as its type says, or `None` if it is to be read as text."""
    held = _TYPES.infer_dtype(column)
    if kind in (None, "boolean") and held == "boolean":
        return Typed("boolean", as_text(column).where(column.notna()))
    if kind is None and isinstance(column.dtype, pd.CategoricalDtype):
        return Typed("category", as_text(column).where(column.notna()))
    if column.count() and (values := seconds(column)) is not None:
        found = _timed(column, values)
        return found if kind in (None, found.kind) else None
    numeric = held in ("integer", "floating", "decimal", "mixed-integer-float")
    if kind not in (None, "number", "integer") or not numeric:
        return None
    # By way of text, a float32's 0.1 stays 0.1.
    short = column.dtype.kind == "f" and column.dtype.itemsize < 8
    values = (column.astype(str) if short else column).where(column.notna(), np.nan).astype(float)
    whole = bool((values.dropna() % 1 == 0).all() and values.abs().max() < 2**53)
    if np.isinf(values).any():
        row = np.isinf(values).idxmax()
        raise ValueError(f"Column {column.name!r} is infinite on row {row}. Use NaN for missing.")
    if not values.count() or (not whole and (kind == "integer" or held == "integer")):
        return None
    # Whole numbers such as 20240131 may be dates, which the reader of text decides.
    dated = kind is None and whole and values.min() >= 190_001 and held == "integer"
    if dated and (values.dropna() % 100 <= 31).all() and values.max() < 10**8:
        return None
    return Typed(kind or ("integer" if whole else "number"), values)


def dtype_name(column: pd.Series) -> str:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "ordered " * bool(column.dtype.ordered) + "category"
    return f"objects: {_TYPES.infer_dtype(column)}" if column.dtype == object else str(column.dtype)


def restored(column: pd.Series, name: str) -> pd.Series:
    """A column of numbers, dates or durations in the type that `dtype_name` gave."""
    if name.startswith("objects: "):
        ways = {
            "date": lambda each: each.date(),
            "time": lambda each: (pd.Timestamp(0) + each).time(),
            "decimal": lambda each: decimal.Decimal(str(each)),
        }
        way = ways.get(name.removeprefix("objects: "), lambda each: each)
        return pd.Series([None if pd.isna(each) else way(each) for each in column], dtype=object)
    dtype = _TYPES.pandas_dtype(name)
    if isinstance(dtype, pd.PeriodDtype):
        return column.dt.to_period(dtype.name[7:-1])
    if zone := getattr(dtype, "tz", None):
        standard = np.zeros(len(column), bool)
        column = column.dt.tz_localize(zone, ambiguous=standard, nonexistent="shift_forward")
    return column.astype(dtype)
