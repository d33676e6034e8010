"""Numbers as people type them: 1234.5, 1.234,50 €, $1,234, USD 12, 12%, (5), 1.2e-9."""

import collections
import re
from collections.abc import Iterable, Sequence

import numpy as np

from keras_kgan.tables.spelling import Spelling

MARKS = (".", ",")
_CODES = (
    "USD|EUR|GBP|JPY|CNY|RMB|INR|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|RON|RUB|TRY|BRL|MXN|ZAR|"
    "KRW|SGD|HKD|TWD|THB|IDR|MYR|PHP|VND|AED|SAR|ILS|NGN|KES|EGP|ARS|CLP|COP|UAH|PKR"
)
_CURRENCY = rf"(?:[A-Z]{{0,2}}[$€£¥₹₩₽₺₪฿]|{_CODES}|kr\.?|zł|Kč|Rs\.?|Fr\.)"
_MEASURES = (
    r"%|‰|°[CF]?|\s(?:[kcm]?[gm]|lbs?|oz|mi|ft|m?[lL]|k?Wh?|[kKMGT]B|km/h|mph|m²|ms)|kg|[kcm]m"
)
_MOST_DECIMALS = 12


def _pattern(decimal: str) -> re.Pattern[str]:
    mark, other = re.escape(decimal), "," if decimal == "." else "."
    return re.compile(
        rf"(?P<open>\()?(?P<sign>[-+−]?)(?P<prefix>{_CURRENCY}\s?)?(?P<inner>-?)(?={mark}?\d)"
        rf"(?P<whole>[1-9]\d{{0,2}}(?P<grouping>[{other}'’\s])(?:\d{{2,3}}(?P=grouping))*\d{{3}}|\d*)"
        rf"(?:{mark}(?P<fraction>\d*))?(?P<exponent>[eE][-+]?[0-2]?\d{{1,2}})?"
        rf"(?P<suffix>\s?(?:{_MEASURES}|{_CURRENCY}))?(?(open)\))(?P<trailing>-?)"
    )


_PATTERNS = {mark: _pattern(mark) for mark in MARKS}
_CODE = re.compile(r"0\d+([.,]\d+)?|\d{16,}|\+\d[\d ]{8,}")


def _is_negative(found: re.Match[str]) -> bool:
    return bool(found["open"] or found["inner"] or found["trailing"] or found["sign"] in ("-", "−"))


def _value(found: re.Match[str]) -> float:
    whole = found["whole"].replace(found["grouping"], "") if found["grouping"] else found["whole"]
    size = float(f"{whole}.{found['fraction'] or 0}{found['exponent'] or ''}")
    return -size if _is_negative(found) else size


def parsed(texts: Iterable[str], decimal: str) -> dict[str, float]:
    """The value of each text that is a number with this decimal mark."""
    matches = map(_PATTERNS[decimal].fullmatch, texts)
    return {found[0]: _value(found) for found in matches if found}


def is_code(text: str) -> bool:
    """Whether digits would lose something as a number: leading zeros, last places, a dialling +."""
    return bool(_CODE.fullmatch(text))


def spelling(texts: Sequence[str], decimal: str, missing: str) -> Spelling:
    """The usual spelling of `texts`, which are all numbers."""
    matches = [found for found in map(_PATTERNS[decimal].fullmatch, texts) if found]
    parts = {
        name: collections.Counter(filter(None, (found[name] for found in matches)))
        for name in ("grouping", "prefix", "suffix")
    }
    units = {unit.strip() for name in ("prefix", "suffix") for unit in parts[name]}
    if len(units) > 1:
        raise ValueError(f"mixes the units {' and '.join(sorted(units))}")
    grouping, prefix, suffix = (
        max(each, key=each.__getitem__, default="") for each in parts.values()
    )
    places = {len(found["fraction"] or "") for found in matches} or {0}
    powers = [found["exponent"][0] for found in matches if found["exponent"]]
    some = matches[:: len(matches) // 5000 + 1]
    negative = next(filter(_is_negative, matches), None)
    return Spelling(
        missing,
        decimal,
        grouping,
        min(places) if len(places) == 1 and len(powers) in (0, len(matches)) else None,
        prefix,
        suffix,
        fewest=min(places),
        minus=("-", "", "")
        if negative is None
        else (
            negative["open"] or negative["sign"],
            negative["inner"],
            ")" if negative["open"] else negative["trailing"],
        ),
        plus=any(found["sign"] == "+" for found in some),
        bare=any(not found["whole"] for found in some),
        lakhs=any(re.search(r"\D\d\d\D", found["whole"]) for found in some),
        # A program that prints the shortest form gives a few small numbers an exponent.
        exponent=powers[0] if powers else "",
        digits=max(
            (len((f["whole"] + (f["fraction"] or "")).lstrip("0")) for f in matches), default=1
        )
        if powers
        else 17,
    )


def decimals(values: np.ndarray) -> int | None:
    """The decimals that values really have, leaving aside float noise, or `None` if unrounded."""
    values = np.unique(values)
    largest = np.abs(values).max(initial=0)
    if ((values != 0) & (np.abs(values) < 1e-20 * largest)).any():
        return None
    single = largest < 1e30 and (values.astype(np.float32) == values).all()
    for places in range(_MOST_DECIMALS + 1):
        if largest * 10.0**places >= 2**53:
            break
        error = np.abs(values.round(places) - values)
        noise = min(1e-12 * largest, 1e-5 / 10**places)
        if single and largest * 10.0**places < 1e6:
            noise = np.maximum(noise, 6e-8 * np.abs(values))
        if (error <= noise).all():
            return places
    return None
