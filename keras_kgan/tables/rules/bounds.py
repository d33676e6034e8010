"""What the rules allow of one variable, given what is known of the rest of its row.

While a row is drawn, each variable has an interval of coded values, which is a point once it is
known. `low` and `high` hold these, with a row for each variable and a column for each table row.
"""

import functools
import operator
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from keras_kgan.tables import coding
from keras_kgan.tables.coding import NAN, UNBOUNDED
from keras_kgan.tables.columnwise.layout import Layout
from keras_kgan.tables.rules.rule import Lookup, MissingTogether, Relation, Rule, Term

Interval = tuple[Any, Any]


class Allowed(NamedTuple):
    """For each table row, what one variable may be.

    Attributes:
        low: The least value.
        high: The greatest.
        pinned: The one value that an equation or a lookup leaves, or NaN.
        bins: Which of its bins of values are allowed. It broadcasts.
        no_value: Whether it must be missing or special.
        no_mark: Whether it must not.
    """

    low: tf.Tensor
    high: tf.Tensor
    pinned: tf.Tensor
    bins: tf.Tensor
    no_value: tf.Tensor
    no_mark: tf.Tensor

    def within(self, applies: tf.Tensor, low: tf.Tensor, high: tf.Tensor) -> "Allowed":
        return self._replace(
            low=tf.where(applies, tf.maximum(self.low, low), self.low),
            high=tf.where(applies, tf.minimum(self.high, high), self.high),
        )

    def ruling_out(self, no_value: tf.Tensor, no_mark: tf.Tensor) -> "Allowed":
        return self._replace(no_value=self.no_value | no_value, no_mark=self.no_mark | no_mark)


def _all(flags: Iterable[tf.Tensor]) -> Any:
    return functools.reduce(operator.and_, [*flags] or [tf.constant(True)])


def _any(flags: Iterable[tf.Tensor]) -> Any:
    return functools.reduce(operator.or_, [*flags] or [tf.constant(False)])


def _hull(candidates: list[Any]) -> Interval:
    return functools.reduce(tf.minimum, candidates), functools.reduce(tf.maximum, candidates)


class _Knowledge:
    """Questions about the variables' intervals. Tracing is slow, so each is traced only once."""

    def __init__(
        self, layout: Layout, low: tf.Tensor, high: tf.Tensor, is_relaxed: tf.Tensor
    ) -> None:
        self.binnings, self.defined_by = layout.binnings, layout.defined_by
        self.is_relaxed = is_relaxed
        self.low = functools.cache(lambda index: tf.gather(low, index))
        self.high = functools.cache(lambda index: tf.gather(high, index))
        # What is known of one cell holds for those that are missing together with it.
        groups = (rule.members for rule in layout.rules if isinstance(rule, MissingTogether))
        together = {member: group for group in groups for member in group}
        self.is_surely_value = functools.cache(
            lambda i: _any(coding.is_value(self.high(m)) for m in together.get(i, [i]))
        )
        self.is_surely_mark = functools.cache(
            lambda i: _any(coding.is_mark(self.low(m)) for m in together.get(i, [i]))
        )
        self.is_known = functools.cache(
            lambda i: coding.is_value(self.high(i)) & (self.low(i) == self.high(i))
        )
        self.interval = functools.cache(self._interval)

    def _interval(self, index: int) -> Interval:
        """Where a variable lies if it has a value. An unknown one is within the data's range."""
        binning, is_free = self.binnings[index], self.is_known(index)
        # Even in a relaxed row, a weekday or a time of day keeps its range.
        if not (binning.part and binning.part.repeats):
            is_free |= self.is_relaxed
        least, most = map(np.float64, binning.range)
        low = tf.maximum(self.low(index), tf.where(is_free, np.float64(-UNBOUNDED), least))
        return low, tf.minimum(self.high(index), tf.where(is_free, np.float64(UNBOUNDED), most))

    def sum(self, terms: list[Term]) -> Interval:
        """The interval of a sum of products. That of constants is two plain numbers."""
        lows, highs = [], []
        for coefficient, members in terms or [(0.0, [])]:
            ends = self.interval(members[0]) if members else (np.float64(1), np.float64(1))
            for member in members[1:]:
                ends = _hull([a * b for a in ends for b in self.interval(member)])
            low, high = ends if coefficient > 0 else ends[::-1]
            lows.append(low if coefficient == 1 else coefficient * low)
            highs.append(high if coefficient == 1 else coefficient * high)
        return sum(lows[1:], lows[0]), sum(highs[1:], highs[0])


def _missing_together(
    allowed: Allowed, tie: Relation, index: int, known: _Knowledge
) -> tuple[Allowed, tf.Tensor]:
    """Under a rule that defines hidden variables, those are missing just when a column is.

    It also gives the rows in which the rule applies to this variable's value.
    """
    others, defined = [member for member in tie.members if member != index], known.defined_by(tie)
    hidden = [member for member in others if member in defined]
    columns = [member for member in others if member not in defined]
    hidden_missing = _any(map(known.is_surely_mark, hidden))
    hidden_there = _any(map(known.is_surely_value, hidden))
    columns_there = _all(map(known.is_surely_value, columns))
    if index in defined:
        no_value = hidden_missing | _any(map(known.is_surely_mark, columns))
        no_mark, applies = hidden_there | columns_there, ~no_value
    else:
        no_value, no_mark = hidden_missing & columns_there, hidden_there
        applies = (columns_there | hidden_there) & ~hidden_missing
    return allowed.ruling_out(no_value, no_mark), applies


