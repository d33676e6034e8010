"""What is drawn in one turn, and its bins.

A field is a column, or a hidden part of one such as a timestamp's weekday. Its values lie in sorted
pieces: single values, or stretches over which they are spread evenly. The network chooses a bin,
which is a run of pieces, and the place within the bin follows the data's own counts.
"""

import dataclasses
import functools
from typing import Self

import numpy as np
import scipy.special

from keras_kgan.tables.column import MANY, MARK, RARE

# A value that fewer rows have is not kept as it is, unless its column is a limited set.
_SEVERAL = 5
_MOST_POPULAR = 600


@dataclasses.dataclass
class Variable:
    """A field before it has bins.

    Attributes:
        values: The coded cells.
        family: What it can be compared with. Categories have none.
        is_limited: Whether it has only the values that were seen.
        marks: How many kinds of missing or special cell it has.
        column: The place of its column, or `None` if it is hidden.
        part: If it is a part of another variable: that one's number, an origin, a period and a
            unit.
    """

    name: str
    values: np.ndarray
    family: str | None
    decimals: int | None
    is_limited: bool
    marks: int
    column: int | None = None
    part: tuple[int, float, float, float] | None = None

    @functools.cached_property
    def numbers(self) -> np.ndarray:
        """The values, with NaN for a missing or special cell."""
        return np.where(self.values < MARK, self.values, np.nan)

    @functools.cached_property
    def counted(self) -> tuple[np.ndarray, np.ndarray]:
        return np.unique(self.values[self.values < MARK], return_counts=True)

    @functools.cached_property
    def step(self) -> float:
        """What all values differ by multiples of, or 0 if they are not rounded."""
        if self.decimals is None:
            return 0.0
        ticks = np.round(self.counted[0] * 10.0**self.decimals).astype(np.int64)
        return max(int(np.gcd.reduce(np.diff(ticks))), 1) / 10.0**self.decimals


@dataclasses.dataclass
class Field:
    """A variable's distribution.

    Attributes:
        low: Where each piece begins. Those of missing and special cells come last.
        high: Where each ends.
        counts: How many rows each has.
        starts: Each bin's first piece.
    """

    name: str
    is_ordered: bool
    decimals: int | None
    step: float
    is_limited: bool
    column: int | None
    part: tuple[int, float, float, float] | None
    low: list[float]
    high: list[float]
    counts: list[float]
    starts: list[int]

    @classmethod
    def fitted(cls, variable: Variable, bins: int) -> Self:
        """A limited set of up to `bins` values gets a bin for each."""
        values, counts = variable.counted
        if variable.family and variable.part is None:
            values, counts = _pulled_in(values, counts, variable)
        alone = variable.family is None or (variable.is_limited and len(values) <= bins)
        starts = np.arange(len(values)) if alone else _bin_starts(values, counts, bins)
        if variable.family is None and len(values) > max(bins, MANY):
            # Too few rows have a rare category to learn from, except by heart.
            starts = starts[: np.flatnonzero(counts >= RARE).max(initial=-1) + 2]
        low = high = values
        if not variable.is_limited:
            low, high, counts, starts = _pieces(values, counts, starts, variable)
        marks = MARK * np.arange(1, variable.marks + 1)
        return cls(
            variable.name,
            variable.family is not None,
            variable.decimals,
            variable.step,
            variable.is_limited,
            variable.column,
            variable.part,
            [*low.tolist(), *marks.tolist()],
            [*high.tolist(), *marks.tolist()],
            [*counts.tolist(), *(max(int((variable.values == mark).sum()), 1) for mark in marks)],
            [*starts.tolist(), *range(len(low), len(low) + len(marks))],
        )

    @property
    def pieces(self) -> int:
        """How many pieces hold values."""
        return int(np.searchsorted(self.low, MARK))

    @property
    def range(self) -> tuple[float, float]:
        return (self.low[0], self.high[self.pieces - 1]) if self.pieces else (0.0, 0.0)

    def bins_of(self, coded: np.ndarray) -> np.ndarray:
        """Each cell's bin, or the nearest one. What the field never had gets −1."""
        firsts = np.array(self.low)[self.starts]
        bins = np.maximum(np.searchsorted(firsts, coded, side="right") - 1, 0)
        return np.where(np.isnan(coded), -1, bins)

    @functools.cached_property
    def bin_counts(self) -> np.ndarray:
        return np.add.reduceat(np.array(self.counts, float), self.starts)

    @functools.cached_property
    def places(self) -> np.ndarray:
        """For each bin of an ordered field's values, the mean of its normal and standard scores."""
        if not (self.is_ordered and self.pieces):
            return np.zeros(0)
        starts = [start for start in self.starts if start < self.pieces]
        counts, low, high = (np.array(e[: self.pieces]) for e in (self.counts, self.low, self.high))
        sizes = self.bin_counts[: len(starts)]
        shares, middles = (
            sizes / sizes.sum(),
            np.add.reduceat(counts * (low + high) / 2, starts) / sizes,
        )
        middles = middles - shares @ middles
        standard = middles / (np.sqrt(shares @ middles**2) or 1)
        return ((scipy.special.ndtri(shares.cumsum() - shares / 2) + standard) / 2).clip(-5, 5)


