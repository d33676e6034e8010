"""The examples of a run, of whatever kind."""

import dataclasses
import hashlib
import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from keras_kgan.data import Table, stream
from keras_kgan.sampling import units


@dataclasses.dataclass
class Data:
    """Examples in the user's units, and the way from those to the networks'.

    Attributes:
        examples: An array, `Images`, a `Table`, or a data set too large for memory.
        units: The model's.
    """

    examples: Any
    units: units.Units

    @property
    def count(self) -> int:
        return len(self.examples)

    @property
    def kind(self) -> str:
        return units.kind_of_samples(self.units)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of an example as the networks see it."""
        return (*self.units.shape, 1)[:3] if self.kind == "images" else self.units.shape

    def summary(self) -> str:
        if isinstance(self.examples, Table):
            return f"{self.count:,} rows of {len(self.examples.kinds)} columns"
        return f"{self.count:,} {self.kind} of shape {'×'.join(map(str, self.shape))}"

    def batches(self, size: int, seed: int, start: int) -> tf.data.Dataset:
        if isinstance(self.examples, tf.data.Dataset):
            return stream.shuffled_batches(self.examples, size, seed, start)
        rows = self.examples.packed if isinstance(self.examples, Table) else self.examples
        return stream.batches(rows, size, seed, start)

    def at(self, rows: np.ndarray) -> Any:
        """The examples with these numbers."""
        if isinstance(self.examples, tf.data.Dataset):
            wanted = self.examples.enumerate().filter(lambda i, _: tf.reduce_any(i == rows))
            found = dict(wanted.take(len(set(rows))).as_numpy_iterator())
            return np.stack([found[row] for row in rows])
        if isinstance(self.examples, Table):
            return self.examples.frame.iloc[rows].reset_index(drop=True)
        return self.examples[rows]

    def some(self, most: int) -> Any:
        """Up to `most` examples, always the same ones, in the form that samples have."""
        if isinstance(self.examples, tf.data.Dataset):
            return next(iter(self.examples.batch(most))).numpy()
        if self.count <= most:
            return self.at(np.arange(self.count))
        return self.at(np.sort(np.random.default_rng(0).choice(self.count, most, False)))

    def parts(self) -> Iterator[Any]:
        """All the examples in order, a few megabytes at a time."""
        rows = max(1, 2**22 // math.prod(self.shape))
        if isinstance(self.examples, tf.data.Dataset):
            return self.examples.batch(rows).as_numpy_iterator()
        starts = range(0, self.count, rows)
        return (self.at(np.arange(start, min(start + rows, self.count))) for start in starts)

    def fingerprint(self) -> str:
        """A digest of all the examples, or of the first ones of a stream."""
        digest = hashlib.sha256(f"{self.count} {self.shape}".encode())
        streamed = isinstance(self.examples, tf.data.Dataset)
        for part in itertools.islice(self.parts(), 1 if streamed else None):
            table = isinstance(self.examples, Table)
            digest.update(part.to_csv(lineterminator="\n").encode() if table else part.tobytes())
        return digest.hexdigest()
