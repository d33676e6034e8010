"""Reading a table: from a file or a DataFrame to its columns."""

import dataclasses
import functools
import operator
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from keras_kgan import _checks
from keras_kgan._files import PathLike
from keras_kgan.tables import cells, files, identifiers, native, numbers
from keras_kgan.tables.column import Column
from keras_kgan.tables.columns import KINDS
from keras_kgan.tables.frames import TableUnits
from keras_kgan.tables.spelling import Spelling
from keras_kgan.tables.tabular import Tabular

MAX_COLUMNS = 1000


@dataclasses.dataclass(frozen=True, eq=False)
class Table:
    """A table that `fit` takes. Get one from `read_table`.

    Attributes:
        frame: The columns that are kept, as the DataFrame that samples will be like.
        units: The way between its rows and the networks' numbers.
        lines: Where each row was found.
        spellings: How this table spelled its quantities, if it was read in another's units.
    """

    frame: pd.DataFrame
    units: TableUnits
    lines: pd.Index | None = None
    spellings: Mapping[Any, Spelling] = dataclasses.field(default_factory=dict)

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
        return self.units.for_training(self.units.packed(self.frame))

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
    sheet: str | int | None = None,
    first_year: int | None = None,
    min_count: int = 1,
) -> Table:
    """Reads a table, and works out what each column holds.

    Of IDs, people's details and free text nothing is kept: a warning says what stands in for them.
    What could be read in two ways is an error that names the argument to set.

    Args:
        source: A CSV, TSV, Parquet or Excel file, or a DataFrame.
        columns: Kinds to use in place of those found, by column name: `"number"`, `"integer"`,
            `"category"`, `"boolean"`, `"date"`, `"time"`, `"duration"`, `"id"`, `"email"`,
            `"name"`, `"phone"`, `"text"`, or `"omit"` to leave the column out.
        decimal: The decimal mark, `"."` or `","`.
        day_first: Whether 01/02/2024 is in February.
        encoding: The file's encoding, if it is not UTF-8, UTF-16 or Windows-1252.
        sheet: A workbook's sheet, by its name or its place from 0.
        first_year: The earliest year that two digits may mean.
        min_count: Categories with fewer rows are neither stored nor drawn. If they make up over
            5% of a column, `(other)` stands in for them.

    Example:
    >>> _ = open("pets.csv", "w").write("pet;kg\\ncat;4,5\\ndog;20,1\\ncat;\\n")
    >>> kgan.data.read_table("pets.csv").kinds
    {'pet': 'category', 'kg': 'number'}
    """
    _checks.whole("min_count", min_count)
    if first_year is not None:
        _checks.whole("first_year", first_year, 1000, 9000)
    found = opened(source, encoding, sheet)
    asked = {known(name, found.frame): kind for name, kind in (columns or {}).items()}
    for name, kind in asked.items():
        _checks.one_of(f"columns.{name}", kind, [*KINDS, "omit"])
    found = found._replace(frame=found.frame[[n for n in found.frame if asked.get(n) != "omit"]])
    if found.frame.columns.empty:
        raise ValueError("No column is left to learn from.")
    calendars = dict.fromkeys(found.frame, (first_year, False))
    kept, frame = [], {}
    for name, typed in _typed(found, asked, decimal, day_first, calendars).items():
        column, values = _fitted(name, typed, found, asked.get(name), min_count)
        kept.append(column)
        frame[name] = column.series(values)
    rows = pd.DataFrame(frame)
    return Table(rows, Tabular.fitted(kept, rows, found.dialect), found.frame.index)


def _fitted(
    name: Any, typed: cells.Typed, source: files.Source, asked: str | None, min_count: int
) -> tuple[Column, pd.Series]:
    """One column, and its plain values."""
    own = source.frame[name]
    given = native.without_arrow(own)
    kind = identifiers.kind_of(str(name), typed)
    if asked is not None:
        if asked == "category" and kind in ("email", "name", "phone", "id", "text"):
            warnings.warn(
                f"Column {name!r} looks like the kind {kind!r}. As a category, every value of it "
                "is stored in the model, and comes back in samples.",
                stacklevel=3,
            )
        kind = asked
    if kind == "category" and typed.kind != kind:
        texts = native.as_text(given)
        typed = cells.Typed(kind, texts.where(texts != ""))
    column = KINDS[kind].fitted(name, typed._replace(kind=kind), given, min_count)
    if len(column.choices) > identifiers.MAX_CATEGORIES:
        raise ValueError(
            f"Column {name!r} has {len(column.choices):,} categories, and the limit is "
            f"{identifiers.MAX_CATEGORIES:,}. Fold away the rare ones with `min_count`."
        )
    if asked is None and not column.is_learned:
        warnings.warn(
            f"Column {name!r} looks like the kind {kind!r}, so it "
            f"{column.remarks()[0]}. To change that, give it "
            "a kind: in `columns`, or by --set data.columns.NAME=KIND.",
            stacklevel=3,
        )
    in_arrow = isinstance(own.dtype, pd.ArrowDtype)
    arrow = (
        native.arrow_name(own.dtype.pyarrow_dtype) if in_arrow else (source.arrow or {}).get(name)
    )
    # A kind that the user chose may not fit the type that the cells had.
    fits = (
        asked is None or kind == "category" or not column.is_learned or given.dtype.kind in "iufmM"
    )
    if fits and not source.is_text:
        dtype = native.dtype_name(given)
        column = dataclasses.replace(column, dtype=dtype, arrow=arrow, in_arrow=in_arrow)
    return column, typed.values if column.is_learned else column.plain(given)


