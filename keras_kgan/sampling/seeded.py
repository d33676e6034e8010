"""From seeds to samples, a few at a time."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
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
        first = {name: tensor.numpy() for name, tensor in function(inputs[:rows]).items()}
        if len(inputs) <= rows:
            return first
        columns = {n: np.empty((len(inputs), *v.shape[1:]), v.dtype) for n, v in first.items()}

        def keep(start: int) -> None:
            made = function(inputs[start : start + rows]) if start else first
            for name, values in made.items():
                columns[name][start : start + rows] = values

        # While one chunk's noise and units take a single core, another's layers take the rest.
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(keep, range(0, len(inputs), rows)))
        return columns

    def _check_count(self, count: int) -> None:
        most = min(_MAX_VALUES // int(np.prod(self.units.shape)), 2**28)
        if count > most:
            raise ValueError(f"{count:,} samples are too many for one call: the limit is {most:,}.")
