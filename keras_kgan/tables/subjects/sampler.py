"""Draws histories one row at a time, in a loop that an export can run.

All subjects move together, and each leaves the loop with its last row. So the cost is that of the
rows that are drawn, not of the longest history. If the rules allow no next row, as when a history's
dates have reached the end of the data's, the subject is drawn again with the same number of rows.
"""

from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from keras_kgan import noise
from keras_kgan.tables import coding
from keras_kgan.tables.columnwise.network import Predictor, Stepwise
from keras_kgan.tables.columnwise.sampler import KEY_SIZE, MOST_ATTEMPTS, RowSampler
from keras_kgan.tables.subjects.history import LAST_POSITION
from keras_kgan.tables.subjects.memory import Past
from keras_kgan.tables.subjects.units import Histories

_ATTEMPTS_AT_A_LATER_ROW = 12


class _Subjects(NamedTuple):
    """The subjects whose histories go on.

    Attributes:
        places: Their places in the batch.
        low: What is asked of each variable is from `low` to `high`. Later it fixes the constants.
        pasts: For each column that changes.
    """

    places: tf.Tensor
    keys: tf.Tensor
    low: tf.Tensor
    high: tf.Tensor
    pasts: list[Past]


class _RowsOrNone(RowSampler):
    """Once a parent is known to have no rows, their cells are missing, so no rule binds it."""

    def __init__(self, units: Histories, network: Predictor) -> None:
        kept = [units.history.length] if units.history.restarts else []
        super().__init__(units.layout, Stepwise(network), kept)
        self._history = units.history

    def with_cells(self, rows: Any, *cells: Any) -> Any:
        rows = super().with_cells(rows, *cells)
        if not self._history.of_rows:
            return rows
        is_of_rows = np.isin(np.arange(self._count), self._history.of_rows)[:, None]
        is_absent = (rows.high[self._history.length] == 0) & is_of_rows
        low, high = (tf.where(is_absent, np.float64(coding.MISSING), each) for each in rows[:2])
        return rows._replace(low=low, high=high, bins=tf.where(is_absent, 0, rows.bins))


