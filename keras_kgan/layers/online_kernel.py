"""OKGAN's critic: a kernel classifier that learns online, within a budget."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf
from keras.optimizers.schedules import LearningRateSchedule

from keras_kgan import _checks, replicas
from keras_kgan._config import Composite, register, serialize
from keras_kgan.kernels import discrepancy, map_classifier, maps
from keras_kgan.kernels.base import Kernel, as_rows, checked
from keras_kgan.kernels.formulas import default_kernel
from keras_kgan.layers import label_inputs
from keras_kgan.layers.frozen import FrozenFeatures
from keras_kgan.layers.map_rings import MapRings, last_rows

_BUDGET, _MAP_BUDGET, _MAX_BUDGET = 4096, 256, 2**24
# An update sums over its rows, so a fixed step would saturate the loss on a large batch.
_STEP, _KEPT = 6.4, 0.5
_MAP_STEP, _MAP_KEPT = 1.0, 0.7


class _Ring(NamedTuple):
    """The classifier between two updates. `sources` is each key's row in the batch, or −1."""

    keys: tf.Tensor
    coefficients: tf.Tensor
    offset: tf.Tensor
    position: tf.Tensor
    sources: tf.Tensor
    classes: tf.Tensor


def _overwritten(buffer: tf.Tensor, rows: tf.Tensor, sources: tf.Tensor) -> tf.Tensor:
    """`buffer`, with `rows[sources[i]]` in each slot i whose source is not negative."""
    written = tf.reshape(sources >= 0, [-1] + [1] * (rows.shape.rank - 1))
    return tf.where(written, tf.gather(rows, tf.maximum(sources, 0)), buffer)


