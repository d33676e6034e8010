"""Keeps a generator's last tanh from trapping its samples at the ends of the range.

A sample that strays far into the tanh's flat tails gets no gradient, and stays a garish shape.
"""

import numpy as np
import tensorflow as tf

# At this slope a value is within a level of pure black or white, so it need not go further out.
_SLOPE_AT_THE_ENDS = 0.002
# Under this slope, which is at an input of about 7.6, float32 no longer tells it from the output.
_LEAST_KNOWN_SLOPE = 1e-6
_PLAIN_GROUND_SHARE = 0.2


def has_plain_ground(examples: np.ndarray) -> bool:
    """Whether much of every channel is at −1 or 1, as in drawings on white.

    There the flat tails help: they hide the large gradients that the networks give on the ground.
    """
    is_at_an_end = 1 - examples.reshape(-1, examples.shape[-1]) ** 2 < _SLOPE_AT_THE_ENDS
    return bool(is_at_an_end.mean(axis=0).min() > _PLAIN_GROUND_SHARE)


def with_least_slope(samples: tf.Tensor, least_slope: tf.Tensor | float) -> tf.Tensor:
    """The outputs of a tanh, through which gradients pass as if it were at least so steep.

    A value that is already at an end is pulled no further out than the tanh itself would let it.
    """

    @tf.custom_gradient
    def unchanged(values: tf.Tensor) -> tuple[tf.Tensor, object]:
        def steepened(gradient: tf.Tensor) -> tf.Tensor:
            slope = 1 - values**2
            gain = tf.maximum(least_slope / tf.maximum(slope, _LEAST_KNOWN_SLOPE), 1)
            pulls_inward = gradient * values > 0
            needed_slope = tf.where(pulls_inward, _LEAST_KNOWN_SLOPE, _SLOPE_AT_THE_ENDS)
            return tf.where(slope > needed_slope, gain * gradient, gradient)

        return tf.identity(values), steepened

    return unchanged(samples)