class HistorySampler:
    """Make one while tracing, and call it with the generator's input."""

    def __init__(self, units: Histories, network: Predictor) -> None:
        self._history, self._binnings = units.history, units.layout.binnings
        self._shape, self._rows = units.sample_shape, _RowsOrNone(units, network)
        self._changing = sorted({column for _, _, column in units.history.summaries})

    def __call__(self, inputs: tf.Tensor) -> tf.Tensor:
        """Each subject's rows, as `Histories` describes. Its first is NaN if it cannot be drawn."""
        count, history = len(self._binnings), self._history
        key, low, high, _ = tf.split(inputs, [KEY_SIZE, count, count, 1], 1)
        keys, is_length = noise.key(key), np.arange(count) == history.length

        def attempt(
            number: tf.Tensor, pending: tf.Tensor, lengths: tf.Tensor, done: tf.Tensor
        ) -> tuple:
            own = tf.gather(keys, pending)
            own = tf.where(number > 0, noise.derive(own, -number), own)
            is_fixed = is_length & (number > 0)
            ends = (
                tf.where(is_fixed, lengths[:, None], tf.gather(e, pending)) for e in (low, high)
            )
            rows, lengths = self._histories(own, *ends)
            is_drawn = ~tf.math.is_nan(lengths)
            # If a restart finds not even a first row, the history before it stands.
            is_kept = is_drawn | (number == 0)
            rows = tf.where(is_kept[:, None, None], rows, tf.gather(done, pending))
            is_short = is_drawn & (tf.reduce_sum(rows[..., -1], axis=1) < lengths)
            if history.restarts:
                is_lacking = np.arange(history.most_rows) < lengths[:, None]
                flags = tf.where(is_lacking & (rows[..., -1] == 0), np.float64(-1), rows[..., -1])
                rows = tf.concat([rows[..., :-1], flags[..., None]], axis=2)
            done = tf.tensor_scatter_nd_update(done, pending[:, None], rows)
            return number + 1, pending[is_short], lengths[is_short], done

        def goes_on(number: tf.Tensor, pending: tf.Tensor, *_: tf.Tensor) -> tf.Tensor:
            return (tf.size(pending) > 0) & (number <= history.restarts)

        done = tf.zeros([tf.size(keys), *self._shape], tf.float64)
        start = tf.constant(0), tf.range(tf.size(keys)), low[:, 0], done
        return _looped(goes_on, attempt, start)[3]

    def _histories(self, keys: tf.Tensor, low: tf.Tensor, high: tf.Tensor) -> tuple:
        """Each subject's rows up to any dead end, and how many it was to have."""
        size = tf.size(keys)
        subjects = _Subjects(
            tf.range(size), keys, low, high, [Past.blank(size) for _ in self._changing]
        )
        start = tf.constant(0), subjects, tf.zeros([size, *self._shape], tf.float64), low[:, 0]

        def goes_on(position: tf.Tensor, subjects: _Subjects, *_: tf.Tensor) -> tf.Tensor:
            return tf.size(subjects.places) > 0

        return _looped(goes_on, self._add_row, start)[2:]

    def _add_row(
        self, position: tf.Tensor, subjects: _Subjects, done: tf.Tensor, lengths: tf.Tensor
    ) -> tuple:
        count, is_first = len(self._binnings), position == 0
        low, high = self._with_past(position, subjects)
        seeds = noise.derive(subjects.keys, position)
        values = self._rows.drawn(
            noise.uniform(noise.derive(seeds, 0), 2 * count),
            noise.derive(seeds, 1),
            (low, high, tf.zeros_like(low[:, :1])),
            tf.where(is_first, MOST_ATTEMPTS, _ATTEMPTS_AT_A_LATER_ROW),
            has_no_ranges=~is_first,
        )
        values = tf.ensure_shape(values, [None, count])
        # A row that could not be drawn is NaN, so both of these are false for it.
        length, before = values[:, self._history.length], tf.cast(position, tf.float64)
        has_row, goes_on = length > before, length > before + 1
        row = tf.concat([values[:, : self._shape[1] - 1], tf.cast(has_row, tf.float64)[:, None]], 1)
        places = tf.stack([subjects.places, tf.fill(tf.shape(subjects.places), position)], axis=1)
        done = tf.tensor_scatter_nd_update(done, places, row)

        is_constant = np.isin(np.arange(count), self._history.constant)
        pasts = [
            past.after(values[:, column], self._binnings[column].is_ordered)
            for past, column in zip(subjects.pasts, self._changing, strict=True)
        ]
        low = tf.where(is_constant, values, np.float64(-np.inf))
        high = tf.where(is_constant, values, np.float64(np.inf))
        subjects, kept = subjects._replace(low=low, high=high, pasts=pasts), tf.where(goes_on)[:, 0]
        subjects = tf.nest.map_structure(lambda each: tf.gather(each, kept), subjects)
        return position + 1, subjects, done, tf.cond(is_first, lambda: length, lambda: lengths)

    def _with_past(self, position: tf.Tensor, subjects: _Subjects) -> tuple[tf.Tensor, tf.Tensor]:
        """The intervals, with a point for each variable that is known before the row."""
        history, before = self._history, tf.cast(position, tf.float64)
        left = subjects.low[:, history.length] - before - 1
        given = {
            history.position: tf.fill(tf.shape(left), tf.minimum(before, LAST_POSITION)),
            history.left: tf.where(position == 0, np.float64(coding.MISSING), left),
        }
        for index, kind, column in history.summaries:
            given[index] = subjects.pasts[self._changing.index(column)].summary(kind)
        cells = tf.stack([given.get(index, left) for index in range(len(self._binnings))], axis=1)
        # A value outside the data's range would be a dead end.
        least, most = np.array([each.range for each in self._binnings]).T
        cells = tf.where(coding.is_value(cells), tf.minimum(tf.maximum(cells, least), most), cells)
        is_given = np.isin(np.arange(len(self._binnings)), history.given)
        return tf.where(is_given, cells, subjects.low), tf.where(is_given, cells, subjects.high)


def _looped(goes_on: Any, turn: Any, start: tuple) -> tuple:
    """A loop in which each tensor's number of subjects may change."""
    shapes = tf.nest.map_structure(
        lambda each: tf.TensorShape([None, *each.shape[1:]][: each.shape.rank]), start
    )
    return tuple(tf.while_loop(goes_on, turn, start, shapes, parallel_iterations=1))
