"""What rules are about, and what is drawn in one turn: a column, or a hidden variable.

A hidden variable is computed from columns, and is easier to learn than they are: the distance from
a start to an end, what a sum leaves over, or a part of a date such as its weekday.
"""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from keras_kgan.tables import coding
from keras_kgan.tables.kinds import precision
from keras_kgan.tables.kinds.base import Column
from keras_kgan.tables.kinds.temporal import DAY
from keras_kgan.tables.subjects.sharing import Sharing


class DatePart(NamedTuple):
    """The seconds of the variable `date` since `origin`, modulo `period`, in whole `unit`s.

    A part that never repeats, such as the week, has an unbounded period and counts from 1970.
    """

    date: int
    origin: float
    period: float
    unit: float

    @property
    def repeats(self) -> bool:
        return self.period != coding.UNBOUNDED

    def of(self, seconds: Any, floor: Any = np.floor) -> Any:
        if not self.repeats:
            return floor((seconds - self.origin) / self.unit) * self.unit + self.origin
        within = (seconds - self.origin) % self.period
        return floor(within / self.unit) * self.unit if self.unit else within


@dataclasses.dataclass
class Variable:
    """One variable's cells in all rows. Elsewhere, a variable is known by its index in a list.

    Attributes:
        coded: The cells.
        dimension: What it can be compared with. Categories have none.
        is_limited: Whether it has only the values that were seen.
        marks: How many kinds of missing or special cell it has.
        column: The index of its column, or `None` if it is hidden.
        subjects: Each row's subject, unless each row is one.
        is_given: Whether it is always known before a row is drawn, as a history's past is.
        sharing: Which rows count once, if that is not only those of one subject.
        other: The value that stands in for rare categories, if any.
        is_constant: Whether it is drawn once for all the rows of a history.
    """

    name: str
    coded: np.ndarray
    dimension: str | None
    decimals: int | None
    is_limited: bool
    marks: int
    column: int | None = None
    part: DatePart | None = None
    subjects: np.ndarray | None = None
    is_given: bool = False
    sharing: Sharing | None = None
    other: float | None = None
    is_constant: bool = False

    @functools.cached_property
    def numbers(self) -> np.ndarray:
        """The cells that rules speak of. Missing and special ones, and stand-ins, are NaN."""
        values = coding.values_only(self.coded)
        return values if self.other is None else np.where(values == self.other, np.nan, values)

    @functools.cached_property
    def value_counts(self) -> tuple[np.ndarray, np.ndarray]:
        return np.unique(self.coded[coding.is_value(self.coded)], return_counts=True)

    @functools.cached_property
    def sharers(self) -> np.ndarray:
        """How many subjects have each of the distinct values."""
        return np.unique(self.coded[self.is_counted], return_counts=True)[1]

    @functools.cached_property
    def is_counted(self) -> np.ndarray:
        """Marks as many of each value's rows as there are subjects who share it."""
        shared = self.sharing or Sharing(self.subjects)
        return shared.is_counted(self.coded) & coding.is_value(self.coded)

    @property
    def distinct(self) -> np.ndarray:
        return self.value_counts[0]

    @functools.cached_property
    def has_whole_days(self) -> bool:
        return self.dimension == "date" and not (self.distinct % DAY).any()

    @functools.cached_property
    def step(self) -> float:
        """What all values differ by multiples of, or 0 if they are not rounded."""
        if self.decimals is None:
            return 0.0
        return precision.step(self.distinct, self.decimals) / 10.0**self.decimals


def of_cells(
    columns: Sequence[Column],
    cells: Sequence[np.ndarray],
    subjects: np.ndarray | None = None,
    sharing: Sharing | None = None,
) -> list[Variable]:
    """A variable for each of the columns' coded cells."""
    return [
        Variable(
            name=str(column.name),
            coded=coded,
            dimension=column.dimension,
            decimals=getattr(column, "decimals", 0),
            is_limited=bool(column.choices) or not column.dimension,
            marks=len(column.marks),
            column=index,
            subjects=subjects,
            sharing=sharing,
            other=len(column.choices) - 1.0 if column.has_other else None,
        )
        for index, (column, coded) in enumerate(zip(columns, cells, strict=True))
    ]


def of_columns(
    columns: Sequence[Column],
    frame: pd.DataFrame,
    subjects: np.ndarray | None = None,
    sharing: Sharing | None = None,
) -> list[Variable]:
    return of_cells(columns, [c.coded(frame[c.name]) for c in columns], subjects, sharing)
