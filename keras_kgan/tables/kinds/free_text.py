"""Free text, for which one marked value stands in."""

import tensorflow as tf

from keras_kgan.tables.kinds.base import OTHER
from keras_kgan.tables.kinds.detection import Profile, Rank, detects
from keras_kgan.tables.kinds.stand_ins import StandIn


class FreeText(StandIn):
    names, becomes = ("text",), f"comes back as {OTHER}"

    @property
    def format_version(self) -> int:  # type: ignore[override]
        """Before version 4 it was always empty, and so had no `choices`."""
        return 4 if self.choices else 1

    def _made(self, key: tf.Tensor, number: tf.Tensor | None = None) -> tf.Tensor:
        return tf.fill(tf.shape(key), OTHER)


@detects("text", Rank.UNSHARED_WORDS)
def _are_unshared_words(column: Profile) -> bool:
    """no five subjects share any of its values"""
    return column.are_unshared
