"""What a private run takes as public: the header, and each column's kind and spelling.

They are read from a template, or else from the table itself. Everything else that reading finds
out is dropped here.
"""

import contextlib
import dataclasses
import datetime
import numbers
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from keras_kgan.reading import DataSettings
from keras_kgan.tables.io import files, pandas_types
from keras_kgan.tables.io.source import Source
from keras_kgan.tables.io.text import means_missing, unguarded
from keras_kgan.tables.kinds.base import KINDS, Column, Parsed
from keras_kgan.tables.kinds.categories import BOOLEANS
from keras_kgan.tables.kinds.detection import Profile
from keras_kgan.tables.kinds.quantities import Quantity
from keras_kgan.tables.kinds.temporal import DAY, HOUR
from keras_kgan.tables.table import read_table

MAX_COLUMNS = 200
# Unless the user sets it, two-digit years reach back so far. Real years would tell of their rows.
_YEARS_BACK = 85
_LARGEST = 1e30
# The kinds of NumPy type that hold each dimension's values as they are.
_TYPED: dict[str | None, str] = {"number": "iuf", "date": "M", "clock": "m"}
# What stand-ins are made to look like without a template. The real pattern would tell of real rows.
_NUMBERS, _NAMES = ["10000001", "10000002", "10000003"], ["First Last"]
_PHONES = ["555-010-0001", "555-010-0002", "555-010-0003"]


@contextlib.contextmanager
def unquoted() -> Iterator[None]:
    """Holds back the reader's warnings and errors, which quote cells and count lines."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (ValueError, TypeError, OverflowError):
        raise ValueError(
            "The table cannot be read as it is. A private run does not say why, since that would "
            "quote the table. To see the cause, outside the guarantee, train with --dry-run and "
            "no privacy settings, or call `kgan.data.read_table`."
        ) from None


def described(source: Source, settings: DataSettings, is_template: bool) -> dict[str, Any]:
    """The public `columns` and `dialect`, and the column that is a `suspected` subject, as JSON."""
    kinds = {files.own_name(name, source.frame): kind for name, kind in settings.columns.items()}
    if all(kinds.get(name) == "omit" for name in source.frame):
        raise ValueError("No column is left to learn from.")
    if settings.names_subject:
        kind = kinds.get(files.own_name(settings.subject, source.frame), "id")
        if kind in ("omit", "text") or KINDS[kind].is_learned:
            raise ValueError(
                f"The subject's column gets fresh values, so its kind cannot be {kind!r}."
            )
    first_year = settings.first_year or datetime.date.today().year - _YEARS_BACK
    options = settings.model_dump(include={"decimal", "day_first", "first_year", "subject"})
    with warnings.catch_warnings(action="ignore") if is_template else unquoted():
        table = read_table(source, settings.columns, **options)
    if len(columns := table.units.columns) > MAX_COLUMNS:
        raise ValueError(
            f"The table has {len(columns):,} columns; a private run's limit is {MAX_COLUMNS}."
        )
    suspected = table.units.subject
    if is_template and suspected is None and settings.subject is None:
        # A few made-up rows show no repeats, so the header decides.
        profiles = {
            c.name: Profile(str(c.name), Parsed("category", pd.Series(["x"]))) for c in columns
        }
        suspected = next((name for name in profiles if profiles[name].is_named_as_person), None)
    return {
        "columns": [
            dataclasses.asdict(_public_part(each, is_template, first_year)) for each in columns
        ],
        "dialect": dataclasses.asdict(table.units.dialect),
        "suspected": suspected,
        "nested": [n for n in source.frame if n not in table.frame and kinds.get(n) != "omit"],
    }


def _public_part(column: Column, is_template: bool, first_year: int) -> Column:
    # A zone, and the moment at which it begins, may be that of one real row.
    zones = column.spelling.zones if is_template else ()
    spelling = dataclasses.replace(column.spelling, zones=zones, first_year=first_year)
    own = {name: getattr(column, name) for name in ("dtype", "arrow", "in_arrow")}
    if isinstance(column, Quantity):
        own["decimals"] = column.decimals
    elif column.is_learned:
        is_typed = any(not isinstance(each, str) for each in column.originals or ())
        own |= {"choices": _truth_words(column), "originals": [] if is_typed else None}
        # The order of categories is not measured.
        own["dtype"] = column.dtype and column.dtype.removeprefix("ordered ")
    else:
        like = column if is_template and column.choices else _like_a_placeholder(column)
        own |= {"choices": like.choices, "made_of": like.made_of}  # type: ignore[attr-defined]
    return type(column)(column.name, column.kind, True, spelling, **own)


def _truth_words(column: Column) -> list[str]:
    """Both of a boolean column's words, whichever it has, in its letter case."""
    word = column.choices[0] if column.kind == "boolean" and column.choices else ""
    case = str.upper if word.isupper() else str.lower if word.islower() else str.capitalize
    return next((sorted(map(case, pair)) for pair in BOOLEANS if word.lower() in pair), [])


