"""How a history is laid out for the column network, which then learns it as it does any table.

Each row gets further variables, which are known before it is drawn: its position, the rows that are
left, and the summaries of `memory.py`. A subject's constant columns and its number of rows are
drawn with its first row, and are known in all later ones. A column that moves in small steps is
drawn as its distance from its last value, and the date that rows are in the order of as
`timeline.py` describes.
"""

import dataclasses
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from keras_kgan.tables import coding
from keras_kgan.tables.columnwise import hidden
from keras_kgan.tables.columnwise.binning import Binning
from keras_kgan.tables.columnwise.layout import Layout
from keras_kgan.tables.rules import rule as forms
from keras_kgan.tables.rules.rule import Lookup, Rule
from keras_kgan.tables.rules.variables import Variable
from keras_kgan.tables.subjects import counting, memory, timeline
from keras_kgan.tables.subjects.memory import Past
from keras_kgan.tables.subjects.sequences import Sequences
from keras_kgan.tables.subjects.timeline import Timeline

MAX_ROWS = 1000
# Later positions are all told as this one.
LAST_POSITION = 15
_SUMMARY_BINS, _SUMMARISED_ROWS = 32, 50_000
# A column is drawn by its steps if those have less than this share of its deviation.
_SMALL_STEPS = 0.7
# So many subjects must begin with one value for that to be a rule.
_EVIDENCE = 12
_RESTARTS = 12


@dataclasses.dataclass
class History:
    """Which of a layout's variables are which. Presets store these attributes under these names.

    Attributes:
        order: The column that rows are in the order of, if any.
        most_rows: The most rows that a subject has.
        length: A subject's number of rows.
        position: How many of them came before this one.
        left: How many come after it. In a first row it is missing, since that is yet to be drawn.
        summaries: For each summary of the past: its variable, its kind, and its column.
        constant: The variables that are the same in all of a subject's rows.
        timeline: How the order's column follows its last value, if it is a date with a rhythm.
        of_rows: The variables that a parent with no rows has no cells of.
        restarts: How often a history that meets a dead end is begun again.
    """

    order: int | None
    most_rows: int
    length: int
    position: int
    left: int
    summaries: list[Any]
    constant: list[int]
    timeline: Timeline | None = None
    of_rows: list[int] = dataclasses.field(default_factory=list)
    restarts: int = 0

    def __post_init__(self) -> None:
        if isinstance(self.timeline, dict):
            self.timeline = Timeline(**self.timeline)

    @property
    def given(self) -> list[int]:
        return [self.position, self.left, *(index for index, _, _ in self.summaries)]

    def cells(
        self, columns: Sequence[np.ndarray], rows: Sequences, layout: Layout
    ) -> dict[int, np.ndarray]:
        """The coded cells of the columns, and of the variables that follow from the histories."""
        cells = dict(enumerate(columns))
        cells |= zip((self.length, self.position, self.left), _counts(rows), strict=True)
        pasts = {
            column: Past.of_rows(columns[column], rows.subjects, layout.binnings[column].is_ordered)
            for column in {column for _, _, column in self.summaries}
        }
        cells |= {i: pasts[column].summary(kind) for i, kind, column in self.summaries}
        if line := self.timeline:
            cells[line.step] = line.steps(cells[line.date], cells[line.last])
        return cells


def _counts(rows: Sequences) -> list[np.ndarray]:
    left = np.where(rows.positions == 0, coding.MISSING, rows.lengths - rows.positions - 1)
    return [rows.lengths * 1.0, np.minimum(rows.positions, LAST_POSITION) * 1.0, left]


def shortened(rows: Sequences) -> Sequences:
    """The longest few histories could be recognised, and would set the cost of all."""
    lengths = np.sort(rows.lengths[rows.positions == 0])
    if lengths[-1] < 2:
        raise ValueError(
            f"No two rows have the same {rows.table.units.subject!r}, so there are no histories. "
            "Train without a subject."
        )
    most_rows = min(counting.usual_most_rows(lengths), MAX_ROWS)
    if lengths[-1] > 2 * most_rows or lengths[-1] > MAX_ROWS:
        warnings.warn(
            f"{np.sum(lengths > most_rows):,} subjects have more than {most_rows:,} rows, and one "
            f"has {lengths[-1]:,}. Only the first {most_rows:,} of each are learned.",
            stacklevel=2,
        )
    return rows.cut(most_rows)


