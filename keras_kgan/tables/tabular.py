"""The way between a table's rows and the networks' numbers."""

import dataclasses
import re
from collections.abc import Callable, Sequence
from typing import IO, Any, Self

import numpy as np
import pandas as pd
import tensorflow as tf

from keras_kgan.sampling.units import Units
from keras_kgan.tables.columns import Column
from keras_kgan.tables.spelling import Dialect, guarded

# Directions thinner than this are not stretched further, which would only magnify rounding.
_THINNEST = 0.02


class Tabular(Units):
    """Networks see a row as whitened normal scores, followed by a one-hot group for each choice.

    Whitening shows the critic the thin directions, such as a width that follows from a length.
    Between a table and `encode`, a choice is the number of its option: see `packed`.

    Attributes:
        columns: In the table's order.
        mixing: The matrix from whitened scores to normal scores.
        dialect: How the file was saved.
        group_sizes: The number of options in each one-hot group.
    """

    kind = "tabular"

    def __init__(
        self, columns: Sequence[Any], mixing: Sequence[Sequence[float]], dialect: Any
    ) -> None:
        self.columns = [c if isinstance(c, Column) else Column.from_config(c) for c in columns]
        self.dialect = dialect if isinstance(dialect, Dialect) else Dialect(**dialect)
        self._scored = [column for column in self.columns if column.quantiles]
        # Groups of one size lie together, so that a generator can treat them as one tensor.
        self._chosen = sorted((c for c in self.columns if c.options), key=lambda c: c.options)
        self.mixing = np.reshape(mixing, (len(self._scored),) * 2)
        self.group_sizes = [column.options for column in self._chosen]
        self.packed_shape = (len(self._scored) + len(self._chosen),)
        self.shape = (len(self._scored) + sum(self.group_sizes),)

    @classmethod
    def fitted(cls, columns: list[Column], frame: pd.DataFrame, dialect: Dialect) -> Self:
        count = sum(bool(column.quantiles) for column in columns)
        scores = cls(columns, np.eye(count).tolist(), dialect).packed(frame)[:, :count]
        # A few mistyped rows would hide the thin directions, so the oddest 1% are set aside.
        oddness = np.linalg.norm(scores @ np.linalg.inv(_root_of_covariance(scores)), axis=1)
        mixing = _root_of_covariance(scores[oddness <= np.quantile(oddness, 0.99, method="higher")])
        return cls(columns, mixing.round(6).tolist(), dialect)

    def _numbers(self, frame: pd.DataFrame, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores, codes = np.empty(places.shape), np.empty((len(frame), len(self._chosen)))
        for index, column in enumerate(self._scored):
            assert column.quantiles is not None
            numbers = column.inner(frame[column.name]).to_numpy()
            scores[:, index] = column.quantiles.scores(numbers, places[:, index])
        for index, column in enumerate(self._chosen):
            codes[:, index] = column.codes(column.inner(frame[column.name]))
        return scores, codes

    def packed(self, frame: pd.DataFrame) -> np.ndarray:
        """The rows to train on. Equal values are spread out, since a generator is continuous."""
        places = np.random.default_rng(0).random((len(frame), len(self._scored)))
        scores, codes = self._numbers(frame, places)
        return np.hstack([scores @ np.linalg.inv(self.mixing), codes], dtype=np.float32)

    def encode(self, batch: tf.Tensor) -> tf.Tensor:
        count = len(self._scored)
        owners = count + np.repeat(np.arange(len(self._chosen)), self.group_sizes or 0)
        options = np.array([option for size in self.group_sizes for option in range(size)], "f")
        one_hot = tf.cast(tf.gather(batch, owners, axis=1) == options, tf.float32)
        return tf.concat([batch[:, :count], one_hot], axis=1)

    def comparable(self, samples: Any) -> np.ndarray:
        middles = np.full((len(samples), len(self._scored)), 0.5)
        return self.encode(np.hstack(self._numbers(samples, middles), dtype=np.float32)).numpy()

    def _by_column(self, outputs: tf.Tensor) -> tuple[dict[Any, tf.Tensor], dict[Any, tf.Tensor]]:
        white, *groups = tf.split(outputs, [len(self._scored), *self.group_sizes], axis=1)
        mixed = tf.matmul(tf.cast(white, tf.float64), self.mixing)
        scores = {column.name: mixed[:, index] for index, column in enumerate(self._scored)}
        codes = {c.name: tf.argmax(g, axis=1) for c, g in zip(self._chosen, groups, strict=True)}
        return scores, codes

    def calibrated(self, draw: Callable[[], tf.Tensor]) -> Self:
        scores, codes = self._by_column(draw())
        columns = []
        for column in self.columns:
            if column.quantiles:
                own = scores[column.name].numpy()
                present = own[codes[column.name].numpy() == 0] if column.missing else own
                column = dataclasses.replace(column, quantiles=column.quantiles.calibrated(present))
            columns.append(column)
        return type(self)(columns, self.mixing.tolist(), self.dialect)

    def decode(self, outputs: tf.Tensor) -> dict[str, tf.Tensor]:
        scores, codes = self._by_column(outputs)
        return {
            output: column.decode(scores.get(column.name), codes.get(column.name))
            for output, column in self.outputs().items()
        }

    def collect(self, decoded: dict[str, np.ndarray]) -> pd.DataFrame:
        return pd.DataFrame({c.name: c.collect(decoded[out]) for out, c in self.outputs().items()})

    def outputs(self) -> dict[str, Column]:
        """Each column under a name that a signature can have."""
        named: dict[str, Column] = {}
        for column in self.columns:
            name = re.sub(r"[^A-Za-z0-9_]+", "_", str(column.name)).strip("_") or "column"
            # TF Serving sends an output whose name ends in _bytes as base64.
            while name in named or name.endswith("_bytes"):
                name += "_"
            named[name] = column
        return named

    def spelled(self, samples: pd.DataFrame) -> pd.DataFrame:
        """The cells as text, as the training file would have them."""
        return pd.DataFrame({c.name: c.texts(samples[c.name]) for c in self.columns})

    def write_csv(self, samples: pd.DataFrame, file: IO[bytes]) -> None:
        """Writes samples in UTF-8, spelled and separated as the training file was."""
        self.spelled(samples).to_csv(
            file,
            sep=self.dialect.delimiter,
            header=[guarded(str(column.name)) for column in self.columns],
            index=False,
            encoding="utf-8-sig" if self.dialect.marked else "utf-8",
        )

    def config(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "columns": [dataclasses.asdict(column) for column in self.columns],
            "mixing": self.mixing.tolist(),
            "dialect": dataclasses.asdict(self.dialect),
        }


def _root_of_covariance(scores: np.ndarray) -> np.ndarray:
    variances, axes = np.linalg.eigh(scores.T.astype(float) @ scores / len(scores))
    # Few rows show thin directions that are only chance.
    least = max(_THINNEST**2, min(scores.shape[1] / len(scores), 1))
    return axes * np.sqrt(variances.clip(least)) @ axes.T
