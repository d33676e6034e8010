"""What the rules leave of a field's values, given what is known of the rest of its row.

Each field has an interval, which is a point once its value is known. The intervals of all fields
are two matrices with a row a field.
"""

import functools
import operator
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from keras_kgan.tables.column import MARK
from keras_kgan.tables.columnwise.layout import ENDLESS, Layout, part_of
from keras_kgan.tables.columnwise.rules import Lookup, Relation, Term

NAN = np.float64("nan")
Interval = tuple[Any, Any]


class Room(NamedTuple):
    """For each row, what one field may be.

    Attributes:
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


def _all(flags: Iterable[tf.Tensor]) -> Any:
    return functools.reduce(operator.and_, [*flags] or [tf.constant(True)])


def _any(flags: Iterable[tf.Tensor]) -> Any:
    return functools.reduce(operator.or_, [*flags] or [tf.constant(False)])


def _hull(candidates: list[Any]) -> Interval:
    return functools.reduce(tf.minimum, candidates), functools.reduce(tf.maximum, candidates)


class _Row:
    """The intervals, with each field's row read once."""

    def __init__(
        self, layout: Layout, low: tf.Tensor, high: tf.Tensor, relaxed: tf.Tensor, zero: tf.Tensor
    ) -> None:
        self._layout, self._relaxed = layout, relaxed
        self.low, self.high = (
            functools.cache(lambda i: tf.gather(low, i)),
            functools.cache(lambda i: tf.gather(high, i)),
        )
        self.values, self.is_value = functools.cache(self._values), functools.cache(self._is_value)
        self.is_known = functools.cache(self._is_known)
        self.zero = zero

    def _is_value(self, index: int) -> tf.Tensor:
        return self.high(index) < MARK

    def is_mark(self, index: int) -> tf.Tensor:
        return self.low(index) >= MARK

    def _is_known(self, index: int) -> tf.Tensor:
        return self.is_value(index) & (self.low(index) == self.high(index))

    def _values(self, index: int) -> Interval:
        """Where a field lies if it has a value: within its range, unless that is known or
        relaxed.
        """
        field = self._layout.fields[index]
        periodic = field.part is not None and field.part[2] != ENDLESS
        free = self.is_known(index) if periodic else self.is_known(index) | self._relaxed
        least, most = map(np.float64, field.range)
        low = tf.maximum(self.low(index), tf.where(free, np.float64(-ENDLESS), least))
        return low, tf.minimum(self.high(index), tf.where(free, np.float64(ENDLESS), most))

    def sum(self, terms: list[Term]) -> Interval:
        """The bounds of a sum of products. Tracing is slow, so constants stay plain numbers."""
        lows, highs = [], []
        for coefficient, members in terms:
            ends = self.values(members[0]) if members else (1.0, 1.0)
            for member in members[1:]:
                ends = _hull([a * b for a in ends for b in self.values(member)])
            low, high = ends[:: 1 if coefficient > 0 else -1]
            lows.append(low if coefficient == 1 else coefficient * low)
            highs.append(high if coefficient == 1 else coefficient * high)
        return sum(lows[1:], lows[0]) if lows else self.zero, sum(
            highs[1:], highs[0]
        ) if highs else self.zero


def _by_relation(room: Room, rule: Relation, index: int, row: _Row, layout: Layout) -> Room:
    others, fields = [member for member in rule.members if member != index], layout.fields
    if rule.is_negated or any(members.count(index) > 1 for _, members in rule.terms):
        return room
    on = _all(map(row.is_value, others))
    if rule.is_tied:
        hidden, visible = (
            [m for m in others if (fields[m].column is None) == h] for h in (True, False)
        )
        lacking, there = _any(map(row.is_mark, hidden)), _any(map(row.is_value, hidden))
        whole = _all(map(row.is_value, visible))
        if fields[index].column is None:
            lacking, there = lacking | _any(map(row.is_mark, visible)), there | whole
            on = ~lacking
        else:
            on, lacking = (whole | there) & ~lacking, lacking & whole
        room = room._replace(no_value=room.no_value | lacking, no_mark=room.no_mark | there)

    # The rule's sum is rest + slope · x.
    rest = row.sum([term for term in rule.terms if index not in term[1]])
    slope = row.sum(
        [(c, [m for m in members if m != index]) for c, members in rule.terms if index in members]
    )
    ends = np.float64(max(rule.low, -ENDLESS)), np.float64(min(rule.high, ENDLESS))
    ends = tf.subtract(ends[0], rest[1]), tf.subtract(ends[1], rest[0])
    if tf.is_tensor(slope[0]):
        on &= slope[0] * slope[1] > 0
        low, high = _hull([end / each for end in ends for each in slope])
    elif slope[0]:
        low, high = (end / slope[0] for end in ends[:: 1 if slope[0] > 0 else -1])
    else:
        return room
    pinned = room.pinned
    if np.isfinite(rule.high - rule.low):
        pinned = tf.where(
            on & _all(map(row.is_known, others)),
            tf.subtract(np.float64(0), rest[0]) / slope[0],
            pinned,
        )
    if rule.is_tied and (part := fields[index].part):
        whole = int(part[0])
        pinned = tf.where(row.is_known(whole), part_of(row.low(whole), part, tf.floor), pinned)
        on &= ~row.is_known(whole)
    return room._replace(
        low=tf.where(on, tf.maximum(room.low, low), room.low),
        high=tf.where(on, tf.minimum(room.high, high), room.high),
        pinned=pinned,
    )


