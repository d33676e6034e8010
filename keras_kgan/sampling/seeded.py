"""From seeds to samples, a few at a time."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import tensorflow as tf

from keras_kgan import _checks, noise
from keras_kgan.sampling import generation
from keras_kgan.sampling.units import Units

_MAX_VALUES = 2**32


class SeededSource:
    """What a `Sampler` and an opened export share. A subclass sets the two attributes."""

    units: Units
    _generate: Callable[[np.ndarray], dict[str, tf.Tensor]]

    def sample(self, n: int, seed: int = 0) -> Any:
        """`n` samples in the data's own units. A smaller `n` gives the first of the same ones."""
        self._check_count(_checks.whole("n", n, low=0))
        return self.from_seeds(noise.split(_checks.seed(seed), n).numpy())

    def from_seeds(self, seeds: Iterable[int]) -> Any:
        """One sample for each int64 seed, the same as an export gives for it."""
        if not isinstance(seeds, Iterable):
            raise ValueError(f"`seeds` must be a list of whole numbers, but is {seeds!r}.")
        if not (isinstance(seeds, np.ndarray) and seeds.dtype == np.int64 and seeds.ndim == 1):
            listed = seeds.numpy() if isinstance(seeds, tf.Tensor) else seeds
            seeds = np.array([_checks.seed(seed) for seed in listed], np.int64)
        self._check_count(len(seeds))
        # Some layers fail on an empty batch, so no seeds are answered by running one.
        columns = self._in_chunks(self._generate, seeds if len(seeds) else np.zeros(1, np.int64))
        return self.units.collect({name: column[: len(seeds)] for name, column in columns.items()})

    def _in_chunks(self, function: Callable, inputs: np.ndarray) -> dict[str, np.ndarray]:
        rows = generation.rows_at_once(self.units.shape)
        columns: dict[str, np.ndarray] = {}
        for start in range(0, len(inputs), rows):
            for name, tensor in function(inputs[start : start + rows]).items():
                values = tensor.numpy()
                if not start:
                    columns[name] = np.empty((len(inputs), *values.shape[1:]), values.dtype)
                columns[name][start : start + rows] = values
        return columns

    def _check_count(self, count: int) -> None:
        most = min(_MAX_VALUES // int(np.prod(self.units.shape)), 2**28)
        if count > most:
            raise ValueError(f"{count:,} samples are too many for one call: the limit is {most:,}.")
