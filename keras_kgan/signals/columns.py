"""What each column of a series' table is: a channel, the clock, or what tells recordings apart."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from keras_kgan.signals.clock import Clock
from keras_kgan.tables.io import pandas_types
from keras_kgan.tables.kinds.base import Parsed
from keras_kgan.tables.kinds.detection import Profile
from keras_kgan.tables.kinds.temporal import DAY

_TIME_HEADER = re.compile(
    r"\b(time|timestamp|date|datetime|epoch|elapsed|seconds?|secs?|ms|year|day|step|frame)\b|"
    r"^(t|ts|index|idx|row|n|no|sample|unnamed \d+|)$"
)
_RECORDING_HEADER = re.compile(r"(recording|session|trial|run|sample|series|device|unit)( n\w+)?")
_TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_MOSTLY = 0.9


class Roles(NamedTuple):
    """The columns by what they are for. `recordings` has a number for each row."""

    channels: dict[Any, np.ndarray]
    clock: Clock | None
    keys: list[Any]
    recordings: np.ndarray
    others: list[Any]


def words(cells: pd.Series) -> pd.Series:
    """Keys or labels, each in the commonest of its spellings, with NaN for an empty one."""
    if cells.dtype.kind in "biufmM":
        return cells
    texts = pandas_types.as_text(pandas_types.without_arrow(cells))
    spellings = texts.value_counts().index
    keys = {each: unicodedata.normalize("NFKC", each).strip().casefold() for each in spellings}
    commonest = {keys[each]: each.strip() for each in spellings[::-1]}
    return texts.map({each: commonest[keys[each]] or np.nan for each in spellings})


def _plain(parsed: Parsed) -> np.ndarray:
    """Numbers, or times in seconds. A word among them is a missing cell."""
    return pd.to_numeric(parsed.values, errors="coerce").to_numpy(float, na_value=np.nan)


def _measured(parsed: Parsed) -> np.ndarray | None:
    """A column's numbers, if it can be a channel."""
    if parsed.kind in ("boolean", "category"):
        truths = {each: _TRUTHS.get(str(each).lower()) for each in parsed.values.unique()}
        values = _plain(parsed._replace(values=parsed.values.map(truths)))
    elif parsed.kind in ("number", "integer"):
        values = _plain(parsed)
    else:
        return None
    return values if np.isfinite(values).sum() > parsed.values.count() / 2 else None


def _is_key(cells: pd.Series, window: int) -> bool:
    header = Profile.of_header(cells.name)
    is_named = header.is_named_as_id or header.is_named_as_person
    is_named = is_named or bool(_RECORDING_HEADER.fullmatch(header.header))
    return is_named and cells.nunique() * window <= len(cells)


def _counts(name: Any, parsed: Parsed, recordings: np.ndarray) -> bool:
    """Whether it is a time, or named as one or as an ID, and rises row by row, or else falls."""
    header = Profile.of_header(name)
    is_named = _TIME_HEADER.search(header.header) or header.is_named_as_id
    if not (is_named or parsed.kind in ("time", "duration")):
        return False
    steps = pd.Series(_plain(parsed)).groupby(recordings).diff().dropna()
    return bool(max((steps > 0).mean(), (steps < 0).mean()) > _MOSTLY)


def _clock(parsed: Mapping[Any, Parsed], name: Any) -> Clock:
    """A column of days is joined with one of the times of day."""
    times, is_of_dates = _plain(parsed[name]), parsed[name].kind == "date"
    if np.isnan(times).all():
        raise ValueError(f"`order` must be a column of times or numbers, but {name!r} has none.")
    of_day = [each for each in parsed.values() if each.kind == "time"]
    if is_of_dates and of_day and not np.nanmax(times % DAY):
        times = times + _plain(of_day[0])
    return Clock(name, times, is_of_dates)


def roles(
    frame: pd.DataFrame,
    parsed: Mapping[Any, Parsed],
    window: int,
    order: Any,
    subject: Any,
    asked: Mapping[Any, str],
) -> Roles:
    """`parsed` lacks the subject, the labels and what is omitted. `asked` names sure channels."""
    free = [name for name in parsed if name not in asked and name != order]
    keys = [name for name in free if _is_key(frame[name], window)] if subject is None else [subject]
    recordings = np.zeros(len(frame), np.int64)
    for key in keys:
        own = pd.factorize(words(frame[key]))[0]
        recordings = pd.factorize(recordings * (len(frame) + 1) + own)[0]
    free = [name for name in free if name not in keys]
    counters = [name for name in free if _counts(name, parsed[name], recordings)]
    dates = [name for name in free if parsed[name].kind == "date"]
    # A row's number comes last, since it shows no gaps.
    counters.sort(key=lambda name: Profile.of_header(name).is_perhaps_named_as_id)
    clocks = [*dates, *counters] if order is None else [order]
    rest = [name for name in parsed if name not in (*keys, *clocks[:1])]
    found = {name: _measured(parsed[name]) for name in rest if name not in counters}
    channels = {name: values for name, values in found.items() if values is not None}
    clock = _clock(parsed, clocks[0]) if clocks else None
    return Roles(channels, clock, keys, recordings, [name for name in rest if name not in channels])
