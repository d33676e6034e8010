"""The generator of table rows."""

import keras

from keras_kgan import _checks
from keras_kgan.data import Table
from keras_kgan.layers import Choices, Jitter
from keras_kgan.networks.blocks import MAX_WIDTH, hidden


def table_generator(
    table: Table, noise_size: int = 32, width: int = 128, depth: int = 3
) -> keras.Model:
    """A multilayer perceptron from noise to rows, which draws each category from its logits.

    Args:
        table: What `kgan.data.read_table` gave.
        noise_size: How many noise values the hidden layers see. The model takes one more for each
            of its outputs.
        width: Units in a hidden layer.
        depth: The number of hidden layers.

    Example:
    >>> import pandas as pd
    >>> table = kgan.data.read_table(pd.DataFrame({"pet": ["cat", "dog"] * 2, "kg": [4, 20, 5, 5]}))
    >>> kgan.networks.table_generator(table).output_shape
    (None, 3)
    """
    if not isinstance(table, Table):
        raise ValueError("`table_generator` needs a table: a CSV file, or what `read_table` gives.")
    (size,), groups = table.shape, table.units.group_sizes
    scores = size - sum(groups)
    noise = keras.Input((_checks.whole("noise_size", noise_size, high=MAX_WIDTH) + size,))
    x = keras.layers.Dense(size, dtype="float32")(hidden(noise[:, :noise_size], width, depth))
    own, parts = noise[:, noise_size:], []
    if scores:
        parts.append(Jitter(0.1, dtype="float32")([x[:, :scores], own[:, :scores]]))
    if groups:
        parts.append(Choices(groups)([x[:, scores:], own[:, scores:]]))
    rows = keras.layers.Concatenate(dtype="float32")(parts) if len(parts) > 1 else parts[0]
    return keras.Model(noise, rows, name="table_generator")
