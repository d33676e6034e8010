"""Dates as people type them: 2024-01-31, 31.01.2024, 1/31/24 9:30 AM, 31 Jan 2024,
20240131, Jan-24.
"""

import calendar
import collections
import datetime
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

CLOCK = r"(?P<hour>\d\d?):\d\d(?P<seconds>:\d\d(?P<fraction>[.,]\d{1,9})?)?(?P<half> ?[AaPp][Mm])?"
_STAMP = re.compile(rf"(?P<day>.*?\w)(?:(?P<gap>T|,? at |,? +|_){CLOCK})?")
_ZONED = re.compile(
    r"(.*\d:\d\d(?:[.,]\d+)?(?: ?[AaPp][Mm])?)"
    r"( ?(?:Z|(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?(?: [A-Z]{3,4})?|(?![AP]M)[A-Z]{2,5}))"
)
_LIKE_A_DATE = re.compile(r"(?=.*\d\d)\w{1,9}([-/., ]{1,2}\w{1,9}){0,3}([ T,_].{4,32})?|\d{14}")
_WORDS = {
    word.lower(): form
    for form, words in (
        ("%B", calendar.month_name),
        ("%b", calendar.month_abbr),
        ("%A", calendar.day_name),
        ("%a", calendar.day_abbr),
    )
    for word in words
    if word
}
_COMPACT = {6: ["%Y%m"], 8: ["%Y%m%d"], 12: ["%Y%m%d%H%M"], 14: ["%Y%m%d%H%M%S"]}
_MOST_FORMATS, _MOST_ZONES = 6, 200


def clock_format(found: re.Match[str]) -> str:
    """The format of what `CLOCK` matched."""
    half = found["half"] or ""
    form = ("%I" if half else "%H") + ":%M" + ":%S" * bool(found["seconds"])
    return (
        form
        + (found["fraction"] or "")[:1]
        + "%f" * bool(found["fraction"])
        + half[:-2]
        + "%p" * bool(half)
    )


def _day_formats(day: str, day_first: bool) -> list[str]:
    order = ["%d", "%m"] if day_first else ["%m", "%d"]
    if day.isdigit():
        return _COMPACT.get(len(day), []) + ["".join(order) + "%Y"] * (len(day) == 8)
    if re.fullmatch(r"\d{4}[- ]?Q\d\d|Q\d\d[- ]\d{4}", day):
        return [re.sub(r"\d\d", "%m", re.sub(r"(?<!Q)(?<!Q\d)\d{4}", "%Y", day))]
    tokens = re.findall(r"\d+|[^\W\d]+|\W+", day)
    forms = [_WORDS.get(t.lower(), "%Y" if re.fullmatch(r"\d{4}", t) else t) for t in tokens]
    unknown = [place for place, form in enumerate(forms) if form.isdigit()]
    named, year = bool({"%b", "%B"} & set(forms)), "%Y" in forms
    if named:
        fields = ["%d"] * len(unknown) if year else ["%d", "%y"][-len(unknown) :]
        fields = [] if unknown == [0] and not year else fields
    elif year:
        fields = ["%m"] if len(unknown) == 1 else ["%m", "%d"] if forms[0] == "%Y" else order
    else:
        fields = [*order, "%y"]
    if len(fields) != len(unknown) or len(set(fields)) < len(fields) or not (year or fields):
        return []
    for place, field in zip(unknown, fields, strict=True):
        forms[place] = field
    form = "".join(forms)
    # 2024.10 is a number, and May is its own abbreviation.
    invalid = form in ("%Y.%m", "%m.%Y") or re.search(r"(?<!%)[^\W\d]", form)
    return [] if invalid else list(dict.fromkeys([form, form.replace("%b", "%B")]))


def _formats_of(text: str, day_first: bool) -> list[str]:
    found = _STAMP.fullmatch(text)
    if found is None:
        return []
    clock = found["gap"] + clock_format(found) if found["gap"] else ""
    return [form + clock for form in _day_formats(found["day"], day_first)]


def _read(texts: Sequence[str], form: str) -> dict[str, float]:
    moments = pd.to_datetime(list(texts), format=form, errors="coerce")
    ticks = moments.as_unit("us").to_numpy().astype("int64")
    # %Y takes the 24 of 1/2/24 too, and many numbers are some date of some century.
    compact = form[2:3] == "%"
    years = moments.year
    sound = ((years >= 1900) & (years <= 2100)) | (years == 9999) if compact else years >= 1000
    length = len(datetime.datetime(2000, 1, 1).strftime(form))
    return {
        text: tick / 1e6
        for text, tick, kept in zip(texts, ticks.tolist(), sound, strict=True)
        if kept and not (compact and len(text) != length)
    }


