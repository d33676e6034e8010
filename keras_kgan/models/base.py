"""The one training step that all the GANs share."""

import functools
from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from keras_kgan import _checks, noise, replicas
from keras_kgan._config import serialize
from keras_kgan.kernels.base import as_rows
from keras_kgan.layers import Augmentation, InstanceNoise, SpectralNorm
from keras_kgan.layers.lipschitz import Lipschitz
from keras_kgan.losses.batch import Batch
from keras_kgan.models import execution
from keras_kgan.models.interface import GenerativeModel
from keras_kgan.models.schedules import Schedule, Simultaneous, Turn, Update

_NOISE, _LOSSES = 0, 1
_AUGMENT_REAL, _AUGMENT_GENERATED = -1, -2


class GAN(GenerativeModel):
    """The base of all the GANs. A method says only what its losses are.

    A subclass gives `generator_loss` and `critic_loss`, each a function of a `Batch` with one value
    for the global batch. If part of its critic learns without gradients, it gives `observe` too.

    Args:
        generator: A Keras model from a vector of noise to an example. It is trained in place.
        encoder: The critic's network, if it has one. It is trained in place.
        lipschitz: The constraint on that network: a `SpectralNorm`, a `WeightClipping` or `None`.
            `"spectral"` stands for `SpectralNorm()`.
        schedule: The order of updates in a step. The default is `Simultaneous()`.
        augmentation: An `Augmentation` or `InstanceNoise`, for all that the critic sees.
        average: The decay of the moving average of the generator's weights, from which samples
            are drawn. 0 samples from the latest weights.
        value_range: The `(low, high)` of the data, which the networks see as (−1, 1). By default
            it is worked out for images, and other data is left as it is.
        seed: Fixes the noise, and the order in which arrays are read.

    Example, a least-squares GAN:
    >>> class LeastSquaresGAN(kgan.models.GAN):
    ...     def generator_loss(self, batch):
    ...         return keras.ops.mean((batch.generated_features - 1) ** 2)
    ...     def critic_loss(self, batch):
    ...         return keras.ops.mean((batch.real_features - 1) ** 2 + batch.generated_features**2)
    >>> gan = LeastSquaresGAN(kgan.networks.mlp_generator((2,)), kgan.networks.mlp_encoder((2,), 1))
    >>> gan.compile()
    >>> sorted(gan.fit(np.zeros((64, 2)), verbose=0).history)
    ['critic_loss', 'loss']
    """

    def __init__(
        self,
        generator: keras.Model,
        encoder: keras.layers.Layer | None = None,
        *,
        lipschitz: Lipschitz | str | None = "spectral",
        schedule: Schedule | None = None,
        augmentation: Augmentation | InstanceNoise | None = None,
        average: float = 0.99,
        value_range: Sequence[float] | None = None,
        seed: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(generator, average=average, value_range=value_range, seed=seed, **kwargs)
        self.encoder = encoder
        self.schedule = schedule or Simultaneous()
        if not isinstance(self.schedule, Schedule):
            raise ValueError(f"`schedule` must be such as Alternating(5), but is {schedule!r}.")
        if isinstance(augmentation, Augmentation) and len(self.example_shape) != 3:
            raise ValueError(
                "`augmentation` is for images of shape (height, width, channels), but the "
                f"generator makes {self.example_shape}."
            )
        self.augmentation = augmentation
        if lipschitz is not None and not isinstance(lipschitz, Lipschitz):
            _checks.one_of("lipschitz", lipschitz, ["spectral"])
            lipschitz = SpectralNorm()
        self.lipschitz = None if encoder is None else lipschitz
        if encoder is not None:
            self._check_takes_examples(encoder, "encoder")
        if self.lipschitz is not None:
            self.lipschitz.attach(encoder)

    def generator_loss(self, batch: Batch) -> tf.Tensor:
        """What the generator minimises."""
        raise NotImplementedError

    def critic_loss(self, batch: Batch) -> tf.Tensor:
        """What the critic's networks minimise."""
        raise NotImplementedError

    def observe(self, batch: Batch) -> None:
        """Lets the critic learn from `batch` without gradients, before the losses are taken."""

    def encode(self, examples: tf.Tensor) -> tf.Tensor:
        """The features of examples during training, as a float32 matrix."""
        return as_rows(examples if self.encoder is None else self.encoder(examples, training=True))

    def train_step(self, data: tf.Tensor) -> execution.Logs:
        """Learns from one batch, which a saved counter gives to the critic or the generator."""
        execution.across_replicas(self._take_turn, data)
        return self.get_metrics_result()

    def _take_turn(self, strategy: tf.distribute.Strategy, real: Any) -> None:
        step, batches = (tf.identity(count.value) for count in (self._steps, self._batches))
        seed = noise.derive(self.seed, batches)
        self._share_learning_rate()

        def play(turn: Turn) -> None:
            for place, (update, repeats) in enumerate(turn):
                if update == Update.CRITIC and not self._critic_weights():
                    continue

                def once(index: Any, update: Update = update, place: int = place) -> Any:
                    stream = noise.derive(noise.derive(seed, place), index)
                    strategy.run(functools.partial(self._update, update), args=(real, stream))
                    return (index + 1,)

                if repeats == 1:
                    once(0)
                else:
                    tf.while_loop(lambda i, n=repeats: i < n, once, (0,), parallel_iterations=1)

        def finish_step() -> None:
            play(self.schedule.generator_turn())
            self._steps.assign(step + 1)
            strategy.run(self._update_average, args=(step,))

        if self.schedule.critic_turn():
            is_last = batches + 1 >= self.schedule.batches(step + 1)
            tf.cond(is_last, finish_step, lambda: play(self.schedule.critic_turn()))
        else:
            finish_step()
        self._batches.assign(batches + 1)

    def _update(self, update: Update, real: tf.Tensor, seed: tf.Tensor) -> None:
        critic_weights = self._critic_weights() if Update.CRITIC in update else []
        generator_weights = self.generator.trainable_weights if Update.GENERATOR in update else []
        with tf.GradientTape(persistent=True, watch_accessed_variables=False) as tape:
            tape.watch([weight.value for weight in critic_weights + generator_weights])
            batch = self._draw(real, seed)
            if Update.CLASSIFIER in update:
                self.observe(batch)
            if critic_weights:
                loss = self.critic_loss(batch)
                self._critic_log.update_state(loss)
                critic_goal = self._goal(loss, self.encoder, self.critic_optimizer)
            # It is logged on the critic's batches too, so that even a short epoch has a `loss`.
            if generator_weights or update == Update.CLASSIFIER | Update.CRITIC:
                loss = self.generator_loss(batch)
                self._generator_log.update_state(loss)
                generator_goal = self._goal(loss, self.generator, self.optimizer)

        # Both gradients are taken before either network moves.
        if generator_weights:
            generator_gradients = _gradients(tape, generator_goal, generator_weights)
        if critic_weights:
            gradients = _gradients(tape, critic_goal, critic_weights)
            if self.lipschitz is not None:
                gradients = list(map(self.lipschitz.correct, gradients, critic_weights))
            self.critic_optimizer.apply(gradients, critic_weights)
            if self.lipschitz is not None:
                self.lipschitz.project()
        if generator_weights:
            self.optimizer.apply(generator_gradients, generator_weights)

    def _draw(self, real: tf.Tensor, seed: tf.Tensor) -> Batch:
        latents = self._latents(noise.derive(seed, _NOISE), real.shape[0])
        generated = tf.cast(self.generator(latents, training=True), tf.float32)
        batch = Batch(real, generated, self.encode, noise.derive(seed, _LOSSES))
        if self.augmentation is not None:
            batch.real = self.augmentation(real, batch.row_seeds(_AUGMENT_REAL))
            batch.generated = self.augmentation(generated, batch.row_seeds(_AUGMENT_GENERATED))
        return batch

    @staticmethod
    def _goal(loss: tf.Tensor, network: Any, optimizer: keras.Optimizer) -> tf.Tensor:
        loss += sum(tf.cast(term, tf.float32) for term in getattr(network, "losses", []))
        # Every replica holds the whole loss, and the optimiser sums their gradients.
        return optimizer.scale_loss(loss / replicas.count())

    def get_config(self) -> dict[str, Any]:
        names = ("lipschitz", "schedule", "augmentation")
        parts = {name: getattr(self, name) for name in names}
        return super().get_config() | serialize(parts) | self._method_config()

    def _method_config(self) -> dict[str, Any]:
        """The serialised arguments that are this method's own."""
        return serialize({"encoder": self.encoder})


def _gradients(
    tape: tf.GradientTape, goal: tf.Tensor, weights: list[keras.Variable]
) -> list[tf.Tensor]:
    gradients = tape.gradient(goal, [weight.value for weight in weights])
    return [
        tf.zeros(weight.shape, weight.dtype) if gradient is None else tf.convert_to_tensor(gradient)
        for gradient, weight in zip(gradients, weights, strict=True)
    ]
