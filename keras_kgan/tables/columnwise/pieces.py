"""Between a field's values and their ranks among the data's, in operations that an export
can run.
"""

import numpy as np
import tensorflow as tf

from keras_kgan.tables.columnwise.fields import Field

# How many values an unrounded piece is taken to have.
_FINE = 2.0**26


class Pieces:
    """One field, chosen by a tensor. A rank counts rows, and is spread evenly over a piece's
    values.

    Attributes:
        edges: The rank at which each bin begins, and last the number of rows.
        firsts: Each bin's lowest value.
        values: How many of the bins hold values. The rest are missing or special cells.
    """

    def __init__(self, fields: list[Field], index: tf.Tensor) -> None:
        def own(parts: list[np.ndarray]) -> tf.Tensor:
            offsets = np.cumsum([0, *map(len, parts)], dtype=np.int32)
            flat = tf.constant(np.concatenate(parts), tf.float64)
            return flat[tf.gather(offsets, index) : tf.gather(offsets, index + 1)]

        def one(values: list, dtype: tf.DType = tf.float64) -> tf.Tensor:
            return tf.gather(tf.constant(values, dtype), index)

        lows, spans = (
            [np.array(f.low) for f in fields],
            [np.subtract(f.high, f.low) for f in fields],
        )
        steps = [
            np.where(s > 0, f.step or s / _FINE, f.step or 1.0)
            for f, s in zip(fields, spans, strict=True)
        ]
        ranks = [np.cumsum([0, *field.counts]) for field in fields]
        self._low, self._steps, self._ranks = own(lows), own(steps), own(ranks)
        self._points = own(
            [np.round(span / step) + 1 for span, step in zip(spans, steps, strict=True)]
        )
        self._scale = one([0.0 if f.decimals is None else 10.0**f.decimals for f in fields])
        self._least, self._most = (one([field.range[end] for field in fields]) for end in (0, 1))
        # Whether a value that is in range may yet be none of the field's.
        self._has_holes = one(
            [f.is_limited or f.step > 1e-9 * max(map(abs, f.range)) for f in fields], tf.bool
        )
        self.edges = own([r[[*f.starts, -1]] for f, r in zip(fields, ranks, strict=True)])
        self.firsts = own([low[field.starts] for field, low in zip(fields, lows, strict=True)])
        self.values = one([sum(start < f.pieces for start in f.starts) for f in fields], tf.int32)

    def rounded(self, values: tf.Tensor) -> tf.Tensor:
        # In a graph, `/ 100` becomes `* 0.01`, which turns 0.35 into 0.35000000000000003.
        exact = tf.math.divide_no_nan(tf.round(values * self._scale), self._scale)
        return tf.where((self._scale > 0) & (tf.abs(values) < 1e100), exact + 0.0, values)

    def rank(self, values: tf.Tensor, inclusive: bool) -> tf.Tensor:
        """How many rows lie below each value, or with `inclusive` not above it."""
        piece = tf.maximum(tf.searchsorted(self._low, values, side="right") - 1, 0)
        low, step, points = (
            tf.gather(each, piece) for each in (self._low, self._steps, self._points)
        )
        steps, hair = (
            (values - low) / step,
            tf.where(self._scale > 0, np.float64(1e-6), np.float64(0)),
        )
        passed = tf.floor(steps + hair) + 1 if inclusive else tf.math.ceil(steps - hair)
        start, end = (tf.gather(self._ranks, piece + up) for up in (0, 1))
        return start + (end - start) * tf.clip_by_value(passed / points, 0, 1)

    def value(self, ranks: tf.Tensor) -> tf.Tensor:
        piece = tf.searchsorted(self._ranks[1:-1], ranks, side="right")
        low, step, points = (
            tf.gather(each, piece) for each in (self._low, self._steps, self._points)
        )
        start, end = (tf.gather(self._ranks, piece + up) for up in (0, 1))
        passed = tf.minimum(tf.floor((ranks - start) / (end - start) * points), points - 1)
        return self.rounded(low + passed * step)

    def bin(self, values: tf.Tensor) -> tf.Tensor:
        return tf.maximum(tf.searchsorted(self.firsts, values, side="right") - 1, 0)

    def in_range(self, values: tf.Tensor) -> tf.Tensor:
        return (self._least <= values) & (values <= self._most)

    def has(self, values: tf.Tensor) -> tf.Tensor:
        found = self.rank(values, True) > self.rank(values, False)
        return self.in_range(values) & (found | ~self._has_holes)

    def nearest(self, low: tf.Tensor, high: tf.Tensor) -> tf.Tensor:
        """A value from `low` to `high`, which hold none of the field's own."""
        unit = tf.math.divide_no_nan(np.float64(0.5), self._scale)
        above = low > self._least
        return self.rounded(tf.where(above, low + 0.999 * unit, high - 0.999 * unit))
