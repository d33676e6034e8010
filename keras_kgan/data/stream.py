"""Batches of an array as a function of (seed, batch number)."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

# Python hands over many batches at a time, since each handover costs as much as a small step.
_BLOCK_BYTES = 2**21
_WINDOW = 20_000


def batches(examples: Any, size: int, seed: int | None, start: int = 0) -> tf.data.Dataset:
    """Endless batches from number `start` on. Each pass has an order of its own.

    Args:
        examples: An array, or anything with its `shape`, `dtype` and indexing by an array of rows.
        size: Rows in a batch. A batch may span two passes, so none is short and no row is left out.
        seed: Fixes the orders. `None` keeps the order of `examples`.
        start: The number of the first batch.
    """
    count, *shape = examples.shape
    block = size * max(1, _BLOCK_BYTES // (size * int(np.prod(shape)) * examples.dtype.itemsize))
    block = min(block, 256 * size)

    def blocks() -> Iterator[np.ndarray]:
        @functools.lru_cache(maxsize=1)
        def order(lap: int) -> np.ndarray:
            if seed is None:
                return np.arange(count)
            return np.random.default_rng([seed % 2**64, lap]).permutation(count)

        position = start * size
        while True:
            laps = range(position // count, (position + block - 1) // count + 1)
            rows = [
                order(lap)[max(position - lap * count, 0) : position + block - lap * count]
                for lap in laps
            ]
            yield examples[np.concatenate(rows)].reshape(-1, size, *shape)
            position += block

    spec = tf.TensorSpec((block // size, size, *shape), examples.dtype)
    return _endless(tf.data.Dataset.from_generator(blocks, output_signature=spec).unbatch())


def shuffled_batches(
    examples: tf.data.Dataset, size: int, seed: int, start: int
) -> tf.data.Dataset:
    """The same for a data set too large for memory, shuffled within a window.

    Starting in the middle of a pass reads that pass up to there.
    """
    first, skipped = divmod(start, int(examples.cardinality()) // size)

    def laps() -> Iterator[np.ndarray]:
        for lap in itertools.count(first):
            order = int(np.random.default_rng([seed, lap]).integers(1, 2**31))
            mixed = examples.shuffle(_WINDOW, order).batch(size, drop_remainder=True)
            yield from mixed.skip(skipped if lap == first else 0).prefetch(4).as_numpy_iterator()

    spec = tf.TensorSpec((size, *examples.element_spec.shape), examples.element_spec.dtype)
    return _endless(tf.data.Dataset.from_generator(laps, output_signature=spec))


def _endless(dataset: tf.data.Dataset) -> tf.data.Dataset:
    return dataset.apply(tf.data.experimental.assert_cardinality(tf.data.INFINITE_CARDINALITY))