def _looked_up(rule: Lookup, keys: tf.Tensor) -> tf.Tensor:
    places = tf.searchsorted(np.array(rule.keys), keys)
    found = tf.gather(np.array([*rule.keys, NAN]), places) == keys
    return tf.where(found, tf.gather(np.array([*rule.values, NAN]), places), NAN)


def _by_lookup(room: Room, rule: Lookup, index: int, row: _Row, layout: Layout) -> Room:
    if rule.is_negated or not rule.keys:
        return room
    if index == rule.target:
        wanted = tf.where(row.is_known(rule.source), _looked_up(rule, row.low(rule.source)), NAN)
        free = tf.math.is_nan(wanted)
        return room._replace(
            low=tf.where(free, room.low, tf.maximum(room.low, wanted)),
            high=tf.where(free, room.high, tf.minimum(room.high, wanted)),
            pinned=tf.where(free, room.pinned, wanted),
        )
    field = layout.fields[index]
    gives = _looked_up(rule, tf.constant(field.low[: field.pieces], tf.float64))
    low, high = row.low(rule.target)[:, None], row.high(rule.target)[:, None]
    return room._replace(bins=room.bins & ~((high < MARK) & ((gives < low) | (gives > high))))


def room_of(
    layout: Layout, index: tf.Tensor, low: tf.Tensor, high: tf.Tensor, relaxed: tf.Tensor
) -> Room:
    """The room of the field with this number."""

    zero = tf.zeros_like(low[0])
    never = zero > 0
    whole = Room(zero - ENDLESS, zero + ENDLESS, zero + NAN, ~never[:, None], never, never)

    def branch(field: int | None) -> Room:
        row, room = _Row(layout, low, high, relaxed, zero), whole
        for rule in (rule for rule in layout.rules if field in rule.members):
            assert field is not None
            if isinstance(rule, Lookup):
                room = _by_lookup(room, rule, field, row, layout)
            else:
                room = _by_relation(room, rule, field, row, layout)
        return room

    ruled = [None, *sorted({member for rule in layout.rules for member in rule.members})]
    if len(ruled) == 1:
        return branch(None)
    branches = [ruled.index(i) if i in ruled else 0 for i in range(len(layout.fields))]
    return tf.switch_case(tf.gather(branches, index), [functools.partial(branch, i) for i in ruled])


def kept(layout: Layout, values: tf.Tensor, excused: tf.Tensor) -> tf.Tensor:
    """For each row, whether it keeps all the rules but those whose cells are all `excused`."""
    columns, given = (tf.unstack(each, len(layout.fields)) for each in (values, excused))
    sound = tf.ones_like(columns[0], tf.bool)
    for rule in layout.rules:
        cells = {member: columns[member] for member in rule.members}
        if isinstance(rule, Lookup):
            wanted = _looked_up(rule, cells[rule.source]) if rule.keys else NAN
            holds = tf.math.is_nan(wanted) | ((wanted == cells[rule.target]) != rule.is_negated)
        elif not rule.is_tied:
            total = rule.total(cells)
            holds = (
                (total >= np.float64(rule.low)) & (total <= np.float64(rule.high))
            ) != rule.is_negated
        else:
            continue
        sound &= (
            holds | _any(cell >= MARK for cell in cells.values()) | _all(given[m] for m in cells)
        )
    return sound
