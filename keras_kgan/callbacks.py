"""Callbacks for `fit`, which show and score samples as training goes on."""

from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from PIL import Image

from keras_kgan import _checks, modalities, sources
from keras_kgan._files import PathLike
from keras_kgan.core.models.logs import AddsLogs
from keras_kgan.modality import plots
from keras_kgan.modality.judge import Scoring
from keras_kgan.reading import DataSettings

__all__ = ["Samples", "Scores"]


class Samples(keras.callbacks.Callback):
    """Writes a sheet or a plot of the same seeds after each epoch, as `epoch-0001.png` and so on.

    Args:
        folder: Where they go. A file of the same name is replaced.
        n: How many samples: by default 64 pictures, or 2,500 points or rows.
        every: How many epochs lie between two sheets.
        log_dir: TensorBoard's folder, to show them there too.

    Example:
    >>> gan = kgan.models.MMDGAN(kgan.networks.mlp_generator((2,)), kgan.networks.mlp_encoder((2,)))
    >>> gan.compile()
    >>> _ = gan.fit(np.eye(64, 2), callbacks=[kgan.callbacks.Samples("progress/")], verbose=0)
    """

    def __init__(
        self,
        folder: PathLike,
        n: int | None = None,
        every: int = 1,
        log_dir: PathLike | None = None,
    ) -> None:
        super().__init__()
        self._folder, self._log_dir = Path(folder).expanduser(), log_dir
        self._n = None if n is None else _checks.whole("n", n, high=10_000)
        self._every = _checks.whole("every", every)

    def on_train_begin(self, logs: Any = None) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if (epoch + 1) % self._every:
            return
        sampler, path = self.model.live_sampler(), self._folder / f"epoch-{epoch + 1:04d}.png"
        modality = modalities.of(sampler.units)
        plots.save(
            modality.picture(sampler.from_seeds(range(self._n or modality.usual_count))), path
        )
        if self._log_dir is not None:
            writer = tf.summary.create_file_writer(str(Path(self._log_dir, "samples")))
            with writer.as_default(), Image.open(path) as sheet:
                tf.summary.image("samples", np.asarray(sheet.convert("RGB"))[None], epoch)
            writer.close()


class Scores(AddsLogs):
    """Scores samples against held-out data after each epoch, and adds the scores to the logs.

    Pictures get `val_dino_distance`, `val_dino_precision`, `val_dino_recall` and
    `val_colour_distance`, and other data `val_detection_auc`. Wherever it stands in the list, it
    runs before `TensorBoard`, `EarlyStopping` and `ModelCheckpoint`. Give those two a `mode`.

    Args:
        held_out: Data that the model does not train on: an array, a data set, a folder or a file.
        n: How many samples are scored, against up to as many real examples. Their seeds are fixed.
        dino: A folder with DINOv2's `model.safetensors`, in place of the hub's.

    Example:
    >>> scores = kgan.callbacks.Scores("held-out/")
    >>> stop = keras.callbacks.EarlyStopping("val_dino_distance", patience=3, mode="min")
    """

    def __init__(self, held_out: Any, n: int = 500, dino: PathLike | None = None) -> None:
        super().__init__()
        self._held_out = str(held_out) if isinstance(held_out, Path) else held_out
        self._n, self._dino = _checks.whole("n", n, 10, 10_000), dino and str(dino)

    def on_train_begin(self, logs: Any = None) -> None:
        units = self.model.units
        real = sources.load_like(self._held_out, DataSettings(), units)
        judge = modalities.of(units).judge(units, Scoring(dino=self._dino or None))
        judge.prepare(real, DataSettings())
        self._score = judge.scorer(real.some(self._n))

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        scores = self._score(self.model.live_sampler().sample(self._n))
        logs.update({f"val_{name}": float(score) for name, score in scores.items()})
