"""Numbers as people type them: 1234.5, 1.234,50 €, $1,234, 12%, (5)."""

import collections
import re
from collections.abc import Iterable, Sequence

from keras_kgan.tables.spelling import Spelling

MARKS = (".", ",")
_CURRENCY = "[$€£¥₹]"


def _pattern(decimal: str) -> re.Pattern[str]:
    mark, other = re.escape(decimal), "," if decimal == "." else "."
    return re.compile(
        rf"(?P<open>\()?(?P<sign>[-+−]?)(?P<prefix>{_CURRENCY}\s?)?(?P<inner>-?)(?={mark}?\d)"
        rf"(?P<whole>[1-9]\d{{0,2}}(?P<grouping>[{other}'’\s])(?:\d{{2,3}}(?P=grouping))*\d{{3}}|\d*)"
        rf"(?:{mark}(?P<fraction>\d*))?(?P<exponent>[eE][-+]?\d{{1,2}})?"
        rf"(?P<suffix>\s?(?:%|{_CURRENCY}))?(?(open)\))(?P<trailing>-?)"
    )


_PATTERNS = {mark: _pattern(mark) for mark in MARKS}


def _value(found: re.Match[str]) -> float:
    whole = found["whole"].replace(found["grouping"], "") if found["grouping"] else found["whole"]
    size = float(f"{whole}.{found['fraction'] or 0}{found['exponent'] or ''}")
    negative = found["open"] or found["inner"] or found["trailing"] or found["sign"] in ("-", "−")
    return -size if negative else size


def parsed(texts: Iterable[str], decimal: str) -> dict[str, float]:
    """The value of each text that is a number with this decimal mark."""
    matches = map(_PATTERNS[decimal].fullmatch, texts)
    return {found[0]: _value(found) for found in matches if found}


def is_code(text: str) -> bool:
    """Whether digits would lose something as a number: leading zeros, or their last places."""
    return text.isdigit() and (len(text) > 15 or (len(text) > 1 and text[0] == "0"))


def spelling(texts: Sequence[str], decimal: str, missing: str) -> Spelling:
    """The usual spelling of `texts`, which are all numbers."""
    parts: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    places = set()
    for found in filter(None, map(_PATTERNS[decimal].fullmatch, texts)):
        places.add(None if found["exponent"] else len(found["fraction"] or ""))
        for name in ("grouping", "prefix", "suffix"):
            if found[name]:
                parts[name][found[name]] += 1
    units = {unit.strip() for name in ("prefix", "suffix") for unit in parts.get(name, [])}
    if len(units) > 1:
        raise ValueError(f"mixes the units {' and '.join(sorted(units))}")
    grouping, prefix, suffix = (
        max(parts[name], key=parts[name].__getitem__, default="")
        for name in ("grouping", "prefix", "suffix")
    )
    fixed = places.pop() if len(places) == 1 else None
    return Spelling(missing, decimal, grouping, fixed, prefix, suffix)
