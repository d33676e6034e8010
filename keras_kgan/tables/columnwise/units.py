"""The units of the column-by-column generator."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf

from keras_kgan.sampling import where as asking
from keras_kgan.tables.columnwise import conditions
from keras_kgan.tables.columnwise.layout import Layout
from keras_kgan.tables.schema import TableUnits

_MOST_HELD_BACK, _MOST_COMPARED = 2000, 30


class Binned(TableUnits):
    """Networks see a row as the bin of each variable, and the generator gives its coded values."""

    kind = "binned"
    ways = ("where", "fill")
    rows_at_once = 1024

    def __init__(self, columns: Sequence[Any], dialect: Any, layout: Layout | str) -> None:
        super().__init__(columns, dialect)
        self.layout = Layout.from_json(layout) if isinstance(layout, str) else layout
        self.shape = self.packed_shape = (len(self.layout.binnings),)
        self.condition_size = 2 * len(self.layout.binnings) + 1
        self.format_version = 2

    def packed(self, frame: pd.DataFrame) -> np.ndarray:
        return self.layout.binned([column.coded(frame[column.name]) for column in self.columns])

    def is_held_back(self, rows: int) -> np.ndarray:
        """Which rows are kept out of training, to tell when it starts to memorise rows."""
        count = min(max(rows // 10, min(rows // 5, 50)), _MOST_HELD_BACK)
        return np.random.default_rng(0).permutation(rows) < count

    def for_training(self, packed: np.ndarray) -> np.ndarray:
        return packed[~self.is_held_back(len(packed))]

    def encode(self, batch: tf.Tensor) -> tf.Tensor:
        return tf.cast(batch, tf.float32)

    def comparable(self, samples: Any) -> np.ndarray:
        """A quantity's position, and a flag for each common category and each kind of mark."""
        parts, columns = [], self.layout.binnings[: len(self.columns)]
        for binning, bins in zip(columns, self.packed(samples).astype(int).T, strict=False):
            if count := len(binning.positions):
                parts.append(
                    np.pad(binning.positions, (0, len(binning.starts) - count + 1))[bins, None]
                )
            commonest = count + np.argsort(-binning.bin_counts[count:], kind="stable")
            parts.append(bins[:, None] == commonest[:_MOST_COMPARED])
        return np.hstack(parts, dtype=np.float32)

    def conditions(self, where: Any) -> np.ndarray:
        return conditions.of_where(self.columns, self.layout.binnings, where)

    def unasked(self) -> np.ndarray:
        return conditions.none(len(self.layout.binnings))

    def conditions_in_graph(self, texts: tf.Tensor, way: str) -> tf.Tensor:
        return conditions.of_texts(self.columns, self.layout.binnings, texts, way == "fill")

    def inputs(self, latents: tf.Tensor, given: tf.Tensor | None) -> tf.Tensor:
        latents = tf.cast(latents, tf.float64)
        if given is None:
            given = tf.zeros_like(latents[:, :1]) + self.unasked()
        return tf.concat([latents, given], axis=1)

    def decode(self, outputs: tf.Tensor, latents: tf.Tensor | None = None) -> dict[str, tf.Tensor]:
        asking.refuse_unmet(tf.math.is_nan(outputs[:, 0]))
        outputs = tf.where(tf.math.is_nan(outputs), np.float64(0), outputs)
        return self._decoded(
            tf.unstack(outputs, self.shape[0], axis=1)[: len(self.columns)], latents
        )

    def notice(self) -> list[str]:
        texts = [f"  {rule.text}" for rule in self.layout.rules if rule.text]
        return ["These rules hold in every row, and so in every sample:", *texts] if texts else []

    @functools.cached_property
    def _layout_text(self) -> str:
        return self.layout.to_json()

    def config(self) -> dict[str, Any]:
        return super().config() | {"layout": self._layout_text}
