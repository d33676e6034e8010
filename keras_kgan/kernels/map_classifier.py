"""A kernel classifier at each place of a map: f(x) = Σⱼ αⱼ k(wⱼ, x) / Σⱼ |αⱼ| k(wⱼ, x).

The divisor keeps f within ±1, and gives a sample far from all keys as much gradient as a near one.
Each term of the kernel gives its own f. Maps have the shape (places, rows, channels), coefficients
(places, keys), and `met`, of shape (rows, keys), is 1 where a row meets a key and else 0.
"""

from collections.abc import Sequence

import tensorflow as tf

from keras_kgan.kernels import gram
from keras_kgan.kernels.maps import Distances

# It keeps f finite far from all keys. A gradient divides by its square, which float32 must hold.
_TINY = 1e-15


def _scores(values: tf.Tensor, coefficients: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """f and its denominator, each of shape (places, rows, 1), given the kernel's values."""
    both = tf.matmul(values, tf.stack([coefficients, tf.abs(coefficients)], axis=2))
    total = both[..., 1:] + _TINY
    return both[..., :1] / total, total


def scores(
    terms: Sequence[gram.Term],
    x: tf.Tensor,
    keys: tf.Tensor,
    coefficients: tf.Tensor,
    met: tf.Tensor,
) -> tf.Tensor:
    """The mean of the terms' f, of shape (places, rows)."""
    squared = Distances.between(x, keys, met).squared
    each = [_scores(term.formula(squared) * met, coefficients)[0] for term in terms]
    return tf.add_n(each)[..., 0] / len(terms)


def for_generator(
    terms: Sequence[gram.Term],
    x: tf.Tensor,
    keys: tf.Tensor,
    coefficients: tf.Tensor,
    met: tf.Tensor,
    loss: str,
) -> tuple[tf.Tensor, tf.Tensor]:
    """The mean of ℓ(f(x)), and the sum over the terms of their scaled gradients in x."""
    distances = Distances.between(x, keys, met)
    value, gradient = 0.0, tf.zeros_like(x)
    for term in terms:
        values, slopes = distances.kernel(term)
        f, total = _scores(values * met, coefficients)
        value += tf.reduce_mean(margin_loss(f, loss)) / len(terms)
        pulls = f * tf.abs(coefficients[:, None]) - coefficients[:, None]
        slopes *= met * pulls * (margin_slope(f, loss) / total)
        gradient += distances.direction(slopes)
    return value, gradient


def for_encoder(
    terms: Sequence[gram.Term],
    x: tf.Tensor,
    keys: tf.Tensor,
    coefficients: tf.Tensor,
    met: tf.Tensor,
    signs: tf.Tensor,
    loss: str,
) -> tuple[tf.Tensor, list[tf.Tensor]]:
    """The mean of ℓ(sign · f(x)), and its gradients in x and in the keys."""
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch([x, keys])
        value = tf.reduce_mean(margin_loss(signs * scores(terms, x, keys, coefficients, met), loss))
    return value, tape.gradient(value, [x, keys])


def margin_loss(margins: tf.Tensor, loss: str) -> tf.Tensor:
    """ℓ, element by element. `loss` is "hinge" or "logistic"."""
    return tf.nn.relu(1 - margins) if loss == "hinge" else tf.nn.softplus(-margins)


def margin_slope(margins: tf.Tensor, loss: str) -> tf.Tensor:
    """−ℓ′, element by element."""
    return tf.cast(margins <= 1, tf.float32) if loss == "hinge" else tf.sigmoid(-margins)
