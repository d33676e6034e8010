"""Drawing rows a field at a time, in one loop that an export can run.

A row's conditions are an interval for each field. Cells that are given are shown first. Then those
within a range are drawn, and if there are several, drawn again given each other. The rest follow in
the layout's order. A row that runs into a dead end starts afresh, with noise from its own key. With
no conditions it first keeps its noise for the cells' bins, since a wholly new row would favour
those that no rule touches, such as rows with missing cells.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from keras_kgan import noise
from keras_kgan.tables.column import MARK
from keras_kgan.tables.columnwise import bounds
from keras_kgan.tables.columnwise.bounds import NAN, Room
from keras_kgan.tables.columnwise.layout import ENDLESS, Layout
from keras_kgan.tables.columnwise.network import SLOT, Predictor
from keras_kgan.tables.columnwise.pieces import Pieces
from keras_kgan.tables.columnwise.rules import Relation

KEY_SIZE = 48
_GIVEN, _RANGED, _REST = 0, 1, 4
_MOST_ATTEMPTS, _PATIENCE, _NEAR_ATTEMPTS = 400, 10, 3


class _State(NamedTuple):
    """Rows in the making. `low`, `high` and `bins` have a row for each field."""

    low: tf.Tensor
    high: tf.Tensor
    bins: tf.Tensor
    summed: tf.Tensor
    places: tf.Tensor
    is_sound: tf.Tensor
    has_drawn: tf.Tensor


class _Wanted(NamedTuple):
    """The conditions. `is_filling` rows are kept whatever their given cells are."""

    low: tf.Tensor
    high: tf.Tensor
    is_filling: tf.Tensor
    relaxed: tf.Tensor


def _choice(weights: tf.Tensor, uniform: tf.Tensor) -> tf.Tensor:
    sums = tf.cumsum(weights, axis=1)
    return tf.searchsorted(sums, tf.cast(uniform[:, None], sums.dtype) * sums[:, -1:])[:, 0]


class Drawing:
    """Make one while tracing, and call it with the generator's input."""

    def __init__(self, layout: Layout, network: Predictor) -> None:
        self._layout, self._network, self._count = layout, network, len(layout.fields)
        self._offsets = network.bins.offsets
        self._inputs, self._outputs = network.inputs(), network.outputs()
        self._first = tf.reshape(network.first, [self._count, SLOT, -1])
        self._last = tf.transpose(tf.reshape(network.last, [-1, self._count, SLOT]), [1, 0, 2])
        self._last_bias = tf.reshape(network.last_bias, [self._count, SLOT])
        self._line = tf.transpose(network.line)
        ruled = {member for rule in layout.rules for member in rule.members}
        self._is_ruled = [index in ruled for index in range(self._count)]
        # A date within a range is reached through its parts.
        owners = [int(f.part[0]) if f.part else i for i, f in enumerate(layout.fields)]
        whole = {owner for index, owner in enumerate(owners) if owner != index}
        # Where an end is asked for, its distance is drawn first, and the start then follows.
        ends = {
            r.members[-1]: r.target for r in layout.rules if isinstance(r, Relation) and r.is_tied
        }
        self._ends = [
            index if f.part else ends.get(index, index) for index, f in enumerate(layout.fields)
        ]
        self._owners, self._leads = owners, [index not in whole for index in range(self._count)]

    def __call__(self, inputs: tf.Tensor) -> tf.Tensor:
        """The fields' coded values. A row whose conditions cannot be met is NaN."""
        count = self._count
        latents, own, low, high, mode = tf.split(inputs, [2 * count, KEY_SIZE, count, count, 1], 1)
        first = tf.cast(tf.math.erfc(-latents / math.sqrt(2)) / 2, tf.float32)
        keys = noise.key(own)
        is_free = tf.reduce_all((low <= -ENDLESS) & (high >= ENDLESS), axis=1, keepdims=True)
        picks_a_cell = np.ravel(
            [(f.column is not None or f.part is not None, False) for f in self._layout.fields]
        )

        def attempt(number: tf.Tensor, pending: tf.Tensor, rows: tf.Tensor) -> Any:
            seeds, filling = (
                noise.derive(tf.gather(keys, pending), number),
                tf.gather(mode[:, 0], pending) > 0,
            )
            uniform = tf.cond(number == 0, lambda: first, lambda: noise.uniform(seeds, 2 * count))
            stays = tf.gather(is_free, pending) & picks_a_cell & (number <= _NEAR_ATTEMPTS)
            uniform = tf.where(stays, tf.gather(first, pending), uniform)
            least, most = (tf.transpose(tf.gather(end, pending)) for end in (low, high))
            wanted = _Wanted(least, most, filling, filling & (number >= _PATIENCE))
            values, is_sound, has_drawn = self._once(
                wanted, tf.clip_by_value(uniform, 1e-7, 1 - 1e-7), seeds
            )
            rows = tf.tensor_scatter_nd_update(
                rows, pending[:, None], tf.where(is_sound[:, None], values, NAN)
            )
            again = ~is_sound & (has_drawn | (filling & (number < _PATIENCE)))
            return number + 1, tf.boolean_mask(pending, again), rows

        def goes_on(number: tf.Tensor, pending: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
            left, total = tf.size(pending), tf.shape(rows)[0]
            hopeless = (left == total) & (number > 2 * _PATIENCE) & (number * total > 2000)
            return (left > 0) & (number < _MOST_ATTEMPTS) & ~hopeless

        start = tf.constant(0), tf.range(tf.shape(inputs)[0]), tf.zeros_like(low)
        shapes = tf.TensorShape([]), tf.TensorShape([None]), tf.TensorShape([None, count])
        return tf.while_loop(goes_on, attempt, start, shapes, parallel_iterations=1)[2]

    def _once(self, wanted: _Wanted, uniform: tf.Tensor, seeds: tf.Tensor) -> tuple[tf.Tensor, ...]:
        count, fields = self._count, self._layout.fields
        is_given = wanted.low == wanted.high
        is_ranged = ~is_given & ((wanted.low > -ENDLESS) | (wanted.high < ENDLESS))
        has_any = tf.reduce_any(is_given | is_ranged, axis=0)
        has_several = tf.reduce_sum(tf.cast(is_ranged, tf.int32), axis=0) > 1
        # A field with no missing or special cells is sure to have a value.
        tops = np.array([[np.inf if field.high[-1] >= MARK else ENDLESS] for field in fields])
        never, uniform = tf.zeros_like(has_any), tf.reshape(tf.transpose(uniform), [count, 2, -1])
        start = _State(
            wanted.low,
            tf.where(is_given, wanted.high, tf.minimum(wanted.high, tops)),
            tf.fill(tf.shape(wanted.low), -1),
            tf.zeros([tf.size(never), self._first.shape[2]]),
            tf.zeros_like(wanted.low, tf.float32),
            ~never,
            never,
        )

        def turn(step: tf.Tensor, state: _State) -> Any:
            stage, index = step // count, tf.gather(self._layout.order, step % count)
            room = bounds.room_of(self._layout, index, state.low, state.high, wanted.relaxed)
            is_open = state.bins[index] < 0
            ranged = is_ranged[tf.gather(self._owners, index)] & tf.gather(self._leads, index)
            end = tf.gather(self._ends, index)
            ranged |= (end != index) & (is_given[end] | is_ranged[end])
            early = (is_open & has_any & (ranged | ~tf.math.is_nan(room.pinned))) | (
                ranged & has_several & ~is_given[index]
            )
            active = tf.where(
                stage == _GIVEN, is_given[index], tf.where(stage == _REST, is_open, early)
            )

            def given() -> _State:
                pieces, value = Pieces(fields, index), wanted.low[index]
                fits = wanted.is_filling | pieces.in_range(value) | (value >= MARK)
                return self._shown(state, index, active, pieces.bin(value), value, fits, never)

            def drawn() -> _State:
                chances = tf.cond(
                    stage == _REST,
                    lambda: uniform[index],
                    lambda: tf.transpose(noise.uniform(noise.derive(seeds, -step), 2)),
                )
                found = self._draw(state, index, room, wanted, tf.ensure_shape(chances, [2, None]))
                return self._shown(state, index, active, *found)

            return step + 1, tf.cond(
                tf.reduce_any(active), lambda: tf.cond(stage == _GIVEN, given, drawn), lambda: state
            )

        first = tf.where(tf.reduce_any(has_any), _GIVEN, _REST) * count
        shapes = tf.TensorShape([]), _State(*(tf.TensorShape([None] * e.shape.rank) for e in start))
        end = tf.while_loop(
            lambda step, _: step < (_REST + 1) * count,
            turn,
            (first, start),
            shapes,
            parallel_iterations=1,
        )[1]
        is_sound = end.is_sound & bounds.kept(self._layout, end.low, is_given & wanted.is_filling)
        return tf.transpose(end.low), is_sound, end.has_drawn

    def _signal(self, index: tf.Tensor, bins: tf.Tensor) -> tf.Tensor:
        rows = tf.gather(self._inputs, tf.gather(self._offsets, index) + tf.maximum(bins, 0))
        return rows * tf.cast(bins >= 0, tf.float32)[:, None]

    def _shown(
        self,
        state: _State,
        index: tf.Tensor,
        active: tf.Tensor,
        bins: tf.Tensor,
        value: tf.Tensor,
        fits: tf.Tensor,
        is_random: tf.Tensor,
    ) -> _State:
        """The state with this field known in the active rows."""

        def written(matrix: tf.Tensor, row: tf.Tensor) -> tf.Tensor:
            return tf.tensor_scatter_nd_update(
                matrix, [[index]], tf.where(active, row, matrix[index])[None]
            )

        old = state.bins[index]
        signal = self._signal(index, tf.where(active, bins, old))
        return _State(
            written(state.low, value),
            written(state.high, value),
            written(state.bins, bins),
            state.summed + tf.matmul(signal - self._signal(index, old), self._first[index]),
            written(state.places, signal[:, -1]),
            state.is_sound & (fits | ~active),
            # Once a row has failed, only what was drawn before could have saved it.
            state.has_drawn | (active & is_random & state.is_sound & fits),
        )

    def _chances(self, state: _State, index: tf.Tensor) -> tf.Tensor:
        """The network's weights for a field's bins, given the other known fields."""
        own, summed = state.bins[index], state.summed
        summed = tf.cond(
            tf.reduce_any(own >= 0),
            lambda: summed - tf.matmul(self._signal(index, own), self._first[index]),
            lambda: summed,
        )
        weights = tf.tensor_scatter_nd_update(self._line[index], [[index]], [0.0])
        line = tf.matmul(weights[None], state.places)[0]
        raw = tf.matmul(self._network.hidden(summed), self._last[index]) + self._last_bias[index]
        table = self._outputs[tf.gather(self._offsets, index) : tf.gather(self._offsets, index + 1)]
        logits = tf.matmul(Predictor.query(raw, line), table, transpose_b=True)
        return tf.exp(tf.maximum(logits - tf.reduce_max(logits, axis=1, keepdims=True), -60))

    def _draw(
        self, state: _State, index: tf.Tensor, room: Room, wanted: _Wanted, uniform: tf.Tensor
    ) -> Any:
        """Each row's bin and value, whether that fits, and whether it was a matter of chance."""
        pieces, chances = Pieces(self._layout.fields, index), self._chances(state, index)
        low, high, within = wanted.low[index], wanted.high[index], tf.cast(uniform[1], tf.float64)
        always = tf.ones_like(room.no_mark)

        def free() -> Any:
            bins = _choice(chances, uniform[0])
            start, end = (tf.gather(pieces.edges, bins + up) for up in (0, 1))
            return bins, pieces.value(start + within * (end - start)), always, always

        def bounded() -> Any:
            count, edges = pieces.values, pieces.edges
            least, most = (
                tf.maximum(low, room.low),
                tf.minimum(tf.minimum(high, room.high), ENDLESS),
            )
            starts = tf.maximum(pieces.rank(least, False)[:, None], edges[:count])
            sizes = tf.nn.relu(
                tf.minimum(pieces.rank(most, True)[:, None], edges[1 : count + 1]) - starts
            )
            shares = tf.cast(sizes / (edges[1 : count + 1] - edges[:count]), tf.float32)
            weights = chances[:, :count] * tf.where(room.bins, shares, 0.0)
            total = tf.reduce_sum(weights, axis=1)

            # A filled row may leave the data's range, if its own cells lie outside.
            stranded = (
                wanted.relaxed
                & (total == 0)
                & tf.math.is_nan(room.pinned)
                & (most - least < 2 * ENDLESS)
            )
            pinned = tf.where(stranded, pieces.nearest(least, most), pieces.rounded(room.pinned))
            is_pinned = ~tf.math.is_nan(pinned)
            pinned = tf.where(is_pinned, pinned, np.float64(0))
            is_hidden = tf.gather([field.column is None for field in self._layout.fields], index)
            excused = ~state.has_drawn & (wanted.is_filling | is_hidden | pieces.in_range(pinned))
            possible = (
                (least <= pinned)
                & (pinned <= most)
                & (pieces.has(pinned) | excused | wanted.relaxed)
            )
            has_value = tf.where(is_pinned, possible, total > 0) & ~room.no_value

            # Rules do not change how often a cell is missing.
            marks = pieces.firsts[count:]
            allowed = (low[:, None] <= marks) & (marks <= high[:, None]) & ~room.no_mark[:, None]
            there = tf.where(has_value, tf.reduce_sum(chances[:, :count], axis=1), 0.0)
            ways = tf.concat([there[:, None], tf.where(allowed, chances[:, count:], 0.0)], axis=1)
            scale = tf.math.divide_no_nan(there, total)[:, None]
            spread = tf.where(
                is_pinned[:, None],
                tf.one_hot(pieces.bin(pinned), count) * there[:, None],
                weights * scale,
            )
            bins = _choice(tf.concat([spread, ways[:, 1:]], axis=1), uniform[0])

            padded = (tf.pad(each, [[0, 0], [0, tf.size(marks)]]) for each in (starts, sizes))
            start, size = (tf.gather(each, bins, batch_dims=1) for each in padded)
            value = tf.where(is_pinned, pinned, pieces.value(start + within * size))
            value = tf.where(bins < count, value, tf.gather(pieces.firsts, bins))
            is_random = ~is_pinned | tf.reduce_any(allowed, axis=1)
            return bins, value, tf.reduce_sum(ways, axis=1) > 0, is_random

        is_bounded = tf.gather(self._is_ruled, index) | tf.reduce_any(
            (low > -ENDLESS) | (high < np.inf)
        )
        return tf.cond(is_bounded, bounded, free)
