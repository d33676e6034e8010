"""How the date that a history is in the order of follows the one before it.

A *usual step* is one within a day, or one of a length that is common, such as an hour or 30 days.
If a row has one, it fixes the date. Otherwise the date is drawn as a calendar has it: so many weeks
later, on a weekday, at a time of day. Either way it has only weekdays and hours that the data has.
"""

import dataclasses

import numpy as np
import pandas as pd

from keras_kgan.tables import coding
from keras_kgan.tables.columnwise import hidden
from keras_kgan.tables.kinds.quantities import clipped_count, is_limited
from keras_kgan.tables.kinds.temporal import DAY
from keras_kgan.tables.rules.rule import Relation, Rule, Term, rounding_error
from keras_kgan.tables.rules.variables import Variable
from keras_kgan.tables.subjects.sharing import SEVERAL

_COMMON_SHARE = 0.05


@dataclasses.dataclass
class Timeline:
    """Presets store these attributes under these names.

    Attributes:
        date: The order's variable.
        last: That of its value in the row before.
        step: That of the usual step, which is missing in a row that has none.
        common: The lengths of step that are usual beyond a day.
        turns: The variables that lead to the date, in the order in which they are drawn.
    """

    date: int
    last: int
    step: int
    common: list[float]
    turns: list[int]

    @property
    def in_first_rows(self) -> tuple[list[int], list[int]]:
        """The variables that a first row has no cells of, and its week and weekday."""
        week = self.turns.index(self.step) + 2
        return self.turns[:week], self.turns[week : week + 2]

    def steps(self, dates: np.ndarray, lasts: np.ndarray) -> np.ndarray:
        """The coded cells of `step`."""
        dates, lasts = coding.values_only(dates), coding.values_only(lasts)
        steps = (dates - lasts).round(6)
        is_usual = (np.floor(dates / DAY) == np.floor(lasts / DAY)) | np.isin(steps, self.common)
        return np.where(np.isnan(dates), np.nan, np.where(is_usual, steps, coding.MISSING))


def _common(steps: np.ndarray, subjects: np.ndarray) -> list[float]:
    own = pd.Series(subjects).groupby(steps.round(6)).agg(["size", "nunique"])
    is_common = (own["size"] >= _COMMON_SHARE * own["size"].sum()) & (own["nunique"] >= SEVERAL)
    return own.index[is_common].tolist()


def _usual_range(steps: np.ndarray, subjects: np.ndarray) -> tuple[float, float]:
    """Without the few subjects that have the shortest and the longest steps."""
    ends = pd.Series(steps).groupby(subjects).agg(["min", "max"]).dropna()
    few = clipped_count(len(ends))
    least, most = sorted([np.sort(ends["min"])[few - 1], np.sort(ends["max"])[-few]])
    return float(least), float(most)


def added(variables: list[Variable], rules: list[Rule], date: int, last: int) -> Timeline:
    """Extends both lists."""
    own, before = variables[date], variables[last]
    of_last, (week, *within) = (hidden.calendar(variables, rules, each) for each in (last, date))
    hidden.add_distance(variables, rules, week, of_last.week)
    weeks, parts = len(variables) - 1, [each for each in within if each is not None]
    steps, step = own.numbers - before.numbers, len(variables)
    turns = [*(each for each in of_last if each is not None), step, weeks, week, *parts, date]
    timeline = Timeline(date, last, step, _common(steps, np.asarray(own.subjects)), turns)
    cells = timeline.steps(own.coded, before.coded)
    usual = Variable(f"the step of {own.name}", cells, "hidden", own.decimals, False, 1)
    usual.subjects = own.subjects
    usual.is_limited = is_limited(usual.sharers)
    variables.append(usual)

    # In terms of the parts, these rules bound each of them as it is drawn.
    moved: list[Term] = [(-1.0, [last]), *((1.0, [i]) for i in (of_last.week, weeks, *parts))]
    error, (least, most) = rounding_error(own), _usual_range(steps, np.asarray(own.subjects))
    rules.append(Relation("", moved, low=least - error))
    rules.append(Relation("", moved, high=most + error))
    rules.append(Relation("", [*moved, (-1.0, [step])], -error, error))
    return timeline
