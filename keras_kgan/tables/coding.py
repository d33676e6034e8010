"""How a cell is coded as one float64, for networks and exports.

A quantity is coded as itself, and a category as its index. A missing cell, or a special one such as
`#DIV/0!`, is a *mark*. Marks are coded far above all values, so one interval can ask for values,
for a mark, or for anything. NaN is a cell that the column never had.

The functions take arrays and tensors alike.
"""

from typing import Any

import numpy as np
import tensorflow as tf

# The first mark. A column that has missing cells gives it to them.
MISSING = 2.0**1000
# Beyond all values and below all marks. Unlike infinity, it can be multiplied by 0.
UNBOUNDED = 1e60
NAN = np.float64("nan")


def marks(count: int) -> np.ndarray:
    """The codes of a column's marks."""
    return MISSING * np.arange(1, count + 1)


def mark_number(coded: tf.Tensor) -> tf.Tensor:
    """1 for the first mark, 2 for the second, and 0 for a value."""
    return tf.cast(tf.round(coded / MISSING), tf.int32)


def is_value(coded: Any) -> Any:
    return coded < MISSING


def is_mark(coded: Any) -> Any:
    return coded >= MISSING


def values_only(coded: Any) -> Any:
    """The values, with NaN in place of each mark."""
    return (tf if tf.is_tensor(coded) else np).where(is_value(coded), coded, NAN)