def styled(form: str, texts: Sequence[str]) -> str:
    """`form` with the leading zeros, decimals and capitals that these texts have."""
    letters = re.findall(r"%(\w)", form)
    shapes = {"Y": r"(\d{4})", "p": "([AaPp][Mm])", "f": r"(\d+)"} | dict.fromkeys(
        "aAbB", r"([^\W\d]+)"
    )
    pattern = re.sub(r"%(\w)", lambda each: shapes.get(each[1], r"(\d\d?)"), re.escape(form))
    matches = [
        m.groups()
        for m in map(re.compile(pattern).fullmatch, texts[:: len(texts) // 3000 + 1])
        if m
    ]
    seen = dict(zip(letters, zip(*matches, strict=True), strict=False))
    short = {key: any(len(text) == 1 for text in seen[key]) for key in seen if key in "dmHI"}
    for key, texts_seen in seen.items():
        if key in short:
            # Where no value is below 10, a field is taken to be like the day and the month.
            padded = any(text[0] == "0" for text in texts_seen if len(text) == 2)
            like = key != "H" and (short.get("d") or short.get("m"))
            field = f"%-{key}" if short[key] or (like and not padded) else f"%{key}"
        elif key == "f":
            field = f"%{max(map(len, texts_seen))}f"
        elif key == "p":
            field = "%P" if texts_seen[0].islower() else "%p"
        else:
            field = f"%^{key}" if texts_seen[0].isupper() else f"%{key}"
        form = form.replace(f"%{key}", field)
    return form


def _first_year(years: np.ndarray) -> int:
    """The century that keeps two-digit years together, and does not start them far ahead."""
    years = np.unique(years % 100)
    gaps = np.diff(years, prepend=years[-1] - 100)
    latest = datetime.date.today().year + 10
    if gaps.max() < 50:
        return latest - 108  # Years as far apart as births are lie in the past.
    earliest = latest - (latest - int(years[gaps.argmax()])) % 100
    return earliest - int(gaps.max() - 1) // 2


def _in_century(found: dict[str, float], first_year: int | None) -> tuple[dict[str, float], int]:
    moments = pd.to_datetime(
        np.round(list(found.values()), 0).astype("int64").astype("datetime64[s]")
    )
    years = moments.year.to_numpy()
    first_year = first_year or _first_year(years)
    months = moments.to_numpy().astype("datetime64[M]")
    moved = months + 12 * (first_year + (years - first_year) % 100 - years)
    shifts = (moved.astype("datetime64[s]") - months.astype("datetime64[s]")).astype("int64")
    return dict(zip(found, (list(found.values()) + shifts).tolist(), strict=True)), first_year


def _zones(seconds: list[float], zones: list[str]) -> tuple[tuple[float, str], ...]:
    """When each zone begins, to the hour.

    If rows have zones of their own, these keep the shares.
    """
    order = np.argsort(seconds, kind="stable")
    starts = order[np.array(zones)[order] != np.array([None, *np.array(zones)[order][:-1]])]
    if len(starts) > _MOST_ZONES:
        starts = order[np.linspace(0, len(order) - 1, _MOST_ZONES).astype(int)]
    return tuple((seconds[i] // 3600 * 3600 if i != starts[0] else -1e12, zones[i]) for i in starts)


def _offset(zone: str) -> int:
    found = re.search(r"([+-])(\d\d?):?(\d\d)?", zone)
    return int(f"{found[1]}1") * (3600 * int(found[2]) + 60 * int(found[3] or 0)) if found else 0


def parsed(
    texts: Sequence[str], day_first: bool, first_year: int | None = None, utc: bool = False
) -> tuple[dict[str, float], dict[str, Any]]:
    """Seconds since 1970 for each text that is a date, and their commonest `Spelling`'s arguments.

    They are on the text's own clock, unless `utc`.
    """
    if 2 * sum(bool(_LIKE_A_DATE.fullmatch(text)) for text in texts[:200]) <= len(texts[:200]):
        return {}, {}
    split = {text: m.groups() if (m := _ZONED.fullmatch(text)) else (text, "") for text in texts}
    if any("Q" in text for text in texts[:9]):
        split = {
            t: (re.sub(r"Q([1-4])\b", lambda q: f"Q{3 * int(q[1]) - 2:02}", t), "") for t in texts
        }
    left = list(dict.fromkeys(local for local, _ in split.values()))
    readings: dict[str, dict[str, float]] = {}
    for _ in range(_MOST_FORMATS):
        tried = (
            {form: _read(left, form) for form in _formats_of(left[0], day_first)} if left else {}
        )
        form = max(tried, key=lambda form: len(tried[form]), default="")
        if tried.get(form):
            readings[form] = tried[form]
        left = [text for text in left[1:] if text not in tried.get(form, ())]
    if not readings:
        return {}, {}
    spelling: dict[str, Any] = {}
    for form in [form for form in readings if "%y" in form]:
        readings[form], first_year = _in_century(readings[form], first_year)
        spelling["first_year"] = first_year
    local = (
        collections.ChainMap(*readings.values())
        if len(readings) > 1
        else readings[next(iter(readings))]
    )
    zones = {text: zone for text, (each, zone) in split.items() if each in local}
    found = (
        {text: local[split[text][0]] - _offset(zone) for text, zone in zones.items()}
        if utc
        else {text: local[split[text][0]] for text in zones}
    )
    form = max(readings, key=lambda form: len(readings[form]))
    spelling["date"] = re.sub("Q%-?m", "Q%q", styled(form, list(readings[form])))
    if any(zones.values()):
        spelling["zones"] = _zones(list(found.values()), list(zones.values()))
    return found, spelling
