"""A column of text before its kind is known, and the choice between two readings of it."""

import dataclasses
import re
from typing import Any, NamedTuple

import pandas as pd

from keras_kgan.tables.io.text import MISSING_WORDS, unguarded

# What may stand among numbers or dates: words, errors, bounds, and dates that are none. Anything
# else with a digit in it is more likely a slip of the finger.
_SPECIAL = re.compile(r"\D{1,30}|#.*|Err:\d+|[<>≤≥]=? ?[\d.,]+|\d+\+|.*(0000|0001|9999)\b.*")
_MOST_SPECIALS = 8
# A column with this share of unreadable cells is still of its kind, and those cells are errors.
_MISTYPED_SHARE = 0.1


class Reading(NamedTuple):
    """The value of each text that can be read in one way, and the arguments of their `Spelling`."""

    values: dict[str, float]
    spelling: dict[str, Any]


@dataclasses.dataclass
class Conventions:
    """What decides between two readings. A convention is `decimal` or `day_first`.

    Attributes:
        given: The user's choice of each convention, or `None`.
        usual: The choices in a file like this one.
        delimiter: The file's separator.
        columns: All the file's columns of text, since one may settle it for the rest.
    """

    given: dict[str, Any]
    usual: dict[str, set]
    delimiter: str
    columns: list["TextCells"] = dataclasses.field(default_factory=list)
    _agreed: dict[str, Any] = dataclasses.field(default_factory=dict)

    def agreed(self, kind: Any) -> Any:
        """The one choice of this kind's convention that the file's columns show, or `None`."""
        if kind.convention not in self._agreed:
            shown = {column.better_choice(kind) for column in self.columns} - {None}
            shown = shown or self.usual.get(kind.convention, set())
            self._agreed[kind.convention] = next(iter(shown)) if len(shown) == 1 else None
        return self._agreed[kind.convention]


class TextCells:
    """The cells of one column.

    Args:
        series: Text, named for the column. The index and its name say where a cell is.
        asked: The kind that the user named, if any.
        first_year: The earliest year that two digits may mean, if it is known.
        utc: Whether times with an offset are moved to UTC, as in format version 1.

    Attributes:
        counts: How often each text occurs, but for the words for a missing cell.
        texts: Those texts.
        missing_text: The commonest word for a missing cell.
    """

    def __init__(
        self,
        series: pd.Series,
        asked: str | None,
        conventions: Conventions,
        first_year: int | None,
        utc: bool,
    ) -> None:
        self.series, self.asked, self.first_year, self.utc = series, asked, first_year, utc
        counts = series.value_counts(sort=False)
        is_missing = counts.index.str.lower().isin(MISSING_WORDS)
        self.counts, self._missing_counts = counts[~is_missing], counts[is_missing]
        self.texts: list[str] = self.counts.index.tolist()
        self.missing_text = str(self._missing_counts.idxmax()) if is_missing.any() else ""
        self._conventions, self._readings = conventions, dict[type, dict[Any, Reading]]()
        conventions.columns.append(self)

    def readings(self, kind: Any) -> dict[Any, Reading]:
        """How a kind of quantity reads the cells, under each choice of its convention."""
        if kind not in self._readings:
            self._readings[kind] = kind.readings(self) if self.asked in (None, *kind.names) else {}
        return self._readings[kind]

    def can_be(self, kind: Any) -> bool:
        """Whether a kind of quantity reads all the cells, but for special ones or a few."""
        found = max((each.values for each in self.readings(kind).values()), key=len, default={})
        if not found:
            return False
        unread = self.counts[~self.counts.index.isin(found)]
        total, wrong = int(self.counts.sum()), int(unread.sum())
        are_few = 2 * wrong < total and wrong <= max(2, total * _MISTYPED_SHARE)
        are_special = len(unread) <= _MOST_SPECIALS and all(map(_SPECIAL.fullmatch, unread.index))
        return are_few or (are_special and len(found) >= max(3 * len(unread), 5))

    def better_choice(self, kind: Any) -> Any:
        """The choice of a convention under which more of the cells can be read, or `None`."""
        sizes = {choice: len(each.values) for choice, each in self.readings(kind).items()}
        if len(set(sizes.values())) < 2 or not self.can_be(kind):
            return None
        return max(sizes, key=sizes.__getitem__)

    def chosen_reading(self, kind: Any) -> Reading:
        """The user decides, or else these cells, or else the other columns, or else custom."""
        readings, conventions = self.readings(kind), self._conventions
        first, *others = readings.values()
        if not others:
            return first
        given = conventions.given[kind.convention]
        for choice in (given, self.better_choice(kind), conventions.agreed(kind)):
            if choice is not None:
                return readings[choice]
        differing = (text for text, v in first.values.items() if v != others[0].values.get(text))
        if (unclear := next(differing, None)) is None:
            return first
        if (choice := kind.customary(unclear, conventions.delimiter)) is None:
            raise ValueError(f"{self.place(unclear)}, which can be read two ways. {kind.advice}")
        return readings[choice]

    def place(self, text: str) -> str:
        row = (self.series == text).idxmax()
        return f"Column {self.series.name!r} has {text!r} on {self.series.index.name} {row}"

    def as_typed(self) -> pd.Series:
        """The cells as plain text. Only an empty one is missing."""
        texts = filter(None, [*self.texts, *self._missing_counts.index])
        return self.series.map({text: unguarded(text) for text in texts}).astype(object)

    def values(self, found: dict[str, float], what: str) -> pd.Series:
        """The cells as plain values. Those not `found` must be special, or else it is an error."""
        unread = [text for text in self.texts if text not in found]
        mistyped = [text for text in unread if not _SPECIAL.fullmatch(text)]
        if mistyped or len(unread) > _MOST_SPECIALS or (unread and not found):
            others = int(self.counts[mistyped or unread].sum()) - 1
            more = f", and {others:,} more such cells" if others else ""
            raise ValueError(
                f"{self.place((mistyped or unread)[0])}, which is not {what}{more}. Mend or empty "
                'such cells, or give the column the kind "category" or "omit" in `columns`.'
            )
        # Of several words for a missing cell, the commonest means missing. The others are special
        # cells, unless they occur only once.
        words = self._missing_counts[self._missing_counts > 1].index.difference([self.missing_text])
        specials = {text: unguarded(text) for text in [*unread, *words]}
        return self.series.map(found | specials).astype(object if specials else float)
