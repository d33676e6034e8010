"""What a column of text holds: numbers, dates, times, booleans or categories."""

import dataclasses
import functools
import re
from collections.abc import Callable, Iterable
from typing import Any, Generic, NamedTuple, TypeVar

import pandas as pd

from keras_kgan.tables import clocks, dates, numbers
from keras_kgan.tables.spelling import Spelling, unguarded

MISSING = {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none", "nil", r"\n"}
MISSING |= {"-", "--", "–", "—", "?", "."}
_BOOLEANS = ({"true", "false"}, {"yes", "no"})
# What may stand among numbers or dates: words, errors, bounds, and dates that are none. Anything
# else with a digit in it is more likely a slip of the finger.
_SPECIAL = re.compile(r"\D{1,30}|#.*|Err:\d+|[<>≤≥]=? ?[\d.,]+|\d+\+|.*(0000|0001|9999)\b.*")
_MOST_SPECIALS = 8
_NAMED_AS_DURATION = re.compile("(?i)duration|elapsed|length|lap|pace|wait|runtime|spent|taken")
_NAMED_AS_DATE = re.compile("(?i)date|day|month|time|period|born|dob|_at$|_on$|^dt?$|ym")
Habit = TypeVar("Habit", str, bool)


class Typed(NamedTuple):
    """A column's kind, its plain values and its spelling.

    A plain value is a float (dates and times in seconds), or text, or NaN for missing.
    """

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
        first_year: The earliest year that two digits may mean, if it is known.
        utc: Whether times with an offset are moved to UTC, as in format version 1.
    """

    def __init__(
        self, cells: pd.Series, kind: str | None, first_year: int | None = None, utc: bool = False
    ) -> None:
        self._cells, self._kind, self._calendar = cells, kind, (first_year, utc)
        self._counts = cells.value_counts(sort=False)
        absent = self._counts.index.str.lower().isin(MISSING)
        self._absent = self._counts[absent]
        self._missing = str(self._absent.idxmax()) if absent.any() else ""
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
    def _dated(self) -> dict[bool, tuple[dict[str, float], dict[str, Any]]]:
        if self._kind not in (None, "date"):
            return {True: ({}, {}), False: ({}, {})}
        # Digits alone are a date only if there are too many of them for chance, or the
        # name says so.
        numeric = self._kind is None and self._fits(self.as_numbers)
        hinted = len(self._texts) >= 8 or _NAMED_AS_DATE.search(str(self._cells.name))
        texts = self._texts if not numeric or (hinted and self._texts[0].isdigit()) else []
        first = dates.parsed(texts, True, *self._calendar)
        ordered = len(first[0]) == len(texts) and not re.match("%-?[dm]", first[1].get("date", ""))
        both = {
            True: first,
            False: first if ordered else dates.parsed(texts, False, *self._calendar),
        }
        digits = [text for text in texts if text.isdigit() and not re.match("0+$|9{4}", text)]
        return {
            order: each if self._kind or all(text in each[0] for text in digits) else ({}, {})
            for order, each in both.items()
        }

    @property
    def as_dates(self) -> dict[bool, dict[str, float]]:
        """For the day first and for the month first, the seconds of each text that is a date."""
        return {first: found for first, (found, _) in self._dated.items()}

    def _fits(self, readings: dict[Any, dict[str, float]]) -> bool:
        """Whether all cells can be read in one of these ways, but for special ones or a few."""
        found = max(readings.values(), key=len)
        if not found:
            return False
        odd = self._counts[~self._counts.index.isin(found)]
        total, wrong = int(self._counts.sum()), int(odd.sum())
        special = len(odd) <= _MOST_SPECIALS and all(map(_SPECIAL.fullmatch, odd.index))
        few = 2 * wrong < total and wrong <= max(2, total / 10)
        return few or (special and len(found) >= max(3 * len(odd), 5))

    def shows(self, readings: dict[Habit, dict[str, float]]) -> Habit | None:
        """The habit that fits more of this column's cells than the other does."""
        (one, first), (other, second) = readings.items()
        if len(first) == len(second) or not self._fits(readings):
            return None
        return one if len(first) > len(second) else other

    def typed(self, decimal: _Habits[str], day_first: _Habits[bool]) -> Typed:
        """The column as the kind that was asked for, or else as the kind that it shows."""
        kind, words = self._kind, {text.lower() for text in self._texts[:9]}
        two = 0 < len(self._texts) < 9 and any(words <= pair for pair in _BOOLEANS)
        if kind == "boolean" or (kind is None and two):
            return self._boolean()
        if kind == "date" or self._fits(self.as_dates):
            found, spelling = self._dated[self._chosen(self.as_dates, day_first)]
            return Typed("date", self._values(found, "a date"), Spelling(self._missing, **spelling))
        if kind in ("number", "integer") or self._fits(self.as_numbers):
            return self._numeric(self._chosen(self.as_numbers, decimal))
        if clock := self._clock():
            return clock
        plain = {text: unguarded(text) for text in [*self._texts, *self._absent.index] if text}
        return Typed(kind or "category", self._cells.map(plain).astype(object))

    def _clock(self) -> Typed | None:
        readers = {"time": clocks.times, "duration": clocks.durations}
        if _NAMED_AS_DURATION.search(str(self._cells.name)):
            readers = dict(reversed(readers.items()))
        read = {
            kind: each(self._texts) for kind, each in readers.items() if self._kind in (None, kind)
        }
        kind = max(read, key=lambda kind: len(read[kind][0]), default=None)
        if kind is None or not (self._kind or self._fits({kind: read[kind][0]})):
            return None
        found, spelling = read[kind]
        return Typed(kind, self._values(found, f"a {kind}"), Spelling(self._missing, **spelling))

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
        odd = [text for text in self._texts if text not in found]
        wrong = [text for text in odd if not _SPECIAL.fullmatch(text)]
        if wrong or len(odd) > _MOST_SPECIALS or (odd and not found):
            text = (wrong or odd)[0]
            others = int(self._counts[wrong or odd].sum()) - 1
            more = f", and {others:,} more such cells" if others else ""
            raise ValueError(
                f"{self._place(text)}, which is not {what}{more}. "
                "Mend or empty such cells, or give "
                'the column the kind "category" or "omit" in `columns`.'
            )
        # Of several marks for nothing, the commonest is missing. The others are special cells,
        # unless they are too few to have a share.
        marks = self._absent.index[(self._absent > 1) & (self._absent.index != self._missing)]
        specials = {text: unguarded(text) for text in [*odd, *marks]}
        return self._cells.map(found | specials).astype(object if specials else float)

    def _numeric(self, decimal: str) -> Typed:
        found = self.as_numbers[decimal]
        whole = {text: value for text, value in found.items() if value.is_integer()}
        if self._kind == "integer":
            self._values(whole, "a whole number")
        values = self._values(found, "a number")
        try:
            spelling = numbers.spelling(self._texts, decimal, self._missing)
        except ValueError as error:
            raise ValueError(
                f"Column {self._cells.name!r} {error}. Convert them to one, or give the column the "
                'kind "category" in `columns`.'
            ) from None
        integer = len(whole) == len(found) and not spelling.places and not spelling.exponent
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
