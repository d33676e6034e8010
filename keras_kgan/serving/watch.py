"""The newest version in an export's folder, as versions come and go."""

import gc
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tensorflow as tf

from keras_kgan.serving.exported import ExportedSampler
from keras_kgan.serving.versions import versions


class Watch:
    """Follows TF Serving's default policy: only the highest version is served.

    Attributes:
        current: The version's number and its model, which are replaced together.
        ended: The versions that were served before, or could not be loaded, with their errors.
    """

    def __init__(self, folder: Path, say: Callable[[str], None]) -> None:
        self._folder, self._say = folder, say
        first = ExportedSampler(folder)
        self.current = int(first.path.name) if first.path.name.isdigit() else 1, _warmed(first)
        self.ended: dict[int, str] = {}
        self._failed: tuple[int, float] | None = None

    def poll(self) -> None:
        """Takes up another version once it is loaded. One that fails leaves the old in service."""
        newest = max(versions(self._folder), default=self.current[0])
        if newest == self.current[0]:
            return
        path = self._folder / str(newest)
        try:
            # A version that is still being copied in is tried again whenever it has changed.
            attempt = newest, max(each.stat().st_ctime for each in [path, *path.rglob("*")])
        except FileNotFoundError:
            return
        if attempt == self._failed:
            return
        try:
            model = _warmed(ExportedSampler(path))
        except ValueError as error:
            self._failed, self.ended = attempt, self.ended | {newest: str(error)}
            self._say(f"Still serving version {self.current[0]}. {error}")
            return
        ended = self.ended | {self.current[0]: ""}
        self.current = newest, model
        self.ended = {version: error for version, error in ended.items() if version != newest}
        self._say(f"Serving version {newest}.")
        gc.collect()  # A loaded model is full of cycles.


def _warmed(model: ExportedSampler) -> ExportedSampler:
    for name in model.signatures:
        specs = model.inputs(name).items()
        model.run(name, {key: tf.zeros([1, *s.shape[1:]], s.dtype).numpy() for key, s in specs})
    # The page's own functions are no signatures, and are as slow the first time.
    seeds, unasked = np.zeros(1, np.int64), model.units.unasked()[None]
    model.between(seeds, seeds, [0.0])
    if model.units.signatures:
        model.decoded(seeds, unasked)
    return model
