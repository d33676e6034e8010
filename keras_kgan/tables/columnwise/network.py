"""The network that predicts any field of a row from any others."""

import itertools
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from keras_kgan import noise
from keras_kgan.tables.columnwise.fields import Field

# A bin has this many features, of which the first are bumps over an ordered field's places.
FEATURES, _BUMPS = 22, 16
# A field's input adds its place and a 1, and its output a centre and a sharpness.
SLOT = FEATURES + 2
_BUCKETS = (4, 16, 48, 140, 280, 560, 1120)


def _fixed_features(field: Field) -> np.ndarray:
    count, places = len(field.starts), field.places
    if count <= FEATURES:
        return np.eye(count, FEATURES)
    if not field.is_ordered:
        return noise.normal(tf.range(count, dtype=tf.int64), FEATURES).numpy() / np.sqrt(FEATURES)
    features = np.zeros((count, FEATURES))
    centres = np.linspace(places[0], places[-1], _BUMPS)
    features[: len(places), :_BUMPS] = np.exp(
        -(((places[:, None] - centres) / (centres[1] - centres[0])) ** 2) / 2
    )
    others = np.arange(count - len(places))
    features[len(places) + others, _BUMPS + others % (FEATURES - _BUMPS)] = 1
    return features


class Bins(NamedTuple):
    """All fields' bins in one row each.

    Attributes:
        offsets: Where each field's bins begin, and last their number.
        basis: For an ordered value at the place t it is (1, t, t²), and otherwise 0.
    """

    offsets: np.ndarray
    features: np.ndarray
    basis: np.ndarray
    log_shares: np.ndarray

    @classmethod
    def of(cls, fields: list[Field]) -> "Bins":
        powers = [
            np.pad(
                each.places[:, None] ** [0, 1, 2],
                [(0, len(each.starts) - len(each.places)), (0, 0)],
            )
            for each in fields
        ]
        shares = [np.log(each.bin_counts / each.bin_counts.sum()) for each in fields]
        with tf.init_scope():
            parts = (map(_fixed_features, fields), powers, shares)
            joined = [np.concatenate([*part], dtype=np.float32) for part in parts]
        return cls(np.cumsum([0, *(len(each.starts) for each in fields)], dtype=np.int32), *joined)


