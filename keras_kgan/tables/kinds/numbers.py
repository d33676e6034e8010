"""Numbers as people type them: 1234.5, 1.234,50 €, $1,234, USD 12, 12%, (5), 1.2e-9."""

import collections
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf

from keras_kgan.tables.io import pandas_types
from keras_kgan.tables.kinds import precision
from keras_kgan.tables.kinds.base import Parsed
from keras_kgan.tables.kinds.cells import Reading, TextCells
from keras_kgan.tables.kinds.detection import Profile
from keras_kgan.tables.kinds.quantities import Quantity, is_limited
from keras_kgan.tables.kinds.spelling import Spelling

DECIMAL_MARKS = (".", ",")
_CURRENCY_CODES = (
    "USD|EUR|GBP|JPY|CNY|RMB|INR|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|RON|RUB|TRY|BRL|MXN|ZAR|"
    "KRW|SGD|HKD|TWD|THB|IDR|MYR|PHP|VND|AED|SAR|ILS|NGN|KES|EGP|ARS|CLP|COP|UAH|PKR"
)
_CURRENCY = rf"(?:[A-Z]{{0,2}}[$€£¥₹₩₽₺₪฿]|{_CURRENCY_CODES}|kr\.?|zł|Kč|Rs\.?|Fr\.)"
_MEASURES = (
    r"%|‰|°[CF]?|\s(?:[kcm]?[gm]|lbs?|oz|mi|ft|m?[lL]|k?Wh?|[kKMGT]B|km/h|mph|m²|ms)|kg|[kcm]m"
)
# Digits that would lose something as a number: leading zeros, last places, or a dialling +.
CODE = re.compile(r"0\d+([.,]\d+)?|\d{16,}|\+\d[\d ]{8,}")
_SECTION = re.compile(r"\d+(\.(0|[1-9]\d*))?")
_LETTERED_KEY = re.compile(r"\d+[-_]?[A-Za-z]{1,2}|[A-Za-z]{1,2}[-_]?\d+")
_NUMERIC_TYPES = ("integer", "floating", "decimal", "mixed-integer-float")


def _pattern(decimal: str) -> re.Pattern[str]:
    mark, other = re.escape(decimal), "," if decimal == "." else "."
    return re.compile(
        rf"(?P<open>\()?(?P<sign>[-+−]?)(?P<prefix>{_CURRENCY}\s?)?(?P<inner>-?)(?={mark}?\d)"
        rf"(?P<whole>[1-9]\d{{0,2}}(?P<grouping>[{other}'’\s])(?:\d{{2,3}}(?P=grouping))*\d{{3}}|\d*)"
        rf"(?:{mark}(?P<fraction>\d*))?(?P<exponent>[eE][-+]?[0-2]?\d{{1,2}})?"
        rf"(?P<suffix>\s?(?:{_MEASURES}|{_CURRENCY}))?(?(open)\))(?P<trailing>-?)"
    )


_PATTERNS = {mark: _pattern(mark) for mark in DECIMAL_MARKS}


