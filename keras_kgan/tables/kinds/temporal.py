"""What dates, times and durations share. Their plain values are seconds."""

from typing import ClassVar

import numpy as np
import pandas as pd

from keras_kgan.tables.io import pandas_types
from keras_kgan.tables.kinds.base import Parsed
from keras_kgan.tables.kinds.quantities import Quantity
from keras_kgan.tables.kinds.spelling import Spelling

HOUR, DAY, WEEK = 3600, 86_400, 604_800


class Temporal(Quantity):
    _numpy_type: ClassVar[str] = "timedelta64"

    @classmethod
    def from_pandas(cls, series: pd.Series, asked: str | None) -> Parsed | None:
        if not series.count() or pandas_types.temporal_kind(series) != cls.names[0]:
            return None
        values = pandas_types.seconds(series)
        clock = "%H:%M:%S.%6f" if (values.dropna() % 1).any() else "%H:%M:%S"
        return Parsed(cls.names[0], values, Spelling(date=cls._standard_format(clock, values)))

    @staticmethod
    def _standard_format(clock: str, values: pd.Series) -> str:
        """How values that had no spelling are written. `clock` is their format within a day."""
        return clock

    @staticmethod
    def _decimals(values: np.ndarray) -> int:
        """Seconds, milliseconds or microseconds."""
        return next((d for d in (0, 3) if (np.abs(values.round(d) - values) < 5e-7).all()), 6)

    def _floats(self, series: pd.Series) -> pd.Series:
        if pandas_types.temporal_kind(series := series.infer_objects()):
            return pandas_types.seconds(series)
        # Such as the integer 20240131.
        texts = series.dropna().map(lambda each: str(each).removesuffix(".0"))
        return texts.map(self.parse(texts.unique().tolist())).astype(float).reindex(series.index)

    def _natural(self, values: np.ndarray) -> pd.Series:
        ticks, unit = (np.round(values * 1e6), "us") if self.decimals else (np.floor(values), "s")
        typed = np.nan_to_num(ticks).astype("int64").astype(f"{self._numpy_type}[{unit}]")
        return pd.Series(typed).where(~np.isnan(values))

    def _in_type(self, values: np.ndarray, dtype: str) -> pd.Series:
        if "int" in dtype.lower() and "mixed" not in dtype:
            digits = pd.to_numeric(self._spelled(pd.Series(values))).astype("Int64")
            return pandas_types.restored(digits, dtype)
        return super()._in_type(values, dtype)
