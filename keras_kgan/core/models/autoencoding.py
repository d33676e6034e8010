"""The stages before the kernel loss: an autoencoder, and a prior on its codes."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_kgan import _checks, noise, replicas
from keras_kgan._config import register, serialize
from keras_kgan.core.feeding import intake
from keras_kgan.core.layers import prior as priors
from keras_kgan.core.layers.prior import MixturePrior
from keras_kgan.core.losses.batch import row_seeds
from keras_kgan.core.models.first_stage import FirstStage
from keras_kgan.core.models.schedules import Schedule
from keras_kgan.core.sampling import inspection

_CODE_NOISE, _PRIOR_NOISE = 0, 1
_ENCODED_AT_ONCE = 256
_NEEDS = (
    "`first_stage` needs a generator behind a prior, as `with_prior` gives, and one batch a step."
)


def _parts(generator: keras.Model) -> tuple[MixturePrior, keras.Model]:
    found = priors.parts(generator)
    if found is None:
        raise ValueError(_NEEDS)
    return found


@register
class Autoencoding(FirstStage):
    """A model's `first_stage`. The generator's decoder learns to draw as half of an autoencoder.

    Then its prior is fitted to the codes, and the model's own loss takes over.

    Args:
        encoder: A Keras model from examples to codes of the generator's `code_size`.
        steps: The length of the whole run.
        share: The part of those steps that this stage takes. It ends at the next multiple of
            `steps_per_execution`.
        learning_rate: Muon's first rate, which falls to a tenth.
        blur: The deviation of the latent noise on the codes, which are standardised over the batch.
        paired: Whether, after this stage, each sample is drawn from the Gaussian of a real example
            in the batch. Both sides then have the same mix of kinds, and the loss is less noisy.
        label_shift: If the generator has labels, each label's codes are moved by a fixed random
            vector of this deviation. The decoder can then tell which label it is drawing.
        anchor: The weight with which the autoencoder's loss stays in the generator's after this
            stage. It holds colours and layout in place, and keeps the decoder from drifting to
            patterns that fool the critic. A larger one gives softer pictures.

    Example:
    >>> shape = (16, 16, 3)
    >>> stage = kgan.models.Autoencoding(kgan.networks.dcgan_encoder(shape, 48), steps=5000)
    >>> generator = kgan.networks.residual_generator(shape, code_size=48)
    >>> gan = kgan.models.MMDGAN(generator, kgan.networks.dcgan_encoder(shape), first_stage=stage)
    """

    title = "autoencoder"

    def __init__(
        self,
        encoder: keras.Model,
        steps: int,
        share: float = 0.5,
        learning_rate: float = 0.005,
        blur: float = 0.15,
        paired: bool = False,
        label_shift: float = 0.0,
        anchor: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(steps, share, learning_rate, anchor, **kwargs)
        self.encoder, self.blur = encoder, _checks.positive("blur", blur)
        self.paired, self.label_shift = paired, _checks.number("label_shift", label_shift)
        # The codes' mean and variance over the data, once the stage is over.
        self.moments = self.add_weight(
            (2, encoder.output_shape[-1]), "ones", trainable=False, name="moments"
        )
        self.built = True

    def check(self, generator: keras.Model, schedule: Schedule) -> None:
        """Refuses a model that this stage cannot serve."""
        prior, _ = _parts(generator)
        if schedule.critic_turn():
            raise ValueError(_NEEDS)
        shape = inspection.example_shape(generator)
        codes = inspection.output_for(self.encoder, shape, "first stage's encoder")
        if codes.shape[1:] != (prior.size,):
            raise ValueError(
                f"The first stage's encoder must give the {prior.size} values of a code."
            )

    def loss(
        self, generator: keras.Model, real: tf.Tensor, seed: tf.Tensor, labels: Any, training: bool
    ) -> tf.Tensor:
        codes = self.codes(real, row_seeds(seed, _CODE_NOISE, real), training, labels)
        return self.error(real, _parts(generator)[1], codes)

    def finisher(
        self, x: Any, y: Any, generator: keras.Model, encode: Callable
    ) -> Callable[[], None]:
        prior, _ = _parts(generator)
        some = intake.some_of_each(x, y, prior.labels, inspection.example_shape(generator))
        return lambda: self._fit_prior(prior, encode, *some)

    def paired_samples(
        self, generator: keras.Model, real: tf.Tensor, seed: tf.Tensor, labels: Any = None
    ) -> tf.Tensor:
        """For each real example, a sample from the prior's Gaussian that most likely gave it."""
        prior, decoder = _parts(generator)
        own = self.codes(real, row_seeds(seed, _CODE_NOISE, real), False, labels)
        codes = prior.paired_draws(
            own, noise.normal(row_seeds(seed, _PRIOR_NOISE, real), prior.size), labels
        )
        return tf.cast(decoder(codes, training=True), tf.float32)

    def codes(
        self, real: tf.Tensor, seeds: tf.Tensor, training: bool, labels: tf.Tensor | None = None
    ) -> tf.Tensor:
        """The noisy codes of this replica's rows."""
        codes = tf.cast(self.encoder(real, training=training), tf.float32)
        mean, variance = (
            tf.nn.moments(replicas.gather(codes), [0]) if training else tf.unstack(self.moments)
        )
        standard = (codes - mean) * tf.math.rsqrt(variance + 1e-8)
        if labels is not None:
            standard += self._shifts(labels)
        return standard + self.blur * noise.normal(seeds, codes.shape[1])

    def _shifts(self, labels: Any) -> tf.Tensor:
        return self.label_shift * noise.normal(noise.derive(0, labels), self.moments.shape[1])

    @staticmethod
    def error(real: tf.Tensor, decoder: keras.Model, codes: tf.Tensor) -> tf.Tensor:
        """The absolute error of the pixels and of neighbours' differences, and a cross-entropy.

        On mostly plain pictures the first two drive a last tanh so far out that no gradient passes
        it, and all samples are blank. The cross-entropy is taken before the tanh, and pulls back.
        """
        last, entropy = (decoder.layers or [None])[-1], 0.0
        is_tanh = (
            isinstance(last, keras.layers.Activation) and last.activation is keras.activations.tanh
        )
        if is_tanh and isinstance(decoder, keras.Function):
            before = keras.Model(decoder.input, last.input)
            logits = tf.cast(before(codes, training=True), tf.float32)
            entropy = replicas.mean(tf.nn.softplus(2 * logits) - (real + 1) * logits)
            gap = tf.tanh(logits) - real
        else:
            gap = tf.cast(decoder(codes, training=True), tf.float32) - real
        edges = (
            (gap[:, 1:] - gap[:, :-1], gap[:, :, 1:] - gap[:, :, :-1])
            if gap.shape.rank == 4
            else ()
        )
        others = entropy + sum(replicas.mean(tf.abs(each)) for each in edges)
        return replicas.mean(tf.abs(gap)) + others / 2

    def _fit_prior(
        self, prior: MixturePrior, encode: Callable, examples: np.ndarray, labels: Any, shares: Any
    ) -> None:
        """Fits the prior to the codes of these examples."""
        starts = range(0, len(examples), _ENCODED_AT_ONCE)
        parts = (encode(examples[start : start + _ENCODED_AT_ONCE]) for start in starts)
        codes = np.concatenate([self.encoder(part, training=False) for part in parts], dtype=float)
        mean, variance = codes.mean(0), codes.var(0)
        standard = (codes - mean) / np.sqrt(variance + 1e-8)
        if labels is not None and self.label_shift:
            standard += self._shifts(labels).numpy()
        prior.fit(standard, labels, shares, self.blur)
        self.moments.assign([mean, variance])

    def get_config(self) -> dict[str, Any]:
        names = ("encoder", "steps", "share", "learning_rate", "blur", "paired", "label_shift")
        own = {name: getattr(self, name) for name in (*names, "anchor")}
        return super().get_config() | serialize(own)
