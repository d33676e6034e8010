"""Draws rows one variable at a time, in loops that an export can run.

One attempt at a row has three steps:

1. The cells that the user gave are shown to the network.
2. Cells that must lie within a range are drawn, so that the rest can depend on them. If there are
   several, they are drawn twice more, each given the others (Gibbs sampling).
3. The remaining cells are drawn in the layout's order.

Each draw keeps to what the rules allow, given the cells so far. A row can still run into a dead
end, where nothing is allowed, or break a rule that is checked only at the end, such as `a != b`. It
is then attempted again, with noise that is wholly or partly new.

All rows move together. A matrix has a row for each variable and a column for each table row.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from keras_kgan import noise
from keras_kgan.tables import coding
from keras_kgan.tables.coding import NAN, UNBOUNDED
from keras_kgan.tables.columnwise.inverse_cdf import InverseCdf
from keras_kgan.tables.columnwise.layout import Layout
from keras_kgan.tables.columnwise.network import Context
from keras_kgan.tables.rules import bounds

# How many noise values make a row's random key, from which later attempts get their noise.
KEY_SIZE = 48
MOST_ATTEMPTS, _CHEAP_ROWS = 400, 256
# A row with no conditions keeps its noise for the columns' bins through so many retries. Wholly new
# rows would favour those that no rule touches, such as rows with missing cells.
_SIMILAR_RETRIES = 3
_RETRIES_WITH_KEPT_NOISE = 50
# From this attempt on, a row that is being filled is *relaxed*: it may leave the data's range.
_RELAXED_FROM = 10
# Drawing gives up early if every row is still pending after this many attempts, and if attempts
# times rows have passed the second number.
_HOPELESS_ATTEMPTS, _HOPELESS_TOTAL = 20, 2000
# Passes over the variables: 1 draws the cells with ranges, 2 and 3 redraw them, 4 draws the rest.
_FIRST_PASS, _LAST_PASS = 1, 4
# It keeps every bin's weight above 0, in case the rules leave no other.
_LEAST_LOGIT = -60


class _Conditions(NamedTuple):
    """An interval for each variable. It is a point where the cell `is_given`."""

    low: tf.Tensor
    high: tf.Tensor
    is_given: tf.Tensor
    is_filling: tf.Tensor
    is_relaxed: tf.Tensor
    skips_step_2: tf.Tensor | bool


class _Rows(NamedTuple):
    """Rows in the making.

    Attributes:
        low: Each variable's interval is from `low` to `high`, and a point once it is known.
        bins: Each variable's bin, or −1 until it is known.
        context: What the network has been shown.
        is_valid: Whether the row has met no dead end.
        has_drawn: Whether anything was left to chance before that. If not, a retry cannot help.
    """

    low: tf.Tensor
    high: tf.Tensor
    bins: tf.Tensor
    context: Context
    is_valid: tf.Tensor
    has_drawn: tf.Tensor


class _Cells(NamedTuple):
    """One variable in each row. `is_random` says that it could have come out otherwise."""

    bins: tf.Tensor
    values: tf.Tensor
    is_valid: tf.Tensor
    is_random: tf.Tensor


class RowSampler:
    """Make one while tracing, and call it with the generator's input.

    `network` is a `Stepwise`, or anything else with its methods. The variables in `kept` keep
    their noise through many retries, so that dead ends do not change their shares.
    """

    def __init__(self, layout: Layout, network: Any, kept: Sequence[int] = ()) -> None:
        self._is_kept = np.isin(np.arange(len(layout.binnings)), kept).repeat(2)
        self._layout, self._network, self._count = layout, network, len(layout.binnings)

    def __call__(self, inputs: tf.Tensor) -> tf.Tensor:
        """The coded values of each row's variables, or NaN if its conditions cannot be met."""
        sizes = [2 * self._count, KEY_SIZE, self._count, self._count, 1]
        normal, key, low, high, filling = tf.split(inputs, sizes, 1)
        # Each variable has two uniform values: one chooses its bin, and one its place in the bin.
        # In the first attempt they are the normal CDF of the generator's noise.
        first_noise = tf.cast(tf.math.erfc(-normal / math.sqrt(2)) / 2, tf.float32)
        return self.drawn(first_noise, noise.key(key), (low, high, filling))

    def drawn(
        self,
        first_noise: tf.Tensor,
        keys: tf.Tensor,
        conditions: tuple[tf.Tensor, tf.Tensor, tf.Tensor],
        most_attempts: tf.Tensor | int = MOST_ATTEMPTS,
        has_no_ranges: tf.Tensor | bool = False,
    ) -> tf.Tensor:
        """The same from the input's parts. If it is known to have no ranges, step 2 is skipped."""
        count, (low, high, filling) = self._count, conditions
        is_free = (low <= -UNBOUNDED) & (high >= UNBOUNDED)
        has_no_conditions = tf.reduce_all(is_free, 1, keepdims=True)
        of_a_column = [b.column is not None or b.part is not None for b in self._layout.binnings]
        # A similar retry keeps the value that chooses the bin, and renews the other.
        is_reused = has_no_conditions & np.ravel([(each, False) for each in of_a_column])

        def outcomes(row: tf.Tensor, number: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            """For each pair of a row and an attempt: the values, and whether a retry could help."""
            seeds = noise.derive(tf.gather(keys, row), number)
            is_similar = tf.gather(is_reused, row) & (number <= _SIMILAR_RETRIES)[:, None]
            is_kept = self._is_kept & (number <= _RETRIES_WITH_KEPT_NOISE)[:, None]
            reuses = (number == 0)[:, None] | is_similar | is_kept
            uniform = tf.where(reuses, tf.gather(first_noise, row), noise.uniform(seeds, 2 * count))
            least, most = (tf.transpose(tf.gather(end, row)) for end in (low, high))
            is_filling = tf.gather(filling[:, 0], row) > 0
            is_relaxed = is_filling & (number >= _RELAXED_FROM)
            wanted = _Conditions(least, most, least == most, is_filling, is_relaxed, has_no_ranges)
            rows = self._attempt(wanted, uniform, seeds)
            values = tf.where(rows.is_valid[:, None], tf.transpose(rows.low), NAN)
            return values, ~rows.is_valid & (rows.has_drawn | (is_filling & ~is_relaxed))

        def attempt(number: tf.Tensor, pending: tf.Tensor, done: tf.Tensor) -> Any:
            # A few rows cost as much as many, so each then makes several attempts at once. It
            # takes the first that needs no retry, as it would have one by one.
            left = tf.size(pending)
            most = tf.minimum(4 * number + 1, most_attempts - number)
            at_once = tf.clip_by_value(_CHEAP_ROWS // left, 1, most)
            numbers = tf.tile(number + tf.range(at_once), [left])
            values, retries = outcomes(tf.repeat(pending, at_once), numbers)
            retries = tf.reshape(tf.cast(retries, tf.int32), [left, -1])
            failures = tf.reduce_sum(tf.math.cumprod(retries, 1), 1)
            values = tf.gather(values, tf.range(left) * at_once + tf.minimum(failures, at_once - 1))
            done = tf.tensor_scatter_nd_update(done, pending[:, None], values)
            return number + at_once, tf.boolean_mask(pending, failures == at_once), done

        def goes_on(number: tf.Tensor, pending: tf.Tensor, done: tf.Tensor) -> tf.Tensor:
            left, total = tf.size(pending), tf.shape(done)[0]
            has_tried_long = (number > _HOPELESS_ATTEMPTS) & (number * total > _HOPELESS_TOTAL)
            is_hopeless = (left == total) & has_tried_long
            return (left > 0) & (number < most_attempts) & ~is_hopeless

        start = tf.constant(0), tf.range(tf.size(keys)), tf.zeros_like(low)
        shapes = tf.TensorShape([]), tf.TensorShape([None]), tf.TensorShape([None, count])
        return tf.while_loop(goes_on, attempt, start, shapes, parallel_iterations=1)[2]

    def _attempt(self, wanted: _Conditions, uniform: tf.Tensor, seeds: tf.Tensor) -> _Rows:
        rows = self._show_given_cells(self._blank_rows(wanted), wanted)
        rows = self._draw_other_cells(rows, wanted, uniform, seeds)
        is_excused = wanted.is_given & wanted.is_filling
        keeps_rules = bounds.keeps_rules(self._layout, rows.low, is_excused, wanted.is_relaxed)
        return rows._replace(is_valid=rows.is_valid & keeps_rules)

    def _blank_rows(self, wanted: _Conditions) -> _Rows:
        # A variable with no missing or special cells is sure to have a value.
        has_marks = [[coding.is_mark(each.high[-1])] for each in self._layout.binnings]
        tops = np.where(has_marks, np.inf, UNBOUNDED)
        high = tf.where(wanted.is_given, wanted.high, tf.minimum(wanted.high, tops))
        no_bins, never = tf.fill(tf.shape(high), -1), tf.zeros_like(wanted.is_filling)
        return _Rows(wanted.low, high, no_bins, self._network.blank(tf.size(never)), ~never, never)

    def _show_given_cells(self, rows: _Rows, wanted: _Conditions) -> _Rows:
        """Step 1. A value outside the data's range is a dead end, except in filling."""
        is_given = tf.gather(tf.reduce_any(wanted.is_given, axis=1), self._layout.order)
        indices = tf.boolean_mask(self._layout.order, is_given)

        def show(turn: tf.Tensor, rows: _Rows) -> _Rows:
            index = indices[turn]
            cdf, values = InverseCdf(self._layout.binnings, index), wanted.low[index]
            is_valid = wanted.is_filling | cdf.in_range(values) | coding.is_mark(values)
            cells = _Cells(cdf.bin(values), values, is_valid, is_random=tf.constant(False))
            return self.with_cells(rows, index, wanted.is_given[index], cells)

        return _repeated(show, 0, tf.size(indices), rows)

    def _draw_other_cells(
        self, rows: _Rows, wanted: _Conditions, uniform: tf.Tensor, seeds: tf.Tensor
    ) -> _Rows:
        """Steps 2 and 3. They are one loop, so that a draw is traced only once."""
        count = self._count
        uniform = tf.clip_by_value(uniform, 1e-7, 1 - 1e-7)
        uniform = tf.reshape(tf.transpose(uniform), [count, 2, -1])
        is_ranged = ~wanted.is_given & ((wanted.low > -UNBOUNDED) | (wanted.high < UNBOUNDED))
        has_conditions = tf.reduce_any(wanted.is_given | is_ranged, axis=0)
        has_several_ranges = tf.reduce_sum(tf.cast(is_ranged, tf.int32), axis=0) > 1
        goes_early = self._early_variables(wanted.is_given, is_ranged)

        def draw(turn: tf.Tensor, rows: _Rows) -> _Rows:
            index = tf.gather(self._layout.order, turn % count)
            is_last_pass = turn // count == _LAST_PASS
            allowed = bounds.allowed_of(self._layout, index, rows.low, rows.high, wanted.is_relaxed)
            is_unknown, is_pinned = rows.bins[index] < 0, ~tf.math.is_nan(allowed.pinned)
            # Step 2 also sets the cells that the known ones already fix.
            is_first_draw = is_unknown & has_conditions & (goes_early[index] | is_pinned)
            is_redrawn = goes_early[index] & has_several_ranges & ~wanted.is_given[index]
            is_drawn = tf.where(is_last_pass, is_unknown, is_first_draw | is_redrawn)

            def drawn() -> _Rows:
                # Step 2 has noise of its own, from negative streams, which `uniform` never uses.
                own_noise = tf.cond(
                    is_last_pass,
                    lambda: uniform[index],
                    lambda: tf.transpose(noise.uniform(noise.derive(seeds, -turn), 2)),
                )
                own_noise = tf.ensure_shape(own_noise, [2, None])
                cells = self._drawn_cells(rows, index, allowed, wanted, own_noise)
                return self.with_cells(rows, index, is_drawn, cells)

            return tf.cond(tf.reduce_any(is_drawn), drawn, lambda: rows)

        has_step_2 = tf.reduce_any(has_conditions) & tf.logical_not(wanted.skips_step_2)
        first_pass = tf.where(has_step_2, _FIRST_PASS, _LAST_PASS)
        return _repeated(draw, first_pass * count, (_LAST_PASS + 1) * count, rows)

    def _early_variables(self, is_given: tf.Tensor, is_ranged: tf.Tensor) -> tf.Tensor:
        """Which variables step 2 draws: those with a range, or hidden ones in their place."""
        early = tf.unstack(is_ranged, self._count)
        ranged = list(early)
        for tie in self._layout.ties:
            last = tie.members[-1]
            if part := self._layout.binnings[last].part:
                # A date within a range is reached through its parts.
                early[part.date] = tf.zeros_like(early[last])
                for member in tie.members[1:]:
                    early[member] = ranged[part.date]
            elif tie.target is not None:
                # Where an end or a sum is asked for, its distance or its remainder is drawn first.
                early[last] = is_given[tie.target] | ranged[tie.target]
        return tf.stack(early)

    def with_cells(self, rows: _Rows, index: tf.Tensor, where: tf.Tensor, cells: _Cells) -> _Rows:
        """The rows with this variable set, in those that `where` marks."""

        def updated(matrix: tf.Tensor, row: tf.Tensor) -> tf.Tensor:
            row = tf.where(where, row, matrix[index])
            return tf.tensor_scatter_nd_update(matrix, [[index]], row[None])

        bins = updated(rows.bins, cells.bins)
        context = self._network.shown(rows.context, index, bins[index], rows.bins[index])
        is_valid = rows.is_valid & (cells.is_valid | ~where)
        has_drawn = rows.has_drawn | (where & cells.is_random & is_valid)
        low, high = updated(rows.low, cells.values), updated(rows.high, cells.values)
        return _Rows(low, high, bins, context, is_valid, has_drawn)

    def _drawn_cells(
        self,
        rows: _Rows,
        index: tf.Tensor,
        allowed: bounds.Allowed,
        wanted: _Conditions,
        uniform: tf.Tensor,
    ) -> _Cells:
        """The network chooses a bin, and the data's own distribution a value within it."""
        cdf, own_bins = InverseCdf(self._layout.binnings, index), rows.bins[index]
        # A variable that is drawn again must not see its own last value.
        context = tf.cond(
            tf.reduce_any(own_bins >= 0),
            lambda: self._network.shown(rows.context, index, -tf.ones_like(own_bins), own_bins),
            lambda: rows.context,
        )
        weights = tf.exp(tf.maximum(self._network.logits(context, index), _LEAST_LOGIT))
        for_bin, for_value = uniform[0], tf.cast(uniform[1], tf.float64)
        low, high = wanted.low[index], wanted.high[index]

        def unconstrained() -> _Cells:
            bins, always = _choice(weights, for_bin), tf.ones_like(rows.is_valid)
            start, end = tf.gather(cdf.edges, bins), tf.gather(cdf.edges, bins + 1)
            return _Cells(bins, cdf.value(start + for_value * (end - start)), always, always)

        def constrained() -> _Cells:
            count, least = cdf.value_bins, tf.maximum(low, allowed.low)
            most = tf.minimum(tf.minimum(high, allowed.high), UNBOUNDED)
            starts, sizes, shares = cdf.trimmed_bins(least, most)
            of_values = weights[:, :count] * tf.where(allowed.bins, shares, 0.0)
            remaining = tf.reduce_sum(of_values, axis=1)

            # A relaxed row with no bin left is pinned to the nearest value that the bounds allow.
            has_a_bound = most - least < 2 * UNBOUNDED
            has_no_bin = (remaining == 0) & tf.math.is_nan(allowed.pinned)
            is_stuck = wanted.is_relaxed & has_no_bin & has_a_bound
            pinned = tf.where(is_stuck, cdf.nearest(least, most), cdf.rounded(allowed.pinned))
            is_pinned = ~tf.math.is_nan(pinned)
            pinned = tf.where(is_pinned, pinned, np.float64(0))
            fits = (least <= pinned) & (pinned <= most)
            fits &= self._may_be_pinned(pinned, cdf, index, rows, wanted)
            has_value = tf.where(is_pinned, fits, remaining > 0) & ~allowed.no_value

            # The values that are left share the weight of all. So unless none is left, rules do not
            # change how often the cell is missing.
            of_any_value = tf.where(has_value, tf.reduce_sum(weights[:, :count], axis=1), 0.0)
            of_values = tf.where(
                is_pinned[:, None],
                tf.one_hot(cdf.bin(pinned), count) * of_any_value[:, None],
                of_values * tf.math.divide_no_nan(of_any_value, remaining)[:, None],
            )
            marks = cdf.firsts[count:]
            is_mark_wanted = (low[:, None] <= marks) & (marks <= high[:, None])
            is_mark_allowed = is_mark_wanted & ~allowed.no_mark[:, None]
            of_marks = tf.where(is_mark_allowed, weights[:, count:], 0.0)
            bins = _choice(tf.concat([of_values, of_marks], axis=1), for_bin)

            padded = (tf.pad(each, [[0, 0], [0, tf.size(marks)]]) for each in (starts, sizes))
            start, size = (tf.gather(each, bins, batch_dims=1) for each in padded)
            values = tf.where(is_pinned, pinned, cdf.value(start + for_value * size))
            values = tf.where(bins < count, values, tf.gather(cdf.firsts, bins))
            may_be_mark = tf.reduce_any(is_mark_allowed, axis=1)
            return _Cells(bins, values, has_value | may_be_mark, is_random=~is_pinned | may_be_mark)

        is_ruled = tf.gather(np.isin(np.arange(self._count), self._layout.ruled), index)
        # Any finite `high` is a constraint, since it rules out a missing cell.
        is_bounded = tf.reduce_any((low > -UNBOUNDED) | (high < np.inf))
        return tf.cond(is_ruled | is_bounded, constrained, unconstrained)

    def _may_be_pinned(
        self, values: tf.Tensor, cdf: InverseCdf, index: tf.Tensor, rows: _Rows, wanted: _Conditions
    ) -> tf.Tensor:
        """A computed value must be one that could be drawn, unless only given cells led to it."""
        is_hidden = tf.gather([each.column is None for each in self._layout.binnings], index)
        is_acceptable = wanted.is_filling | is_hidden | cdf.in_range(values)
        return cdf.has(values) | (~rows.has_drawn & is_acceptable) | wanted.is_relaxed


def _choice(weights: tf.Tensor, uniform: tf.Tensor) -> tf.Tensor:
    """For each row of weights, an index that is drawn in proportion to them."""
    sums = tf.cumsum(weights, axis=1)
    return tf.searchsorted(sums, uniform[:, None] * sums[:, -1:])[:, 0]


def _repeated(
    step: Callable[[tf.Tensor, _Rows], _Rows], first: Any, end: Any, rows: _Rows
) -> _Rows:
    """`for turn in range(first, end): rows = step(turn, rows)`, in the graph."""
    shapes = tf.nest.map_structure(lambda each: tf.TensorShape([None] * each.shape.rank), rows)
    return tf.while_loop(
        lambda turn, rows: turn < end,
        lambda turn, rows: (turn + 1, step(turn, rows)),
        (first, rows),
        (tf.TensorShape([]), shapes),
        parallel_iterations=1,
    )[1]