def _on_grid(values: np.ndarray, origin: float, variable: Variable) -> np.ndarray:
    if variable.decimals is None:
        return values
    steps = np.floor((values - origin) / variable.step + 1e-3)
    return (origin + steps * variable.step).round(variable.decimals)


def _pulled_in(
    values: np.ndarray, counts: np.ndarray, variable: Variable
) -> tuple[np.ndarray, np.ndarray]:
    """The values without the extremes that only a few rows have, which move to a new edge."""
    rows = int(counts.sum())
    scale = (
        variable.decimals is not None and np.ptp(values, axis=0) <= 30 * variable.step
        if rows
        else True
    )
    if rows < 8 or len(values) < 3 or (scale and variable.is_limited):
        return values, counts
    few, edges = min(max(rows // 40, 2), _SEVERAL), []
    for ordered, sizes in ((values, counts), (values[::-1], counts[::-1])):
        place = int(np.searchsorted(sizes.cumsum(), few))
        between = not variable.is_limited and sizes[place] < few and place + 1 < len(ordered)
        edges.append(ordered[place : place + 1 + between].mean())
    low, high = _on_grid(np.sort(edges), values[0], variable)
    kept, owners = np.unique(values.clip(low, high), return_inverse=True)
    return kept, np.bincount(owners, counts).astype(int)


def _bin_starts(values: np.ndarray, counts: np.ndarray, bins: int) -> np.ndarray:
    """Bins of about equal counts, finer in the tails. A popular value gets one of its own."""
    rows = counts.sum()
    bins = int(np.clip(rows // 8, 4, bins))
    before = (counts.cumsum() - counts / 2) / rows
    reach = -scipy.special.ndtri(min(_SEVERAL / rows, 0.2))
    place = 0.75 * before + 0.25 * (scipy.special.ndtri(before).clip(-reach, reach) / reach + 1) / 2
    cut = np.diff(np.floor(place * bins), prepend=-1) > 0
    popular = counts >= max(rows / bins, _SEVERAL)
    cut |= popular | np.roll(popular, 1)
    cut[1:] |= _is_chasm(values)
    return np.flatnonzero(cut)


def _is_chasm(values: np.ndarray) -> np.ndarray:
    """For each pair of neighbours, whether they lie much further apart than those around them."""
    index, last = np.arange(len(values) - 1), len(values) - 1
    below = values[index] - values[np.maximum(index - 4, 0)]
    above = values[np.minimum(index + 5, last)] - values[index + 1]
    return (np.diff(values) > 3 * (below + above)) & (index >= 2) & (index < last - 2)


def _pieces(
    values: np.ndarray, counts: np.ndarray, starts: np.ndarray, variable: Variable
) -> tuple[np.ndarray, ...]:
    """Values that several rows share stay as they are. The others are spread out between them."""
    least = max(
        _SEVERAL, np.sort(counts)[-_MOST_POPULAR:][0] + 1 if len(counts) > _MOST_POPULAR else 0
    )
    single = counts >= least
    cut = single | np.roll(single, 1)
    cut[starts] = True
    firsts = np.flatnonzero(cut)
    lasts = np.append(firsts[1:], len(values)) - 1
    low, high = values[firsts], values[lasts]
    # A stretch ends halfway to the next, or just before a single value.
    apart, step = _is_chasm(values)[lasts[:-1]], variable.step
    left, right = single[lasts[:-1]], single[firsts[1:]]
    hair = step or (low[1:] - high[:-1]) * 1e-9
    ends = _on_grid((high[:-1] + low[1:]) / 2, values[0], variable)
    ends = np.where(left, high[:-1], np.where(right, low[1:] - hair, ends))
    high[:-1], low[1:] = (
        np.where(apart | left, high[:-1], ends),
        np.where(apart | right, low[1:], ends + hair),
    )
    if variable.decimals is not None:
        low, high = low.round(variable.decimals), high.round(variable.decimals)
    return low, high, np.add.reduceat(counts, firsts), np.searchsorted(firsts, starts)
