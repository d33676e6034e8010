"""Points as a kind of data: any array of numbers, and the 2D mixtures."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from keras_kgan import _files
from keras_kgan.core.sampling.codecs import ScaleCodec
from keras_kgan.modality import arrays
from keras_kgan.modality.base import Modality
from keras_kgan.modality.examples import Data
from keras_kgan.points import plots
from keras_kgan.points.judge import PointsJudge
from keras_kgan.points.mixtures import MIXTURES
from keras_kgan.reading import DataSettings
from keras_kgan.tables import reading as table_reading

_LONG_ROW = 16


class Points(Modality):
    name, recipes, judge = "points", ("okgan-points",), PointsJudge
    settings = ("split", "labels", "value_range", "standardize")
    suffixes, downloads = (".png", ".npy", ".csv"), (".csv",)
    view = Path(__file__).with_name("view.js")

    @classmethod
    def read(cls, source: Any, settings: DataSettings) -> Data | None:
        is_mixture = isinstance(source, str) and source in MIXTURES
        return cls.of_array(MIXTURES[source]().points(), settings) if is_mixture else None

    @classmethod
    def of_array(cls, array: np.ndarray, settings: DataSettings) -> Data:
        if settings.value_range is not None:
            return Data(array, arrays.range_codec(array, settings, cls.name))
        is_fitted = settings.standardize
        return Data(array, ScaleCodec.fitted(array) if is_fitted else ScaleCodec(array.shape[1:]))

    def read_like(self, source: Any, settings: DataSettings) -> Data | None:
        """A table's columns of numbers serve as points."""
        is_table = isinstance(source, pd.DataFrame) or table_reading.is_table(source)
        if not is_table or len(self.units.shape) != 1:
            return None
        points = table_reading.read(source, settings).frame.select_dtypes("number").to_numpy(float)
        return Data(points, ScaleCodec(points.shape[1:]))

    def fine_tuning(self, settings: DataSettings) -> None:
        return None

    def remarks(self, data: Data, settings: DataSettings) -> list[str]:
        if settings.kind or math.prod(data.shape) < _LONG_ROW:
            return []
        return [
            "  Points have no order among their values. If each example is a signal in time, give "
            "the shape (n, length, channels), or --set data.kind=signals."
        ]

    def picture(self, samples: np.ndarray, real: np.ndarray | None = None) -> Any:
        return plots.scatter(samples, real)

    def write(self, parts: Iterable[np.ndarray], path: Path, names: Iterable[str]) -> None:
        columns = range(math.prod(self.units.shape))
        with _files.replacing(path) as partial, partial.open("w") as file:
            print(*(f"x{column}" for column in columns), sep=",", file=file)
            for points in parts:
                np.savetxt(file, points.reshape(len(points), -1), "%s", ",")

    def shown(self, samples: np.ndarray) -> Any:
        return samples.reshape(len(samples), -1)[:, :2].tolist()
