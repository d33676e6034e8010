"""The distribution of one step's innovation: a mixture of Gaussians."""

from typing import NamedTuple

import tensorflow as tf

# Beside one for each channel, a step takes a normal value that they share, and two for its choice.
SHARED_NOISE = 3
_PARTS = 5
LEAST_SCALE = 0.02
# softplus of it is 1, so that outputs of 0 give the autoregression's own distribution.
_UNIT_SCALE = 0.5413
_FARTHEST_HOLD = 8.0
# This times tanh of a normal value has a variance of 1.
_UNIT_TANH = 1.593


def size(components: int, channels: int) -> int:
    """How many outputs of a network describe a mixture."""
    return components * (1 + _PARTS * channels)


class Mixture(NamedTuple):
    """A component gives mean + scale · (z + shared · z₀), for normal z and one normal z₀.

    `logits` has the shape (..., components), and the others (..., components, channels).
    """

    logits: tf.Tensor
    mean: tf.Tensor
    scale: tf.Tensor
    shared: tf.Tensor

    @classmethod
    def of(cls, outputs: tf.Tensor, last: tf.Tensor, hold: tf.Tensor) -> "Mixture":
        """A mean can take a share of the `last` innovation, and of the one that would `hold` the
        signal still. A network could only come near either.
        """
        channels = last.shape[-1]
        components = outputs.shape[-1] // size(1, channels)
        logits, *parts = tf.split(outputs, [components] + [components * channels] * _PARTS, -1)
        layout = tf.concat([tf.shape(logits), [channels]], axis=0)
        mean, scale, shared, of_last, of_hold = (tf.reshape(each, layout) for each in parts)
        hold = tf.clip_by_value(hold, -_FARTHEST_HOLD, _FARTHEST_HOLD)
        mean += tf.tanh(of_last) * last[..., None, :] + of_hold * hold[..., None, :]
        return cls(logits, mean, LEAST_SCALE + tf.nn.softplus(scale + _UNIT_SCALE), shared)

    def log_density(self, innovation: tf.Tensor, is_free: tf.Tensor) -> tf.Tensor:
        """Of the free channels, without its constant. The inverse is Sherman and Morrison's."""
        gap = is_free * (innovation[..., None, :] - self.mean) / self.scale
        shared = is_free * self.shared
        stretch = 1 + tf.reduce_sum(shared**2, -1)
        squared = tf.reduce_sum(gap**2, -1) - tf.reduce_sum(gap * shared, -1) ** 2 / stretch
        log_volume = tf.reduce_sum(is_free * tf.math.log(self.scale), -1) + tf.math.log(stretch) / 2
        return tf.reduce_logsumexp(tf.nn.log_softmax(self.logits) - squared / 2 - log_volume, -1)

    def drawn(self, noise: tf.Tensor, tails: tf.Tensor | float = 0.0) -> tf.Tensor:
        """An innovation for each row of normal values.

        `tails` bends each z: toward a uniform value at 1, and heavy tails at −1. It has no part in
        the density, so only a GAN learns it.
        """
        choice, common, own = noise[:, :2], noise[:, 2:SHARED_NOISE], noise[:, SHARED_NOISE:]
        own += tails * (_UNIT_TANH * tf.tanh(own) - own)
        uniform = tf.exp(-tf.reduce_sum(choice**2, axis=1, keepdims=True) / 2)
        shares = tf.nn.softmax(self.logits)
        ends = tf.cumsum(tf.stop_gradient(shares), axis=1)[:, :-1]
        chosen = tf.one_hot(tf.reduce_sum(tf.cast(uniform > ends, tf.int32), 1), shares.shape[1])
        # A choice has no gradient, so it takes that of its chances (Bengio et al., 2013).
        chosen += shares - tf.stop_gradient(shares)
        mean, scale, shared = (tf.reduce_sum(chosen[..., None] * each, 1) for each in self[1:])
        return mean + scale * (own + shared * common)
