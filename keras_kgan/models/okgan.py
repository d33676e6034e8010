"""OKGAN (Online Kernel based Generative Adversarial Networks, 2020)."""

from typing import Any

import keras
import tensorflow as tf

from keras_kgan import _checks, noise, replicas
from keras_kgan._config import register, serialize
from keras_kgan.kernels.maps import Features
from keras_kgan.layers import label_inputs
from keras_kgan.layers.online_kernel import OnlineKernelDiscriminator
from keras_kgan.losses.batch import Batch
from keras_kgan.models.base import GAN


@register
class OKGAN(GAN):
    """A GAN whose critic is an online kernel classifier f, with or without an encoder.

    With ℓ the classifier's loss, the generator minimises ℓ(f(generated)), and the encoder
    ℓ(f(real)) + ℓ(−f(generated)).

    Args:
        generator: A Keras model from a vector of noise to an example.
        critic: An `OnlineKernelDiscriminator`.
        passes: How often the classifier goes over a batch's real and generated examples.
        chunk_size: How many examples make one of its updates, in shuffled order. By default a
            pass is one update. The paper makes 3 passes in chunks of 64.
        **options: As for `GAN`: `lipschitz`, `schedule`, `augmentation`, `average`, `value_range`
            and `seed`.

    Example:
    >>> critic = kgan.layers.OnlineKernelDiscriminator(kgan.kernels.Gaussian(gamma=1), budget=512)
    >>> gan = kgan.models.OKGAN(kgan.networks.mlp_generator((2,)), critic)
    >>> gan.compile()
    >>> _ = gan.fit(kgan.data.ring().points(), verbose=0)
    >>> gan.sample(10).shape
    (10, 2)
    """

    compares_by_kernel = True

    def __init__(
        self,
        generator: keras.Model,
        critic: OnlineKernelDiscriminator,
        *,
        passes: int = 1,
        chunk_size: int | None = None,
        **options: Any,
    ) -> None:
        if not isinstance(critic, OnlineKernelDiscriminator):
            raise ValueError(f"`critic` must be an OnlineKernelDiscriminator, but is {critic!r}.")
        super().__init__(generator, critic.encoder, **options)
        self.critic = critic
        if not critic.built:
            shape = (None, *self.example_shape)
            critic.build([shape, (None,)] if self.compares_within_labels else shape)
        if label_inputs.takes_label(generator) and not critic.is_conditional:
            raise ValueError("This classifier has been used without labels. Make a new one.")
        self.passes = _checks.whole("passes", passes, high=100)
        self.chunk_size = None if chunk_size is None else _checks.whole("chunk_size", chunk_size)
        if self.gives_maps and (passes, chunk_size) != (1, None):
            raise ValueError("On maps a batch is one update, with no `passes` or `chunk_size`.")

    def observe(self, batch: Batch) -> None:
        features, signs = _signed_features(batch)
        examples = None
        if self.critic.keeps_examples:
            examples = _in_turns(replicas.gather(batch.real), replicas.gather(batch.generated))
        chunks, classes = self._chunks(signs.shape[0], batch.seed), self._classes(batch, 2)
        batch.key_sources = self.critic.learn(examples, features, signs, chunks, True, classes)

    def generator_loss(self, batch: Batch) -> tf.Tensor:
        features, classes = batch.generated_features, self._classes(batch, 1)
        if self.critic.rings is not None:
            rows = 2 * tf.range(features[0].shape[0]) + 1
            return self.critic.rings.generator_loss(features, rows, classes, batch.key_sources)
        f, loss = self.critic.score, self.critic.margin_loss
        return tf.reduce_mean(loss(f(features, classes=classes)))

    def critic_loss(self, batch: Batch) -> tf.Tensor:
        (features, signs), classes = _signed_features(batch), self._classes(batch, 2)
        if self.critic.rings is not None:
            return self.critic.rings.encoder_loss(features, signs, classes, batch.key_sources)
        f, loss = self.critic.score, self.critic.margin_loss
        scores = f(features, self.critic.keys_through(features, batch.key_sources), classes)
        return tf.reduce_mean(loss(scores[0::2])) + tf.reduce_mean(loss(-scores[1::2]))

    def is_blind(self, real: Features, generated: Features) -> bool:
        return self.critic.is_dead(real, generated)

    def _classes(self, batch: Batch, times: int) -> tf.Tensor | None:
        """The batch's labels, each so many times in turn, if the classifier tells them apart."""
        if batch.labels is None or not self.critic.is_conditional:
            return None
        return tf.repeat(batch.labels, times)

    def _chunks(self, rows: int, seed: tf.Tensor) -> tf.Tensor | None:
        """Row numbers for each of the classifier's updates, padded with −1."""
        size = min(self.chunk_size or rows, rows)
        if self.passes == 1 and size == rows:
            return None
        orders = tf.argsort(noise.uniform(noise.split(seed, self.passes), rows), stable=True)
        padded = tf.pad(orders, [[0, 0], [0, -rows % size]], constant_values=-1)
        return tf.reshape(padded, [-1, size])

    def _method_config(self) -> dict[str, Any]:
        names = ("critic", "passes", "chunk_size")
        return serialize({name: getattr(self, name) for name in names})


def _signed_features(batch: Batch) -> tuple[Features, tf.Tensor]:
    """Both sides' features in turns, and +1 for each real row and −1 for each generated one."""
    features = tf.nest.map_structure(_in_turns, batch.real_features, batch.generated_features)
    return features, tf.constant([1.0, -1.0] * (batch.real.shape[0] * replicas.count()))


def _in_turns(real: tf.Tensor, generated: tf.Tensor) -> tf.Tensor:
    """Real and generated rows alternately, so that a small budget keeps both."""
    return tf.reshape(tf.stack([real, generated], axis=1), [2 * real.shape[0], *real.shape[1:]])
