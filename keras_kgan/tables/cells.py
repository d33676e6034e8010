"""What a column of text holds: numbers, dates, booleans or categories."""

import dataclasses
import functools
from collections.abc import Callable, Iterable
from typing import Generic, NamedTuple, TypeVar

import pandas as pd

from keras_kgan.tables import dates, numbers
from keras_kgan.tables.spelling import Spelling, unguarded

_MISSING = {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none", "nil", r"\n"}
_MISSING |= {"-", "--", "–", "—", "?", "."}
_BOOLEANS = ({"true", "false"}, {"yes", "no"})
Habit = TypeVar("Habit", str, bool)


class Typed(NamedTuple):
    """A column's kind, its values (floats, with dates in seconds, or text), and its spelling."""

    kind: str
    values: pd.Series
    spelling: Spelling = Spelling()


@dataclasses.dataclass
class _Habits(Generic[Habit]):
    """What decides between two readings: the user, the other columns, or custom."""

    given: Habit | None
    shown: Habit | None
    usual: Callable[[str], Habit | None]
    advice: str


class TextColumn:
    """The cells of one column, and each way in which they can be read.

    Args:
        cells: Text, named for the column. The index and its name say where a cell is.
        kind: The kind that the user asked for, if any.
    """

    def __init__(self, cells: pd.Series, kind: str | None) -> None:
        self._cells, self._kind = cells, kind
        self._counts = cells.value_counts(sort=False)
        absent = self._counts.index.str.lower().isin(_MISSING)
        self._missing = str(self._counts[absent].idxmax()) if absent.any() else ""
        self._counts = self._counts[~absent]
        self._texts: list[str] = self._counts.index.tolist()

    @functools.cached_property
    def as_numbers(self) -> dict[str, dict[str, float]]:
        """For each decimal mark, the value of each text that is then a number."""
        coded = self._kind is None and any(map(numbers.is_code, self._texts))
        if coded or self._kind not in (None, "number", "integer"):
            return {mark: {} for mark in numbers.MARKS}
        return {mark: numbers.parsed(self._texts, mark) for mark in numbers.MARKS}

    @functools.cached_property
    def _dated(self) -> dict[bool, tuple[dict[str, float], str]]:
        possible = self._kind in (None, "date") and not self._fits(self.as_numbers)
        return {first: dates.parsed(self._texts * possible, first) for first in (True, False)}

    @property
    def as_dates(self) -> dict[bool, dict[str, float]]:
        """For the day first and for the month first, the seconds of each text that is a date."""
        return {first: found for first, (found, _) in self._dated.items()}

    def _fits(self, readings: dict[Habit, dict[str, float]]) -> bool:
        """Whether all cells, or all but a few, can be read in one of these ways."""
        total = int(self._counts.sum())
        odd = total - max(int(self._counts[list(found)].sum()) for found in readings.values())
        return 2 * odd < total and odd <= max(2, total / 10)

    def shows(self, readings: dict[Habit, dict[str, float]]) -> Habit | None:
        """The habit that fits more of this column's cells than the other does."""
        (one, first), (other, second) = readings.items()
        if len(first) == len(second) or not self._fits(readings):
            return None
        return one if len(first) > len(second) else other

    def typed(self, decimal: _Habits[str], day_first: _Habits[bool]) -> Typed:
        """The column as the kind that was asked for, or else as the kind that it shows."""
        words = {text.lower() for text in self._texts}
        if self._kind == "boolean" or (
            self._kind is None and words and any(words <= pair for pair in _BOOLEANS)
        ):
            return self._boolean()
        if self._kind in ("number", "integer") or self._fits(self.as_numbers):
            return self._numeric(self._chosen(self.as_numbers, decimal))
        if self._kind == "date" or self._fits(self.as_dates):
            found, form = self._dated[self._chosen(self.as_dates, day_first)]
            spelling = Spelling(self._missing, date=form, padded=dates.are_padded(self._texts))
            return Typed("date", self._values(found, "a date"), spelling)
        return Typed("category", self._cells.map(unguarded).where(self._cells != ""))

    def _place(self, text: str) -> str:
        row = (self._cells == text).idxmax()
        return f"Column {self._cells.name!r} has {text!r} on {self._cells.index.name} {row}"

    def _chosen(self, readings: dict[Habit, dict[str, float]], habits: _Habits[Habit]) -> Habit:
        first, second = readings.values()
        for habit in (habits.given, self.shows(readings), habits.shown):
            if habit is not None:
                return habit
        unclear = next((text for text in first if first[text] != second.get(text)), None)
        if unclear is None:
            return next(iter(readings))
        if (usual := habits.usual(unclear)) is None:
            raise ValueError(f"{self._place(unclear)}, which can be read two ways. {habits.advice}")
        return usual

    def _values(self, found: dict[str, float], what: str) -> pd.Series:
        if odd := [text for text in self._texts if text not in found]:
            others = int(self._counts[odd].sum()) - 1
            more = f", and {others:,} more such cells" if others else ""
            at_end = not others and self._cells.iloc[-1] == odd[0]
            total = " If that last row is a total, delete it." if at_end else ""
            raise ValueError(
                f"{self._place(odd[0])}, which is not {what}{more}.{total} Mend or empty such "
                'cells, or give the column the kind "category" or "omit" in `columns`.'
            )
        return self._cells.map(found).astype(float)

    def _numeric(self, decimal: str) -> Typed:
        found = self.as_numbers[decimal]
        whole = {text: value for text, value in found.items() if value.is_integer()}
        if self._kind == "integer":
            self._values(whole, "a whole number")
        values = self._values(found, "a number")
        try:
            spelling = numbers.spelling(self._texts, decimal, self._missing)
        except ValueError as error:
            raise ValueError(f"Column {self._cells.name!r} {error}. Convert them to one.") from None
        integer = len(whole) == len(found) and not spelling.places
        return Typed(self._kind or ("integer" if integer else "number"), values, spelling)

    def _boolean(self) -> Typed:
        commonest_last = self._counts.sort_values(kind="stable").index
        usual = {text.lower(): text for text in commonest_last}
        if len(usual) > 2:
            raise ValueError(f"{self._place(next(iter(usual.values())))}, a third boolean value.")
        values = self._cells.map({text: usual[text.lower()] for text in self._texts})
        return Typed("boolean", values, Spelling(self._missing))


def typed(
    columns: Iterable[TextColumn],
    decimal: str | None,
    day_first: bool | None,
    delimiter: str,
    usual: tuple[set[str], set[bool]],
) -> list[Typed]:
    """Reads columns together, so that one which shows the file's habits decides for the rest.

    If none does, `usual` has the decimal marks and the orders of dates in a file like this one.
    """
    columns = list(columns)

    def usual_decimal(text: str) -> str | None:
        return "." if delimiter == "," or (delimiter != ";" and "," not in text) else None

    marks = _Habits(
        decimal,
        _agreed((column.shows(column.as_numbers) for column in columns), usual[0]),
        usual_decimal,
        'Set `decimal` to "." or ",".',
    )
    orders = _Habits(
        day_first,
        _agreed((column.shows(column.as_dates) for column in columns), usual[1]),
        lambda text: True if "." in text[:3] else None,
        "Set `day_first` to true or false.",
    )
    return [column.typed(marks, orders) for column in columns]


def _agreed(habits: Iterable[Habit | None], usual: set[Habit]) -> Habit | None:
    shown = {habit for habit in habits if habit is not None} or usual
    return next(iter(shown)) if len(shown) == 1 else None
