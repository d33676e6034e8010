"""The order of a series' rows, and where its time breaks off."""

from typing import Any, NamedTuple

import numpy as np

from keras_kgan.tables.kinds.temporal import DAY

# A step of over so many usual ones is a gap. Two holidays may lie between two working days.
_GAP, _GAP_IN_WORKING_DAYS = 1.5, 3.5
_RARE, _UNEVEN_BY, _UNEVEN_SHARE = 0.01, 0.2, 0.05
_WEEK = 7


class Clock(NamedTuple):
    """A column's name, and each row's time or NaN. Dates are in seconds since 1970."""

    name: Any
    times: np.ndarray
    is_of_dates: bool


class Timeline(NamedTuple):
    """The numbers of the rows in order, whether each is cut off from the one before, and why."""

    rows: np.ndarray
    is_cut: np.ndarray
    remarks: list[str]


def _in_working_days(clock: Clock) -> np.ndarray | None:
    """The times as a count of weekdays, if they are daily and leave out weekends."""
    is_known = ~np.isnan(clock.times)
    if not clock.is_of_dates or len(distinct := np.unique(clock.times[is_known])) < _WEEK:
        return None
    dates = (clock.times[is_known] // DAY).astype("datetime64[D]")
    if np.median(np.diff(distinct)) != DAY or np.is_busday(dates).mean() < 1 - _RARE:
        return None
    counts = clock.times.copy()
    counts[is_known] = np.busday_count(dates.min(), dates)
    return counts


def timeline(recordings: np.ndarray, clock: Clock | None, window: int) -> Timeline:
    """Each recording's rows in turn. With no `clock` they stay in the order that they have."""
    rows = np.argsort(recordings, kind="stable")
    if clock is None:
        return Timeline(rows, _begins(recordings[rows]), [])
    working_days = _in_working_days(clock)
    times, gap = (
        (clock.times, _GAP) if working_days is None else (working_days, _GAP_IN_WORKING_DAYS)
    )
    rows = rows[~np.isnan(times[rows])]
    is_first, in_order = (
        _begins(recordings[rows]),
        rows[np.lexsort((times[rows], recordings[rows]))],
    )

    def steps_of(rows: np.ndarray) -> np.ndarray:
        return np.where(is_first, np.nan, np.diff(times[rows], prepend=np.nan))

    # A clock that starts again, or is put back in autumn, repeats times in rows that are in order.
    repeats = np.mean(steps_of(in_order) == 0)
    if not repeats or np.mean(steps_of(rows) <= 0) > 1 / window:
        rows = in_order
        if repeats > _RARE:
            raise ValueError(_repeated(clock.name, repeats))
    steps = steps_of(rows)
    usual = np.median(steps[steps > 0]) if (steps > 0).any() else 1.0
    is_gap = (steps <= 0) | (steps > gap * usual)
    remarks = [f"The rows are in the order of {clock.name!r}."]
    if working_days is not None:
        remarks.append("It has only working days, so weekends and holidays are no gaps.")
    elif (uneven := np.mean((np.abs(steps / usual - 1) > _UNEVEN_BY) & ~is_gap)) > _UNEVEN_SHARE:
        remarks.append(
            f"Its clock is uneven: {uneven:.0%} of the steps are off the usual one by over "
            f"{_UNEVEN_BY:.0%}. They are learned as equal. If that matters, resample the series."
        )
    if is_gap.any():
        remarks.append(f"Gaps or restarts in time: {is_gap.sum():,}. No window spans one.")
    if len(rows) < len(times):
        remarks.append(f"Rows with no time, which are left out: {len(times) - len(rows):,}.")
    return Timeline(rows, is_first | is_gap, remarks)


def _begins(recordings: np.ndarray) -> np.ndarray:
    return np.diff(recordings, prepend=-1) != 0


def _repeated(name: Any, share: float) -> str:
    return (
        f"{share:.0%} of the rows have the same {name!r} as another. If they are of several "
        "recordings, name the column that tells those apart as the `subject`. If the clock is too "
        'coarse, name a finer one as the `order`, or give it the kind "omit" in `columns`.'
    )
