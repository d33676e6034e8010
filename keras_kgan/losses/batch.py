"""What a GAN's losses are computed from."""

import dataclasses
import functools
from collections.abc import Callable

import tensorflow as tf

from keras_kgan import noise, replicas


@dataclasses.dataclass
class Batch:
    """The examples of one update. Each side is encoded once, and only if a loss asks for it.

    Attributes:
        real: This replica's real examples, in the networks' units.
        generated: This replica's generated examples.
        encode: The critic's network, from examples to a float32 matrix.
        seed: A seed for what else the update draws. It is the same on all replicas.
        key_sources: Set by an online classifier that has learned from this batch: the row that
            each of its keys came from, or −1.
    """

    real: tf.Tensor
    generated: tf.Tensor
    encode: Callable[[tf.Tensor], tf.Tensor]
    seed: tf.Tensor
    key_sources: tf.Tensor | None = None

    @functools.cached_property
    def real_features(self) -> tf.Tensor:
        """The encoded real examples of all replicas."""
        return replicas.gather(self.encode(self.real))

    @functools.cached_property
    def generated_features(self) -> tf.Tensor:
        """The encoded generated examples of all replicas."""
        return replicas.gather(self.encode(self.generated))

    def row_seeds(self, stream: int) -> tf.Tensor:
        """A seed for each of this replica's rows, the same however the batch is divided."""
        rows = self.real.shape[0] * replicas.count()
        return replicas.share(noise.split(noise.derive(self.seed, stream), rows))
