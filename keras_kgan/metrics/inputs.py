"""Checks of what the metrics are given."""

from typing import Any

import numpy as np

from keras_kgan import _checks

MAX_ROWS = 1_000_000


def matrices(least: int, **sides: Any) -> list[np.ndarray]:
    """The named arrays as finite matrices of one width, each with at least `least` rows."""
    checked = {}
    for name, side in sides.items():
        array = np.asarray(side)
        _checks.array(array, f"`{name}`")
        if not least <= len(array) <= MAX_ROWS:
            raise ValueError(
                f"`{name}` must have from {least} to {MAX_ROWS:,} rows, but has {len(array):,}."
            )
        checked[name] = array.reshape(len(array), -1)
    if len({matrix.shape[1] for matrix in checked.values()}) > 1:
        widths = " and ".join(f"`{name}` has {m.shape[1]}" for name, m in checked.items())
        raise ValueError(f"The sides differ in width: {widths} columns.")
    return list(checked.values())


def centred(*sides: np.ndarray) -> list[np.ndarray]:
    """The matrices in float32, shifted together so that no digits are lost far from the origin."""
    centre = sides[0].mean(axis=0, dtype=np.float64)
    return [
        np.subtract(side, centre, out=np.empty(side.shape, np.float32), casting="same_kind")
        for side in sides
    ]
