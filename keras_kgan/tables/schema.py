"""A table's columns, and the way from their coded cells to an export's outputs and a DataFrame."""

import collections
import dataclasses
import re
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf

from keras_kgan import noise
from keras_kgan.sampling.units import Units
from keras_kgan.tables.io.source import Dialect
from keras_kgan.tables.kinds.base import Column


class TableUnits(Units):
    """What the units of every table generator share.

    Attributes:
        columns: In the table's order.
        dialect: How the file was saved.
        packed_shape: The shape of a row of `packed`.
    """

    packed_shape: tuple[int, ...]

    def __init__(self, columns: Sequence[Any], dialect: Any) -> None:
        self.columns = [c if isinstance(c, Column) else Column.from_config(c) for c in columns]
        self.dialect = dialect if isinstance(dialect, Dialect) else Dialect(**dialect)
        self.format_version = 1 if self.dialect.encoding is None else 2

    def packed(self, frame: pd.DataFrame) -> np.ndarray:
        """The rows as the numbers that training reads."""
        raise NotImplementedError

    def for_training(self, packed: np.ndarray) -> np.ndarray:
        """The packed rows that are learned from."""
        return packed

    def digest(self, frame: pd.DataFrame) -> bytes:
        """Bytes that differ if training on these rows would."""
        return self.packed(frame).tobytes()

    def notice(self) -> list[str]:
        """What else the user should know of how the table is learned."""
        return []

    def _decoded(self, coded: Sequence[tf.Tensor], latents: tf.Tensor) -> dict[str, tf.Tensor]:
        key = noise.key(latents)
        decoded: dict[str, tf.Tensor] = {}
        for (name, column), values in zip(self.outputs().items(), coded, strict=True):
            own = noise.derive(key, zlib.crc32(name.encode()))
            decoded |= {name + end: each for end, each in column.decode(values, own).items()}
        return decoded

    def collect(self, decoded: dict[str, np.ndarray], memory: Any = None) -> pd.DataFrame:
        memory = collections.defaultdict(set) if memory is None else memory
        frame = {}
        for name, column in self.outputs().items():
            own = {end: decoded[name + end] for end in ("", "_special") if name + end in decoded}
            frame[column.name] = column.collect(own, memory[name])
        return pd.DataFrame(frame)

    def outputs(self) -> dict[str, Column]:
        """Each column under a name that a signature can have."""
        named: dict[str, Column] = {}
        specials = {f"{c.name}_special" for c in self.columns if c.has_special_text}
        for column in self.columns:
            name = re.sub(r"[^A-Za-z0-9_]+", "_", str(column.name)).strip("_") or "column"
            # TF Serving sends an output whose name ends in _bytes as base64.
            while name in named or name.endswith("_bytes") or name in specials:
                name += "_"
            named[name] = column
        return named

    def spelled(self, samples: pd.DataFrame, safe: bool = True) -> pd.DataFrame:
        """The cells as text, as the training file would have them."""
        return pd.DataFrame({c.name: c.texts(samples[c.name], safe) for c in self.columns})

    def measured(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The learned columns, for plots and scores."""
        chosen = [c for c in self.columns if c.is_learned] or self.columns
        return pd.DataFrame({c.name: c.measured(frame[c.name]) for c in chosen})

    def config(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "columns": [dataclasses.asdict(column) for column in self.columns],
            "dialect": dataclasses.asdict(self.dialect),
        }
