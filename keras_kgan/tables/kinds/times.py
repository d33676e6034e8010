"""Times of day as people type them: 21:30, 9:30:05 PM. Each is the duration since midnight."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from keras_kgan.tables.kinds import date_formats
from keras_kgan.tables.kinds.cells import Reading, TextCells
from keras_kgan.tables.kinds.durations import Durations
from keras_kgan.tables.kinds.temporal import HOUR

_TIME = re.compile(date_formats.CLOCK)
DURATION_HEADER = re.compile("(?i)duration|elapsed|length|lap|pace|wait|runtime|spent|taken")


class Times(Durations):
    names, parse_order = ("time",), 30

    @classmethod
    def readings(cls, cells: TextCells) -> dict[Any, Reading]:
        """12:30 is a duration too. The reading of more cells wins, and in a tie the header."""
        reading = cls._read(cells.texts)
        for other in cells.readings(Durations).values():
            lead = len(reading.values) - len(other.values)
            if lead < 0 or (lead == 0 and DURATION_HEADER.search(str(cells.series.name))):
                return {}
        return {None: reading}

    @staticmethod
    def _read(texts: Sequence[str]) -> Reading:
        matches = [found for found in map(_TIME.fullmatch, texts) if found]
        values = {m[0]: seconds for m in matches if (seconds := _since_midnight(m)) is not None}
        if not values:
            return Reading({}, {})
        form = max(map(date_formats.clock_format, matches[:200]), key=len)
        return Reading(values, {"date": date_formats.styled(form, list(values))})

    def _spell(self, value: float) -> str:
        return date_formats.written(value, self.spelling)

    @staticmethod
    def _standard_format(clock: str, values: pd.Series) -> str:
        return clock


def _since_midnight(found: re.Match[str]) -> float | None:
    hour, minute, *second = map(float, re.findall(r"\d+(?:\.\d+)?", found[0].replace(",", ".")))
    if hour >= (13 if found["half"] else 24) or minute >= 60:
        return None
    if found["half"]:
        hour = hour % 12 + (12 if "p" in found["half"].lower() else 0)
    return hour * HOUR + minute * 60 + sum(second)
