"""Signals as a kind of data."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from keras_kgan import reading
from keras_kgan.modality import arrays
from keras_kgan.modality.base import Modality
from keras_kgan.modality.examples import Data
from keras_kgan.reading import DataSettings
from keras_kgan.signals import plots, series, telling
from keras_kgan.signals.codec import SignalCodec
from keras_kgan.signals.judge import SignalsJudge
from keras_kgan.signals.windows import Series, Windows
from keras_kgan.tables import reading as table_reading
from keras_kgan.tables.io import files

_CONVENTIONS = ("decimal", "day_first", "encoding", "sheet", "first_year")
_FEW_STEPS = 2000


def _is_table(source: Any) -> bool:
    return isinstance(source, pd.DataFrame | pd.Series) or table_reading.is_table(source)


def _as_data(windows: Windows) -> Series:
    return Series(windows, windows.units, windows.labels)


def _series(
    source: Any, settings: DataSettings, window: int, names: Sequence[str] | None
) -> Series:
    subject = settings.subject if settings.names_subject else None
    roles = settings.order, subject, settings.labels or None, settings.columns
    with table_reading.as_settings():
        conventions = settings.model_dump(include=set(_CONVENTIONS))
        return _as_data(series.read_signals(source, window, *roles, channels=names, **conventions))


def _array(source: Any) -> np.ndarray:
    return (
        arrays.read_array(*reading.located(source))
        if isinstance(source, str)
        else np.asarray(source)
    )


class Signals(Modality):
    name, recipes, judge = "signals", ("mmdgan-signals",), SignalsJudge
    settings = ("window", "labels", "order", "subject", "columns", *_CONVENTIONS)
    counted, usual_count, suffixes = "signals", 100, (".npy", *files.WRITTEN, ".png")
    is_portable, downloads = False, (".csv", ".xlsx", ".npy")
    view = Path(__file__).with_name("view.js")

    @classmethod
    def read(cls, source: Any, settings: DataSettings) -> Data | None:
        if isinstance(source, Windows):
            return _as_data(source)
        if settings.window is not None:
            return _series(
                source if _is_table(source) else _array(source), settings, settings.window, None
            )
        if settings.kind == cls.name and _is_table(source):
            raise ValueError("A table is read as signals with --window, the steps in an example.")
        return None

    @classmethod
    def of_array(cls, array: np.ndarray, settings: DataSettings) -> Data | None:
        if settings.kind is None:
            is_for_others = settings.size or settings.value_range
            if is_for_others or not telling.are_signals(array, settings.source):
                return None
        signals = array[..., None] if array.ndim == 2 else array
        return Data(signals, SignalCodec.fitted(signals))

    def read_like(self, source: Any, settings: DataSettings) -> Data | None:
        length, channels = self.units.shape
        if isinstance(source, Windows):
            return _as_data(source)
        if _is_table(source):
            has_names = self.units.names != [f"x{number}" for number in range(channels)]
            return _series(source, settings, length, self.units.names if has_names else None)
        is_array = isinstance(source, np.ndarray | str)
        if settings.window is not None and is_array and (array := _array(source)).ndim < 3:
            return _series(array, DataSettings(), length, None)
        return None

    def with_parents(self, data: Data, settings: DataSettings, given: Any = None) -> Data:
        if not isinstance(data, Series):
            return super().with_parents(data, settings, given)
        if given is not None or settings.parent is not None:
            raise ValueError("A parent is for a table's histories, and not for signals.")
        return data

    def fine_tuning(self, settings: DataSettings) -> None:
        return None

    def summary(self, count: int) -> str:
        length, channels = self.units.shape
        return f"{count:,} signals of {length:,} steps and {channels} channel{'s' * (channels > 1)}"

    def remarks(self, data: Data, settings: DataSettings) -> list[str]:
        if isinstance(data, Series):
            steps = len(data.examples.steps)
            lines = [
                f"They are windows of {steps:,} rows of {', '.join(self.units.names)}.",
                *data.examples.remarks,
            ]
        else:
            steps = data.count * data.shape[0]
            other = "For grey pictures or points, --set data.kind=images or points."
            lines = (
                [] if settings.kind else [f"The array is read as (n, length, channels). {other}"]
            )
        if steps < _FEW_STEPS:
            lines.append(f"{steps:,} time steps are few. Check for copying, with held-out data.")
        return [f"  {line}" for line in lines]

    def picture(self, samples: np.ndarray, real: np.ndarray | None = None) -> Any:
        return plots.lines(self.units.names, samples, real)

    def check_count(self, count: int, path: Path) -> None:
        if path.suffix.lower() in files.WRITTEN:
            files.check_output(path, count * self.units.shape[0])

    def write(self, parts: Iterable[np.ndarray], path: Path, names: Iterable[str]) -> None:
        files.write_parts(path, map(files.Source, self._tables(parts)))

    def _tables(self, parts: Iterable[np.ndarray]) -> Iterator[pd.DataFrame]:
        """A row for each time step, after a column that numbers the samples."""
        key, done = "sample", 0
        while key in self.units.names:
            key += "_"
        whole = {each["name"]: "int64" for each in self.units.channels if each["decimals"] == 0}
        for signals in parts:
            count, length, channels = signals.shape
            frame = pd.DataFrame(signals.reshape(-1, channels), columns=self.units.names).astype(
                whole
            )
            frame.insert(0, key, np.repeat(np.arange(done, done := done + count), length))
            yield frame

    def stored_values(self) -> str:
        return "It stores each channel's extremes, and its levels if it has few or lies on a grid."

    def shown(self, samples: np.ndarray) -> Any:
        names = self.units.names[: plots.MOST_CHANNELS]
        return [{"names": names, "lines": each[:, : len(names)].T.tolist()} for each in samples]

    def export_description(self) -> dict[str, Any]:
        return super().export_description() | {"channels": self.units.names}
