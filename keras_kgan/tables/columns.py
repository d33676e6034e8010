"""One column of a table: its possible values, and the way to them from a network's numbers."""

import dataclasses
from typing import Any, Self

import numpy as np
import pandas as pd
import tensorflow as tf

from keras_kgan import _checks
from keras_kgan.tables.calendar import iso_dates
from keras_kgan.tables.quantiles import Quantiles
from keras_kgan.tables.spelling import Spelling, guarded

KINDS = ("number", "integer", "category", "boolean", "date")
_FEW_VALUES = 10


def as_seconds(moments: pd.Series) -> pd.Series:
    """Whole seconds since 1970 on the moments' own clock, as floats with NaN for missing."""
    naive = moments.dt.tz_localize(None).dt.as_unit("s")
    return naive.astype("int64").astype(float).where(moments.notna())


@dataclasses.dataclass(frozen=True)
class Column:
    """A column is a choice among `choices`, or a score that `quantiles` turn into a value.

    Inside, a category or a boolean is text, and anything else is a float; a date counts seconds.

    Attributes:
        name: The header.
        kind: One of `KINDS`.
        missing: Whether cells may be missing.
        spelling: How the file wrote it.
        choices: The values of a category, a boolean, or a column with few different numbers.
        quantiles: Otherwise, the distribution of its numbers.
        dtype: The pandas type, if the column came from a DataFrame.
        originals: The DataFrame's own value for each choice, if that is not text.
    """

    name: str | int
    kind: str
    missing: bool
    spelling: Spelling
    choices: list[Any] = dataclasses.field(default_factory=list)
    quantiles: Quantiles | None = None
    dtype: str | None = None
    originals: list[Any] | None = None

    @classmethod
    def fitted(
        cls, name: str | int, kind: str, values: pd.Series, spelling: Spelling, like: pd.Series
    ) -> Self:
        """The column that has these `values`. `like` is how the user gave them."""
        present = values.dropna()
        fields: dict[str, Any] = {"dtype": _dtype(like, kind)}
        if kind in ("category", "boolean"):
            fields |= _categories(present, like[present.index])
        elif present.nunique() <= min(_FEW_VALUES, max(len(present) // 5, 1)):
            fields["choices"] = np.unique(present).tolist()
        else:
            fields["quantiles"] = Quantiles.fitted(present.to_numpy())
        return cls(name, kind, len(present) < len(values), spelling, **fields)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        _checks.one_of("kind", config["kind"], KINDS)
        fields = dict(config)
        fields["quantiles"] = fields["quantiles"] and Quantiles(**fields["quantiles"])
        return cls(spelling=Spelling(**fields.pop("spelling")), **fields)

    @property
    def is_text(self) -> bool:
        return self.kind in ("category", "boolean")

    @property
    def missing_mark(self) -> str | None:
        """What an export returns for a missing cell, if the column has any."""
        return None if not self.missing else "" if self.is_text or self.kind == "date" else "NaN"

    @property
    def options(self) -> int:
        """How many ways its choice can go. With `quantiles`, it is present or missing."""
        return 2 * self.missing if self.quantiles else len(self.choices) + self.missing

    def inner(self, series: pd.Series) -> pd.Series:
        """The inverse of `series`."""
        if self.is_text:
            return series.astype(object).map(str).where(series.notna())
        return as_seconds(series) if self.kind == "date" else series.astype(float)

    def series(self, values: Any, own_type: bool = True) -> pd.Series:
        """Text or floats as the column of a DataFrame, in the type that the user's had."""
        series = pd.Series(np.asarray(values, object if self.is_text else float))
        if self.kind == "date":
            whole = series.fillna(0).to_numpy().astype("int64").astype("datetime64[s]")
            series = pd.Series(whole).where(series.notna())
        elif self.kind == "integer":
            series = series.astype("Int64" if self.missing or series.hasnans else "int64")
        if not (own_type and self.dtype):
            return series.infer_objects()
        if self.originals:
            series = series.map(dict(zip(self.choices, self.originals, strict=True)))
        if self.dtype.endswith("category"):
            ordered = self.dtype != "category"
            return series.astype(pd.CategoricalDtype(self.originals or self.choices, ordered))
        if zone := getattr(pd.api.types.pandas_dtype(self.dtype), "tz", None):
            standard = np.zeros(len(series), bool)
            series = series.dt.tz_localize(zone, ambiguous=standard, nonexistent="shift_forward")
        return series.astype(self.dtype)

    def texts(self, series: pd.Series) -> pd.Series:
        """The cells as the file would have them, safe to open in a spreadsheet."""
        spell = {"date": self.spelling.of_date}.get(self.kind, self.spelling.of_number)
        cells = series if self.kind == "date" else self.inner(series)
        spelled = cells.map(guarded if self.is_text else spell, na_action="ignore")
        return spelled.astype(object).where(series.notna(), self.spelling.missing)

    def codes(self, values: pd.Series) -> np.ndarray:
        """Which option each value takes. A value that the column never had takes none, −1."""
        if self.quantiles:
            return values.isna().to_numpy(int)
        return np.where(
            values.isna(), len(self.choices), pd.Index(self.choices).get_indexer(values)
        )

    def decode(self, score: tf.Tensor | None, code: tf.Tensor | None) -> tf.Tensor:
        """What an export returns: text with "" for missing, int64, or float64 with NaN."""
        if self.is_text:
            return tf.gather([*self.choices, ""], code)
        if self.quantiles is None:
            values = tf.gather(np.array([*self.choices, np.nan]), code)
        else:
            values = self.quantiles.values(score)
            if code is not None:
                values = tf.where(code == 1, np.float64("nan"), values)
        if self.kind == "date":
            found = self.quantiles
            seconds = [found.knots[0], found.step] if found else self.choices
            return iso_dates(values, bool(np.mod(seconds, 86400).any()))
        return tf.cast(values, tf.int64) if self.kind == "integer" and not self.missing else values

    def collect(self, decoded: np.ndarray) -> pd.Series:
        """From what `decode` gives to the column of a DataFrame."""
        if self.kind == "date":
            return self.series(as_seconds(pd.Series(decoded.astype(str).astype("datetime64[s]"))))
        if self.is_text:
            return self.series(pd.Series(decoded).map({c.encode(): c for c in self.choices}))
        return self.series(decoded)


def _dtype(like: pd.Series, kind: str) -> str | None:
    """The name of a type that is worth restoring. Text that was parsed takes its natural type."""
    if isinstance(like.dtype, pd.CategoricalDtype):
        return ("ordered " * like.dtype.ordered + "category") if kind == "category" else None
    types = pd.api.types
    if like.dtype == object:
        return "object" if types.infer_dtype(like) == "boolean" else None
    dated = types.is_datetime64_any_dtype(like) and kind == "date"
    numeric = types.is_numeric_dtype(like) and kind != "date"
    return str(like.dtype) if dated or numeric else None


def _categories(texts: pd.Series, like: pd.Series) -> dict[str, Any]:
    firsts = texts[~texts.duplicated()]
    if isinstance(like.dtype, pd.CategoricalDtype):
        firsts = firsts[like[firsts.index].sort_values().index]
    else:
        firsts = firsts.sort_values()
    originals = like[firsts.index].tolist()
    plain = originals and all(isinstance(value, bool | int | float) for value in originals)
    return {"choices": firsts.tolist(), "originals": originals if plain else None}
