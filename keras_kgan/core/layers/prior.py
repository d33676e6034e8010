"""A mixture of Gaussians as a generator's first layer."""

import warnings
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import scipy.special
import tensorflow as tf

from keras_kgan import _checks
from keras_kgan._config import register
from keras_kgan.core.layers import label_inputs

MAX_LABELS = 1000
# A Gaussian that is fitted to fewer codes than this would copy them.
_LEAST_CODES = 95
# How far apart the labels' Gaussians are set, in their own deviations along each axis.
_SEPARATION = 2.0


@register
class MixturePrior(keras.layers.Layer):
    """Turns noise into a code, drawn from a mixture that `fit` sets. Until then it is normal noise.

    It takes `size` + 1 standard normal values, of which the last picks the Gaussian. With `labels`
    it then takes a label's number, or −1 for any, and each label has Gaussians of its own.

    Args:
        size: The length of a code.
        components: How many Gaussians there are at most, beside one a label.
        labels: The labels' names.

    Example:
    >>> prior = kgan.layers.MixturePrior(2, labels=["near", "far"])
    >>> prior.fit(np.repeat([[0.0, 0.0], [9.0, 9.0]], 5, axis=0), np.repeat([0, 1], 5))
    >>> prior(np.array([[0.0, 0.0, 0.0, 1.0]])).numpy().round().tolist()
    [[9.0, 9.0]]
    """

    def __init__(
        self, size: int, components: int = 64, labels: Sequence[str] = (), **kwargs: Any
    ) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.size, self.components = (
            _checks.whole("size", size, high=1024),
            _checks.whole("components", components, high=10_000),
        )
        self.labels = tuple(map(str, labels))
        count = self.components + _checks.whole(
            "the number of labels", len(self.labels), 0, MAX_LABELS
        )
        self.means = self.add_weight((count, size), "zeros", trainable=False, name="means")
        # Each Gaussian's Cholesky factor less the identity, so that it starts as a standard normal.
        self.factors = self.add_weight(
            (count, size, size), "zeros", trainable=False, name="factors"
        )
        # The Gaussians' cumulative shares as normal scores: for any label, then for each.
        self.ends = self.add_weight(
            (len(self.labels) + 1, count),
            keras.initializers.Constant(10),
            trainable=False,
            name="ends",
        )
        self.built = True

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        normal, pick = inputs[:, : self.size], inputs[:, self.size : self.size + 1]
        ends = (
            tf.gather(self.ends, tf.cast(inputs[:, -1], tf.int32) + 1) if self.labels else self.ends
        )
        chosen = tf.reduce_sum(tf.cast(tf.clip_by_value(pick, -5, 5) > ends, tf.int32), axis=1)
        return self._drawn(chosen, normal)

    def _drawn(self, chosen: tf.Tensor, normal: tf.Tensor) -> tf.Tensor:
        spread = tf.reduce_sum(tf.gather(self.factors, chosen) * normal[:, None], axis=2)
        return tf.gather(self.means, chosen) + normal + spread

    def paired_draws(
        self, codes: tf.Tensor, normal: tf.Tensor, labels: tf.Tensor | None = None
    ) -> tf.Tensor:
        """For each code, a draw from the Gaussian that most likely gave it, among its label's."""
        with tf.init_scope():
            import tensorflow_probability as tfp  # It takes a second to import.

        standard = tfp.distributions.Normal(0.0, 1.0)
        # A `MultivariateNormalTriL` would solve once for each pair of a code and a Gaussian, which
        # takes 60 times as long under XLA. This solves once for each Gaussian.
        scales = tf.linalg.LinearOperatorLowerTriangular(self.factors + tf.eye(self.size))
        whitened = scales.solve(tf.transpose(codes) - self.means[:, :, None])
        densities = tf.reduce_sum(standard.log_prob(whitened), axis=1)
        densities -= scales.log_abs_determinant()[:, None]
        ends = self.ends[:1] if labels is None else tf.gather(self.ends, labels + 1)
        below = tf.pad(standard.cdf(tf.transpose(ends)), [[1, 0], [0, 0]])
        shares = tf.nn.relu(below[1:] - below[:-1])
        return self._drawn(tf.argmax(tf.math.log(shares) + densities), normal)

    def fit(
        self,
        codes: np.ndarray,
        labels: np.ndarray | None = None,
        shares: np.ndarray | None = None,
        blur: float = 0.1,
    ) -> None:
        """Fits the mixture to codes and their labels' numbers.

        `shares` are the labels' in all the data, and `blur` is the least deviation in any
        direction.
        """
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import GaussianMixture

        labels = labels if self.labels and labels is not None else np.zeros(len(codes), int)
        counts = np.bincount(labels, minlength=len(self.labels))
        shares = counts / counts.sum() if shares is None or not self.labels else shares
        means, factors = np.zeros(self.means.shape), np.zeros(self.factors.shape)
        weights, used = np.zeros((len(counts), len(means))), 0
        for label in np.flatnonzero(counts):
            own = codes[labels == label]
            count = max(
                int(min(self.components * len(own) / len(codes), len(own) // _LEAST_CODES)), 1
            )
            mixture = GaussianMixture(
                count, reg_covar=blur**2, max_iter=12, init_params="k-means++", random_state=0
            )
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                mixture.fit(np.resize(own, (max(len(own), 2), self.size)).astype(float))
            places, used = slice(used, used + count), used + count
            means[places], weights[label, places] = mixture.means_, mixture.weights_
            factors[places] = np.linalg.cholesky(mixture.covariances_) - np.eye(self.size)
        self._set(means, factors, weights, shares)

    def take_over(self, other: "MixturePrior") -> None:
        """Draws as a prior with no more Gaussians does. A label that it lacks stands for any."""
        means, factors, ends = self.get_weights()
        count = other.means.shape[0]
        rows = [other.labels.index(name) + 1 if name in other.labels else 0 for name in self.labels]
        means[:count], factors[:count] = other.means, other.factors
        ends[:, :count] = other.ends.numpy()[[0, *rows]]
        self.set_weights([means, factors, ends])

    def is_fitted(self) -> bool:
        return bool(self.means.numpy().any())

    def separate(self, shares: np.ndarray) -> None:
        """Gives each label one Gaussian, far from the others, for a decoder that has no codes."""
        count = len(self.labels)
        means = np.zeros(self.means.shape)
        means[:count] = _SEPARATION * np.random.default_rng(0).normal(size=(count, self.size))
        self._set(means, np.zeros(self.factors.shape), np.eye(count, len(means)), shares)

    def _set(
        self, means: np.ndarray, factors: np.ndarray, weights: np.ndarray, shares: np.ndarray
    ) -> None:
        """`weights` has a row for each label, with the Gaussians' shares in it."""
        every = shares @ weights
        rows = [every, *(row if row.any() else every for row in weights[: len(self.labels)])]
        ends = np.cumsum(rows, axis=1) / np.sum(rows, axis=1, keepdims=True)
        self.set_weights([means, factors, scipy.special.ndtri(ends.clip(0, 1)).clip(-10, 10)])

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return input_shape[0], self.size

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "size": self.size,
            "components": self.components,
            "labels": list(self.labels),
        }


def parts(generator: keras.Model) -> tuple[MixturePrior, keras.Model] | None:
    """The prior and the decoder, if the generator is just those."""
    layers = [each for each in generator.layers if not isinstance(each, keras.layers.InputLayer)]
    return (
        (layers[0], layers[1]) if len(layers) == 2 and isinstance(layers[0], MixturePrior) else None
    )


def labels_of(generator: keras.Model) -> tuple[str, ...]:
    """The labels of the generator's prior, if it has one."""
    found = parts(generator)
    return tuple(found[0].labels) if found else ()


def with_prior(
    decoder: keras.Model, components: int = 64, labels: Sequence[str] = ()
) -> keras.Model:
    """A generator that draws a code from a `MixturePrior` and decodes it, for a `first_stage`.

    Args:
        decoder: Any Keras model from a vector to an example.
        components: The prior's Gaussians.
        labels: The names of the labels that samples can be asked for.

    Example:
    >>> decoder = kgan.networks.dcgan_generator((16, 16, 3), noise_size=8)
    >>> kgan.networks.with_prior(decoder, labels=["cat", "dog"]).output_shape
    (None, 16, 16, 3)
    """
    shapes = label_inputs.input_shapes(decoder) if isinstance(decoder, keras.Model) else []
    if len(shapes) != 1 or len(shapes[0]) != 2:
        raise ValueError(
            "`decoder` must be a Keras model of one vector. Start it with "
            "keras.Input((code_size,)), or call it once on a batch of codes."
        )
    prior = MixturePrior(shapes[0][1], components, labels)
    noise = keras.Input((prior.size + 1 + bool(labels),))
    return keras.Model(noise, decoder(prior(noise)), name="generator_with_prior")