def _like_a_placeholder(column: Column) -> Column:
    is_typed_as_number = any(each in (column.dtype or "").lower() for each in ("int", "float"))
    placeholders = {"id": _NUMBERS, "phone": _NUMBERS if is_typed_as_number else _PHONES}
    made_up = pd.Series(placeholders.get(column.kind, _NAMES), dtype=object)
    return KINDS[column.kind].fitted(column.name, Parsed(column.kind, made_up), made_up, 1)


def has_unknown_categories(column: Column) -> bool:
    return column.is_learned and not isinstance(column, Quantity) and not column.choices


def step(column: Quantity) -> float:
    """The least difference that the column's spelling can show, or 0 if it is not rounded."""
    if column.decimals is None:
        return 0.0
    form = column.spelling.date
    if column.dimension == "number" or "S" in form:
        return 10.0**-column.decimals
    return 60.0 if "M" in form else HOUR if "H" in form or "I" in form else DAY


def given(
    columns: Sequence[Column],
    categories: Mapping[str, Sequence[Any]],
    ranges: Mapping[str, Sequence[Any]],
) -> dict[int, list[Any]]:
    """The public categories as texts, and ranges as plain values, by their column's place."""
    header = pd.DataFrame([range(len(columns))], columns=[str(c.name) for c in columns])
    found: dict[int, list[Any]] = {}
    for name, values in categories.items():
        column = columns[index := int(header.loc[0, files.own_name(name, header)])]
        if isinstance(column, Quantity) or not column.is_learned:
            raise ValueError(
                f"privacy.categories.{name} needs a column of categories, but that is of the kind "
                f"{column.kind!r}. Set data.columns.{name}=category."
            )
        if not column.choices:
            found[index] = [*dict.fromkeys(_text(each) for each in values if each != "")]
    for name, ends in ranges.items():
        column = columns[index := int(header.loc[0, files.own_name(name, header)])]
        if not isinstance(column, Quantity):
            raise ValueError(
                f"privacy.ranges.{name} needs a quantity, but that is a {column.kind}."
            )
        found[index] = [float(column.coded_condition(end)) for end in ends]
        if not -np.inf < found[index][0] <= found[index][1] < _LARGEST:
            raise ValueError(
                f"privacy.ranges.{name} must be the lowest and the highest {column.kind}, "
                f"but is {ends}."
            )
    return found


def _text(cell: Any) -> str:
    # A reader types a column by all its cells. One empty cell turns whole numbers into floats, and
    # one text keeps durations from becoming those of pandas, which are spelled otherwise.
    if isinstance(cell, datetime.timedelta):
        return str(pd.Timedelta(cell))
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _objects(series: pd.Series) -> list[Any]:
    # Out of Arrow, whole numbers beside an empty cell would be floats, and lose digits.
    own = (series if series.dtype.kind in "iu" else pandas_types.without_arrow(series)).astype(
        object
    )
    return own.where(own.notna(), "").tolist()


def texts(series: pd.Series) -> list[str]:
    """Each cell as text, which is empty for a missing one."""
    return [*map(_text, _objects(series))]


def _values(column: Quantity, series: pd.Series) -> np.ndarray:
    typed = pandas_types.without_arrow(series)
    is_period = column.dimension == "date" and isinstance(typed.dtype, pd.PeriodDtype)
    if is_period or typed.dtype.kind in _TYPED[column.dimension]:
        return column.plain(typed).to_numpy(float, na_value=np.nan)
    takes_numbers = column.dimension == "number"
    own = [
        each if takes_numbers and isinstance(each, numbers.Real) else _text(each)
        for each in _objects(typed)
    ]
    found = column.parse_each([each for each in dict.fromkeys(own) if isinstance(each, str)])
    return np.array(
        [found.get(each, np.nan) if isinstance(each, str) else each for each in own], float
    )


def cells(column: Column, series: pd.Series) -> np.ndarray:
    """A quantity's cells as floats, and any other's as texts. Each is read without the others.

    One that cannot be read is missing, since an error would tell of its row.
    """
    if isinstance(column, Quantity):
        values = _values(column, series)
        return np.where(np.isfinite(values), values.clip(-_LARGEST, _LARGEST), np.nan)
    own, words = texts(series), {word.lower(): word for word in column.choices}
    if not column.is_learned:
        read = {text: "" if means_missing(text) else "there" for text in set(own)}
    else:
        read = {
            text: words.get(text.lower(), "") if words else unguarded(text) for text in set(own)
        }
    return np.array([read[text] for text in own], object)