class Predictor(keras.layers.Layer):
    """From the bins that are shown to the logits of each field's bins.

    A bin's logit is the log of its share, plus its features times an output, less eᵃ(t − μ)² if it
    has a place t. The square lets one quantity follow others sharply, and μ has a linear path.
    """

    def __init__(self, fields: list[Field], width: int, depth: int, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self._bins = Bins.of(fields)._asdict()
        count, total = len(fields), int(self._bins["offsets"][-1])

        def weight(name: str, shape: tuple[int, ...], size: float = 0) -> keras.Variable:
            start = keras.initializers.RandomNormal(stddev=size) if size else "zeros"
            return self.add_weight(shape, start, autocast=False, name=name)

        self.seen = weight("seen", (total, FEATURES))
        self.wanted = weight("wanted", (total, FEATURES))
        self.shift = weight("shift", (total, 1))
        self.first = weight("first", (count * SLOT, width), 0.7 / np.sqrt(count))
        self.blocks = [weight("block", (width, width), 0.7 / np.sqrt(width)) for _ in range(depth)]
        self.biases = weight("biases", (depth + 1, width))
        self.last = weight("last", (width, count * SLOT), 0.002)
        self.last_bias = weight("last_bias", (count * SLOT,))
        self.line = weight("line", (count, count))
        # A quantity's bins are many and alike, so what is learned of each alone moves slowly.
        gains = [0.5 if f.is_ordered and len(f.starts) > FEATURES else 1 for f in fields]
        self._gains = np.repeat(np.array(gains, np.float32), np.diff(self._bins["offsets"]))[
            :, None
        ]
        self.built = True

    @property
    def bins(self) -> Bins:
        return Bins(**self._bins)

    def inputs(self) -> tf.Tensor:
        """What each bin shows the network, of which the last value is its place."""
        bins = self.bins
        ones = np.ones_like(bins.basis[:, :1])
        return tf.concat(
            [self.seen * self._gains + bins.features, ones, bins.basis[:, 1:2]], axis=1
        )

    def outputs(self) -> tf.Tensor:
        """What each bin's logit is a product with."""
        bins = self.bins
        return tf.concat(
            [
                self.wanted * self._gains + bins.features,
                bins.basis,
                self.shift + bins.log_shares[:, None],
            ],
            axis=1,
        )

    def hidden(self, summed: tf.Tensor) -> tf.Tensor:
        """From the shown inputs times `first` to what `last` multiplies."""
        state = summed + self.biases[0]
        for index, block in enumerate(self.blocks, 1):
            state += tf.matmul(_silu(state), block) + self.biases[index]
        return _silu(state)

    @staticmethod
    def query(raw: tf.Tensor, line: tf.Tensor) -> tf.Tensor:
        """From a field's outputs to the vector whose products with `outputs()` are its logits."""
        centre = raw[..., -2:-1] + line[..., None]
        sharpness = tf.exp(tf.minimum(2 * raw[..., -1:] - 2, 8))
        square = [-sharpness * centre**2, 2 * sharpness * centre, -sharpness, tf.ones_like(centre)]
        return tf.concat([raw[..., :-2], *square], axis=-1)

    def calibrate(self, order: list[int]) -> None:
        """Shifts the logits so that each bin is drawn in the data's share.

        Noise in the weights moves a rare category by a third or so. Rows are drawn a field at a
        time, and each field's mean chances over them are scaled to its shares.
        """
        offsets, shares, count = self.bins.offsets, np.exp(self.bins.log_shares), len(order)
        rows = int(np.clip(min(300_000 // count, 2**23 // np.diff(offsets).max()), 2000, 20_000))
        random = np.random.default_rng(0)
        inputs, outputs, shift = self.inputs().numpy(), self.outputs().numpy(), self.shift.numpy()
        first, last, bias, line = (
            w.numpy() for w in (self.first, self.last, self.last_bias, self.line)
        )
        summed, places = np.zeros((rows, first.shape[1]), "f"), np.zeros((rows, count), "f")
        weights = np.full(rows, 1 / rows, "f")
        for field in order:
            own, slot = slice(*offsets[field : field + 2]), slice(field * SLOT, (field + 1) * SLOT)
            raw = tf.matmul(self.hidden(tf.constant(summed)), last[:, slot]) + bias[slot]
            logits = tf.matmul(
                self.query(raw, tf.constant(places @ line[:, field])), outputs[own].T
            )
            chances, scale = (
                tf.nn.softmax(tf.maximum(logits - tf.reduce_max(logits, 1, True), -30)).numpy(),
                np.ones_like(shares[own]),
            )
            for _ in range(4):
                # What only a few of the rows stand for is left much as it is.
                drawn = scale * ((weights / (chances @ scale)) @ chances)
                scale *= (shares[own] + 1 / rows) / (drawn + 1 / rows)
            shift[own, 0] += np.log(scale)
            sums = np.cumsum(chances * scale, axis=1)
            bins = (sums < random.random((rows, 1), "f") * sums[:, -1:]).sum(1)
            # The luck of these draws must not pass for an error in the fields that follow.
            weights *= (
                ((shares[own] + 2 / rows) / (np.bincount(bins, weights, len(scale)) + 2 / rows))[
                    bins
                ]
                if len(scale) < 200
                else 1
            )
            weights /= weights.sum()
            seen = inputs[own][bins]
            summed += seen @ first[slot]
            places[:, field] = seen[:, -1]
        self.shift.assign(shift)

    def surprise(self, bins: tf.Tensor, shown: tf.Tensor) -> tf.Tensor:
        """−log p of each field's bin, given the shown ones. A bin of −1 is unknown, and gets 0."""
        offsets, known = self.bins.offsets, bins >= 0
        seen = tf.gather(self.inputs(), offsets[:-1] + tf.maximum(bins, 0))
        seen *= tf.cast(shown & known, tf.float32)[..., None]
        count = len(offsets) - 1
        state = self.hidden(tf.matmul(tf.reshape(seen, [-1, count * SLOT]), self.first))
        raw = tf.reshape(tf.matmul(state, self.last) + self.last_bias, [-1, count, SLOT])
        queries = tf.transpose(self.query(raw, tf.matmul(seen[..., -1], self.line)), [1, 0, 2])

        # Fields of about as many bins share one matrix product.
        sizes = np.diff(offsets)
        order = np.argsort(sizes, kind="stable")
        groups = [
            np.array([*group]) for _, group in itertools.groupby(order, lambda i: _bucket(sizes[i]))
        ]
        rows = [
            np.where(places < sizes[group, None], offsets[group, None] + places, offsets[-1])
            for group in groups
            for places in [np.arange(sizes[group].max())]
        ]
        padding = np.append(np.zeros(SLOT + 1, np.float32), np.float32(-1e9))
        table = _rearranged(
            tf.concat([self.outputs(), padding[None]], axis=0), np.concatenate(rows, None)
        )
        lengths = [len(group) for group in groups]
        parts = zip(
            tf.split(_rearranged(queries, order), lengths),
            tf.split(table, [each.size for each in rows]),
            tf.split(tf.gather(tf.transpose(bins), order), lengths),
            strict=True,
        )
        results = [
            _cross_entropy(
                tf.matmul(query, tf.reshape(own, [query.shape[0], -1, SLOT + 2]), transpose_b=True),
                observed,
            )
            for query, own, observed in parts
        ]
        surprise = tf.transpose(_rearranged(tf.concat(results, axis=0), np.argsort(order)))
        return tf.where(known, surprise, 0.0)


def _bucket(size: Any) -> int:
    return next((each for each in _BUCKETS if size <= each), size)


def _rearranged(x: tf.Tensor, rows: np.ndarray) -> tf.Tensor:
    """`x[rows]`, where no row that has a gradient is taken twice. Its gradient needs no scatter."""
    places = np.zeros(x.shape[0], np.int32)
    places[rows] = np.arange(len(rows))
    return tf.custom_gradient(
        lambda x: (
            tf.gather(x, rows.astype(np.int32)),
            lambda upstream: tf.gather(upstream, places),
        )
    )(x)


def _silu(x: tf.Tensor) -> tf.Tensor:
    return x * tf.sigmoid(x)


@tf.custom_gradient
def _cross_entropy(logits: tf.Tensor, bins: tf.Tensor) -> tuple[tf.Tensor, Any]:
    # Its gradient is p − y, which automatic differentiation would reach in three more passes.
    shifted = logits - tf.reduce_max(logits, axis=-1, keepdims=True)
    weights = tf.exp(tf.maximum(shifted, -30))
    total = tf.reduce_sum(weights, axis=-1)
    chosen = tf.gather(shifted, tf.maximum(bins, 0), batch_dims=2)

    def gradient(upstream: tf.Tensor) -> tuple[tf.Tensor, None]:
        observed = tf.cast(bins[..., None] == tf.range(logits.shape[-1]), tf.float32)
        return weights * (upstream / total)[..., None] - observed * upstream[..., None], None

    return tf.math.log(total) - chosen, gradient
