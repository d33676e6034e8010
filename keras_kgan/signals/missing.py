"""Missing cells in a series."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

_LONGEST_FILLED = 2
_NINES = re.compile(r"-?9{3,}(\.9*)?")


def _placeholder(values: np.ndarray) -> float | None:
    """Such as −999: an end of the range that is all nines, and far from the other values."""
    for end in (np.nanmin(values), np.nanmax(values)):
        others = values[np.abs(values - end) > 0] if _NINES.fullmatch(f"{end:.10g}") else []
        if len(others) and np.abs(others - end).min() > np.ptp(others) > 0:
            return float(end)
    return None


def mend(
    steps: np.ndarray, is_cut: np.ndarray, names: Sequence[Any]
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Fills short runs of missing cells in place, on a straight line between their neighbours.

    Returns which rows were whole, which are whole now, and what to tell the user.
    """
    remarks, is_whole, stretches = [], np.ones(len(steps), bool), np.cumsum(is_cut)
    for name, values in zip(names, steps.T, strict=True):
        values[np.isinf(values)] = np.nan
        if (placeholder := _placeholder(values)) is not None:
            values[values == placeholder] = np.nan
            remarks.append(f"In {name!r}, {placeholder:g} is taken for a missing cell.")
        if not (is_missing := np.isnan(values)).any():
            continue
        is_whole &= ~is_missing
        holes, known = np.flatnonzero(is_missing), np.flatnonzero(~is_missing)
        places = np.searchsorted(known, holes)
        before, after = known[np.maximum(places - 1, 0)], known[np.minimum(places, len(known) - 1)]
        is_short = (before < after) & (after - before <= _LONGEST_FILLED + 1)
        filled = holes[is_short & (stretches[before] == stretches[after])]
        values[filled] = np.interp(filled, known, values[known])
        remarks.append(
            f"Missing cells in {name!r}: {len(holes):,}. {len(filled):,} are filled from their "
            "neighbours"
            + (", and no window spans the others." if len(filled) < len(holes) else ".")
        )
    return is_whole, ~np.isnan(steps).any(axis=1), remarks
