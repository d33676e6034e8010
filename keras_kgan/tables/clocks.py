"""Times of day and durations as people type them: 9:30 PM, 26:10:05, 1h 20m, 2 days 03:00:00."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from keras_kgan.tables import dates

_TIME = re.compile(dates.CLOCK)
_COLONS = re.compile(
    r"-?(?P<days>\d+ days?,? )?(?P<lead>\d+):[0-5]\d(?P<third>:[0-5]\d)?(?P<fraction>\.\d+)?"
)
_PART = re.compile(
    r"(\d+)( ?(?:days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s)T?,? ?)", re.I
)
_PARTS = re.compile(rf"(PT?)?({_PART.pattern})+", re.I)
_LETTERS = {"d": "d", "h": "H", "m": "M", "s": "S"}


def _time_of_day(found: re.Match[str]) -> float | None:
    hour, minute, *rest = map(float, re.findall(r"\d+(?:\.\d+)?", found[0].replace(",", ".")))
    if found["half"]:
        hour = hour % 12 + 12 * ("p" in found["half"].lower()) if hour <= 12 else 24
    return hour * 3600 + minute * 60 + sum(rest) if hour < 24 and minute < 60 else None


def times(texts: Sequence[str]) -> tuple[dict[str, float], dict[str, Any]]:
    """Seconds since midnight for each text that is a time, and their `Spelling`'s arguments."""
    matches = [found for found in map(_TIME.fullmatch, texts) if found]
    found = {each[0]: seconds for each in matches if (seconds := _time_of_day(each)) is not None}
    if not found:
        return {}, {}
    form = max(map(dates.clock_format, matches[:200]), key=len)
    return found, {"date": dates.styled(form, list(found))}


def _colon_format(matches: list[re.Match[str]]) -> str:
    longest = max(
        matches, key=lambda m: [len(m[part] or "") for part in ("third", "days", "fraction")]
    )
    lead = "%-" if any(len(each["lead"]) == 1 for each in matches) else "%"
    clock = f"{lead}H:%M:%S" if longest["third"] else f"{lead}M:%S"
    fraction = f".%{len(longest['fraction']) - 1}f" if longest["fraction"] else ""
    return re.sub(r"\d+", "%-d", longest["days"] or "") + clock + fraction


def durations(texts: Sequence[str]) -> tuple[dict[str, float], dict[str, Any]]:
    """The seconds of each text that is a duration, and their `Spelling`'s arguments."""
    if matches := [found for found in map(_COLONS.fullmatch, texts) if found]:
        plain = {m[0]: m[0] if m["third"] else re.sub(r"^-?", r"\g<0>0:", m[0]) for m in matches}
        spelling: dict[str, Any] = {"date": _colon_format(matches)}
    else:
        parts = {text: _PART.findall(text) for text in texts if _PARTS.fullmatch(text)}
        words = {_LETTERS[w.strip()[0].lower()]: (n, w) for each in parts.values() for n, w in each}
        longest = max(parts, key=lambda text: len(parts[text]), default="")
        # One letter after a number is as likely a size or a code.
        if not parts or (
            len(parts[longest]) == 1 and len(parts[longest][0][1]) == 1 and longest[0] != "P"
        ):
            return {}, {}
        plain = {
            t: " ".join(n + w.strip()[0].lower().replace("d", "D") for n, w in p)
            for t, p in parts.items()
        }
        gap = " " * (" " in longest.strip())
        fields = [f"%-{key}{words[key][1].strip()}{gap}" for key in "dHMS" if key in words]
        lead = longest[: len(longest) - len(longest.lstrip("PT"))]
        spelling = {
            "date": lead + "".join(fields),
            "padded": all(len(p) == len(fields) for p in parts.values()),
        }
    seconds = pd.to_timedelta(list(plain.values()), errors="coerce").total_seconds()
    return {text: each for text, each in zip(plain, seconds, strict=True) if each == each}, spelling
