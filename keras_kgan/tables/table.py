"""Tables from CSV files and DataFrames."""

import dataclasses
import functools
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from keras_kgan import _checks
from keras_kgan._files import PathLike
from keras_kgan.tables import cells, delimited, identifiers, numbers
from keras_kgan.tables.columns import KINDS, Column, as_seconds
from keras_kgan.tables.spelling import Dialect, Spelling
from keras_kgan.tables.tabular import Tabular

MAX_COLUMNS = 1000


@dataclasses.dataclass(frozen=True, eq=False)
class Table:
    """A table that `fit` takes. Get one from `read_table`.

    Attributes:
        frame: The columns that are kept, as the DataFrame that samples will be like.
        units: The way between its rows and the networks' numbers.
    """

    frame: pd.DataFrame
    units: Tabular

    @property
    def kinds(self) -> dict[Any, str]:
        """The kind of each column."""
        return {column.name: column.kind for column in self.units.columns}

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of a row as the networks see it."""
        return self.units.shape

    @functools.cached_property
    def packed(self) -> np.ndarray:
        """The rows as the numbers that training reads."""
        return self.units.packed(self.frame)

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: np.ndarray) -> pd.DataFrame:
        return self.frame.iloc[rows].reset_index(drop=True)


def read_table(
    source: PathLike | pd.DataFrame,
    columns: Mapping[Any, str] | None = None,
    *,
    decimal: str | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
) -> Table:
    """Reads a table, and works out what each column holds.

    Columns of IDs or free text are left out with a warning. What could be read in two ways is an
    error that names the argument to set.

    Args:
        source: A CSV or TSV file, or a DataFrame.
        columns: Kinds to use in place of those found, by column name: `"number"`, `"integer"`,
            `"category"`, `"boolean"`, `"date"`, or `"omit"` to leave the column out.
        decimal: The decimal mark, `"."` or `","`.
        day_first: Whether 01/02/2024 is in February.
        encoding: The file's encoding, if it is not UTF-8, UTF-16 or Windows-1252.

    Example:
    >>> _ = open("pets.csv", "w").write("pet;kg\\ncat;4,5\\ndog;20,1\\ncat;\\n")
    >>> kgan.data.read_table("pets.csv").kinds
    {'pet': 'category', 'kg': 'number'}
    """
    frame, dialect = _frame(source, encoding)
    asked = {_known(name, frame): kind for name, kind in (columns or {}).items()}
    for name, kind in asked.items():
        _checks.one_of(f"columns.{name}", kind, [*KINDS, "omit"])
    frame = frame[[name for name in frame if asked.get(name) != "omit"]]
    kept, values = [], []
    for name, typed in _typed(frame, asked, decimal, day_first, dialect).items():
        reason = identifiers.reason_to_omit(str(name), typed.kind, typed.values)
        if reason and name not in asked:
            advice = "To keep it, give it a kind: in `columns`, or by --set data.columns.NAME=KIND."
            warnings.warn(f"Column {name!r} {reason}, so it is left out. {advice}", stacklevel=2)
            continue
        if typed.kind == "category" and typed.values.nunique() > 10 * identifiers.MAX_CATEGORIES:
            most = 10 * identifiers.MAX_CATEGORIES
            raise ValueError(f"Column {name!r} has more categories than the limit of {most:,}.")
        kept.append(Column.fitted(name, *typed, like=frame[name]))
        values.append(typed.values)
    if not kept:
        raise ValueError("No column is left to learn from.")
    found = pd.DataFrame({c.name: c.series(v) for c, v in zip(kept, values, strict=True)})
    return Table(found, Tabular.fitted(kept, found, dialect))


def read_like(
    source: PathLike | pd.DataFrame | Table,
    units: Tabular,
    decimal: str | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
) -> Table:
    """Another table with the columns of a model's own, in that model's units."""
    frame, dialect = _frame(source.frame if isinstance(source, Table) else source, encoding)
    frame = frame[[_known(column.name, frame) for column in units.columns]]
    frame = frame.set_axis([column.name for column in units.columns], axis="columns")
    kinds = {column.name: column.kind for column in units.columns}
    usual = (
        {c.spelling.decimal for c in units.columns if c.kind == "number"},
        {c.spelling.date[1] == "d" for c in units.columns if c.spelling.date[1] in "dm"},
    )
    typed = _typed(frame, kinds, decimal, day_first, dialect, usual)
    found = {c.name: c.series(typed[c.name].values, own_type=False) for c in units.columns}
    return Table(pd.DataFrame(found), units)


def _frame(source: PathLike | pd.DataFrame, encoding: str | None) -> tuple[pd.DataFrame, Dialect]:
    if isinstance(source, pd.DataFrame):
        names = [name if isinstance(name, int | str) else str(name) for name in source.columns]
        frame = source.set_axis(names, axis="columns").reset_index(drop=True).rename_axis("row")
        dialect = Dialect()
    else:
        frame, dialect = delimited.read_cells(Path(source).expanduser(), encoding)
    if frame.columns.has_duplicates:
        name = frame.columns[frame.columns.duplicated()][0]
        places = " and ".join(str(i + 1) for i, each in enumerate(frame.columns) if each == name)
        raise ValueError(f"The header has {name!r} as columns {places}. Give each its own name.")
    if len(frame) < 2:
        raise ValueError(f"A table needs at least 2 rows below its header, but has {len(frame)}.")
    if frame.shape[1] > MAX_COLUMNS:
        raise ValueError(f"The table has {frame.shape[1]:,} columns; the limit is {MAX_COLUMNS:,}.")
    return frame, dialect


def _known(name: Any, frame: pd.DataFrame) -> Any:
    """The frame's own name for a column that may be spelled in another case."""
    alike = [each for each in frame if str(each).casefold() == str(name).casefold()]
    if name not in frame and len(alike) != 1:
        hint = _checks.suggestion(str(name), map(str, frame))
        raise ValueError(f"The table has no column {name!r}. {hint}")
    return name if name in frame else alike[0]


