"""The encoder for signals: fixed descriptions of a whole signal, and learned ones."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_kgan import _checks
from keras_kgan._config import register
from keras_kgan.core.layers.blocks import MAX_WIDTH
from keras_kgan.core.layers.map_encoder import MapEncoder, MapRoles
from keras_kgan.signals import codec
from keras_kgan.signals.autoregression import Autoregression

_PATCH, _PATH_POINTS, _MOMENTS_APART, _MOST_BANDS = 4, 12, 4, 6
_HEADS, _HEAD_FEATURES = 4, 8
# A flat signal's variance counts as this share of the usual one of its steps.
_FLAT = 1e-2
# The last two maps are of plain values. The others are far more sensitive to a change in the
# signal, and at equal weights would pull the samples' levels and slopes off the data's.
_FIXED_WEIGHTS = (1.0, 1.0, 1.0, 1.0, 1.0, 30.0, 15.0)


def _bands(count: int) -> np.ndarray:
    """From the power at so many frequencies to its means in bands that widen geometrically."""
    edges = np.unique(np.geomspace(1, count, _MOST_BANDS + 1).round())
    inside = (edges[:-1] <= np.arange(count)[:, None]) & (np.arange(count)[:, None] < edges[1:])
    return (inside / inside.sum(axis=0)).astype(np.float32)


def _means_of_parts(length: int) -> np.ndarray:
    inside = np.eye(min(_PATH_POINTS, length))[
        np.arange(length) * min(_PATH_POINTS, length) // length
    ]
    return (inside / inside.sum(axis=0)).astype(np.float32)


def _centred(x: tf.Tensor) -> tf.Tensor:
    return x - tf.reduce_mean(x, axis=2, keepdims=True)


def _log_size(x: tf.Tensor, power: int = 2) -> tf.Tensor:
    return (
        tf.math.log(tf.reduce_mean(x**power, axis=2, keepdims=True) + _FLAT ** (power / 2)) / power
    )


def _standardised(x: tf.Tensor) -> tf.Tensor:
    return _centred(x) * tf.exp(-_log_size(_centred(x)))


def _patches(x: tf.Tensor) -> tf.Tensor:
    """Runs of `_PATCH` steps, which overlap by half. Dense layers on them are convolutions."""
    pairs = tf.pad(x, [[0, 0], [0, max(_PATCH - x.shape[1], x.shape[1] % 2)], [0, 0]])
    pairs = tf.reshape(pairs, [-1, pairs.shape[1] // 2, 2 * x.shape[2]])
    return tf.concat([pairs[:, :-1], pairs[:, 1:]], axis=2)


@register
class SignalMaps(MapEncoder):
    """Turns signals into maps, which the kernel GANs compare one by one.

    The fixed maps are each channel's level, spread and spectrum, the same for all channels at once,
    each channel's path with and without its level, the correlations of its steps with the other
    channels', and all channels' values at a few moments. The learned map comes from two strided
    convolutions, averaged over time. Use it with `lipschitz=None`.

    Args:
        shape: The (length, channels) of an example.
        width: Units in a learned layer.
        learned: The weight of the learned map, where each fixed one has 1.

    Example:
    >>> len(kgan.networks.SignalMaps((24, 3))(np.zeros((2, 24, 3), "float32")))
    8
    """

    def __init__(
        self, shape: Sequence[int], width: int = 48, learned: float = 2.0, **kwargs: Any
    ) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        codec.check_shape(shape)
        self.length, self.channels = length, channels = shape
        self.width = _checks.whole("width", width, high=MAX_WIDTH)
        self.learned = _checks.number("learned", learned)
        self.roles = MapRoles([*_FIXED_WEIGHTS, learned], [False] * len(_FIXED_WEIGHTS) + [True])
        self.linear = Autoregression((length, channels))

        def dense(inputs: int, outputs: int, activation: str | None = "silu") -> keras.Layer:
            layer = keras.layers.Dense(outputs, activation, dtype="float32")
            layer.build((None, inputs))
            return layer

        self.first, self.second = dense(3 * _PATCH * channels, width), dense(_PATCH * width, width)
        self.joined, self.heads = (
            dense(2 * width, width),
            dense(width, _HEADS * _HEAD_FEATURES, None),
        )
        traits = self._traits(*self._views(tf.zeros((1, length, channels)))).shape[2]
        self.spreads = self.add_weight((channels, traits), "ones", trainable=False, name="spreads")
        self.is_adapted = self.add_weight((), "zeros", trainable=False, name="is_adapted")
        self.built = True

    def needs_statistics(self) -> bool:
        return not self.is_adapted.numpy()

    def adapt(self, examples: tf.Tensor) -> None:
        self.linear.fit(examples.numpy())
        self.spreads.assign(tf.math.reduce_std(self._traits(*self._views(examples)), axis=0) + 0.01)
        self.is_adapted.assign(1.0)

    def _views(self, signals: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """The values, the same in units of a usual step, and the innovations. Time comes last."""
        steps = tf.transpose(signals, [1, 0, 2])
        rule, predicted = self.linear.explained(steps)
        views = steps, steps / self.linear.step_sizes, rule.innovation(steps, predicted)
        values, scaled, innovations = (tf.transpose(each, [1, 2, 0]) for each in views)
        return values, scaled, innovations

    def _traits(self, values: tf.Tensor, scaled: tf.Tensor, innovations: tf.Tensor) -> tf.Tensor:
        """For each channel: its level, how large it and its steps are, and its steps' spectrum."""
        changes = scaled[..., 1:] - scaled[..., :-1]
        size = _log_size(changes)
        spectrum = tf.signal.rfft(_standardised(changes))
        power = (tf.math.real(spectrum) ** 2 + tf.math.imag(spectrum) ** 2) / self.length
        bands = tf.math.log(tf.matmul(power, _bands(power.shape[2])) + _FLAT)
        others = _log_size(_centred(scaled)), _log_size(changes, 4), _log_size(innovations[..., 1:])
        level = tf.reduce_mean(values, axis=2, keepdims=True)
        return tf.concat([level, size, *(each - size for each in others), bands], axis=2)

    def call(self, signals: tf.Tensor, training: bool = False) -> list[tf.Tensor]:
        values, scaled, innovations = views = self._views(signals)
        traits = self._traits(*views) / self.spreads
        changes = scaled[..., 1:] - scaled[..., :-1]
        standard = _standardised(changes)
        correlations = tf.matmul(standard, standard, transpose_b=True) / self.length
        outlines = tf.matmul(values, _means_of_parts(self.length))
        paths, moments = (
            _centred(outlines),
            tf.transpose(outlines[..., ::_MOMENTS_APART], [0, 2, 1]),
        )
        levels_and_sizes = tf.concat([traits[..., 0], traits[..., 1]], axis=1)
        together = tf.reshape(traits, [-1, traits.shape[1] * traits.shape[2]])
        moves = tf.concat([tf.pad(changes, [[0, 0], [0, 0], [1, 0]]), innovations], axis=1)
        seen = tf.concat([values, moves * tf.math.rsqrt(1 + moves**2 / 16)], axis=1)
        first = self.first(_patches(tf.transpose(seen, [0, 2, 1])))
        pooled = [tf.reduce_mean(each, axis=1) for each in (first, self.second(_patches(first)))]
        heads = self.heads(self.joined(tf.concat(pooled, axis=1)))
        learned = tf.reshape(heads, [-1, _HEADS, _HEAD_FEATURES])
        return [traits, together, levels_and_sizes, paths, correlations, outlines, moments, learned]

    def get_build_config(self) -> dict[str, Any]:
        return {"input_shape": [None, self.length, self.channels]}

    def build_from_config(self, config: dict[str, Any]) -> None:
        """The constructor has made all the weights."""

    def get_config(self) -> dict[str, Any]:
        own = {"width": self.width, "learned": self.learned, "name": self.name}
        return {"shape": [self.length, self.channels]} | own
