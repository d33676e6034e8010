"""The maximum mean discrepancy as a Keras loss."""

import base64
import io
import itertools
import math
import warnings
from collections.abc import Callable
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from keras_kgan import _checks, replicas
from keras_kgan._config import Composite, register, serialize
from keras_kgan.kernels import discrepancy, gram, map_mmd, maps
from keras_kgan.kernels.base import Kernel, checked
from keras_kgan.kernels.maps import Features


@register
class MMDLoss(Composite, keras.losses.Loss):
    """The squared MMD between two batches, in the features of an encoder if there is one.

    `MMDGAN` trains the encoder. Given to another model as `compile(loss=...)`, the encoder is
    saved with that model but not trained. Under a strategy the loss is that of the global batch.

    The unbiased estimate leaves out each example's likeness to itself. Its mean is 0 when the
    distributions agree, so it is then often negative.

    An encoder that gives a list gives maps, of the shape (rows, ..., channels). The loss is then
    the mean of the squared MMDs at all their places, under a radial kernel, with each map in units
    of its mean distance. Only the generated side gets a gradient, which has one size for each map
    and each term of the kernel. Both sides need the same fixed number of rows.

    Args:
        kernel: The kernel.
        encoder: A Keras model from examples to features or maps, or `None` to compare the examples.
        estimator: `"unbiased"`, which needs two rows a side, or `"biased"`.
        root: Whether to return the square root of the biased estimate, as MMD GAN's authors do.
        bandwidth: With `"median"`, the kernel sees each pair of batches in units of their median
            distance, so it suits features of any size.

    Example:
    >>> loss = kgan.losses.MMDLoss(kgan.kernels.Gaussian(sigma=1))
    >>> round(float(loss(np.array([[0.0], [1.0]]), np.array([[0.0], [2.0], [4.0]]))), 4)
    -0.0897
    """

    def __init__(
        self,
        kernel: Kernel,
        encoder: keras.layers.Layer | None = None,
        estimator: str = "unbiased",
        root: bool = False,
        name: str = "mmd",
        bandwidth: str | None = None,
    ) -> None:
        super().__init__(name=name, dtype="float32")
        self.kernel = checked(kernel)
        self.encoder = encoder
        self.estimator = _checks.one_of("estimator", estimator, discrepancy.ESTIMATORS)
        if root and estimator == "unbiased":
            raise ValueError('`root` needs estimator="biased": the unbiased one can be negative.')
        self.root = root
        self.bandwidth = bandwidth and _checks.one_of("bandwidth", bandwidth, ["median"])
        self._on_maps: dict[tuple[Callable, int], list[Callable]] = {}

    def __call__(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> tf.Tensor:
        if sample_weight is not None:
            raise ValueError("MMDLoss takes no `sample_weight`: it is not a sum over examples.")
        sides = [tf.cast(side, tf.float32) for side in (y_true, y_pred)]
        if self.encoder is not None:
            sides = [self.encoder(side, training=False) for side in sides]
        x, y = tf.nest.map_structure(replicas.gather, [maps.as_features(side) for side in sides])
        if isinstance(x, list):
            return self.between(x, y) / replicas.count()
        if x.shape[1] != y.shape[1]:
            raise ValueError(f"The sides differ in width: {x.shape[1]} and {y.shape[1]} values.")
        least = 2 if self.estimator == "unbiased" else 1
        if tf.executing_eagerly() and min(len(x), len(y)) < least:
            raise ValueError(
                f"The {self.estimator} estimate needs {least} or more rows a side, "
                f"but got {len(x)} and {len(y)}."
            )
        if (
            self.kernel.radial
            and not self.bandwidth
            and tf.__internal__.get_enclosing_xla_context() is None
        ):
            self._warn_if_dead(x, y)
        # Every replica holds the whole loss, and their gradients are summed.
        return self.between(x, y) / replicas.count()

    def _warn_if_dead(self, x: tf.Tensor, y: tf.Tensor) -> None:
        def check(is_dead: np.ndarray) -> None:
            if is_dead:
                warnings.warn(
                    f"{self.kernel} is 0 between the two batches, so nothing draws them together. "
                    'Give MMDLoss bandwidth="median", or a wider kernel.',
                    stacklevel=1,
                )

        x, y = tf.stop_gradient(x), tf.stop_gradient(y)
        tf.numpy_function(check, [discrepancy.is_dead(self.kernel, x, y)], [])

    def is_dead(self, x: tf.Tensor, y: tf.Tensor) -> bool:
        """Whether the kernel is 0 between these features, so that nothing draws them together."""
        if self.bandwidth or not self.kernel.radial:
            return False
        return bool(discrepancy.is_dead(self.kernel, x, y))

    def _scaled(self, x: tf.Tensor, y: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        if not self.bandwidth:
            return x, y
        pooled = tf.stop_gradient(tf.concat([x[:128], y[:128]], axis=0))
        squared, count = (
            tf.sort(tf.reshape(gram.squared_distances(pooled, pooled), [-1])),
            tf.shape(pooled)[0],
        )
        # The first `count` are the rows' distances to themselves.
        median = squared[(count * count + count) // 2 - 1]
        unit = tf.sqrt(tf.where(median > 1e-12 * squared[-1], median, squared[-1]) + 1e-30)
        return x / unit, y / unit

    def between(self, x: Features, y: Features, labels: tf.Tensor | None = None) -> tf.Tensor:
        """The loss between real and generated features, within each label if there are labels."""
        if isinstance(x, list):
            return self._between_maps(x, y, labels)
        x, y = self._scaled(x, y)
        if labels is None:
            squared = discrepancy.squared_mmd(self.kernel, x, y, self.estimator)
        else:
            squared = discrepancy.conditional_squared_mmd(self.kernel, x, y, labels, self.estimator)
        if not self.root:
            return squared
        # The root is infinitely steep at 0. Only its value is held above that: `maximum` would
        # also stop the gradient, and a clipped encoder with tiny outputs would never start.
        return tf.sqrt(
            tf.stop_gradient(tf.maximum(squared, 1e-10)) + (squared - tf.stop_gradient(squared))
        )

    def check_for_maps(self) -> None:
        if self.root or not self.kernel.radial:
            raise ValueError("Maps are compared under a radial kernel, and without `root`.")

    def _pairs(self, real: tf.Tensor, generated: tf.Tensor, labels: tf.Tensor | None) -> tf.Tensor:
        """The weight of each pair of rows, for two maps by place."""
        self.check_for_maps()
        if real.shape != generated.shape or real.shape[1] < 2:
            raise ValueError(
                f"Maps need two or more rows, and as many on each side, but have {real.shape[1]} "
                f"and {generated.shape[1]}."
            )
        labels = tf.zeros(real.shape[1], tf.int32) if labels is None else labels
        return discrepancy.pair_weights(labels, with_diagonal=self.estimator == "biased")

    def _for_each_map(self, function: Callable, count: int) -> list[Callable]:
        if (function, count) not in self._on_maps:
            roles = maps.Roles.of(self.encoder, count)
            self._on_maps[function, count] = roles.compiled(self.kernel, function)
        return self._on_maps[function, count]

    def _between_maps(self, real: list, generated: list, labels: tf.Tensor | None) -> tf.Tensor:
        terms, functions = [], self._for_each_map(map_mmd.for_generator, len(real))
        for function, *pair in zip(functions, real, generated, strict=True):
            sides = [maps.by_place(side) for side in pair]
            pairs = self._pairs(sides[0], sides[1], labels)
            value, gradient = function(*map(tf.stop_gradient, sides), pairs)
            terms.append(maps.with_gradients(value, [sides[1]], [gradient]))
        return maps.Roles.of(self.encoder, len(terms)).mean(terms)

    def for_learned_maps(
        self, real: list, generated: list, labels: tf.Tensor | None, is_repulsive: bool
    ) -> tf.Tensor:
        """What an encoder of maps minimises: the repulsive loss, or else the negative MMD.

        It is under the kernel's last term, which should be its widest. The repulsive loss needs no
        bounds here, since the mean distance is fixed.
        """
        terms, roles = [], maps.Roles.of(self.encoder, len(real))
        each_map = zip(
            self._for_each_map(map_mmd.for_critic, len(real)), real, generated, strict=True
        )
        for function, *pair in itertools.compress(each_map, roles.learned):
            sides = [maps.by_place(side) for side in pair]
            pairs = self._pairs(sides[0], sides[1], labels)
            value, gradients = function(*map(tf.stop_gradient, sides), pairs, is_repulsive)
            terms.append(maps.with_gradients(value, sides, gradients))
        return tf.add_n(terms) / len(terms)

    def repulsion(
        self, real: tf.Tensor, generated: tf.Tensor, labels: tf.Tensor | None = None
    ) -> tf.Tensor:
        """The bounded repulsive loss of Wang, Sun and Halgamuge (2019), for a radial kernel.

        Their bounds on d², 4 and 1/4 at σ = 1, are applied to the kernel's values, so that they
        hold for any bandwidth.
        """
        real, generated = self._scaled(real, generated)
        peak = self.kernel.diagonal(real)[0]
        among_real = tf.maximum(self.kernel(real, real), peak * math.exp(-2))
        among_generated = tf.minimum(self.kernel(generated, generated), peak * math.exp(-1 / 8))
        if labels is not None:
            return tf.reduce_sum(discrepancy.pair_weights(labels) * (among_real - among_generated))
        return _mean_off_diagonal(among_real) - _mean_off_diagonal(among_generated)

    def _arguments(self) -> dict[str, Any]:
        names = ("kernel", "encoder", "estimator", "root", "name") + ("bandwidth",) * bool(
            self.bandwidth
        )
        return serialize({name: getattr(self, name) for name in names})

    def without_weights(self) -> dict[str, Any]:
        """This loss serialised for a model that saves the encoder's weights itself."""
        return {
            "module": __name__,
            "class_name": type(self).__name__,
            "registered_name": keras.saving.get_registered_name(type(self)),
            "config": self._arguments(),
        }

    def get_config(self) -> dict[str, Any]:
        config = self._arguments()
        if self.encoder is not None:
            # Keras saves no weights for a loss, so they travel in its configuration.
            buffer = io.BytesIO()
            np.savez(buffer, *self.encoder.get_weights())
            config["encoder_weights"] = base64.b64encode(buffer.getvalue()).decode()
        return config

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        config = dict(config)
        weights = config.pop("encoder_weights", None)
        loss = super().from_config(config)
        if loss.encoder is not None and weights is not None:
            loss.encoder.set_weights(list(np.load(io.BytesIO(base64.b64decode(weights))).values()))
        return loss


def _mean_off_diagonal(matrix: tf.Tensor) -> tf.Tensor:
    count = matrix.shape[0]
    return tf.reduce_sum(matrix * (1 - tf.eye(count))) / (count * (count - 1))