class Numbers(Quantity):
    names, parse_order = ("number", "integer"), 20
    convention, advice = "decimal", 'Set `decimal` to "." or ",".'

    @classmethod
    def from_pandas(cls, series: pd.Series, asked: str | None) -> Parsed | None:
        held = pd.api.types.infer_dtype(series)
        if held not in _NUMERIC_TYPES:
            return None
        values = pandas_types.floats(series)
        if np.isinf(values).any():
            row = np.isinf(values).idxmax()
            raise ValueError(
                f"Column {series.name!r} is infinite on row {row}. Use NaN for missing."
            )
        present = values.dropna()
        are_whole = (present % 1 == 0).all() and present.abs().max() < precision.EXACT_INTEGERS
        # These are left to the readers of text: keys too long for a float, and 20240131.
        if present.empty or (not are_whole and "integer" in (asked, held)):
            return None
        if held == "integer" and not asked:
            may_be_dates = present.between(190_001, 10**8 - 1) & (present % 100 <= 31)
            if may_be_dates.all():
                return None
        return Parsed(asked or ("integer" if are_whole else "number"), values)

    @classmethod
    def readings(cls, cells: TextCells) -> dict[Any, Reading]:
        are_codes = any(map(CODE.fullmatch, cells.texts))
        if not cells.asked and (are_codes or _are_sections(cells) or _are_lettered_keys(cells)):
            return {}
        return {mark: Reading(read(cells.texts, mark), {"decimal": mark}) for mark in DECIMAL_MARKS}

    @staticmethod
    def customary(text: str, delimiter: str) -> str | None:
        """Files with decimal commas have semicolons between their cells, or perhaps tabs."""
        return "." if delimiter == "," or (delimiter != ";" and "," not in text) else None

    @classmethod
    def _parsed(cls, cells: TextCells, reading: Reading) -> Parsed:
        whole = {text: value for text, value in reading.values.items() if value.is_integer()}
        if cells.asked == "integer":
            cells.values(whole, "a whole number")
        values = cells.values(reading.values, "a number")
        spelling = _spelling(cells, reading.spelling["decimal"])
        are_whole = len(whole) == len(reading.values) and not (spelling.places or spelling.exponent)
        return Parsed(cells.asked or ("integer" if are_whole else "number"), values, spelling)

    def parse(self, texts: list[str]) -> dict[str, float]:
        return read(texts, self.spelling.decimal)

    def coded_condition(self, value: Any) -> float:
        found = (
            _PATTERNS[self.spelling.decimal].fullmatch(value) if isinstance(value, str) else None
        )
        own = (self.spelling.prefix + self.spelling.suffix).strip()
        unit = found and ((found["prefix"] or "") + (found["suffix"] or "")).strip()
        if unit and unit != own and value not in self.specials:
            has = f"is in {own}" if own else "has no unit"
            raise ValueError(
                f"{value!r} is in {unit}, but {self.name!r} {has}. Give a plain number."
            )
        return super().coded_condition(value)

    def _standard_value(self, text: str) -> float:
        return read([text], ".").get(text, np.nan)

    @staticmethod
    def _placeholders(distinct: np.ndarray, counts: np.ndarray) -> list[float]:
        """The lowest and the highest value, if it lies far from the others, as −999 or 9999 do."""
        found = []
        for end, others in ((0, distinct[1:]), (-1, distinct[:-1])):
            if len(others) >= 5:
                gap = np.abs(others - distinct[end]).min() / np.ptp(others)
                is_nines = re.fullmatch("99+", f"{abs(distinct[end]):.0f}")
                if (is_nines and gap > 0.5 and counts[end] > 1) or (gap > 3 and counts[end] >= 5):
                    found.append(float(distinct[end]))
        return found

    def _spell(self, value: float) -> str:
        spelling, digits = self.spelling, _digits(abs(value), self.spelling)
        if spelling.lakhs:
            whole, point, fraction = digits.replace(",", "").partition(".")
            digits = re.sub(r"(?<=\d)(?=(\d\d)*\d{3}$)", ",", whole) + point + fraction
        digits = digits[1:] if spelling.bare and digits.startswith("0.") else digits
        digits = digits.translate({ord(","): spelling.grouping, ord("."): spelling.decimal})
        plus = "+" if spelling.plus and value > 0 else ""
        before, inner, after = spelling.minus if value < 0 else (plus, "", "")
        return f"{before}{spelling.prefix}{inner}{digits}{spelling.suffix}{after}"

    def _natural(self, values: np.ndarray) -> pd.Series:
        series = pd.Series(values)
        if self.kind != "integer" or (series % 1).any():
            return series
        return series.astype("Int64" if self.missing or series.hasnans else "int64")

    def _exported(self, values: tf.Tensor) -> tf.Tensor:
        are_whole = self.kind == "integer" and not self.missing and not self.has_special_text
        return tf.cast(values, tf.int64) if are_whole else values


def _are_sections(cells: TextCells) -> bool:
    """Whether 7.1 and 7.10 both occur, and no value is like 7.05, which only a number is."""
    texts = set(cells.texts)
    have_twins = any(f"{text}0" in texts for text in texts if text.endswith(".1"))
    are_few = len(texts) <= 50 or is_limited(cells.counts.to_numpy())
    return have_twins and are_few and all(map(_SECTION.fullmatch, texts))


