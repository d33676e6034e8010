"""What a channel's values show: its range, its grid, and the scale on which its steps are alike."""

from typing import NamedTuple

import numpy as np

from keras_kgan.tables.kinds import precision

# A channel is compressed if that makes its steps more likely by so many nats each.
_LEAST_GAIN = 0.1
_MOSTLY_ZERO = 0.2
_FEW_LEVELS, _MOST_LEVELS, _STEPS_A_LEVEL = 16, 1024, 10
_FIRST_TRIED = 1000


class Channel(NamedTuple):
    """How one channel is coded. Networks see (warped value − centre) / scale.

    Attributes:
        knee: If above 0, a value x is compressed to asinh(x / knee), as a logarithm would.
        gap: How far all values but 0 are moved away from 0, so that an exact 0 can be learned.
        decimals: What samples are rounded to, or `None`.
        levels: All its values, if it has few or they lie on a grid, as a converter's do.
        at_least: The numbers of the channels that are never above it.
    """

    name: str
    low: float
    high: float
    centre: float
    scale: float
    knee: float
    gap: float
    decimals: int | None
    levels: list[float]
    at_least: list[int]

    @property
    def is_discrete(self) -> bool:
        """Whether it is mostly zero, or has few levels."""
        return self.gap > 0 or 0 < len(self.levels) <= _FEW_LEVELS


def _compressed(values: np.ndarray, knee: float) -> np.ndarray:
    return np.arcsinh(values / knee) if knee else values


def _knee(signals: np.ndarray) -> float:
    """For prices and counts, whose steps grow with their level. It is Box and Cox's test."""
    if signals.min() < 0 or not np.diff(signals).any():
        return 0.0
    positive = signals[signals > 0]

    def log_likelihood(knee: float) -> float:
        slope = -np.log(np.hypot(positive, knee)).mean() if knee else 0.0
        return slope - np.log(np.diff(_compressed(signals, knee)).std() + 1e-300)

    knees = np.quantile(positive, [0.01, 0.1, 0.5]) * [0.1, 1, 1]
    best = float(max(knees, key=log_likelihood))
    return best if log_likelihood(best) > log_likelihood(0) + _LEAST_GAIN else 0.0


def _levels(values: np.ndarray, decimals: int | None) -> list[float]:
    levels = np.unique(values if decimals is None else values.round(decimals))
    if not 1 < len(levels) <= min(_MOST_LEVELS, len(values) // _STEPS_A_LEVEL):
        return []
    gaps = np.diff(levels)
    usual = np.median(gaps)
    is_grid = np.mean(np.abs(gaps / usual - 1) < 0.1) > 0.5
    is_finer_than_rounding = decimals is None or usual > 1.5 / 10**decimals
    is_kept = len(levels) <= _FEW_LEVELS or (is_grid and is_finer_than_rounding)
    return levels.tolist() if is_kept else []


def _at_least(steps: np.ndarray, own: int, lows: np.ndarray, highs: np.ndarray) -> list[int]:
    """Such as a day's low under its high. Equal channels are each at least the other."""
    first = steps[:_FIRST_TRIED]
    perhaps = np.flatnonzero((first <= first[:, [own]]).all(0) & (highs > lows[own]))
    return [int(c) for c in perhaps if c != own and (steps[:, c] <= steps[:, own]).all()]


def fitted(signals: np.ndarray, steps: np.ndarray, names: list[str]) -> list[Channel]:
    """The channels of some `signals`, whose data has the rows of `steps` in all."""
    lows, highs, channels = steps.min(0).astype(float), steps.max(0).astype(float), []
    for number, name in enumerate(names):
        own, values = signals[..., number].astype(float), steps[:, number].astype(float)
        low, high, knee = lows[number], highs[number], _knee(own)
        warped, gap = _compressed(values, knee), 0.0
        if low < high and np.mean(values == 0) >= _MOSTLY_ZERO:
            gap = float(np.sqrt(np.mean(warped[values != 0] ** 2)))
            warped = warped + gap * np.sign(values)
        moments = float(warped.mean()), float(warped.std()) if low < high else 0.0
        decimals = precision.decimals(values)
        levels, below = _levels(values, decimals), _at_least(steps, number, lows, highs)
        ends = float(low), float(high)
        channels.append(Channel(name, *ends, *moments, knee, gap, decimals, levels, below))
    return channels