class Builder:
    """Adds a history's variables and rules to those of the columns."""

    def __init__(self, rows: Sequences, variables: list[Variable], rules: list[Rule]) -> None:
        self._rows, self._variables, self._rules = rows, variables, rules
        self._is_first = rows.positions == 0
        self._summaries: list[tuple[int, str, int]] = []
        # Summaries that no rule needs. Only their bins are kept, which saves much memory.
        self._binned_summaries: list[tuple[Binning, str, int]] = []
        self._timeline: Timeline | None = None

    def built(self, order: int | None, find_rules: bool, bins: int) -> tuple[Layout, History]:
        rows, variables = self._rows, self._variables
        varied = [i for i, each in enumerate(variables) if len(each.distinct) > 1]
        changing = [i for i in varied if not self._is_constant(variables[i])]
        for index, each in enumerate(variables):
            each.is_constant = index not in changing
        self._starts = hidden.starts(variables, self._rules)
        names = "the number of rows", "the position", "the rows left"
        length, position, left = map(self._add, names, _counts(rows))
        for column in sorted(changing, key=lambda each: each != order):
            self._remember(column, column == order)
            self._keep_first_value(column, position)
        layout = Layout.of(variables, self._rules, find_rules, bins)
        is_constant = [not each.is_given and self._is_constant(each) for each in variables]
        in_turn = self._timeline.turns if self._timeline else []
        constant = [
            i for i in range(len(variables)) if (is_constant[i] and i not in in_turn) or i == length
        ]
        self._refit(layout, constant + (self._timeline.in_first_rows[1] if self._timeline else []))
        for binning, kind, column in self._binned_summaries:
            self._summaries.append((len(layout.binnings), kind, column))
            layout.binnings.append(binning)
        most_rows = int(rows.lengths.max())
        history = History(order, most_rows, length, position, left, self._summaries, constant)
        history.timeline, history.restarts = self._timeline, _RESTARTS
        if not rows.lengths.all():
            history.of_rows = _with_followers(layout, range(len(rows.table.units.columns)), history)
        layout.order = _in_order(layout, history)
        return layout, history

    def _is_constant(self, variable: Variable) -> bool:
        return counting.is_constant(self._rows.subjects, variable.coded)

    def _add(self, name: str, coded: np.ndarray) -> int:
        is_limited = len(np.unique(coded)) <= 2 * LAST_POSITION
        marks = int(coding.is_mark(coded).any())
        variable = Variable(name, coded, "hidden", 0, is_limited, marks, is_given=True)
        variable.subjects = self._rows.subjects
        self._variables.append(variable)
        return len(self._variables) - 1

    def _remember(self, column: int, is_order: bool) -> None:
        own, is_ordered = self._variables[column], self._variables[column].dimension is not None
        past = Past.of_rows(own.coded, self._rows.subjects, is_ordered)
        last = dataclasses.replace(
            own,
            name=f"the last {own.name}",
            coded=past.summary(memory.LAST),
            marks=1,
            is_given=True,
            other=None,
            dimension=own.dimension and "hidden",
        )
        self._summaries.append((len(self._variables), memory.LAST, column))
        self._variables.append(last)
        if is_ordered:
            self._tie(column, len(self._variables) - 1, is_order)
        has_mean = (is_ordered or len(own.distinct) == 2) and not is_order
        wanted = {memory.MEAN: has_mean, memory.CHANGE: True, memory.MISSING: own.marks > 0}
        some = slice(None, None, len(self._rows) // _SUMMARISED_ROWS + 1)
        for kind in filter(wanted.get, wanted):
            coded, subjects = past.summary(kind)[some], self._rows.subjects[some]
            name = f"the {kind} of {own.name}"
            summary = Variable(name, coded, "hidden", None, False, 1, subjects=subjects)
            if len(summary.distinct) > 1:
                binning = Binning.fitted(summary, _SUMMARY_BINS)
                self._binned_summaries.append((binning, kind, column))

    def _tie(self, column: int, last: int, is_order: bool) -> None:
        own = self._variables[column]
        steps = own.numbers - self._variables[last].numbers
        steps = steps[~np.isnan(steps)]
        if not len(steps):
            return
        # A value plus a step would often be none of a limited set with gaps, such as month ends.
        is_dense = own.step and len(own.distinct) >= 0.5 * np.ptp(own.distinct) / own.step
        has_gaps = own.is_limited and not is_dense
        are_small = len(own.distinct) > 2 and steps.std() < _SMALL_STEPS * np.nanstd(own.numbers)
        is_free = all(rule.target != column for rule in self._rules)
        if column in self._starts and not is_order:
            are_small &= hidden.spread(steps) < self._starts[column].spread
        if is_order and is_free and hidden.has_rhythm(own):
            self._timeline = timeline.added(self._variables, self._rules, column, last)
        elif (is_order or are_small) and is_free and not has_gaps:
            hidden.add_distance(self._variables, self._rules, column, last)
        elif is_order:
            sign = ">" if steps.min() > 0 else ">="
            self._rules.append(forms.order("", self._variables, column, last, sign))

    def _keep_first_value(self, column: int, position: int) -> None:
        """If all histories begin with one value, such as day 0, then so do all samples."""
        own = self._variables[column]
        firsts = own.coded[self._is_first & (self._rows.lengths > 0)]
        if len(firsts) >= _EVIDENCE and np.ptp(firsts) == 0 and coding.is_value(firsts[0]):
            text = f"every subject's first {own.name} is the same"
            first = float(firsts[0])
            self._rules.append(Lookup(text, position, column, [0.0], [first], reaches=[0.0]))

    def _refit(self, layout: Layout, constant: list[int]) -> None:
        """Constants get their shares among subjects, and last values their column's bins."""
        binnings, variables = layout.binnings, self._variables
        for index in constant:
            binnings[index] = binnings[index].recounted(variables[index].coded[self._is_first])
        for index, _, column in self._summaries:
            binnings[index] = binnings[column].with_one_mark(variables[index].name)


def _with_followers(layout: Layout, columns: Iterable[int], history: History) -> list[int]:
    """These columns, and the hidden variables that are defined by them."""
    found = {*columns, *(history.timeline.turns if history.timeline else ())}
    for tie in layout.ties:
        if found.intersection(tie.members):
            found.update(layout.defined_by(tie))
    return sorted(found)


def _in_order(layout: Layout, history: History) -> list[int]:
    """What is given, then what is constant, then the order's column, and then the rest."""
    constant = [history.length, *(each for each in layout.order if each in history.constant)]
    constant.sort(key=lambda each: each in history.of_rows)
    first = []
    if history.timeline:
        first = history.timeline.turns
    elif history.order is not None:
        ties = [tie for tie in layout.ties if tie.target == history.order]
        first = [*(member for tie in ties for member in tie.members[1:]), history.order]
    return list(dict.fromkeys([*history.given, *constant, *first, *layout.order]))
