"""A long series as examples: its windows, which overlap and are never all in memory."""

import functools
import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_kgan.core.feeding import intake
from keras_kgan.modality.examples import Data
from keras_kgan.signals.codec import SignalCodec

# A long series is learned from a random part of its windows, which still cover it twice over.
_MOST_WINDOWS, _MOST_VALUES, _LEAST_COVER = 500_000, 2**26, 2


def starts_within(stretches: np.ndarray, length: int, channels: int) -> np.ndarray:
    """Where windows may start. `stretches` numbers the rows' unbroken runs, with −1 for no run."""
    first, last = stretches[: max(len(stretches) - length + 1, 0)], stretches[length - 1 :]
    starts = np.flatnonzero((first == last) & (first >= 0))
    most = min(_MOST_WINDOWS, _MOST_VALUES // (length * channels))
    most = max(most, _LEAST_COVER * len(stretches) // length)
    if len(starts) <= most:
        return starts
    return np.sort(np.random.default_rng(0).choice(starts, most, replace=False))


class Windows(intake.LazyArray):
    """What `read_signals` gives. It is indexed as an array of (n, length, channels) is.

    Attributes:
        steps: The series, with a row for each time step.
        starts: The row at which each window starts.
        labels: A text for each window, or `None`.
        remarks: What the user should know of how the series was read.
    """

    units: SignalCodec

    def __init__(
        self,
        steps: np.ndarray,
        starts: np.ndarray,
        length: int,
        labels: np.ndarray | None = None,
        remarks: Sequence[str] = (),
    ) -> None:
        self.steps, self.starts, self.labels, self.remarks = steps, starts, labels, list(remarks)
        self.shape, self.dtype = (len(starts), length, steps.shape[1]), steps.dtype

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: Any) -> np.ndarray:
        return self.steps[self.starts[index][..., None] + np.arange(self.shape[1])]

    @functools.cached_property
    def apart(self) -> np.ndarray:
        """The numbers of as many windows as can be had that share no step."""
        following = np.searchsorted(self.starts, self.starts + self.shape[1]).tolist()
        chosen = [0]
        while following[chosen[-1]] < len(self):
            chosen.append(following[chosen[-1]])
        return np.array(chosen)


@intake.admitted.register
def _admitted(x: Windows, shape: tuple[int, ...], units: Any) -> tuple[Any, Any]:
    return x, units or x.units


class Series(Data):
    """Examples that are windows. Those that are scored or shown do not overlap."""

    def without_overlaps(self) -> Data:
        windows = self.examples
        return Data(
            Windows(windows.steps, windows.starts[windows.apart], self.shape[0]), self.units
        )

    def some(self, most: int) -> np.ndarray:
        return self.without_overlaps().some(most)

    def fingerprint(self) -> str:
        digest = hashlib.sha256(f"{self.count} {self.shape}".encode())
        digest.update(np.ascontiguousarray(self.examples.steps).data)
        digest.update(self.examples.starts.tobytes())
        if self.labels is not None and self.units.condition_size:
            digest.update("\n".join(self.labels).encode())
        return digest.hexdigest()
