"""One column of a table. A cell has four forms:

- in a DataFrame, where it has the user's own type;
- as text, spelled as the file had it;
- plain: a float (dates and times in seconds), or text, or NaN for missing;
- coded: a float64 that networks and exports work with. It is a quantity, or the number of a choice,
  or a multiple of `MARK` for a missing or special cell, or NaN for what the column never had.
"""

import dataclasses
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import tensorflow as tf

from keras_kgan.tables import native
from keras_kgan.tables.cells import Typed
from keras_kgan.tables.quantiles import Quantiles
from keras_kgan.tables.spelling import Spelling, guarded

MARK = 2.0**1000
OTHER = "(other)"
MANY, RARE = 100, 4


@dataclasses.dataclass(frozen=True)
class Column:
    """A column of categories or booleans, and the base of the other kinds.

    Attributes:
        name: The header.
        kind: One of `columns.KINDS`.
        missing: Whether cells may be missing.
        spelling: How the file wrote it.
        choices: Its values, if it repeats a limited set of them.
        quantiles: The distribution of a quantity, for a one-shot generator.
        dtype: The pandas type, if the column came from a DataFrame.
        originals: The DataFrame's own value for each choice, if that is not text.
        levels: All the categories of a categorical type.
        arrow: The Arrow type that it had in a DataFrame or a Parquet file.
        in_arrow: Whether it had that in a DataFrame.
        specials: The cells that stand among quantities and are none: text, or a placeholder.
    """

    name: str | int
    kind: str
    missing: bool
    spelling: Spelling
    choices: list[Any] = dataclasses.field(default_factory=list)
    quantiles: Quantiles | None = None
    dtype: str | None = None
    originals: list[Any] | None = None
    levels: list[Any] | None = None
    arrow: str | None = None
    in_arrow: bool = False
    specials: list[str | float] = dataclasses.field(default_factory=list)

    # Columns of one family can be compared. Categories have none.
    family: ClassVar[str | None] = None
    is_learned: ClassVar[bool] = True

    @classmethod
    def fitted(cls, name: str | int, typed: Typed, given: pd.Series, min_count: int) -> Self:
        """The column that has these values. `given` is how the user gave them."""
        present = typed.values.dropna()
        counts = present.value_counts()
        kept = counts.index[counts >= min(min_count, counts.max())] if len(counts) else counts.index
        firsts = present[~present.duplicated() & present.isin(kept)].sort_values()
        if len(firsts) > MANY:
            # The rare ones lie together at the end, where they can share a bin.
            firsts = firsts.sort_values(key=lambda each: each.map(counts) < RARE, kind="stable")
        fields: dict[str, Any] = {}
        if isinstance(given.dtype, pd.CategoricalDtype):
            firsts = firsts[given[firsts.index].sort_values().index]
            if len(kept) == len(counts) and _are_json(levels := given.dtype.categories.tolist()):
                fields["levels"] = levels
        originals = given[firsts.index].tolist()
        if _are_json(originals) and originals != firsts.tolist():
            fields["originals"] = originals
        # Without a stand-in for many folded rows, all the other shares would swell.
        choices = firsts.tolist()
        if counts[kept].sum() < 0.95 * len(present) and "originals" not in fields:
            choices = [*(each for each in choices if each != OTHER), OTHER]
        return cls(name, typed.kind, len(present) < len(given), typed.spelling, choices, **fields)

    def remarks(self) -> list[str]:
        """What the user should know of how it was read."""
        return []

    @property
    def marks(self) -> list[Any]:
        """The plain values of the cells that are coded as 1, 2, ... times `MARK`."""
        return [np.nan] * self.missing + self.specials

    @property
    def is_worded(self) -> bool:
        """Whether text stands among its quantities."""
        return any(isinstance(each, str) for each in self.specials)

    @property
    def missing_mark(self) -> str | None:
        """What an export returns for a missing cell, if the column has any."""
        return "" if self.missing else None

    def plain(self, series: pd.Series) -> pd.Series:
        """From a DataFrame's column."""
        return native.as_text(series).where(series.notna())

    def matched(self, series: pd.Series) -> pd.Series:
        """Another table's cells as plain values. True is TRUE there, and 3.0 is 3."""
        plain = self.plain(series)
        alike = {each.casefold().removesuffix(".0"): each for each in self.choices}
        unseen = (
            set(plain.dropna().unique()) - set(self.choices)
            if self.kind == "boolean" or self.originals
            else ()
        )
        return plain.replace({e: alike.get(e.casefold().removesuffix(".0"), e) for e in unseen})

    def series(self, plain: Any, own_type: bool = True) -> pd.Series:
        """To a DataFrame's column, in the type that the user's had, or else in a natural one."""
        series = self._series(plain, self.dtype if own_type else None)
        if own_type and self.in_arrow and self.arrow:
            return pd.Series(pd.arrays.ArrowExtensionArray(native.as_arrow(series, self.arrow)))
        return series

    def _series(self, plain: Any, dtype: str | None) -> pd.Series:
        series = pd.Series(np.asarray(plain, object), dtype=object)
        if dtype is None:
            return series.infer_objects()
        if self.originals:
            own = dict(zip(self.choices, self.originals, strict=True))
            series = pd.Series([own.get(each, each) for each in series], dtype=object)
        if dtype.endswith("category"):
            levels = self.levels or self.originals or self.choices
            levels = list(dict.fromkeys([*levels, *series.dropna()]))
            return series.astype(pd.CategoricalDtype(levels, dtype != "category"))
        return series if dtype.startswith("objects") else series.astype(dtype)

    def measured(self, series: pd.Series) -> pd.Series:
        """For plots and scores: text, or numbers or dates with nothing else among them."""
        return self.plain(series)

    def texts(self, series: pd.Series, safe: bool = True) -> pd.Series:
        """The cells as the file would have them, and if `safe` as a spreadsheet will not run."""
        texts = self._spelled(self.plain(series), guarded if safe else str)
        return texts.fillna(self.spelling.missing) if safe else texts

    def _spelled(self, plain: pd.Series, finish: Any = str) -> pd.Series:
        codes, values = pd.factorize(plain)
        texts = [finish(each) if isinstance(each, str) else self.spell(each) for each in values]
        return pd.Series(np.array([*texts, None], object)[codes], plain.index, object)

    def spell(self, value: float) -> str:
        """A quantity as text."""
        raise NotImplementedError

    def coded(self, series: pd.Series) -> np.ndarray:
        plain = self.plain(series)
        places = pd.Index(self.choices, dtype=object).get_indexer(plain)
        unseen = len(self.choices) - 1 if self.choices[-1:] == [OTHER] else np.nan
        absent = MARK if self.missing else np.nan
        return np.where(plain.isna(), absent, np.where(places < 0, unseen, places))

    def decode(self, coded: tf.Tensor, key: tf.Tensor) -> dict[str, tf.Tensor]:
        """What an export returns, by the suffix of its name. `key` is a random int64 a row."""
        places = tf.cast(tf.minimum(coded, len(self.choices)), tf.int32)
        return {"": tf.gather([*self.choices, ""], places)}

    def collect(self, decoded: dict[str, np.ndarray], used: set[bytes]) -> pd.Series:
        """From what `decode` gives to a DataFrame's column. `used` is kept between chunks."""
        return self.series(pd.Series(decoded[""]).map({c.encode(): c for c in self.choices}))

    def from_export(self, texts: tf.Tensor) -> tf.Tensor:
        """Coded values for texts that are spelled as `decode` gives them, or else NaN."""
        same = texts[:, None] == tf.constant(self.choices, tf.string)
        places = tf.cast(
            tf.argmax(tf.pad(tf.cast(same, tf.int32), [[0, 0], [0, 1]]), 1), tf.float64
        )
        return tf.where(tf.reduce_any(same, 1), places, np.float64("nan"))


def _are_json(values: list[Any]) -> bool:
    return all(isinstance(value, str | bool | int | float) for value in values)
