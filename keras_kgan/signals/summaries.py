"""What the boosted classifier sees of signals."""

import itertools
from collections.abc import Sequence

import numpy as np
import pandas as pd

_LAGS, _MOST_PAIRS = (1, 2, 4, 8), 60
_MARKED_STEPS, _LEAST_DISTINCT = 4, 1000


def of(signals: np.ndarray, names: Sequence[str]) -> pd.DataFrame:
    """A row for each signal: its channels' means, deviations and largest steps, and its steps'
    autocorrelations and correlations between channels.
    """
    signals = signals.astype(float)
    steps = np.diff(signals, axis=1)
    standard = (steps - steps.mean(1, keepdims=True)) / (steps.std(1, keepdims=True) + 1e-300)
    standard *= np.ptp(steps, axis=1, keepdims=True) > 0
    of_channels = {
        "mean": signals.mean(1),
        "deviation": (signals - signals[:, :1]).std(1),
        "deviation of the steps": steps.std(1),
        "largest step": np.abs(steps).max(1),
    }
    for lag in (lag for lag in _LAGS if lag < steps.shape[1] - 1):
        products = standard[:, lag:] * standard[:, :-lag]
        of_channels[f"autocorrelation at lag {lag}"] = products.mean(1)
    columns = {
        f"the {what} of {name}": values[:, channel]
        for what, values in of_channels.items()
        for channel, name in enumerate(names)
    }
    pairs = sorted(itertools.combinations(range(len(names)), 2), key=lambda pair: pair[1] - pair[0])
    for one, other in pairs[:_MOST_PAIRS]:
        products = standard[..., one] * standard[..., other]
        columns[f"the correlation of {names[one]} and {names[other]}"] = products.mean(1)
    return pd.DataFrame(columns)


def without_overlaps(signals: np.ndarray) -> np.ndarray:
    """Leaves out those that share steps with an earlier one, as windows cut by the user do.

    A classifier would know a real one by its neighbours. Where steps repeat anyway, all are kept.
    """
    random = np.random.default_rng(0)
    steps = (signals * random.normal(size=signals.shape[2])).sum(axis=2)
    if len(np.unique(steps)) < _LEAST_DISTINCT:
        return signals
    runs = np.lib.stride_tricks.sliding_window_view(steps, _MARKED_STEPS, axis=1)
    # A flat run, such as silence, is no sign of an overlap.
    marks = np.where(
        np.ptp(runs, axis=2) > 0, (runs * random.normal(size=_MARKED_STEPS)).sum(2), np.nan
    )
    seen: set[float] = set()
    kept = []
    for number, own in enumerate(marks):
        if own[0] not in seen and own[-1] not in seen:
            seen.update(own.tolist())
            kept.append(number)
    return signals[kept]
