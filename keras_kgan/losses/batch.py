"""What a GAN's losses are computed from."""

import dataclasses
from collections.abc import Callable

import tensorflow as tf

from keras_kgan import noise, replicas


@dataclasses.dataclass
class Batch:
    """The examples of one update. Each side is encoded once, and only if a loss asks for it.

    Attributes:
        real: This replica's real examples, in the networks' units.
        generated: This replica's generated examples, or `None` for a method that needs none.
        encode: The critic's network, from examples to a float32 matrix.
        seed: A seed for what else the update draws. It is the same on all replicas.
        key_sources: Set by an online classifier that has learned from this batch: the row that
            each of its keys came from, or −1.
    """

    real: tf.Tensor
    generated: tf.Tensor | None
    encode: Callable[[tf.Tensor], tf.Tensor]
    seed: tf.Tensor
    key_sources: tf.Tensor | None = None
    _encoded: dict[str, tf.Tensor] = dataclasses.field(default_factory=dict)

    def _features(self, side: str) -> tf.Tensor:
        # Python 3.11's `cached_property` holds one lock for all instances, on which the replicas'
        # threads would deadlock in the gather.
        if side not in self._encoded:
            self._encoded[side] = replicas.gather(self.encode(getattr(self, side)))
        return self._encoded[side]

    @property
    def real_features(self) -> tf.Tensor:
        """The encoded real examples of all replicas."""
        return self._features("real")

    @property
    def generated_features(self) -> tf.Tensor:
        """The encoded generated examples of all replicas."""
        return self._features("generated")

    def row_seeds(self, stream: int) -> tf.Tensor:
        """A seed for each of this replica's rows, the same however the batch is divided."""
        return row_seeds(self.seed, stream, self.real)


def row_seeds(seed: tf.Tensor, stream: int, rows: tf.Tensor) -> tf.Tensor:
    """A seed for each of this replica's `rows`, the same however the batch is divided."""
    count = rows.shape[0] * replicas.count()
    return replicas.share(noise.split(noise.derive(seed, stream), count))