@register
class OnlineKernelDiscriminator(Composite, keras.layers.Layer):
    """The classifier f(x) = Σᵢ αᵢ k(E(wᵢ), E(x)) + ρ over the newest examples wᵢ.

    Calling the layer gives f, a score a row. Its state is in the weights `keys` (the E(wᵢ)),
    `coefficients` (the αᵢ), `offset` (ρ) and `position`, the slot that is written next. A slot
    that was never written has a coefficient of 0.

    An encoder that gives a list gives maps. There is then a classifier at each place of each map,
    whose state is in `rings`, and f is their mean. Each divides its sum by Σᵢ |αᵢ| k(E(wᵢ), E(x))
    and has no offset. Its kernel is radial, and sees a map in units of its mean distance.

    Args:
        kernel: The kernel k: by default a Gaussian of σ = 1, or for maps a Laplacian.
        budget: How many examples are kept (B): by default 4,096, or 256 for maps.
        step_size: The size of an online step (η).
        regularization: λ. Each update multiplies the coefficients by 1 − ηλ. If only one of the
            two is given, the other is the paper's: η = 0.05, λ = 0.1. With neither, η is 6.4 over
            an update's rows, and each update halves the coefficients. The paper's values remember
            dozens of small batches, so the generator chases a stale critic from mode to mode.
            For maps, η is 1 and an update keeps 0.7 of the coefficients.
        loss: `"hinge"` or `"logistic"`.
        encoder: The Keras model E, or `None` for the identity.
        store: What the budget holds when there is an encoder. `"features"` keeps E(wᵢ) as it was
            when wᵢ came, which is far cheaper. `"examples"` keeps wᵢ and encodes it anew, as the
            paper does.
        bandwidth: A factor on the kernel's bandwidth: features are divided by it. A number, or a
            Keras schedule of the number of updates so far. The weight `bandwidth` holds its value.

    Example:
    >>> critic = kgan.layers.OnlineKernelDiscriminator(
    ...     kgan.kernels.Gaussian(gamma=0.5), budget=3, step_size=0.5, loss="logistic")
    >>> critic.update([[0.0], [2.0]], [1, -1])
    >>> round(float(critic(np.zeros((1, 1)))[0]), 4)
    0.2162
    """

    def __init__(
        self,
        kernel: Kernel | None = None,
        budget: int | None = None,
        step_size: float | None = None,
        regularization: float | None = None,
        loss: str = "hinge",
        encoder: keras.layers.Layer | None = None,
        store: str = "features",
        bandwidth: float | LearningRateSchedule = 1.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        for_maps = _is_known_to_give_maps(encoder)
        self.kernel = default_kernel(for_maps) if kernel is None else checked(kernel)
        if budget is None:
            budget = _MAP_BUDGET if for_maps else _BUDGET
        self.budget = _checks.whole("budget", budget, high=_MAX_BUDGET)
        self.step_size, self.regularization = step_size, regularization
        if (step_size, regularization) != (None, None):
            self.step_size = _checks.positive("step_size", 0.05 if step_size is None else step_size)
            self.regularization = _checks.number(
                "regularization",
                0.1 if regularization is None else regularization,
                0,
                1 / self.step_size,
            )
        self.loss = _checks.one_of("loss", loss, ["hinge", "logistic"])
        self.encoder = encoder
        self.store = _checks.one_of("store", store, ["features", "examples"])
        self.keeps_examples = store == "examples" and encoder is not None
        self._bandwidth = (
            bandwidth
            if isinstance(bandwidth, LearningRateSchedule)
            else _checks.positive("bandwidth", bandwidth)
        )

    def build(self, input_shape: Any) -> None:
        """Two shapes, the examples' and their classes', make a conditional classifier."""
        self.is_conditional = isinstance(input_shape[0], list | tuple)

        def state(name: str, shape: tuple, dtype: str = "float32", value: float = 0) -> Any:
            return self.add_weight(
                name=name,
                shape=shape,
                dtype=dtype,
                initializer=keras.initializers.Constant(value),
                trainable=False,
                # Replicas write the same gathered batch; this keeps rounding from parting them.
                aggregation="only_first_replica",
            )

        example = tuple((input_shape[0] if self.is_conditional else input_shape)[1:])
        features = keras.KerasTensor((None, *example))
        if self.encoder is not None:
            features = self.encoder(self._inputs(features, keras.KerasTensor((None,), "int32")))
        self.rings = self._rings(features) if isinstance(features, list | tuple) else None
        if self.rings is not None:
            return
        self.keys = state("keys", (self.budget, int(np.prod(features.shape[1:]))))
        self.coefficients = state("coefficients", (self.budget,))
        self.offset = state("offset", ())
        self.position = state("position", (), "int64")
        self.updates = state("updates", (), "int64")
        first = (
            self._bandwidth(0)
            if isinstance(self._bandwidth, LearningRateSchedule)
            else self._bandwidth
        )
        self.bandwidth = state("bandwidth", (), value=float(first))
        if self.keeps_examples:
            self.examples = state("examples", (self.budget, *example))
        if self.is_conditional:
            self.classes = state("classes", (self.budget,), "int64")

    def _rings(self, features: Sequence[keras.KerasTensor]) -> MapRings:
        if self.keeps_examples or self._bandwidth != 1 or not self.kernel.radial:
            raise ValueError('Maps need a radial kernel, store="features" and no `bandwidth`.')
        roles = maps.Roles.of(self.encoder, len(features))
        step = (
            (_MAP_STEP, _MAP_KEPT)
            if self.step_size is None or self.regularization is None
            else (self.step_size, 1 - self.step_size * self.regularization)
        )
        return MapRings(
            [each.shape for each in features], roles, self.kernel, self.budget, self.loss, *step
        )

    def load_own_variables(self, store: Any) -> None:
        arrays = {name: store[name] for name in set(store.keys())}
        if self.is_conditional and self.rings is None:
            # A run that began before classes were kept has none.
            arrays.setdefault(
                str(len(self._non_trainable_variables) - 1), np.zeros(self.budget, int)
            )
        super().load_own_variables(arrays)

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None]:
        return (input_shape[0],)

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        keys = self._encode_budget(training) if self.keeps_examples else None
        return self.score(self._encode(x, training), keys)

    def update(self, x: Any, labels: Any) -> None:
        """Makes one online step. Under a strategy, it learns from all replicas' rows.

        Args:
            x: A batch of examples. If it is larger than the budget, its last rows are kept.
            labels: For each row, +1 if it is real and −1 if it is generated.
        """
        x, labels = tf.cast(x, tf.float32), tf.reshape(tf.cast(labels, tf.float32), [-1])
        if tf.executing_eagerly():
            _check_batch(x.numpy(), labels.numpy())
        if not self.built:
            with tf.init_scope():
                self.build(tuple(x.shape))
        features = tf.nest.map_structure(replicas.gather, self._encode(x, training=False))
        examples = replicas.gather(x) if self.keeps_examples else None
        self.learn(examples, features, replicas.gather(labels))

    def _inputs(self, x: Any, classes: Any) -> Any:
        return label_inputs.with_label(self.encoder, x, classes)

    def _encode(self, x: tf.Tensor, training: bool, classes: tf.Tensor | None = None) -> tf.Tensor:
        if self.encoder is None:
            return as_rows(x)
        return maps.as_features(self.encoder(self._inputs(x, classes), training=training))

    def _key_classes(self) -> tf.Tensor:
        return (
            tf.cast(self.classes, tf.int32)
            if self.is_conditional
            else tf.zeros(self.budget, tf.int32)
        )

    def _encode_budget(self, training: bool) -> tf.Tensor:
        examples, classes = tf.convert_to_tensor(self.examples), self._key_classes()
        if self.budget % replicas.count():
            return self._encode(examples, training, classes)
        return replicas.gather(
            self._encode(replicas.share(examples), training, replicas.share(classes))
        )

    def _expansion(
        self, features: tf.Tensor, keys: tf.Tensor, weights: tf.Tensor, same: tf.Tensor | None
    ) -> tf.Tensor:
        """Σⱼ weightsⱼ k(featuresᵢ, keysⱼ), over all pairs or those of the `same` class."""
        scale = 1 / self.bandwidth.value
        if same is None:
            return self.kernel.sums.by_row(features * scale, keys * scale, weights)
        return tf.linalg.matvec(
            tf.where(same, self.kernel(features * scale, keys * scale), 0.0), weights
        )

    def is_dead(self, x: tf.Tensor, y: tf.Tensor) -> bool:
        """Whether the kernel is 0 between these features, so that nothing draws them together."""
        scale = 1 / float(self.bandwidth.numpy())
        return self.kernel.radial and bool(discrepancy.is_dead(self.kernel, x * scale, y * scale))

    def keys_through(self, features: tf.Tensor, sources: tf.Tensor | None) -> tf.Tensor:
        """The keys, with a gradient to the encoder for each one whose example is still at hand.

        `sources` is what `learn` gave for these features.
        """
        if self.keeps_examples:
            return self._encode_budget(training=True)
        keys = tf.convert_to_tensor(self.keys)
        return keys if sources is None else _overwritten(keys, features, sources)

    def score(
        self, features: tf.Tensor, keys: tf.Tensor | None = None, classes: tf.Tensor | None = None
    ) -> tf.Tensor:
        """f, for examples that are already encoded. With `classes`, each meets only its own."""
        if self.rings is not None:
            return self.rings.score(features, classes)
        keys = self.keys.value if keys is None else keys
        same = None if classes is None else classes[:, None] == self._key_classes()
        return self._expansion(features, keys, self.coefficients.value, same) + self.offset.value

    def margin_loss(self, margins: tf.Tensor) -> tf.Tensor:
        """ℓ, element by element."""
        return map_classifier.margin_loss(margins, self.loss)

    def _step(
        self,
        ring: _Ring,
        features: tf.Tensor,
        labels: tf.Tensor,
        classes: tf.Tensor | None,
        rows: tf.Tensor,
    ) -> _Ring:
        """The paper's update on the given rows, of which trailing negative ones are padding."""
        present = rows >= 0
        count = tf.reduce_sum(tf.cast(present, tf.int32))
        x, y = (tf.gather(part, tf.maximum(rows, 0)) for part in (features, labels))

        own = None if classes is None else tf.gather(classes, tf.maximum(rows, 0))
        same = None if own is None else own[:, None] == ring.classes
        margins = y * (self._expansion(x, ring.keys, ring.coefficients, same) + ring.offset)
        slopes = map_classifier.margin_slope(margins, self.loss)
        if self.step_size is None or self.regularization is None:
            step_size, kept = _STEP / tf.cast(count, tf.float32), _KEPT
        else:
            step_size, kept = self.step_size, 1 - self.step_size * self.regularization
        new = tf.where(present, step_size * y * slopes, 0.0)
        decayed = kept * ring.coefficients

        last = last_rows(self.budget, ring.position, count)
        return _Ring(
            keys=_overwritten(ring.keys, x, last),
            coefficients=_overwritten(decayed, new, last),
            offset=ring.offset + tf.reduce_sum(new) / tf.cast(count, tf.float32),
            position=(ring.position + count) % self.budget,
            sources=_overwritten(ring.sources, rows, last),
            classes=ring.classes if own is None else _overwritten(ring.classes, own, last),
        )

    def learn(
        self,
        examples: tf.Tensor | None,
        features: tf.Tensor,
        labels: tf.Tensor,
        chunks: tf.Tensor | None = None,
        training: bool = False,
        classes: tf.Tensor | None = None,
    ) -> tf.Tensor:
        """Steps through `chunks`, a matrix of row numbers, or else once over all rows.

        The arguments are the global batch. Returns, for each slot, the row that it now holds or −1.
        `labels` are ±1, and `classes` the numbers of the data's own labels.
        """
        if self.rings is not None:
            return self.rings.learn(features, labels, classes)
        if self.keeps_examples:
            # Once is enough, since the encoder stands still until these steps are done.
            self.keys.assign(self._encode_budget(training))
        if isinstance(self._bandwidth, LearningRateSchedule):
            self.bandwidth.assign(self._bandwidth(self.updates.value))
        self.updates.assign_add(1)
        features = tf.stop_gradient(features)
        ring = _Ring(
            keys=tf.convert_to_tensor(self.keys),
            coefficients=tf.convert_to_tensor(self.coefficients),
            offset=tf.convert_to_tensor(self.offset),
            position=tf.cast(self.position, tf.int32),
            sources=tf.fill([self.budget], -1),
            classes=self._key_classes(),
        )
        if chunks is None:
            ring = self._step(ring, features, labels, classes, tf.range(tf.shape(labels)[0]))
        else:
            _, ring = tf.while_loop(
                lambda index, _: index < chunks.shape[0],
                lambda index, ring: (
                    index + 1,
                    self._step(ring, features, labels, classes, chunks[index]),
                ),
                (0, ring),
                maximum_iterations=chunks.shape[0],
            )
        self.keys.assign(ring.keys)
        self.coefficients.assign(ring.coefficients)
        self.offset.assign(ring.offset)
        self.position.assign(tf.cast(ring.position, tf.int64))
        if self.keeps_examples:
            self.examples.assign(_overwritten(self.examples.value, examples, ring.sources))
        if self.is_conditional:
            self.classes.assign(tf.cast(ring.classes, tf.int64))
        return ring.sources

    def get_config(self) -> dict[str, Any]:
        names = ("kernel", "budget", "step_size", "regularization", "loss", "encoder", "store")
        parts = {name: getattr(self, name) for name in names}
        return super().get_config() | serialize(parts | {"bandwidth": self._bandwidth})


def _is_known_to_give_maps(encoder: keras.layers.Layer | None) -> bool:
    """Before `build`, only a model with declared outputs and this package's own encoders tell."""
    is_own = isinstance(encoder, FrozenFeatures) or hasattr(encoder, "map_roles")
    return is_own or isinstance(getattr(encoder, "output", None), list | tuple)


def _check_batch(x: np.ndarray, labels: np.ndarray) -> None:
    if x.ndim == 0 or len(x) != len(labels) or not len(labels):
        raise ValueError(
            f"`update` needs a label for each of one or more rows, but `x` has shape {x.shape} "
            f"and there are {len(labels)} labels."
        )
    if (np.abs(labels) != 1).any():
        wrong = labels[np.abs(labels) != 1][0]
        raise ValueError(f"`labels` must be +1 (real) or -1 (generated), but one is {wrong:g}.")
    if not np.isfinite(x).all():
        raise ValueError(f"Row {np.argwhere(~np.isfinite(x))[0][0]} of `x` is NaN or infinite.")
