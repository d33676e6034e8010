"""What numbers, dates, times and durations share: they have an order, and new ones are made."""

import dataclasses
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import tensorflow as tf

from keras_kgan.tables import coding
from keras_kgan.tables.io import pandas_types
from keras_kgan.tables.io.text import means_missing
from keras_kgan.tables.kinds import precision
from keras_kgan.tables.kinds.base import OTHER, Column, Parsed
from keras_kgan.tables.kinds.cells import Reading, TextCells
from keras_kgan.tables.kinds.quantiles import Quantiles
from keras_kgan.tables.kinds.spelling import Spelling
from keras_kgan.tables.subjects.sharing import SEVERAL

MOST_CHOICES = 10_000
# A one-shot generator draws a set of up to this many values as categories.
_FEW_CHOICES = 10
_SCALE_STEPS = 30
_PLAIN_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?"


def is_limited(counts: np.ndarray) -> bool:
    """Whether values with these counts are a limited set, which a new row would hardly add to."""
    rows, seen_once = counts.sum(), (counts == 1).sum()
    are_few = len(counts) <= max(min(50, rows // 4), 1)
    return bool(are_few or (len(counts) <= MOST_CHOICES and seen_once <= 0.05 * rows))


def _split(plain: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Plain values as floats, and where they are text."""
    if plain.dtype != object:
        return plain.to_numpy(float, na_value=np.nan), np.zeros(len(plain), bool)
    is_text = np.fromiter((isinstance(each, str) for each in plain), bool, len(plain))
    return plain.mask(is_text | plain.isna(), np.nan).to_numpy(float), is_text


def is_scale(distinct: np.ndarray, step: float) -> bool:
    """Whether a limited set is like a rating, whose ends are no secret."""
    # Any two values are one step apart.
    return bool(np.ptp(distinct) <= _SCALE_STEPS * (step if len(distinct) > 2 else min(step, 1)))


def clipped_count(subjects: int) -> int:
    """The extremes are clipped to the value of the subject who is so far from each end."""
    return min(max(subjects // 40, 2), SEVERAL) if subjects >= 8 else 1


def _usual_range(
    distinct: np.ndarray, counts: np.ndarray, decimals: int | None
) -> tuple[float, float]:
    """Without the lowest and highest few. `decimals` are those of a limited set, if it is one."""
    if len(distinct) < (3 if decimals is None else 2):
        return -np.inf, np.inf
    step = None if decimals is None else precision.step(distinct, decimals) / 10**decimals
    if step is not None and is_scale(distinct, step):
        return -np.inf, np.inf
    values, few = distinct.repeat(counts), clipped_count(counts.sum())
    return values[few - 1], values[-few]


def _between(values: np.ndarray, decimals: int | None) -> np.ndarray:
    """The points halfway between neighbours. Quantiles of those hold no one subject's value."""
    values = np.sort(values)
    middles = (values[1:] + values[:-1]) / 2
    if decimals is None:
        return middles
    step = precision.step(values, decimals) / 10**decimals
    return (values[0] + np.round((middles - values[0]) / step) * step).round(decimals)


@dataclasses.dataclass(frozen=True)
class Quantity(Column):
    """A kind of quantity gives at least `names`, `readings`, `parse` and `_spell`.

    Attributes:
        decimals: How many the values have, or `None` if they are not rounded.
        as_typed: For a limited set, the texts that `spelling` would write otherwise.
    """

    decimals: int | None = None
    as_typed: dict[str, str] = dataclasses.field(default_factory=dict)

    dimension = "number"
    # An example of a condition, for the page.
    hint: ClassVar[str] = ">10"

    @classmethod
    def readings(cls, cells: TextCells) -> dict[Any, Reading]:
        """How the cells can be read. With more than one way, see `TextCells.chosen_reading`."""
        raise NotImplementedError

    def parse(self, texts: list[str]) -> dict[str, float]:
        """The value of each text that is spelled as this column is."""
        raise NotImplementedError

    def parse_each(self, texts: list[str]) -> dict[str, float]:
        """The same, where no text changes how another is read. A private run relies on that."""
        return self.parse(texts)

    def _spell(self, value: float) -> str:
        raise NotImplementedError

    @classmethod
    def from_text(cls, cells: TextCells) -> Parsed | None:
        if not (cells.asked or cells.can_be(cls)):
            return None
        return cls._parsed(cells, cells.chosen_reading(cls))

    @classmethod
    def _parsed(cls, cells: TextCells, reading: Reading) -> Parsed:
        values = cells.values(reading.values, f"a {cls.names[0]}")
        return Parsed(cls.names[0], values, Spelling(cells.missing_text, **reading.spelling))

    @classmethod
    def fitted(cls, name: str | int, parsed: Parsed, given: pd.Series, min_count: int) -> Self:
        values, is_text = _split(parsed.values)
        is_counted = ~np.isnan(values) & (True if parsed.is_counted is None else parsed.is_counted)
        placeholders = cls._placeholders(*np.unique(values[is_counted], return_counts=True))
        is_ordinary = ~np.isnan(values) & ~np.isin(values, placeholders)
        decimals = cls._decimals(values[is_ordinary])
        values = values if decimals is None else values.round(decimals)
        distinct, counts = np.unique(values[is_ordinary & is_counted], return_counts=True)
        choices = distinct.tolist() if cls._is_limited(distinct, counts) else []
        are_few = len(choices) == len(distinct) <= _FEW_CHOICES
        low, high = _usual_range(distinct, counts, decimals if choices else None)
        choices = [each for each in choices if low <= each <= high]
        words = parsed.counted[is_text if parsed.is_counted is None else is_text[parsed.is_counted]]
        specials = {
            word if count >= min_count or means_missing(word) else OTHER
            for word, count in words.value_counts().items()
        }
        ranked = values[is_ordinary].clip(low, high)
        if not choices and len(distinct) > 2:
            own = values[is_ordinary & (is_counted | (parsed.subjects is None))]
            ranked = _between(own[(own >= low) & (own <= high)], decimals)
        column = cls(
            *(name, parsed.kind, bool(parsed.values.isna().any()), parsed.spelling, choices),
            quantiles=None if are_few else Quantiles.fitted(ranked, decimals),
            specials=[*sorted(specials), *placeholders],
            decimals=decimals,
        )
        if pd.api.types.infer_dtype(given) == "string":
            kept = np.isin(values, [*choices, *placeholders])
            pairs = pd.DataFrame({"value": values[kept], "text": given[kept].to_numpy()})
            commonest_last = pairs.value_counts(ascending=True).index
            usual = {column.spell(value): text for value, text in commonest_last}
            column.as_typed.update({key: text for key, text in usual.items() if key != text})
        return column

    @staticmethod
    def _decimals(values: np.ndarray) -> int | None:
        return precision.decimals(values)

    @staticmethod
    def _placeholders(distinct: np.ndarray, counts: np.ndarray) -> list[float]:
        """The values that are no measurements, such as −999."""
        return []

    @staticmethod
    def _is_limited(distinct: np.ndarray, counts: np.ndarray) -> bool:
        return is_limited(counts)

    def conformed(self, values: pd.Series, given: pd.Series) -> pd.Series:
        if values.dtype != object:
            return values
        missing = set(filter(means_missing, values.unique())) - set(self.specials)
        return values.mask(values.isin(missing)).infer_objects()

    def remarks(self) -> list[str]:
        cells = [repr(c if isinstance(c, str) else self.spell(c)) for c in self.specials]
        return [f"special cells {', '.join(cells)}"] if cells else []

    def within(self, low: float, high: float) -> Self:
        """The column without its distribution, and with no value outside these bounds."""
        kept = [each for each in self.choices if low <= each <= high]
        kept += [each for each in self.specials if not isinstance(each, str)]
        texts = {key: self.as_typed[key] for key in map(self._spell, kept) if key in self.as_typed}
        return dataclasses.replace(self, choices=[], quantiles=None, as_typed=texts)

    def spell(self, value: float) -> str:
        text = self._spell(float(value))
        return self.as_typed.get(text, text)

    def plain(self, series: pd.Series) -> pd.Series:
        series = pandas_types.without_arrow(series)
        if series.dtype.kind in "iufmM" or isinstance(series.dtype, pd.PeriodDtype):
            return self._floats(series)
        codes, distinct = pd.factorize(series.astype(object))
        cells = pd.Series(distinct, dtype=object)
        is_text = np.array([isinstance(each, str) for each in cells], bool)
        found = self.parse([each for each in cells[is_text] if each not in self.specials])
        cells[is_text] = [found.get(each, each) for each in cells[is_text]]
        if not is_text.all():
            cells[~is_text] = self._floats(cells[~is_text]).tolist()
        return pd.Series(np.array([*cells, np.nan], object)[codes], series.index).infer_objects()

    def _floats(self, series: pd.Series) -> pd.Series:
        """The plain values of cells of which none is text."""
        return pandas_types.floats(series)

    def _series(self, plain: Any, dtype: str | None) -> pd.Series:
        plain = pd.Series(plain).reset_index(drop=True)
        if dtype in pandas_types.TEXTS:
            return pandas_types.from_texts(self._spelled(plain), dtype)
        values, is_text = _split(plain)
        is_natural = dtype is None or dtype.endswith("category")
        series = self._natural(values) if is_natural else self._in_type(values, str(dtype))
        if is_text.any() or self.has_special_text:
            return series.astype(object).mask(is_text, plain)
        return series

    def _natural(self, values: np.ndarray) -> pd.Series:
        """Values in the pandas type that suits the kind."""
        return pd.Series(values)

    def _in_type(self, values: np.ndarray, dtype: str) -> pd.Series:
        return pandas_types.restored(self._natural(values), dtype)

    def disclosed(self, series: pd.Series) -> pd.Series:
        if series.dtype != object:
            return series
        plain = self.plain(series)
        return series.mask(_split(plain)[1] & ~plain.isin(self.specials), OTHER)

    def measured(self, series: pd.Series) -> pd.Series:
        return pd.Series(coding.values_only(self.coded(series)), series.index)

    def coded(self, series: pd.Series) -> np.ndarray:
        plain = self.plain(series)
        values, is_text = _split(plain)
        coded = values.copy() if self.decimals is None else values.round(self.decimals)
        for code, mark in zip(coding.marks(len(self.marks)), self.marks, strict=True):
            if mark == OTHER:
                is_own = plain.isin([each for each in self.specials if each != OTHER]).to_numpy()
                coded[is_text & ~is_own] = code
            elif isinstance(mark, str):
                coded[is_text & (plain == mark).to_numpy()] = code
            else:
                coded[plain.isna() if np.isnan(mark) else values == mark] = code
        return coded

    def coded_condition(self, value: Any) -> float:
        cell = pd.Series([value], dtype=object)
        plain = self.plain(cell).iloc[0]
        if plain in self.specials or pd.isna(value):
            return self.coded(cell)[0]
        is_unread = isinstance(plain, str) or pd.isna(plain)
        return self._standard_value(str(value)) if is_unread else plain

    def _standard_value(self, text: str) -> float:
        """The value of a text that is not in the file's spelling, but in a standard one."""
        return float(self._values_in_graph(tf.constant([text]))[0])

    def control(self) -> dict[str, Any]:
        return {"hint": self.hint, "is_number": self.dimension == "number"}

    @property
    def missing_mark(self) -> str | None:
        return "NaN" if self.missing else None

    def decode(self, coded: tf.Tensor, key: tf.Tensor) -> dict[str, tf.Tensor]:
        mark = coding.mark_number(coded)
        placeholders = np.array([0.0, *(np.nan if isinstance(m, str) else m for m in self.marks)])
        values = self._exported(tf.where(mark > 0, tf.gather(placeholders, mark), coded))
        if not self.has_special_text:
            return {"": values}
        texts = ["", *(each if isinstance(each, str) else "" for each in self.marks)]
        return {"": values, "_special": tf.gather(texts, mark)}

    def _exported(self, values: tf.Tensor) -> tf.Tensor:
        return values

    def _imported(self, exported: np.ndarray) -> np.ndarray:
        return exported.astype(float)

    def collect(self, decoded: dict[str, np.ndarray], used: set[bytes]) -> pd.Series:
        plain = pd.Series(self._imported(decoded[""]))
        if self.has_special_text:
            texts = pd.Series(decoded["_special"]).map(bytes.decode)
            # An empty cell is special where most missing cells have a word. It has no text to send.
            is_blank = plain.isna() & ("" in self.specials and not self.missing)
            plain = plain.astype(object).mask((texts != "") | is_blank, texts)
        return self.series(plain)

    def coded_in_graph(self, texts: tf.Tensor) -> tf.Tensor:
        coded = self._values_in_graph(texts)
        for code, mark in zip(coding.marks(len(self.marks)), self.marks, strict=True):
            is_mark = texts == mark if isinstance(mark, str) else coded == np.float64(mark)
            coded = tf.where(is_mark, code, coded)
        return coded

    def condition_text(self, coded: float, extent: float) -> str:
        plain = self.marks[round(coded / coding.MISSING) - 1] if coding.is_mark(coded) else coded
        if isinstance(plain, str):
            return plain
        return "" if np.isnan(plain) else self._standard_text(float(plain), extent)

    def _standard_text(self, value: float, extent: float) -> str:
        """The inverse of `_values_in_graph`."""
        return np.format_float_positional(value, trim="-")

    def _values_in_graph(self, texts: tf.Tensor) -> tf.Tensor:
        is_number = tf.strings.regex_full_match(texts, _PLAIN_NUMBER)
        return tf.strings.to_number(tf.where(is_number, texts, "nan"), tf.float64)
