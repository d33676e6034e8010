"""The signals that the benchmark learns from, each with a held-out part."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

_TRAINING_SHARE = 0.8


class Signals(NamedTuple):
    """`options` are those of `kgan.train`."""

    training: Any
    held_out: Any
    options: dict[str, Any]
    held_out_labels: np.ndarray | None = None


def _series(path: Path) -> Signals:
    frame = pd.read_csv(path)
    cut = int(len(frame) * _TRAINING_SHARE)
    return Signals(frame[:cut], frame[cut:], {"window": 24})


def _sines() -> Signals:
    """As TimeGAN's code draws them: frequencies and phases from 0 to 0.1."""
    frequency, phase = np.random.default_rng(0).uniform(0, 0.1, (2, 12_000, 1, 5))
    waves = (np.sin(frequency * np.arange(24)[:, None] + phase) + 1) / 2
    return Signals(waves[:10_000], waves[10_000:], {})


def _watch(packages: Path) -> Signals:
    """Seven shoulder exercises of ten people (Burns et al., 2018). Two people are held out."""
    found = np.load(packages / "seglearn/data/watch_dataset.npy", allow_pickle=True).item()
    recordings = [
        pd.DataFrame(steps, columns=found["X_labels"]).assign(
            recording=number, exercise=found["y_labels"][found["y"][number]]
        )
        for number, steps in enumerate(found["X"])
    ]
    is_held_out = np.isin(found["subject"], np.unique(found["subject"])[-2:])
    sides = (
        pd.concat([recordings[n] for n in np.flatnonzero(is_held_out == side)]) for side in (0, 1)
    )
    return Signals(*sides, {"window": 96, "subject": "recording", "labels": "exercise"})


def _archived(packages: Path, name: str, parts: tuple[str, str]) -> Signals:
    """A set of the UCR and UEA archives, in aeon's text format."""

    def read(part: str) -> tuple[np.ndarray, np.ndarray]:
        text = (packages / f"aeon/datasets/data/{name}/{name}_{part}.ts").read_text()
        rows = [line.split(":") for line in text.partition("@data")[2].split()]
        signals = [[channel.split(",") for channel in row[:-1]] for row in rows]
        return np.array(signals, float).transpose(0, 2, 1), np.array([row[-1] for row in rows])

    (training, labels), (held_out, held_out_labels) = map(read, parts)
    return Signals(training, held_out, {"labels": labels}, held_out_labels)


def _gait(packages: Path) -> Signals:
    """Nine accelerometer channels of one walk in the Daphnet set (Bächlin et al., 2010)."""
    path = next((packages / "aeon/datasets/data").glob("Daphnet*/*.csv"))
    frame = pd.read_csv(path).drop(columns="is_anomaly")
    cut = int(len(frame) * _TRAINING_SHARE)
    return Signals(frame[:cut], frame[cut:], {"window": 32})


NAMES = ("stocks", "etth1", "sines", "watch", "power", "gait")


def load(name: str, series: Path, packages: Path) -> Signals:
    """`series` has stocks.csv and etth1.csv, and `packages` has seglearn and aeon."""
    if name == "power":
        return _archived(packages, "ItalyPowerDemand", ("TEST", "TRAIN"))
    others = {"sines": _sines, "watch": lambda: _watch(packages), "gait": lambda: _gait(packages)}
    return others[name]() if name in others else _series(series / f"{name}.csv")