def _under_relation(allowed: Allowed, rule: Relation, index: int, known: _Knowledge) -> Allowed:
    """Solves the rule for this variable, x, by interval arithmetic: its sum is rest + slope · x."""
    if rule.is_negated or any(members.count(index) > 1 for _, members in rule.terms):
        return allowed  # Such a rule is only checked once the row is whole.
    others = [member for member in rule.members if member != index]
    if rule.is_tied:
        allowed, applies = _missing_together(allowed, rule, index, known)
    else:
        applies = _all(map(known.is_surely_value, others))
    rest = known.sum([term for term in rule.terms if index not in term[1]])
    with_x = [term for term in rule.terms if index in term[1]]
    slope = known.sum([(c, [m for m in members if m != index]) for c, members in with_x])
    least, most = np.float64(max(rule.low, -UNBOUNDED)), np.float64(min(rule.high, UNBOUNDED))
    products = tf.subtract(least, rest[1]), tf.subtract(most, rest[0])
    if tf.is_tensor(slope[0]):
        applies &= slope[0] * slope[1] > 0
        low, high = _hull([product / each for product in products for each in slope])
    elif slope[0]:
        ends = products[0] / slope[0], products[1] / slope[0]
        low, high = ends if slope[0] > 0 else ends[::-1]
    else:
        return allowed
    pinned, is_equation = allowed.pinned, np.isfinite(rule.high - rule.low)
    if is_equation:
        solution = tf.subtract(np.float64(0), rest[0]) / slope[0]
        pinned = tf.where(applies & _all(map(known.is_known, others)), solution, pinned)
    if rule.is_tied and (part := known.binnings[index].part) and index in known.defined_by(rule):
        of_date = part.of(known.low(part.date), tf.floor)
        pinned = tf.where(known.is_known(part.date), of_date, pinned)
        applies &= ~known.is_known(part.date)
    return allowed.within(applies, low, high)._replace(pinned=pinned)


def _under_lookup(allowed: Allowed, rule: Lookup, index: int, known: _Knowledge) -> Allowed:
    """A known source pins its target. A target's interval rules out some of the source's bins."""
    if rule.is_negated or not rule.keys:
        return allowed
    # A relaxed row need not keep near the data's means.
    is_kept = ~(known.is_relaxed & bool(rule.reaches))
    if index == rule.target:
        keys = tf.where(known.is_known(rule.source), known.low(rule.source), NAN)
        least, most = rule.looked_up(keys)
        applies = ~tf.math.is_nan(least) & is_kept
        pinned = allowed.pinned if rule.reaches else tf.where(applies, least, allowed.pinned)
        return allowed.within(applies, least, most)._replace(pinned=pinned)
    source = known.binnings[index]
    keys = np.array([source.low[start] for start in source.value_starts])
    least, most = map(tf.constant, rule.looked_up(keys))
    low, high = known.low(rule.target)[:, None], known.high(rule.target)[:, None]
    misses = coding.is_value(high) & ((most < low) | (least > high))
    return allowed._replace(bins=allowed.bins & ~(is_kept[:, None] & misses))


def allowed_of(
    layout: Layout, index: tf.Tensor, low: tf.Tensor, high: tf.Tensor, is_relaxed: tf.Tensor
) -> Allowed:
    """What the variable with this index may be. `is_relaxed` rows may leave the data's range."""
    zero = tf.zeros_like(low[0])
    never = zero > 0
    low_end, high_end = zero - UNBOUNDED, zero + UNBOUNDED
    anything = Allowed(low_end, high_end, zero + NAN, ~never[:, None], never, never)

    def under_its_rules(variable: int) -> Allowed:
        known, allowed = _Knowledge(layout, low, high, is_relaxed), anything
        for rule in (rule for rule in layout.rules if variable in rule.members):
            if isinstance(rule, Lookup):
                allowed = _under_lookup(allowed, rule, variable, known)
            elif isinstance(rule, Relation):
                allowed = _under_relation(allowed, rule, variable, known)
            else:
                no_value, no_mark = known.is_surely_mark(variable), known.is_surely_value(variable)
                allowed = allowed.ruling_out(no_value, no_mark)
        return allowed

    if not (ruled := layout.ruled):
        return anything
    numbers = [ruled.index(i) if i in ruled else len(ruled) for i in range(len(layout.binnings))]
    branches = [functools.partial(under_its_rules, variable) for variable in ruled]
    return tf.switch_case(tf.gather(numbers, index), [*branches, lambda: anything])


def keeps_rules(
    layout: Layout, coded: tf.Tensor, is_excused: tf.Tensor, is_relaxed: tf.Tensor
) -> tf.Tensor:
    """For each whole row, whether it keeps every rule but those whose cells are all excused."""
    count = len(layout.binnings)
    numbers, excused = tf.unstack(coding.values_only(coded), count), tf.unstack(is_excused, count)

    def is_broken(rule: Rule) -> tf.Tensor:
        is_waived = _all(excused[member] for member in rule.members)
        if isinstance(rule, Lookup) and rule.reaches:
            is_waived |= is_relaxed
        return rule.is_broken(numbers) & ~is_waived

    # TensorFlow rewrites ~(a > b) as a <= b, which differs for NaN. So only the whole is negated.
    return ~_any(is_broken(rule) for rule in layout.rules if rule not in layout.ties)
