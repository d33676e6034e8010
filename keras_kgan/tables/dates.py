"""Dates as people type them: 2024-01-31, 31.01.2024, 1/31/24 9:30 AM, 31 Jan 2024."""

import itertools
import re
from collections.abc import Sequence

import pandas as pd

_DAYS = [
    *(f"%Y{mark}%m{mark}%d" for mark in "-/."),
    *(f"%d{mark}%{name}{mark}%{year}" for mark in " -/" for name in "bB" for year in "Yy"),
    *(f"%{name} %d{comma} %Y" for name in "bB" for comma in (",", "")),
    *("%a, %d %b %Y", "%A, %B %d, %Y", "%A, %d %B %Y", "%Y-%m", "%b %Y", "%B %Y"),
]
_CLOCKS = ["%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p"]
_TIMES = ["", *map("".join, itertools.product((" ", "T", ", "), _CLOCKS, ("", "Z", "%z", " %z")))]
_LIKE_A_DATE = re.compile(r"(?=.*\d\d)(\w{1,9}[-/., ]{1,2}){1,3}\d{1,4}([ T,].{4,30})?")
_MOST_FORMATS = 6


def _read(texts: Sequence[str], form: str) -> pd.Series:
    moments = pd.to_datetime(list(texts), format=form, errors="coerce", utc=True)
    seconds = (moments - pd.Timestamp(0, tz="UTC").as_unit("s")) // pd.Timedelta(1, "s")
    # %Y takes the 24 of 1/2/24 too.
    return pd.Series(seconds, texts, float)[moments.year >= 1000]


def _formats_of(text: str, day_first: bool) -> list[str]:
    order = ("%d", "%m") if day_first else ("%m", "%d")
    days = [*_DAYS, *(mark.join([*order, year]) for mark in "/.-" for year in ("%Y", "%y"))]
    day, *clock = re.split(r"(?:T|,? )(?=\d\d?:)", text, maxsplit=1)
    days = [form for form in days if len(_read([day], form))]
    forms = [form + time for form in days for time in (_TIMES[1:] if clock else [""])]
    return [form for form in forms if len(_read([text], form))]


def parsed(texts: Sequence[str], day_first: bool) -> tuple[dict[str, float], str]:
    """Seconds since 1970 for each text that is a date, and the commonest format among them."""
    left = [text for text in texts if _LIKE_A_DATE.fullmatch(text)]
    found: dict[str, float] = {}
    counts = {"": 0}
    for _ in range(_MOST_FORMATS if 2 * len(left) > len(texts) else 0):
        if not left:
            break
        readings = {form: _read(left, form) for form in _formats_of(left[0], day_first)}
        if readings:
            form = max(readings, key=lambda form: len(readings[form]))
            found |= readings[form].to_dict()
            counts[form] = len(readings[form])
        left = [text for text in left[1:] if text not in found]
    return found, max(counts, key=counts.__getitem__)


def are_padded(texts: Sequence[str]) -> bool:
    """Whether no date has a day or a month of one digit."""
    return not any(re.search(r"(?<![\d:])\d(?![\d:])", text[:12]) for text in texts)
