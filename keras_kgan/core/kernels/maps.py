"""Kernels on maps of features, which compare examples position by position.

A map has the shape (rows, ..., channels). Here it is a stack of matrices, with the shape
(positions, rows, channels). Maps differ in size by orders of magnitude, so each is measured in
units of its own mean distance, and each gradient is normalised.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import tensorflow as tf

from keras_kgan.core.kernels import gram
from keras_kgan.core.kernels.base import as_rows

Features: TypeAlias = Any  # A float32 matrix, or a list of maps.
# Plain backgrounds give equal features, at which a Laplacian has a cusp. So this share of the mean
# distance is added to every distance, in quadrature.
_SMOOTHING = 0.02
_TINY = 1e-30


def are_maps(output: Any) -> bool:
    """Whether an encoder's output is a list, which means maps."""
    return isinstance(output, list | tuple)


def as_features(output: Any) -> Features:
    """An encoder's output in float32. A list is of maps; anything else is flattened."""
    if are_maps(output):
        return [tf.cast(each, tf.float32) for each in output]
    return as_rows(output)


def by_position(features: tf.Tensor) -> tf.Tensor:
    """A map as (positions, rows, channels). A matrix is a map with one position."""
    if features.shape[0] is None:
        raise ValueError("Maps need batches of a fixed size: use `drop_remainder=True`.")
    positions = math.prod(features.shape[1:-1])
    return tf.transpose(tf.reshape(features, [-1, positions, features.shape[-1]]), [1, 0, 2])


def by_row(stack: tf.Tensor, shape: Sequence[int]) -> tf.Tensor:
    """Undoes `by_position` for a map of this shape."""
    return tf.reshape(tf.transpose(stack, [1, 0, 2]), shape)


class Distances(NamedTuple):
    """Rows x and y, centred and in their `unit`, and their smoothed squared distances."""

    x: tf.Tensor
    y: tf.Tensor
    squared: tf.Tensor
    unit: tf.Tensor

    @classmethod
    def between(cls, x: tf.Tensor, y: tf.Tensor, counted: tf.Tensor) -> "Distances":
        """The unit is the mean distance, over all positions, of the pairs that `counted` marks."""
        centre = tf.reduce_mean(x, axis=1, keepdims=True)
        x, y = x - centre, y - centre
        squared = gram.centred_squared_distances(x, y)
        total = tf.reduce_sum(tf.sqrt(squared + 1e-12) * counted)
        unit = total / (x.shape[0] * tf.maximum(tf.reduce_sum(counted), 1)) + 1e-12
        return cls(x / unit, y / unit, squared / unit**2 + _SMOOTHING**2, unit)

    def among(self, rows: tf.Tensor) -> tf.Tensor:
        """The smoothed squared distances between some rows of `y`."""
        return gram.centred_squared_distances(rows, rows) + _SMOOTHING**2

    def kernel(self, term: gram.Term) -> tuple[tf.Tensor, tf.Tensor]:
        """A term's values, and their slopes in the squared distance."""
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(self.squared)
            values = term.formula(self.squared)
        return values, tape.gradient(values, self.squared)

    def normalised_gradient(self, slopes: tf.Tensor) -> tf.Tensor:
        """The gradient in x of a loss with these slopes in the squared distances.

        It is normalised to a fixed root mean square, so that neither the scale of the network's
        features nor their number changes how much a map counts.
        """
        gradient = tf.reduce_sum(slopes, axis=2, keepdims=True) * self.x - tf.matmul(slopes, self.y)
        gradient *= tf.math.rsqrt(tf.reduce_mean(gradient**2) + _TINY)
        return gradient * (math.sqrt(self.x.shape[2]) / self.x.shape.num_elements() / self.unit)


def with_gradients(
    value: tf.Tensor, inputs: Sequence[tf.Tensor], gradients: Sequence[tf.Tensor]
) -> tf.Tensor:
    """`value`, whose gradients in `inputs` are these."""

    @tf.custom_gradient
    def attached(*inputs: tf.Tensor) -> Any:
        return tf.identity(value), lambda upstream: [upstream * each for each in gradients]

    return attached(*inputs)
