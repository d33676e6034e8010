"""The squared maximum mean discrepancy between two matrices."""

import tensorflow as tf

from keras_kgan.kernels.base import Kernel
from keras_kgan.kernels.formulas import Gaussian

ESTIMATORS = ("unbiased", "biased")
_SPREAD_KERNEL = Gaussian(sigma=[0.125, 0.25, 0.5, 1, 2])


def _count(x: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.shape(x)[0], tf.float64)


def _mean_within(kernel: Kernel, x: tf.Tensor, unbiased: bool) -> tf.Tensor:
    count = _count(x)
    apart = kernel.sums.apart(x)
    biased = (apart + tf.reduce_sum(tf.cast(kernel.diagonal(x), tf.float64))) / count**2
    if not unbiased:
        return biased
    # A last batch of one row has no pairs, and must not turn a model's weights to NaN.
    return tf.where(count > 1, apart / tf.maximum(count * (count - 1), 1), biased)


def squared_mmd(kernel: Kernel, x: tf.Tensor, y: tf.Tensor, estimator: str) -> tf.Tensor:
    """mean k(x, x′) + mean k(y, y′) − 2 mean k(x, y), as a float32 scalar."""
    unbiased = estimator == "unbiased"
    across = kernel.sums.across(x, y) / (_count(x) * _count(y))
    within = _mean_within(kernel, x, unbiased) + _mean_within(kernel, y, unbiased)
    return tf.cast(within - 2 * across, tf.float32)


def spread_scaled(real: tf.Tensor, generated: tf.Tensor) -> tf.Tensor:
    """The unbiased estimate under a kernel that the real rows alone decide.

    Its bandwidths are in units of their root mean square distance from their mean.
    """
    spread = tf.sqrt(tf.reduce_sum(tf.math.reduce_variance(real, axis=0)))
    spread = tf.where(spread > 0, spread, 1.0)
    return squared_mmd(_SPREAD_KERNEL, real / spread, generated / spread, "unbiased")
