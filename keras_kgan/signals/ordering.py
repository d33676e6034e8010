"""Keeps the order among channels, such as a day's high above its low, in what networks see.

Samples get that order as they are decoded. A GAN must see it too, or it would match the data with
signals that decoding then changes.
"""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_kgan.signals.codec import SignalCodec

_MOST_BELOW = 4


class Ordering(keras.layers.Layer):
    """Raises each channel to the few nearest that it is never below."""

    def __init__(self, channels: int, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.warps = self.add_weight((3, channels), "ones", trainable=False, name="warps")
        self.below = self.add_weight(
            (channels, _MOST_BELOW), "zeros", trainable=False, name="below"
        )
        self.below.assign(np.arange(channels).repeat(_MOST_BELOW).reshape(-1, _MOST_BELOW))
        self.built = True

    def fit(self, units: SignalCodec) -> None:
        knee, centre, scale, gap, high = map(
            units.each_channel, ("knee", "centre", "scale", "gap", "high")
        )
        is_plain, below = (gap == 0) & (scale > 0), self.below.numpy()
        for own, channel in enumerate(units.channels):
            others = [each for each in channel["at_least"] if is_plain[own] and is_plain[each]]
            nearest = sorted(others, key=lambda each: -high[each])[:_MOST_BELOW]
            below[own] = nearest + [own] * (_MOST_BELOW - len(nearest))
        self.below.assign(below)
        self.warps.assign([knee, centre, np.where(is_plain, scale, 1)])

    def call(self, signals: tf.Tensor) -> tf.Tensor:
        knee, centre, scale = tf.unstack(tf.convert_to_tensor(self.warps))
        has_knee, warped = knee > 0, signals * scale + centre
        values = tf.where(has_knee, knee * tf.sinh(tf.where(has_knee, warped, 0.0)), warped)
        least = tf.reduce_max(tf.gather(values, tf.cast(self.below, tf.int32), axis=2), axis=3)
        raised = tf.where(has_knee, tf.asinh(tf.math.divide_no_nan(least, knee)), least)
        return tf.where(least > values, (raised - centre) / scale, signals)