def _are_lettered_keys(cells: TextCells) -> bool:
    """Whether keys such as 207a stand among whole numbers. A slip of the finger does not repeat."""
    lettered = cells.counts[[not text.isdigit() for text in cells.texts]]
    if lettered.empty or not all(map(_LETTERED_KEY.fullmatch, lettered.index)):
        return False
    header = Profile.of_header(cells.series.name)
    is_named = header.is_named_as_id or header.is_named_as_person or header.is_named_as_code
    return is_named or (bool(lettered.min() > 1) and not read(lettered.index, "."))


def _is_negative(found: re.Match[str]) -> bool:
    return bool(found["open"] or found["inner"] or found["trailing"] or found["sign"] in ("-", "−"))


def _value(found: re.Match[str]) -> float:
    whole = found["whole"].replace(found["grouping"], "") if found["grouping"] else found["whole"]
    size = float(f"{whole}.{found['fraction'] or 0}{found['exponent'] or ''}")
    return -size if _is_negative(found) else size


def read(texts: Iterable[str], decimal: str) -> dict[str, float]:
    """The value of each text that is a number with this decimal mark."""
    matches = map(_PATTERNS[decimal].fullmatch, texts)
    return {found[0]: _value(found) for found in matches if found}


def spelling_of(text: str, decimal: str) -> dict[str, Any] | None:
    """How one text is written, if it is a number with this decimal mark."""
    if not (found := _PATTERNS[decimal].fullmatch(text)):
        return None
    places = len(found["fraction"] or "") - int((found["exponent"] or "e0")[1:])
    parts = {part: found[part] or "" for part in ("grouping", "prefix", "suffix")}
    return parts | {"decimal": decimal, "places": max(places, 0)}


def _spelling(cells: TextCells, decimal: str) -> Spelling:
    """How most of the numbers among the cells are written."""
    matches = [found for found in map(_PATTERNS[decimal].fullmatch, cells.texts) if found]
    units = {m[part].strip() for m in matches for part in ("prefix", "suffix") if m[part]}
    if len(units) > 1:
        raise ValueError(
            f"Column {cells.series.name!r} mixes the units {' and '.join(sorted(units))}. Convert "
            'them to one, or give the column the kind "category" in `columns`.'
        )
    style: dict[str, Any] = {p: _commonest(matches, p) for p in ("grouping", "prefix", "suffix")}
    places = {len(found["fraction"] or "") for found in matches} or {0}
    exponents = [found["exponent"][0] for found in matches if found["exponent"]]
    if len(places) == 1 and len(exponents) in (0, len(matches)):
        style["places"] = min(places)
    if exponents:
        # A program that prints the shortest form gives only a few small numbers an exponent.
        significant = ((m["whole"] + (m["fraction"] or "")).lstrip("0") for m in matches)
        style |= {"exponent": exponents[0], "digits": max(map(len, significant))}
    if negative := next(filter(_is_negative, matches), None):
        after = ")" if negative["open"] else negative["trailing"]
        style["minus"] = negative["open"] or negative["sign"], negative["inner"], after
    some = matches[:: len(matches) // 5000 + 1]
    style["plus"] = any(found["sign"] == "+" for found in some)
    style["bare"] = any(not found["whole"] for found in some)
    style["lakhs"] = any(re.search(r"\D\d\d\D", found["whole"]) for found in some)
    return Spelling(cells.missing_text, decimal, fewest=min(places), **style)


def _commonest(matches: Sequence[re.Match[str]], part: str) -> str:
    counts = collections.Counter(found[part] for found in matches if found[part])
    return max(counts, key=counts.__getitem__, default="")


def _digits(size: float, spelling: Spelling) -> str:
    """A number without its sign, with commas between its thousands and a decimal point."""
    if spelling.exponent:
        form = f".{spelling.digits}g" if spelling.places is None else f".{spelling.places}e"
        return format(size, form).replace("e", spelling.exponent)
    if spelling.places is not None:
        return f"{size:,.{spelling.places}f}"
    if spelling.fewest is None:
        return f"{size:,}".removesuffix(".0")
    whole, _, fraction = np.format_float_positional(size).partition(".")
    return f"{int(whole):,}.{fraction.ljust(spelling.fewest, '0')}".removesuffix(".")
