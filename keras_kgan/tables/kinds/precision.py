"""The grid on which a column's values lie."""

import numpy as np

_MOST_DECIMALS = 12
# Up to here a float64 holds every whole number.
EXACT_INTEGERS = 2**53


def decimals(values: np.ndarray) -> int | None:
    """The decimals that values really have, leaving aside float noise, or `None` if unrounded."""
    values = np.unique(values)
    largest = np.abs(values).max(initial=0)
    if ((values != 0) & (np.abs(values) < 1e-20 * largest)).any():
        return None
    were_float32 = largest < 1e30 and (values.astype(np.float32) == values).all()
    for places in range(_MOST_DECIMALS + 1):
        if largest * 10.0**places >= EXACT_INTEGERS:
            break
        noise = min(1e-12 * largest, 1e-5 / 10**places)
        if were_float32 and largest * 10.0**places < 1e6:
            noise = np.maximum(noise, 6e-8 * np.abs(values))
        if (np.abs(values.round(places) - values) <= noise).all():
            return places
    return None


def step(values: np.ndarray, places: int) -> int:
    """What all the values differ by multiples of, in units of their last decimal place."""
    ticks = np.round(values * 10.0**places).astype(np.int64)
    return max(int(np.gcd.reduce(np.diff(ticks))), 1)
