"""The squared MMD between two maps, at each of their places.

Each function takes maps of the shape (places, rows, channels) with equally many rows, and `pairs`,
the weight of each pair of rows in a mean. It returns a value, and gradients from the same pass.
"""

from collections.abc import Sequence

import tensorflow as tf

from keras_kgan.kernels import gram
from keras_kgan.kernels.maps import Distances


def _signed(pairs: tf.Tensor, generated: float, across: float, real: float) -> tf.Tensor:
    """Weights for the Gram matrix of the generated rows and then the real ones."""
    first = tf.concat([generated * pairs, across * pairs], axis=1)
    return tf.concat([first, tf.concat([across * pairs, real * pairs], axis=1)], axis=0)


def _mean_over_places(values: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(values) / values.shape[0]


def for_generator(
    terms: Sequence[gram.Term], real: tf.Tensor, generated: tf.Tensor, pairs: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """The squared MMD, and the sum over the terms of their scaled gradients in `generated`."""
    counted = tf.cast(tf.tile(pairs, [1, 2]) > 0, tf.float32)
    distances = Distances.between(generated, tf.concat([generated, real], axis=1), counted)
    among_real = distances.among(distances.y[:, generated.shape[1] :])
    # Across the two sides, a row also meets the one with its own number.
    across = tf.maximum(tf.cast(pairs > 0, tf.float32), tf.eye(pairs.shape[0]))
    across *= tf.reduce_sum(pairs, 1, keepdims=True) / tf.reduce_sum(across, 1, keepdims=True)
    value, gradient = 0.0, tf.zeros_like(generated)
    for term in terms:
        values, slopes = distances.kernel(term)
        value += _mean_over_places(values * tf.concat([pairs, -2 * across], axis=1))
        value += _mean_over_places(term.formula(among_real) * pairs)
        gradient += distances.direction(slopes * tf.concat([pairs, -across], axis=1))
    return value, gradient


def for_critic(
    terms: Sequence[gram.Term],
    real: tf.Tensor,
    generated: tf.Tensor,
    pairs: tf.Tensor,
    is_repulsive: bool,
) -> tuple[tf.Tensor, list[tf.Tensor]]:
    """The repulsive loss or else the negative squared MMD, and its gradients in both sides.

    It is under the last term alone. An encoder learns more from a wide term than from a narrow one.
    """
    weights = _signed(pairs, -1, 0, 1) if is_repulsive else _signed(pairs, -1, 1, -1)
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch([real, generated])
        both = tf.concat([generated, real], axis=1)
        squared = Distances.between(
            both, both, tf.cast(tf.tile(pairs, [2, 2]) > 0, tf.float32)
        ).squared
        value = _mean_over_places(terms[-1].formula(squared) * weights)
    return value, tape.gradient(value, [real, generated])
