"""Reading a table: from a file or a DataFrame to its columns."""

import dataclasses
import functools
import warnings
from collections.abc import Container, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from keras_kgan import _checks
from keras_kgan._files import PathLike
from keras_kgan.tables.io import files, pandas_types
from keras_kgan.tables.kinds.base import KINDS, Column, Parsed, parsers
from keras_kgan.tables.kinds.categories import MOST_IN_A_SCALE
from keras_kgan.tables.kinds.cells import Conventions, TextCells
from keras_kgan.tables.kinds.numbers import DECIMAL_MARKS
from keras_kgan.tables.kinds.spelling import Spelling
from keras_kgan.tables.one_shot.units import Tabular
from keras_kgan.tables.schema import TableCodec
from keras_kgan.tables.subjects import classifying
from keras_kgan.tables.subjects.classifying import Detected
from keras_kgan.tables.subjects.sharing import SEVERAL, Sharing


@dataclasses.dataclass(frozen=True, eq=False)
class Table:
    """A table that `fit` takes. Get one from `read_table`.

    Attributes:
        frame: The columns that are kept, as the DataFrame that samples will be like.
        units: The way between its rows and the networks' numbers.
        lines: Where each row was found.
        spellings: How this table spelled its quantities, if it was read in another's units.
        has_histories: Whether each subject's rows are to be learned as a whole.
        order: The column that those rows are in the order of, if any.
        parents: The subjects' own table, if there is one.
        sharing: Which rows count once, if the table was read afresh.
    """

    frame: pd.DataFrame
    units: TableCodec
    lines: pd.Index | None = None
    spellings: Mapping[Any, Spelling] = dataclasses.field(default_factory=dict)
    has_histories: bool = False
    order: Any = None
    parents: "Table | None" = None
    sharing: Sharing | None = None

    @property
    def kinds(self) -> dict[Any, str]:
        """The kind of each column."""
        return {column.name: column.kind for column in self.units.columns}

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of a row as the networks see it."""
        return self.units.shape

    @functools.cached_property
    def subjects(self) -> np.ndarray | None:
        """Each row's subject as a number, or `None` if each row is one."""
        return self.units.subjects_of(self.frame)

    @property
    def subject_count(self) -> int:
        return len(self) if self.subjects is None else int(self.subjects.max()) + 1

    @functools.cached_property
    def split(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows as the numbers that training reads, and those that are held back."""
        return self.units.split(self)

    @property
    def packed(self) -> np.ndarray:
        return self.split[0]

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: np.ndarray) -> pd.DataFrame:
        return self.frame.iloc[rows].reset_index(drop=True)


def read_table(
    source: PathLike | pd.DataFrame | files.Source,
    columns: Mapping[Any, str] | None = None,
    *,
    decimal: str | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    first_year: int | None = None,
    min_count: int = 1,
    subject: Any = None,
    order: Any = None,
) -> Table:
    """Reads a table, and works out what each column holds.

    No text that fewer than five subjects share is kept, unless its column is given the kind
    `"category"`. Nor are IDs and people's details. A warning says what stands in for them.
    What could be read in two ways is an error that names the argument to set.

    Args:
        source: A DataFrame, an Excel or Parquet file, a folder of Parquet parts, or a CSV or TSV
            file, which may be compressed.
        columns: Kinds to use in place of those found, by column name: `"number"`, `"integer"`,
            `"category"`, `"code"`, `"boolean"`, `"date"`, `"time"`, `"duration"`, `"id"`,
            `"email"`, `"name"`, `"phone"`, `"address"`, `"ip"`, `"text"`, or `"omit"` to leave it
            out.
        decimal: The decimal mark, `"."` or `","`.
        day_first: Whether 01/02/2024 is in February.
        encoding: The file's encoding, if it is not UTF-8, UTF-16 or Windows-1252.
        sheet: A workbook's sheet, by its name or its place from 0.
        first_year: The earliest year that two digits may mean.
        min_count: A threshold that is higher than five, or one for the columns that are given the
            kind `"category"`.
        subject: The column that says whom rows are about. A generator then makes each subject's
            rows together. By default such a column is looked for, only so that people are counted
            and not their rows. With `False` no key is looked for.
        order: The column by which a subject's rows are sorted. By default they are as they come.

    Example:
    >>> _ = open("pets.csv", "w").write("pet;kg\\ncat;4,5\\ndog;20,1\\ncat;\\n")
    >>> kgan.data.read_table("pets.csv", {"pet": "category"}).kinds
    {'pet': 'category', 'kg': 'number'}
    """
    _checks.whole("min_count", min_count)
    if first_year is not None:
        _checks.whole("first_year", first_year, 1000, 9000)
    found = files.opened(source, encoding, sheet)
    asked = {files.own_name(name, found.frame): kind for name, kind in (columns or {}).items()}
    for name, kind in asked.items():
        _checks.one_of(f"columns.{name}", kind, [*KINDS, "omit"])
    for name in (n for n in found.frame if asked.get(n) != "omit"):
        if pandas_types.is_nested(pandas_types.without_arrow(found.frame[name])):
            warnings.warn(f"Column {name!r} holds lists or records, and is left out.", stacklevel=2)
            asked[name] = "omit"
    omitted = {n: _omitted(found.frame[n]) for n in found.frame if asked.get(n) == "omit"}
    found = found._replace(frame=found.frame.drop(columns=list(omitted)))
    omitted |= {name: _omitted(cells) for name, cells in files.index_columns(source).items()}
    if found.frame.columns.empty:
        raise ValueError("No column is left to learn from.")
    asked = {name: kind for name, kind in asked.items() if name not in omitted}
    conventions = _conventions(found, decimal, day_first, usual={})
    parsed = _parsed(found, asked, conventions, dict.fromkeys(found.frame, (first_year, False)))
    named = _named_subject(subject, found.frame, asked)
    census = classifying.classified(parsed, omitted, asked, named, find_keys=subject is not False)
    about = census.subject
    if named is not None:
        asked.setdefault(named, census.kinds[named][0])
    fitted = [
        _fitted(name, census.parsed[name], found, census.kinds[name], asked.get(name), min_count)
        for name in found.frame
    ]
    rows = pd.DataFrame({column.name: column.series(plain) for column, plain in fitted})
    units = Tabular([column for column, _ in fitted], rows, found.dialect, about and about.name)
    has_histories = subject is not None and subject is not False
    if order is not None and not has_histories:
        raise ValueError("`order` sorts each subject's rows, so it needs a `subject`.")
    order = None if order is None else files.own_name(order, rows)
    table = Table(rows, units, found.frame.index, {}, has_histories, order, sharing=census.sharing)
    if about is not None and not has_histories:
        warnings.warn(
            f"The rows seem to be about {table.subject_count:,} subjects. Column {about.name!r} "
            f"tells them apart, since {about.reason}. So subjects are counted, not rows, and each "
            "sample is a new one. For whole histories, name it as the `subject`. If it names a "
            "product, a ward or the like, give it the kind 'category'.",
            stacklevel=2,
        )
    return table


def parsed_columns(
    source: files.Source, decimal: str | None, day_first: bool | None, first_year: int | None
) -> dict[Any, Parsed]:
    """Each column's kind and plain values, with no search for keys or people."""
    conventions = _conventions(source, decimal, day_first, usual={})
    return _parsed(source, {}, conventions, dict.fromkeys(source.frame, (first_year, False)))


def _omitted(cells: pd.Series) -> Parsed:
    """A column that is left out still shows which rows belong together."""
    texts = pandas_types.as_text(pandas_types.without_arrow(cells))
    numbers = pd.to_numeric(texts.where(texts != ""), errors="coerce")
    if numbers.count() and numbers.count() == (texts != "").sum() and numbers.abs().max() < 2**53:
        kind = "number" if (numbers.dropna() % 1).any() else "integer"
        return Parsed(kind, numbers.astype(float))
    return Parsed("category", texts.where(texts != ""))


def _named_subject(named: Any, frame: pd.DataFrame, asked: Mapping[Any, str]) -> Any:
    if named is None or named is False:
        return None
    name = files.own_name(named, frame)
    if name in asked and (KINDS[asked[name]].is_learned or asked[name] == "text"):
        raise ValueError(
            f"Each subject gets a new {name!r}, so it cannot be of the kind {asked[name]!r}."
        )
    return name


def _fitted(
    name: Any,
    parsed: Parsed,
    source: files.Source,
    found: Detected,
    asked: str | None,
    min_count: int,
) -> tuple[Column, pd.Series]:
    """One column, and its plain values."""
    own, kind = source.frame[name], asked or found[0]
    given = pandas_types.without_arrow(own)
    if kind in ("category", "code") and parsed.kind not in ("category", "code"):
        texts = pandas_types.as_text(given)
        parsed = parsed._replace(values=texts.where(texts != ""), spelling=Spelling())
    # The words of a boolean are nobody's own, and neither is a rating.
    is_free = asked == "category" or kind == "boolean" or (kind == "category" and _is_scale(given))
    least = min_count if is_free else max(min_count, SEVERAL)
    column = KINDS[kind].fitted(name, parsed._replace(kind=kind), given, least)
    if notice := _notice(column, parsed, found, asked, least):
        warnings.warn(notice, stacklevel=4)
    # A kind that the user chose may not fit the type that the cells had.
    fits_type = asked in (None, "category", "code") or given.dtype.kind in "iufmM"
    keeps_type = fits_type or not column.is_learned
    if keeps_type and not source.is_text and not (kind == "text" and given.dtype.kind != "O"):
        dtype, arrow = pandas_types.dtype_name(given), (source.arrow or {}).get(name)
        if in_arrow := isinstance(own.dtype, pd.ArrowDtype):
            arrow = pandas_types.arrow_name(own.dtype.pyarrow_dtype)
        column = dataclasses.replace(column, dtype=dtype, arrow=arrow, in_arrow=in_arrow)
    return column, parsed.values if column.is_learned else column.plain(given)


def _is_scale(cells: pd.Series) -> bool:
    """Whether it has a categorical type of a few numbers."""
    levels = getattr(cells.dtype, "categories", None)
    return levels is not None and levels.dtype.kind in "iufb" and len(levels) <= MOST_IN_A_SCALE


def _notice(column: Column, parsed: Parsed, found: Detected, asked: str | None, least: int) -> str:
    """What the user is told of a column whose values are not all kept, or are against advice."""
    (detected, reason), name = found, column.name
    own = parsed.kind if detected == "text" and KINDS[parsed.kind].dimension else "category"
    keep = f'give it the kind "{own}": in `columns`, or by --set data.columns.{name}={own}'
    if not KINDS[detected].is_learned and asked in (None, "category"):
        outcome = "As a category, every value of it is stored, and comes back in samples."
        if not asked:
            outcome = f"So it {column.remarks()[0]}. To store its values instead, {keep}."
        return f"Column {name!r} looks like the kind {detected!r}, since {reason}. {outcome}"
    if asked or not column.has_other:
        return ""
    cells = parsed.values.dropna()
    return (
        f"Column {name!r} has values that fewer than {least} subjects share, in "
        f"{(~cells.isin(column.choices[:-1])).sum():,} of its {len(cells):,} cells. Rows that "
        f"are equal, or have one key, count once. So {column.remarks()[0]}. To store them "
        f"instead, {keep}."
    )


def recounted(
    table: Table, others: Sequence[np.ndarray], named: Container[Any], min_count: int
) -> Table:
    """The table without the texts that further keys leave too rare, but in the `named` columns."""
    shared, columns = (table.sharing or Sharing()).with_others(*others), []
    for column in table.units.columns:
        has_texts = column.kind in ("category", "code") or column.has_special_text
        if has_texts and column.name not in named:
            cells = table.frame[column.name]
            plain = column.plain(cells)
            counted = shared.is_counted(plain)
            own = Parsed(column.kind, plain, column.spelling, counted, shared.subjects)
            fitted = column.fitted(column.name, own, cells, max(min_count, SEVERAL))
            held = {*column.choices, *column.specials}
            if any(isinstance(each, str) for each in held - {*fitted.choices, *fitted.specials}):
                column = dataclasses.replace(fitted, **column.types)
        columns.append(column)
    units = Tabular(columns, table.frame, table.units.dialect, table.units.subject)
    return dataclasses.replace(table, units=units, sharing=shared)


def read_like(
    source: PathLike | pd.DataFrame | Table | files.Source,
    units: TableCodec,
    decimal: str | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> Table:
    """Another table with the columns of a model's own, in that model's units."""
    if not isinstance(source, files.Source):
        source = source.frame if isinstance(source, Table) else source
        # The first release took notes below a table for rows, and its runs go on with them.
        is_first_format = not (units.dialect.encoding or units.signatures) and units.subject is None
        source = files.opened(source, encoding, sheet, notes_too=not is_first_format)
    # What stands in for a column does not depend on it, so it may be left out.
    columns, names = units.columns, {str(name).casefold() for name in source.frame}
    present = [c.name for c in columns if c.is_learned or str(c.name).casefold() in names]
    cells = {name: source.frame[files.own_name(name, source.frame)] for name in present}
    frame = pd.DataFrame({c.name: cells.get(c.name, "") for c in columns}, source.frame.index)
    usual = {
        "decimal": {c.spelling.decimal for c in columns if c.kind == "number"},
        "day_first": {c.spelling.day_first for c in columns if c.kind == "date"} - {None},
    }
    kinds = {c.name: KINDS[c.kind].names[0] for c in columns}
    calendars = {c.name: (c.spelling.first_year, "%z" in c.spelling.date) for c in columns}
    conventions = _conventions(source, decimal, day_first, usual)
    parsed = _parsed(source._replace(frame=frame), kinds, conventions, calendars)
    plain = {c.name: c.conformed(parsed[c.name].values, frame[c.name]) for c in columns}
    rows = pd.DataFrame({c.name: c.series(plain[c.name], own_type=False) for c in columns})
    return Table(rows, units, frame.index, _spellings(columns, parsed) if source.is_text else {})


def in_units(source: pd.DataFrame | Table, units: TableCodec) -> Table:
    """`read_like`, unless it is a table in these units already. A table keeps its parents."""
    if not isinstance(source, Table):
        return read_like(source, units)
    if source.units is units:
        return source
    return dataclasses.replace(read_like(source, units), parents=source.parents)


def _spellings(columns: list[Column], parsed: Mapping[Any, Parsed]) -> dict[Any, Spelling]:
    """Another file's own spellings. A few cells show little, so small differences are ignored."""

    def main_features(each: Spelling) -> tuple:
        return each.decimal, each.day_first, each.prefix, each.suffix

    quantities = [column for column in columns if column.dimension]
    shown = {c.name: parsed[c.name].spelling for c in quantities if parsed[c.name].values.count()}
    decimal = next((each.decimal for each in shown.values() if each.places or each.fewest), None)
    spellings = {}
    for column in quantities:
        name, own = column.name, column.spelling
        if main_features(shown.get(name, own)) != main_features(own):
            spellings[name] = shown[name]
        elif decimal not in (None, own.decimal):
            spellings[name] = dataclasses.replace(own, decimal=str(decimal), grouping="")
    return spellings


def _conventions(
    source: files.Source, decimal: str | None, day_first: bool | None, usual: dict
) -> Conventions:
    if decimal is not None:
        _checks.one_of("decimal", decimal, DECIMAL_MARKS)
    given = {"decimal": decimal, "day_first": day_first}
    return Conventions(given, usual, source.dialect.delimiter)


def _parsed(
    source: files.Source,
    asked: Mapping[Any, str],
    conventions: Conventions,
    calendars: Mapping[Any, tuple[int | None, bool]],
) -> dict[Any, Parsed]:
    """Each column by its pandas type if that tells its kind, and otherwise by its text."""
    parsed, texts = {}, {}
    for name in source.frame:
        series, kind = pandas_types.without_arrow(source.frame[name]), asked.get(name)
        by_type = (each.from_pandas(series, kind) for each in parsers(kind))
        if not source.is_text and (found := next(filter(None, by_type), None)):
            parsed[name] = found
        else:
            series = series.astype(object) if source.is_text else pandas_types.as_text(series)
            texts[name] = TextCells(series, kind, conventions, *calendars[name])
    # Only now are all columns known, of which one may settle a convention for the rest.
    for name, cells in texts.items():
        found = next(filter(None, (each.from_text(cells) for each in parsers(cells.asked))), None)
        parsed[name] = found or Parsed(cells.asked or "category", cells.as_typed())
    return parsed
