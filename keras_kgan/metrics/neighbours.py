"""Nearest neighbours, and what they say of copying."""

import functools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from keras_kgan.kernels import gram
from keras_kgan.metrics import inputs

COPYING_BELOW = 0.7


def distance_blocks(x: np.ndarray, y: np.ndarray) -> Iterator[np.ndarray]:
    """The squared distances from x to y, some rows of x at a time."""
    x, y = inputs.centred(x, y)
    keys, height = tf.constant(y), max(2**25 // len(y), 1)
    for start in range(0, len(x), height):
        yield gram.squared_distances(tf.constant(x[start : start + height]), keys).numpy()


def _to_nearest(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each row of x, the exact distance to its nearest row of y."""
    indices = np.concatenate([block.argmin(axis=1) for block in distance_blocks(x, y)])
    return np.linalg.norm(x.astype(np.float64) - y[indices], axis=1)


def copying_ratio(generated: Any, training: Any, held_out: Any) -> float:
    """How far samples lie from the training examples, as a share of how far held-out data lies.

    Each side's figure is the mean distance to the nearest training example. About 1 is right.
    Under 0.7, the generator may be copying its training data. It is NaN if all the held-out
    examples are training examples.

    Example:
    >>> training, held_out = np.random.default_rng(0).normal(size=(2, 100, 5))
    >>> kgan.metrics.copying_ratio(training[:50], training, held_out)
    0.0
    """
    made, seen, unseen = inputs.matrices(
        1, generated=generated, training=training, held_out=held_out
    )
    return ratio_over_parts(made, [seen], unseen)


def ratio_over_parts(made: np.ndarray, parts: Iterable[np.ndarray], unseen: np.ndarray) -> float:
    """`copying_ratio` for training data that comes a part at a time."""
    rows = np.concatenate([made, unseen])
    distances = functools.reduce(np.minimum, (_to_nearest(rows, part) for part in parts))
    usual = distances[len(made) :].mean()
    return float(distances[: len(made)].mean() / usual) if usual else float("nan")
