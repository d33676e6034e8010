"""Reads each cell alone. One that does not fit is missing, since an error would tell of it."""

import datetime
from typing import Any

import numpy as np
import pandas as pd

from keras_kgan.tables.io import pandas_types
from keras_kgan.tables.io.text import means_missing, unguarded
from keras_kgan.tables.kinds.base import Column
from keras_kgan.tables.kinds.quantities import Quantity

LARGEST = 1e30
# The kinds of NumPy type that hold each dimension's values as they are.
_TYPED: dict[str | None, str] = {"number": "iuf", "date": "M", "clock": "m"}


def as_text(cell: Any) -> str:
    # A reader types a column by all its cells. One empty cell turns whole numbers into floats, and
    # one text keeps durations from becoming those of pandas, which are spelled otherwise.
    if isinstance(cell, datetime.timedelta):
        return str(pd.Timedelta(cell))
    if isinstance(cell, datetime.datetime):
        return str(cell.date() if cell.time() == datetime.time() else cell.replace(tzinfo=None))
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _objects(series: pd.Series) -> list[Any]:
    # Out of Arrow, whole numbers beside an empty cell would be floats, and lose digits.
    own = series if series.dtype.kind in "iu" else pandas_types.without_arrow(series)
    own = (pandas_types.floats(own) if own.dtype.kind == "f" else own).astype(object)
    return own.where(own.notna(), "").tolist()


def texts(series: pd.Series) -> list[str]:
    """Each cell as text, which is empty for a missing one."""
    return [*map(as_text, _objects(series))]


def _values(column: Quantity, series: pd.Series) -> np.ndarray:
    typed = pandas_types.without_arrow(series)
    is_period = column.dimension == "date" and isinstance(typed.dtype, pd.PeriodDtype)
    if is_period or typed.dtype.kind in _TYPED[column.dimension]:
        return column.plain(typed).to_numpy(float, na_value=np.nan)
    takes_numbers = column.dimension == "number"
    own = [
        max(min(each, LARGEST), -LARGEST)
        if takes_numbers and isinstance(each, int | float | np.number)
        else as_text(each)
        for each in _objects(typed)
    ]
    found = column.parse_each([each for each in dict.fromkeys(own) if isinstance(each, str)])
    return np.array(
        [found.get(each, np.nan) if isinstance(each, str) else each for each in own], float
    )


def read(column: Column, series: pd.Series) -> np.ndarray:
    """A quantity's cells as floats, and any other's as texts."""
    if isinstance(column, Quantity):
        values = _values(column, series)
        return np.where(np.isfinite(values), values.clip(-LARGEST, LARGEST), np.nan)
    own, words = texts(series), {word.lower(): word for word in column.choices}
    if not column.is_learned:
        found = {text: "" if means_missing(text) else "there" for text in set(own)}
    else:
        found = {
            text: words.get(text.lower(), "") if words else unguarded(text) for text in set(own)
        }
    return np.array([found[text] for text in own], object)