def _typed(
    frame: pd.DataFrame,
    kinds: Mapping[Any, str],
    decimal: str | None,
    day_first: bool | None,
    dialect: Dialect,
    usual: tuple[set[str], set[bool]] = (set(), set()),
) -> dict[Any, cells.Typed]:
    if decimal is not None:
        _checks.one_of("decimal", decimal, numbers.MARKS)
    native = {name: _native(frame[name], kinds.get(name)) for name in frame}
    texts = {
        name: cells.TextColumn(_as_text(frame[name]), kinds.get(name))
        for name, typed in native.items()
        if typed is None
    }
    read = cells.typed(texts.values(), decimal, day_first, dialect.delimiter, usual)
    parsed = dict(zip(texts, read, strict=True))
    return {name: typed or parsed[name] for name, typed in native.items()}


def _as_text(column: pd.Series) -> pd.Series:
    return column.astype(object).where(column.notna(), "").map(str).astype(object)


def _native(column: pd.Series, kind: str | None) -> cells.Typed | None:
    """A DataFrame's column as its type says, or `None` if it is to be read as text."""
    types = pd.api.types
    if kind in (None, "boolean") and types.infer_dtype(column) == "boolean":
        return cells.Typed("boolean", _as_text(column).where(column.notna()))
    if kind is None and isinstance(column.dtype, pd.CategoricalDtype):
        return cells.Typed("category", _as_text(column).where(column.notna()))
    if kind in (None, "date") and types.is_datetime64_any_dtype(column):
        seconds = as_seconds(column)
        timed = (column.dropna() != column.dropna().dt.normalize()).any()
        spelling = Spelling(date="%Y-%m-%d" + " %H:%M:%S" * bool(timed))
        return cells.Typed("date", seconds, spelling) if seconds.count() else None
    if kind not in (None, "number", "integer") or not types.is_any_real_numeric_dtype(column):
        return None
    # By way of text, a float32's 0.1 stays 0.1.
    short = column.dtype.kind == "f" and column.dtype.itemsize < 8
    values = (column.astype(str).where(column.notna()) if short else column).astype(float)
    whole = bool((values.dropna() % 1 == 0).all() and values.abs().max() < 2**53)
    if np.isinf(values).any():
        row = np.isinf(values).idxmax()
        raise ValueError(f"Column {column.name!r} is infinite on row {row}. Use NaN for missing.")
    if not values.count() or (not whole and (kind == "integer" or types.is_integer_dtype(column))):
        return None
    return cells.Typed(kind or ("integer" if whole else "number"), values)
