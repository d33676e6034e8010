"""The way between signals in their own units and what networks see."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from keras_kgan import _checks
from keras_kgan.core.sampling.codecs import Codec
from keras_kgan.core.sampling.labelled import Conditional
from keras_kgan.reading import MAX_WINDOW, MIN_WINDOW
from keras_kgan.signals import channels
from keras_kgan.signals.channels import Channel

MAX_CHANNELS, MAX_LENGTH = 256, 10**6
_FITTED_VALUES, _VALUES_AT_ONCE, _MOST_AT_ONCE = 2**21, 2**22, 1024
_FLAT_VARIANCE = 1e-6


def check_shape(shape: Sequence[int]) -> None:
    """Refuses what is not the (length, channels) of signals that can be learned."""
    if len(shape) != 2 or not MIN_WINDOW <= shape[0] <= MAX_WINDOW or shape[1] > MAX_CHANNELS:
        raise ValueError(
            f"A signal has the shape (length, channels), with {MIN_WINDOW} to {MAX_WINDOW:,} steps "
            f"and up to {MAX_CHANNELS} channels, but these have the shape {tuple(shape)}. A longer "
            "series is learned in stretches, with `window`."
        )


class SignalCodec(Codec):
    """Samples keep each channel's range, decimals and zeros, and the order among channels.

    Attributes:
        channels: The fields of each `Channel`.
    """

    kind, modality, has_any_length = "signals", "signals", True

    def __init__(self, shape: Sequence[int], channels: list[dict[str, Any]], dtype: str) -> None:
        self.shape, self.channels, self.dtype = tuple(shape), channels, dtype

    @classmethod
    def fitted(
        cls, signals: Any, steps: np.ndarray | None = None, names: list[str] | None = None
    ) -> "SignalCodec":
        """The units of these signals. `steps` are their rows, if they are windows of a series."""
        count, *shape = signals.shape
        check_shape(shape)
        steps = signals.reshape(-1, shape[1]) if steps is None else steps
        some = signals[:: max(count * shape[0] * shape[1] // _FITTED_VALUES, 1)]
        found = channels.fitted(some, steps, names or [f"x{c}" for c in range(shape[1])])
        dtype = {"bool": "uint8", "float16": "float32"}.get(steps.dtype.name, steps.dtype.name)
        return SignalCodec(shape, [each._asdict() for each in found], dtype)

    @property
    def names(self) -> list[str]:
        return [each["name"] for each in self.channels]

    @property
    def rows_at_once(self) -> int:  # type: ignore[override]
        # A time step costs nearly as much for one sample as for many.
        return int(np.clip(_VALUES_AT_ONCE // np.prod(self.shape), 1, _MOST_AT_ONCE))

    def each_channel(self, field: str) -> np.ndarray:
        """A number of each `Channel`."""
        return np.array([each[field] for each in self.channels], np.float64)

    def of_length(self, length: int) -> Codec:
        shape = [_checks.whole("length", length, high=MAX_LENGTH), self.shape[1]]
        return Codec.from_config(self.config() | {"shape": shape})

    def encode(self, batch: Any) -> tf.Tensor:
        knee, gap, centre, scale = map(self.each_channel, ("knee", "gap", "centre", "scale"))
        values = tf.cast(batch, tf.float64)
        values = values if values.shape.rank == 3 else values[..., None]
        if knee.any():
            values = tf.where(knee > 0, tf.asinh(tf.math.divide_no_nan(values, knee)), values)
        values += gap * tf.sign(values)
        return tf.cast(tf.math.divide_no_nan(values - centre, scale), tf.float32)

    def decode(self, outputs: tf.Tensor, latents: tf.Tensor | None = None) -> dict[str, tf.Tensor]:
        knee, gap, centre, scale = map(self.each_channel, ("knee", "gap", "centre", "scale"))
        values = tf.cast(outputs, tf.float64) * scale + centre
        if gap.any():
            # Beyond the gap's middle, a value must not be rounded back to 0.
            least = np.array([_least_step(Channel(**each)) for each in self.channels]) * (gap > 0)
            least = np.where(knee > 0, np.arcsinh(least / np.where(knee > 0, knee, 1)), least)
            size = tf.abs(values)
            beyond = tf.sign(values) * tf.maximum(tf.abs(size - gap), least)
            values = tf.where(size < gap / 2, tf.zeros_like(size), beyond)
        if knee.any():
            values = tf.where(knee > 0, knee * tf.sinh(values), values)
        values = tf.clip_by_value(values, self.each_channel("low"), self.each_channel("high"))
        each = tf.unstack(values, self.shape[1], axis=2)
        finished = [
            _on_grid(tf.reduce_max([own, *(each[c] for c in channel.at_least)], axis=0), channel)
            for own, channel in zip(each, (Channel(**c) for c in self.channels), strict=True)
        ]
        return {"samples": tf.cast(tf.stack(finished, axis=2), self.dtype)}

    def collect(self, decoded: dict[str, np.ndarray], memory: Any = None) -> np.ndarray:
        return decoded["samples"].astype(self.dtype, copy=False)

    def comparable(self, samples: Any) -> np.ndarray:
        """Each channel's shape, with mean 0 and deviation 1. A copy at another level is a copy."""
        values = self.encode(samples).numpy()
        values = values - values.mean(axis=1, keepdims=True)
        values /= np.sqrt(np.mean(values**2, axis=1, keepdims=True) + _FLAT_VARIANCE)
        return values.reshape(len(values), -1)


class ConditionalSignalCodec(Conditional, SignalCodec):
    """The value that picks the label comes first, so that it is the same at any length."""

    kind = "conditional_signals"

    def inputs(self, latents: tf.Tensor, given: tf.Tensor | None) -> list[tf.Tensor]:
        return super().inputs(tf.concat([latents[:, 1:], latents[:, :1]], axis=1), given)


def _least_step(channel: Channel) -> float:
    if channel.levels:
        return float(np.diff(channel.levels).min())
    return 0.0 if channel.decimals is None else 10.0**-channel.decimals


def _on_grid(values: tf.Tensor, channel: Channel) -> tf.Tensor:
    if channel.levels:
        levels = np.array(channel.levels)
        places = tf.searchsorted((levels[1:] + levels[:-1]) / 2, tf.reshape(values, [-1]))
        return tf.reshape(tf.gather(levels, places), tf.shape(values))
    if channel.decimals is None:
        return values
    # A graph turns division by a constant into a product, which may be off in its last bit.
    power = 10.0**channel.decimals + 0 * values
    rounded = tf.round(values * power) / power
    return tf.where(rounded == 0, tf.zeros_like(rounded), rounded)
