"""Columns for which new values are made: numbers, dates, times of day and durations."""

import dataclasses
from typing import Any, Self

import numpy as np
import pandas as pd
import tensorflow as tf

from keras_kgan.tables import clocks, dates, iso, native, numbers
from keras_kgan.tables.cells import Typed
from keras_kgan.tables.column import MARK, Column
from keras_kgan.tables.quantiles import Quantiles
from keras_kgan.tables.spelling import Spelling

DAY = 86_400
_FEW_VALUES, _MOST_VALUES = 10, 10_000


def is_limited(counts: np.ndarray) -> bool:
    """Whether values with these counts are a limited set, which a new row would hardly add to."""
    rows, once = counts.sum(), (counts == 1).sum()
    few = len(counts) <= max(min(50, rows // 4), 1)
    return bool(few or (len(counts) <= _MOST_VALUES and once <= 0.05 * rows))


def split(plain: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Plain values as floats, and where they are text."""
    if plain.dtype != object:
        return plain.to_numpy(float, na_value=np.nan), np.zeros(len(plain), bool)
    worded = np.fromiter((isinstance(each, str) for each in plain), bool, len(plain))
    return plain.mask(worded | plain.isna(), np.nan).to_numpy(float), worded


@dataclasses.dataclass(frozen=True)
class Numbers(Column):
    """A column of numbers, and the base of the other quantities.

    Attributes:
        decimals: How many the values have, or `None` if they are not rounded.
        as_typed: For a limited set, the texts that `spelling` would write otherwise.
    """

    decimals: int | None = None
    as_typed: dict[str, str] = dataclasses.field(default_factory=dict)

    family = "number"

    @classmethod
    def fitted(cls, name: str | int, typed: Typed, given: pd.Series, min_count: int) -> Self:
        values, worded = split(typed.values)
        missing = bool(typed.values.isna().any())
        placeholders = cls._placeholders(*np.unique(values[~np.isnan(values)], return_counts=True))
        specials = [*sorted(set(typed.values[worded])), *placeholders]
        ordinary = ~np.isnan(values) & ~np.isin(values, placeholders)
        decimals = cls._decimals(values[ordinary], typed.spelling)
        values = values if decimals is None else values.round(decimals)
        distinct, counts = np.unique(values[ordinary], return_counts=True)
        limited = is_limited(counts) or cls._keeps_to_some(distinct, counts)
        few = limited and len(distinct) <= _FEW_VALUES
        quantiles = None if few else Quantiles.fitted(values[ordinary])
        choices = distinct.tolist() * limited
        fields: dict[str, Any] = {"specials": specials, "decimals": decimals}
        column = cls(name, typed.kind, missing, typed.spelling, choices, quantiles, **fields)
        if pd.api.types.infer_dtype(given) == "string":
            kept = np.isin(values, [*choices, *placeholders])
            pairs = pd.DataFrame({"value": values[kept], "text": given[kept].to_numpy()})
            commonest_last = pairs.value_counts(ascending=True).index
            usual = {column.spell(value): text for value, text in commonest_last}
            column.as_typed.update({key: text for key, text in usual.items() if key != text})
        return column

    @staticmethod
    def _decimals(values: np.ndarray, spelling: Spelling) -> int | None:
        return numbers.decimals(values)

    @staticmethod
    def _placeholders(distinct: np.ndarray, counts: np.ndarray) -> list[float]:
        """Values such as −999 or 9999, which lie far outside all the others."""
        found = []
        for end, rest in ((0, distinct[1:]), (-1, distinct[:-1])):
            if len(rest) < 5:
                continue
            apart = np.abs(rest - distinct[end]).min() / np.ptp(rest)
            nines = set(f"{abs(distinct[end]):.0f}") == {"9"} and abs(distinct[end]) > 9
            if (nines and apart > 0.5 and counts[end] > 1) or (apart > 3 and counts[end] >= 5):
                found.append(float(distinct[end]))
        return found

    @staticmethod
    def _keeps_to_some(distinct: np.ndarray, counts: np.ndarray) -> bool:
        return False

    def remarks(self) -> list[str]:
        cells = [
            repr(each if isinstance(each, str) else self.spell(each)) for each in self.specials
        ]
        return [f"special cells {', '.join(cells)}"] * bool(cells)

    def within(self, low: float, high: float) -> Self:
        """The column without its distribution, and with no value outside these bounds."""
        kept = [each for each in self.choices if low <= each <= high]
        kept += [each for each in self.specials if not isinstance(each, str)]
        texts = {key: self.as_typed[key] for key in map(self._spell, kept) if key in self.as_typed}
        return dataclasses.replace(self, choices=[], quantiles=None, as_typed=texts)

    @property
    def missing_mark(self) -> str | None:
        return "NaN" if self.missing else None

    def spell(self, value: float) -> str:
        text = self._spell(float(value))
        return self.as_typed.get(text, text)

    def _spell(self, value: float) -> str:
        return self.spelling.of_number(value)

    def parsed(self, texts: list[str]) -> dict[str, float]:
        """The value of each text that is spelled as this column is."""
        return numbers.parsed(texts, self.spelling.decimal)

    def _floats(self, series: pd.Series) -> pd.Series | None:
        """A column of quantities alone as floats, or `None` if it must be read as text."""
        if series.dtype == object or series.dtype.kind not in "iuf":
            return None
        short = series.dtype.kind == "f" and series.dtype.itemsize < 8
        return (series.astype(str) if short else series).where(series.notna(), np.nan).astype(float)

    def plain(self, series: pd.Series) -> pd.Series:
        series = native.without_arrow(series)
        if (floats := self._floats(series)) is not None:
            return floats
        codes, values = pd.factorize(series.astype(object))
        cells = pd.Series(values, dtype=object)
        worded = np.array([isinstance(each, str) for each in cells], bool)
        found = self.parsed([each for each in cells[worded] if each not in self.specials])
        cells[worded] = [found.get(each, each) for each in cells[worded]]
        if not worded.all():
            cells[~worded] = self._of_objects(cells[~worded]).tolist()
        return pd.Series(np.array([*cells, np.nan], object)[codes], series.index).infer_objects()

    def _of_objects(self, cells: pd.Series) -> pd.Series:
        return cells.astype(float)

    def _natural(self, values: np.ndarray) -> pd.Series:
        series = pd.Series(values)
        if self.kind != "integer" or (series % 1).any():
            return series
        return series.astype("Int64" if self.missing or series.hasnans else "int64")

    def _series(self, plain: Any, dtype: str | None) -> pd.Series:
        plain = pd.Series(plain).reset_index(drop=True)
        if dtype in native.TEXTS:
            texts = self._spelled(plain)
            return texts if dtype.startswith("objects") else texts.astype(dtype)
        values, worded = split(plain)
        series = self._natural(values) if dtype is None else self._typed(values, dtype)
        if worded.any() or self.is_worded:
            return series.astype(object).mask(worded, plain)
        return series

    def _typed(self, values: np.ndarray, dtype: str) -> pd.Series:
        natural = self._natural(values)
        return natural if dtype.endswith("category") else native.restored(natural, dtype)

    def measured(self, series: pd.Series) -> pd.Series:
        coded = self.coded(series)
        return pd.Series(np.where(coded < MARK, coded, np.nan), series.index)

    def coded(self, series: pd.Series) -> np.ndarray:
        plain = self.plain(series)
        values, worded = split(plain)
        coded = values.copy() if self.decimals is None else values.round(self.decimals)
        for number, mark in enumerate(self.marks, 1):
            if isinstance(mark, str):
                coded[worded & (plain == mark).to_numpy()] = number * MARK
            else:
                coded[plain.isna() if np.isnan(mark) else values == mark] = number * MARK
        return coded

    def decode(self, coded: tf.Tensor, key: tf.Tensor) -> dict[str, tf.Tensor]:
        marks = tf.cast(tf.round(coded / MARK), tf.int32)
        values = np.array([0, *(np.nan if isinstance(m, str) else m for m in self.marks)], float)
        decoded = {"": self._exported(tf.where(marks > 0, tf.gather(values, marks), coded))}
        texts = ["", *(each if isinstance(each, str) else "" for each in self.marks)]
        return decoded | ({"_special": tf.gather(texts, marks)} if self.is_worded else {})

    def _exported(self, values: tf.Tensor) -> tf.Tensor:
        whole = self.kind == "integer" and not self.missing and not self.is_worded
        return tf.cast(values, tf.int64) if whole else values

    def _imported(self, decoded: np.ndarray) -> np.ndarray:
        return decoded.astype(float)

    def collect(self, decoded: dict[str, np.ndarray], used: set[bytes]) -> pd.Series:
        plain = pd.Series(self._imported(decoded[""]))
        if self.is_worded:
            texts = pd.Series(decoded["_special"]).map(bytes.decode)
            # An empty cell is special where most missing cells have a word. It has no text to send.
            blank = "" in self.specials and not self.missing
            plain = plain.astype(object).mask((texts != "") | (plain.isna() & blank), texts)
        return self.series(plain)

    def from_export(self, texts: tf.Tensor) -> tf.Tensor:
        coded = self._from_text(texts)
        for number, mark in enumerate(self.marks, 1):
            same = texts == mark if isinstance(mark, str) else coded == np.float64(mark)
            coded = tf.where(same, np.float64(number * MARK), coded)
        return coded

    def _from_text(self, texts: tf.Tensor) -> tf.Tensor:
        valid = tf.strings.regex_full_match(texts, r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?")
        return tf.strings.to_number(tf.where(valid, texts, "nan"), tf.float64)


class Dates(Numbers):
    """Dates and timestamps, in seconds since 1970 on the file's own clock."""

    family = "date"

    @staticmethod
    def _decimals(values: np.ndarray, spelling: Spelling) -> int:
        return next((d for d in (0, 3) if (np.abs(values.round(d) - values) < 5e-7).all()), 6)

    @staticmethod
    def _placeholders(distinct: np.ndarray, counts: np.ndarray) -> list[float]:
        """Such as 9999-12-31 or 1900-01-01: the first or last day of a year, far from the rest."""
        days = distinct.astype("int64").astype("datetime64[s]").astype("datetime64[D]")
        turn = (days + 1).astype("datetime64[Y]") != (days - 2).astype("datetime64[Y]")
        turn |= (days + 2).astype("datetime64[Y]") != days.astype("datetime64[Y]")
        others = distinct[~turn]
        if len(others) < 2:
            endless = days > np.datetime64("2900")
            return [] if endless.all() else distinct[endless].tolist()
        reach = max(np.ptp(others) / 3, 8 * 365 * DAY)
        far = (distinct < others[0] - reach) | (distinct > others[-1] + reach)
        return distinct[far].tolist() if far.sum() <= 3 else []

    @staticmethod
    def _keeps_to_some(distinct: np.ndarray, counts: np.ndarray) -> bool:
        """Whether dates keep to certain days of the month, or to midnights a month or more
        apart.
        """
        days = distinct.astype("int64").astype("datetime64[s]").astype("datetime64[D]")
        if (distinct % DAY).any() or len(distinct) > _MOST_VALUES:
            return False
        # All months' last days count as one.
        of_month = ((days + 1) - (days + 1).astype("datetime64[M]")).astype(int)
        shares = np.sort(np.bincount(of_month, minlength=31))[::-1] / len(days)
        return bool(
            shares[0] == 1
            or (len(days) >= 25 and shares[:4].sum() > 0.6)
            or (len(days) >= 60 and shares[:10].sum() > 0.9)
        )

    def remarks(self) -> list[str]:
        first = self.spelling.first_year
        century = f"two-digit years are {first} to {first + 99} (set data.first_year)"
        return super().remarks() + [century] * ("%y" in self.spelling.date)

    @property
    def missing_mark(self) -> str | None:
        return "" if self.missing else None

    def _spell(self, value: float) -> str:
        return self.spelling.of_date(value)

    def parsed(self, texts: list[str]) -> dict[str, float]:
        return dates.parsed(texts, bool(self.spelling.day_first), self.spelling.first_year)[0]

    def _floats(self, series: pd.Series) -> pd.Series | None:
        if series.dtype != object and series.dtype.kind in "iuf":
            return self._of_objects(series.dropna()).reindex(series.index)
        return None if series.dtype == object else native.seconds(series)

    def _of_objects(self, cells: pd.Series) -> pd.Series:
        if (seconds := native.seconds(cells.infer_objects())) is not None:
            return seconds
        texts = cells.map(lambda each: str(each).removesuffix(".0"))
        return texts.map(self.parsed(texts.unique().tolist())).astype(float)

    def _moments(self, values: np.ndarray, kind: str) -> pd.Series:
        scale, unit = (1e6, "us") if self.decimals else (1, "s")
        ticks = np.nan_to_num(np.round(values * scale) if self.decimals else np.floor(values))
        return pd.Series(ticks.astype("int64").astype(f"{kind}[{unit}]")).where(~np.isnan(values))

    def _natural(self, values: np.ndarray) -> pd.Series:
        return self._moments(values, "datetime64")

    def _typed(self, values: np.ndarray, dtype: str) -> pd.Series:
        if "int" in dtype.lower() and "mixed" not in dtype:
            digits = pd.to_numeric(self._spelled(pd.Series(values))).astype("Int64")
            return native.restored(digits, dtype)
        return super()._typed(values, dtype)

    def measured(self, series: pd.Series) -> pd.Series:
        return self._natural(super().measured(series).to_numpy()).set_axis(series.index)

    def _exported(self, values: tf.Tensor) -> tf.Tensor:
        # A format from version 1 may show a clock that is always at midnight.
        known = [self.quantiles.knots[0], self.quantiles.step] if self.quantiles else self.choices
        timed = self.decimals is not None and any(c in self.spelling.date for c in "HI")
        return iso.dates(values, timed or bool(np.mod(known, DAY).any()), self.decimals or 0)

    def _imported(self, decoded: np.ndarray) -> np.ndarray:
        moments = decoded.astype("S").astype("datetime64[us]")
        return np.where(np.isnat(moments), np.nan, moments.astype("int64") / 1e6)

    def _from_text(self, texts: tf.Tensor) -> tf.Tensor:
        return iso.seconds(texts)


class Clocks(Dates):
    """Times of day and durations, in seconds. Those that came as text stay text."""

    family = "clock"
    missing_mark = Numbers.missing_mark
    _exported, _imported, _from_text = Numbers._exported, Numbers._imported, Numbers._from_text  # noqa: SLF001

    @staticmethod
    def _placeholders(distinct: np.ndarray, counts: np.ndarray) -> list[float]:
        return []

    @staticmethod
    def _keeps_to_some(distinct: np.ndarray, counts: np.ndarray) -> bool:
        return False

    def _spell(self, value: float) -> str:
        return (self.spelling.of_date if self.kind == "time" else self.spelling.of_duration)(value)

    def parsed(self, texts: list[str]) -> dict[str, float]:
        return (clocks.times if self.kind == "time" else clocks.durations)(texts)[0]

    def _natural(self, values: np.ndarray) -> pd.Series:
        return self._moments(values, "timedelta64")

    def _series(self, plain: Any, dtype: str | None) -> pd.Series:
        return (
            super()._series(plain, dtype)
            if dtype
            else self._spelled(pd.Series(plain)).reset_index(drop=True).infer_objects()
        )

    def measured(self, series: pd.Series) -> pd.Series:
        return Numbers.measured(self, series) / 3600
