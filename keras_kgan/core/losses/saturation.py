"""Keeps a generator's last tanh from trapping its samples at the ends of the range.

A sample that strays far into the tanh's flat tails gets no gradient, and stays a garish shape.
"""

import tensorflow as tf

from keras_kgan import replicas

# At this slope a value is within a level of pure black or white, so it need not go further out.
_SLOPE_AT_THE_ENDS = 0.002
# Under this, float32 no longer tells the slope from the tanh's value.
_LEAST_KNOWN_SLOPE = 1e-6
# Drawings on a plain ground have more of their values at the ends than this. There the flat tails
# help: they hide the large gradients that the networks give on the ground.
_MOST_AT_THE_ENDS = 0.2


def with_least_slope(samples: tf.Tensor, real: tf.Tensor, least_slope: float) -> tf.Tensor:
    """The outputs of a tanh, through which gradients pass as if it were at least so steep.

    If much of `real` is itself at the ends of the range, the gradients stay as they are.
    """
    at_the_ends = replicas.mean(tf.cast(1 - real**2 < _SLOPE_AT_THE_ENDS, tf.float32))
    least = tf.where(at_the_ends > _MOST_AT_THE_ENDS, 0.0, least_slope)

    @tf.custom_gradient
    def unchanged(values: tf.Tensor) -> tuple[tf.Tensor, object]:
        def steepened(gradient: tf.Tensor) -> tf.Tensor:
            slope = 1 - values**2
            gain = tf.maximum(least / tf.maximum(slope, _LEAST_KNOWN_SLOPE), 1)
            pulls_inward = gradient * values > 0
            return tf.where(pulls_inward | (slope > _SLOPE_AT_THE_ENDS), gain * gradient, gradient)

        return tf.identity(values), steepened

    return unchanged(samples)