def read_like(
    source: PathLike | pd.DataFrame | Table | files.Source,
    units: TableUnits,
    decimal: str | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> Table:
    """Another table with the columns of a model's own, in that model's units."""
    if not isinstance(source, files.Source):
        source = source.frame if isinstance(source, Table) else source
        source = opened(source, encoding, sheet, notes_too=units.format_version > 1)
    # What stands in for a column does not depend on it, so it may be left out.
    names = {str(name).casefold() for name in source.frame}
    frame = pd.DataFrame(
        {
            c.name: source.frame[known(c.name, source.frame)]
            if c.is_learned or str(c.name).casefold() in names
            else ""
            for c in units.columns
        },
        source.frame.index,
    )
    usual = (
        {c.spelling.decimal for c in units.columns if c.kind == "number"},
        {c.spelling.day_first for c in units.columns if c.kind == "date"} - {None},
    )
    kinds = {c.name: "number" if c.kind == "integer" else c.kind for c in units.columns}
    calendars = {c.name: (c.spelling.first_year, "%z" in c.spelling.date) for c in units.columns}
    typed = _typed(source._replace(frame=frame), kinds, decimal, day_first, calendars, usual)
    found = {}
    for column in units.columns:
        values = typed[column.name].values
        if column.family and values.dtype == object:
            lacking = [
                v for v in values.unique() if isinstance(v, str) and v.lower() in cells.MISSING
            ]
            values = values.mask(values.isin(set(lacking) - set(column.specials))).infer_objects()
        elif not column.family:
            values = column.matched(values if column.is_learned else frame[column.name])
        found[column.name] = column.series(values, own_type=False)
    spellings = _spellings(units.columns, typed) if source.is_text else {}
    return Table(pd.DataFrame(found), units, frame.index, spellings)


def _spellings(columns: list[Column], typed: Mapping[Any, cells.Typed]) -> dict[Any, Spelling]:
    """A few cells do not show all of a spelling, so the model's holds unless they differ
    in kind.
    """
    shown = {
        c.name: typed[c.name].spelling for c in columns if c.family and typed[c.name].values.count()
    }
    marks = [each.decimal for each in shown.values() if each.places or each.fewest]
    spellings = {}
    for column in (column for column in columns if column.family):
        own, parts = (
            shown.get(column.name),
            operator.attrgetter("decimal", "day_first", "prefix", "suffix"),
        )
        if own and parts(own) != parts(column.spelling):
            spellings[column.name] = own
        elif marks and marks[0] != column.spelling.decimal:
            spellings[column.name] = dataclasses.replace(
                column.spelling, decimal=marks[0], grouping=""
            )
    return spellings


def opened(
    source: PathLike | pd.DataFrame,
    encoding: str | None = None,
    sheet: str | int | None = None,
    notes_too: bool = True,
    least_rows: int = 2,
) -> files.Source:
    """The cells of a file or a DataFrame, under names that are all different."""
    if isinstance(source, pd.DataFrame):
        found = files.Source(source.reset_index(drop=True).rename_axis("row"))
    else:
        found = files.read(Path(source).expanduser(), encoding, sheet, notes_too)
    names = [name if isinstance(name, int | str) else str(name) for name in found.frame.columns]
    frame = found.frame.set_axis(names, axis="columns")
    frame = frame.rename_axis(frame.index.name or "row")
    if frame.columns.has_duplicates:
        name = frame.columns[frame.columns.duplicated()][0]
        places = " and ".join(str(i + 1) for i, each in enumerate(frame.columns) if each == name)
        raise ValueError(f"The header has {name!r} as columns {places}. Give each its own name.")
    if len(frame) < least_rows:
        raise ValueError(
            f"A table needs at least {least_rows} rows below its header, but has {len(frame)}."
        )
    if frame.shape[1] > MAX_COLUMNS:
        raise ValueError(f"The table has {frame.shape[1]:,} columns; the limit is {MAX_COLUMNS:,}.")
    return found._replace(frame=frame)


def known(name: Any, frame: pd.DataFrame) -> Any:
    """The frame's own name for a column that may be spelled in another case."""
    if (own := _checks.own_spelling(name, frame)) not in frame:
        hint = _checks.suggestion(str(name), map(str, frame))
        raise ValueError(f"The table has no column {name!r}. {hint}")
    return own


def _typed(
    source: files.Source,
    kinds: Mapping[Any, str],
    decimal: str | None,
    day_first: bool | None,
    calendars: Mapping[Any, tuple[int | None, bool]],
    usual: tuple[set[str], set[Any]] = (set(), set()),
) -> dict[Any, cells.Typed]:
    if decimal is not None:
        _checks.one_of("decimal", decimal, numbers.MARKS)
    own, texts = {}, {}
    for name in source.frame:
        column = native.without_arrow(source.frame[name])
        own[name] = None if source.is_text else native.typed(column, kinds.get(name))
        if own[name] is None:
            column = column.astype(object) if source.is_text else native.as_text(column)
            texts[name] = cells.TextColumn(column, kinds.get(name), *calendars[name])
    read = cells.typed(texts.values(), decimal, day_first, source.dialect.delimiter, usual)
    parsed = dict(zip(texts, read, strict=True))
    return {name: typed or parsed[name] for name, typed in own.items()}
