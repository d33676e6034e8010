"""One column of a table: its possible values, and the way to them from a network's numbers."""

import dataclasses
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.special
import tensorflow as tf

from keras_kgan import _checks
from keras_kgan.sampling.calendar import iso_dates
from keras_kgan.sampling.spelling import Spelling, guarded

KINDS = ("number", "integer", "category", "boolean", "date")
_FEW_VALUES = 10
_KNOTS = 1025
_MOST_DECIMALS = 12


def as_seconds(moments: pd.Series) -> pd.Series:
    """Whole seconds since 1970 on the moments' own clock, as floats with NaN for missing."""
    naive = moments.dt.tz_localize(None).dt.as_unit("s")
    return naive.astype("int64").astype(float).where(moments.notna())


@dataclasses.dataclass(frozen=True)
class Column:
    """A column is a choice among `choices`, or a normal score that `knots` turn into a value.

    Inside, a category or a boolean is text, and anything else is a float; a date counts seconds.

    Attributes:
        name: The header.
        kind: One of `KINDS`.
        missing: Whether cells may be missing.
        spelling: How the file wrote it.
        choices: The values of a category, a boolean, or a column with few different numbers.
        knots: Otherwise, the values at evenly spaced normal scores from −`reach` to `reach`.
        reach: The normal score of the largest value.
        decimals: The most decimals that a value has, or `None` if they are not rounded.
        step: If they are, all values differ by multiples of this many last places.
        dtype: The pandas type, if the column came from a DataFrame.
        originals: The DataFrame's own value for each choice, if that is not text.
    """

    name: str | int
    kind: str
    missing: bool
    spelling: Spelling
    choices: list[Any] = dataclasses.field(default_factory=list)
    knots: list[float] = dataclasses.field(default_factory=list)
    reach: float = 0.0
    decimals: int | None = None
    step: int = 1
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
            fields |= _quantiles(present.to_numpy())
        return cls(name, kind, len(present) < len(values), spelling, **fields)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        _checks.one_of("kind", config["kind"], KINDS)
        fields = dict(config)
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
        """How many ways its choice can go. With `knots`, the choice is whether it is missing."""
        return 2 * self.missing if self.knots else len(self.choices) + self.missing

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
        if self.knots:
            return values.isna().to_numpy(int)
        return np.where(
            values.isna(), len(self.choices), pd.Index(self.choices).get_indexer(values)
        )

    def scores(self, values: pd.Series, places: np.ndarray) -> np.ndarray:
        """Normal scores. Equal values share a span of them, in which `places` run from 0 to 1."""
        knots, numbers = np.array(self.knots), values.to_numpy(float)
        half = (
            np.spacing(abs(numbers)) if self.decimals is None else self.step / 10**self.decimals / 2
        )
        ladder = np.linspace(-self.reach, self.reach, len(knots))
        low, high = (
            scipy.special.ndtr(np.interp(numbers + h, knots, ladder)) for h in (-half, half)
        )
        spread = np.where(np.isnan(numbers), places, low + places * (high - low))
        return scipy.special.ndtri(spread).clip(-self.reach, self.reach)

    def decode(self, score: tf.Tensor | None, code: tf.Tensor | None) -> tf.Tensor:
        """What an export returns: text with "" for missing, int64, or float64 with NaN."""
        if self.is_text:
            return tf.gather([*self.choices, ""], code)
        if score is None:
            values = tf.gather(np.array([*self.choices, np.nan]), code)
        else:
            values = self._quantile(tf.cast(score, tf.float64))
            if code is not None:
                values = tf.where(code == 1, np.float64("nan"), values)
        if self.kind == "date":
            timed = np.any(
                np.mod([*self.choices, *self.knots[:1], self.step * bool(self.knots)], 86400)
            )
            return iso_dates(values, bool(timed))
        return tf.cast(values, tf.int64) if self.kind == "integer" and not self.missing else values

    def collect(self, decoded: np.ndarray) -> pd.Series:
        """From what `decode` gives to the column of a DataFrame."""
        if self.kind == "date":
            return self.series(as_seconds(pd.Series(decoded.astype(str).astype("datetime64[s]"))))
        if self.is_text:
            return self.series(pd.Series(decoded).map({c.encode(): c for c in self.choices}))
        return self.series(decoded)

    def _quantile(self, score: tf.Tensor) -> tf.Tensor:
        knots, last = np.array(self.knots), len(self.knots) - 1
        place = tf.clip_by_value((score / self.reach + 1) / 2, 0, 1) * last
        below = tf.minimum(tf.floor(place), last - 1)
        low, high = (tf.gather(knots, tf.cast(below, tf.int32) + up) for up in (0, 1))
        values = tf.minimum(low + (place - below) * (high - low), high)
        if self.decimals is None:
            return values
        scale, first = 10.0**self.decimals, np.round(knots[0] * 10.0**self.decimals)
        ticks = first + tf.round((values * scale - first) / self.step) * self.step
        # In a graph, `/ 100` becomes `* 0.01`, which turns 0.35 into 0.35000000000000003.
        return tf.math.divide_no_nan(ticks, np.float64(scale))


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


def _quantiles(numbers: np.ndarray) -> dict[str, Any]:
    reach = -float(scipy.special.ndtri(0.5 / len(numbers)))
    chances = scipy.special.ndtr(np.linspace(-reach, reach, min(_KNOTS, 2 * len(numbers))))
    knots = np.sort(numbers)[(chances * len(numbers)).astype(int)]
    fields = {"knots": knots.tolist(), "reach": reach}
    for decimals in range(_MOST_DECIMALS + 1):
        ticks = np.round(numbers * 10.0**decimals)
        if np.abs(ticks).max() < 2**53 and (ticks / 10.0**decimals == numbers).all():
            step = np.gcd.reduce((ticks - ticks.min()).astype(np.int64))
            return fields | {"decimals": decimals, "step": int(step)}
    return fields
