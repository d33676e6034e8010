"""A generator under kernel drift, with no critic."""

from typing import Any

import keras
import tensorflow as tf

from keras_kgan import _checks, noise, replicas
from keras_kgan._config import register, serialize
from keras_kgan.layers import prior
from keras_kgan.losses import DriftLoss
from keras_kgan.losses.batch import Batch
from keras_kgan.models.base import GAN


@register
class Drifting(GAN):
    """The generator follows the drift of a `DriftLoss`. On pictures it needs a `first_stage`.

    Args:
        generator: A Keras model from a vector of noise to an example.
        loss: A `DriftLoss`.
        reconstruction: If above 0, half of each batch goes on redrawing real examples from their
            codes, and this is the weight of the error in the loss's features. A small set gains.
        **options: As for `GAN`: `first_stage`, `average`, `value_range` and `seed`.

    Example:
    >>> gan = kgan.models.Drifting(kgan.networks.mlp_generator((2,)), kgan.losses.DriftLoss())
    """

    def __init__(
        self, generator: keras.Model, loss: DriftLoss, reconstruction: float = 0.0, **options: Any
    ) -> None:
        if not isinstance(loss, DriftLoss):
            raise ValueError(f"`loss` must be a DriftLoss, but is {loss!r}.")
        super().__init__(generator, **options)
        self.drift, self.reconstruction = loss, _checks.number("reconstruction", reconstruction)
        if reconstruction and self.first_stage is None:
            raise ValueError("`reconstruction` needs the encoder of a `first_stage`.")

    def _draw(self, real: tf.Tensor, seed: tf.Tensor) -> Batch:
        found = prior.parts(self.generator)
        if not (self.reconstruction and found and self.first_stage):
            return super()._draw(real, seed)
        # Even rows are samples, and odd rows are redrawn.
        batch, (mixture, decoder) = (
            Batch(real, real, self.encode, seed),
            found,
        )
        drawn = mixture(self._latents(noise.derive(seed, 0), real.shape[0]))
        own = tf.stop_gradient(self.first_stage.codes(real, batch.row_seeds(1), training=False))
        codes = tf.where(tf.range(real.shape[0])[:, None] % 2 == 0, drawn, own)
        batch.generated = tf.cast(decoder(codes, training=True), tf.float32)
        return batch

    def generator_loss(self, batch: Batch) -> tf.Tensor:
        real, generated = self.drift.maps(batch.real), self.drift.maps(batch.generated)
        if not self.reconstruction:
            return self.drift.between(real, generated)
        errors = [
            replicas.mean(tf.abs(y[1::2] - x[1::2])) / replicas.mean(tf.abs(x))
            for x, y in zip(real, generated, strict=True)
        ]
        error = sum(errors) / len(errors) + replicas.mean(
            tf.abs(batch.generated - batch.real)[1::2]
        )
        return (
            self.drift.between(real, [each[::2] for each in generated])
            + self.reconstruction * error
        )

    def _method_config(self) -> dict[str, Any]:
        return serialize({"loss": self.drift, "reconstruction": self.reconstruction})
