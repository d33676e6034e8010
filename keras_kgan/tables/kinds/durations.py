"""Durations as people type them: 26:10:05, 1h 20m, 2 days 03:00:00, PT1H20M."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from keras_kgan.tables.kinds.cells import Reading, TextCells
from keras_kgan.tables.kinds.temporal import DAY, HOUR, Temporal

_COLONS = re.compile(
    r"-?(?P<days>\d+ days?,? )?(?P<lead>\d+):[0-5]\d(?P<third>:[0-5]\d)?(?P<fraction>\.\d+)?"
)
_PART = re.compile(
    r"(\d+)( ?(?:days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s)T?,? ?)", re.I | re.A
)
_PARTS = re.compile(rf"(PT?)?({_PART.pattern})+", re.I | re.A)
# A unit's first letter, as its directive in a format, and each directive's seconds.
_DIRECTIVES = {"d": "d", "h": "H", "m": "M", "s": "S"}
_SECONDS = {"d": DAY, "H": HOUR, "M": 60, "S": 1}


class Durations(Temporal):
    """Those that came as text stay text. Exports give seconds, and plots show hours."""

    names, parse_order = ("duration",), 40
    dimension, hint = "clock", "<3600"

    @classmethod
    def readings(cls, cells: TextCells) -> dict[Any, Reading]:
        return {None: cls._read(cells.texts)}

    def parse(self, texts: list[str]) -> dict[str, float]:
        return self._read(texts).values

    def parse_each(self, texts: list[str]) -> dict[str, float]:
        # Beside an example of the column's own spelling, 5m is a duration too.
        example = self._spell(HOUR + 61)
        found = ((text, self.parse([example, text])) for text in texts)
        return {text: own[text] for text, own in found if text in own}

    @staticmethod
    def _read(texts: Sequence[str]) -> Reading:
        standard, spelling = _with_colons(texts) or _with_units(texts) or ({}, {})
        seconds = pd.to_timedelta(list(standard.values()), errors="coerce").total_seconds()
        return Reading(pd.Series(seconds, list(standard)).dropna().to_dict(), spelling)

    def _standard_value(self, text: str) -> float:
        return Durations._read([text]).values.get(text, super()._standard_value(text))

    def _spell(self, value: float) -> str:
        left, parts = round(abs(value), 6), []
        lead, *directives = re.split(r"(?=%)", self.spelling.date)
        for directive in directives:
            flag, letter, unit = re.split(r"([a-zA-Z])", directive[1:], maxsplit=1)
            if letter == "f":
                parts.append(f"{left:.9f}"[2 : 2 + int(flag)] + unit)
                continue
            count, left = divmod(left, _SECONDS[letter])
            if count or self.spelling.padded or (directive is directives[-1] and not parts):
                parts.append(f"{int(count):0{1 if flag else 2}}{unit}")
        return ("-" if value < 0 else "") + lead + "".join(parts).strip()

    @staticmethod
    def _standard_format(clock: str, values: pd.Series) -> str:
        return f"%-d days {clock}"

    def _series(self, plain: Any, dtype: str | None) -> pd.Series:
        if dtype:
            return super()._series(plain, dtype)
        return self._spelled(pd.Series(plain)).reset_index(drop=True).infer_objects()

    def measured(self, series: pd.Series) -> pd.Series:
        return super().measured(series) / HOUR

    def spell_measured(self, hours: float) -> str:
        return self.spell(round(hours * HOUR, self.decimals or 0))


def spelling_of(text: str) -> dict[str, Any] | None:
    """The format of one text, if it is a duration."""
    found = _with_colons([text]) or _with_units([text])
    return {"date": found[1]["date"]} if found else None


def _with_colons(texts: Sequence[str]) -> tuple[dict[str, str], dict[str, Any]] | None:
    """Each text such as 26:10:05 as pandas reads it, and the arguments of their `Spelling`."""
    if not (matches := [found for found in map(_COLONS.fullmatch, texts) if found]):
        return None
    longest = max(matches, key=lambda m: [len(m[p] or "") for p in ("third", "days", "fraction")])
    lead = "%-" if any(len(each["lead"]) == 1 for each in matches) else "%"
    days = re.sub(r"\d+", "%-d", longest["days"] or "")
    clock = f"{lead}H:%M:%S" if longest["third"] else f"{lead}M:%S"
    fraction = f".%{len(longest['fraction']) - 1}f" if longest["fraction"] else ""
    with_hours = {m[0]: m[0] if m["third"] else re.sub(r"^-?", r"\g<0>0:", m[0]) for m in matches}
    return with_hours, {"date": days + clock + fraction}


def _with_units(texts: Sequence[str]) -> tuple[dict[str, str], dict[str, Any]] | None:
    """The same for texts such as 1h 20m."""
    if not (parts := {text: _PART.findall(text) for text in texts if _PARTS.fullmatch(text)}):
        return None
    longest = max(parts, key=lambda text: len(parts[text]))
    # One letter after a number is as likely a size or a code.
    if len(parts[longest]) == 1 and len(parts[longest][0][1]) == 1 and longest[0] != "P":
        return None
    units = {_DIRECTIVES[_initial(u)]: u.strip() for each in parts.values() for _, u in each}
    gap = " " if " " in longest.strip() else ""
    directives = [f"%-{key}{units[key]}{gap}" for key in _SECONDS if key in units]
    lead = longest.removesuffix(longest.lstrip("PT"))
    is_padded = all(len(each) == len(directives) for each in parts.values())
    standard = {
        text: " ".join(count + _initial(unit).replace("d", "D") for count, unit in each)
        for text, each in parts.items()
    }
    return standard, {"date": lead + "".join(directives), "padded": is_padded}


def _initial(unit: str) -> str:
    return unit.strip()[0].lower()
