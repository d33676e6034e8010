"""Batches of an array as a function of (seed, batch number)."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from keras_kgan import noise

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
    dataset = tf.data.Dataset.from_generator(blocks, output_signature=spec).unbatch()
    return dataset.apply(tf.data.experimental.assert_cardinality(tf.data.INFINITE_CARDINALITY))


def shuffled_batches(examples: tf.data.Dataset, size: int, seed: int, start: int) -> tf.data.Dataset:
    """The same for a data set too large for memory, shuffled within a window.

    Starting in the middle of a pass reads that pass up to there.
    """
    first, skipped = divmod(start, int(examples.cardinality()) // size)

    def lap(number: tf.Tensor) -> tf.data.Dataset:
        mixed = examples.shuffle(_WINDOW, noise.derive(seed, number), reshuffle_each_iteration=False)
        return mixed.batch(size, drop_remainder=True)

    return tf.data.Dataset.counter(first).flat_map(lap).skip(skipped)
