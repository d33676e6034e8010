"""The callback that logs, saves and shows a run."""

import functools
import shutil
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import tqdm

from keras_kgan import _files
from keras_kgan.core.kernels import discrepancy
from keras_kgan.modality import plots
from keras_kgan.runs.folder import RunFolder
from keras_kgan.training import curves, records
from keras_kgan.training.cluster import Cluster
from keras_kgan.training.plan import Plan
from keras_kgan.training.timing import Clock, Pace

_SIGNALS = signal.SIGINT, signal.SIGTERM
_VALIDATIONS = 20
_VALIDATION_ROWS = 1000


class Monitor(keras.callbacks.Callback):
    """After each call of the training function it logs a row, and saves if it is time.

    A row holds the means of one call, and checkpoints fall between calls. So a resumed run writes
    the same rows as one that was never stopped.

    Attributes:
        stopped_by: The signal that ended training early, or 0.
    """

    def __init__(
        self,
        folder: RunFolder,
        cluster: Cluster,
        plan: Plan,
        clock: Clock,
        save_seconds: float,
        pace: Pace,
    ) -> None:
        super().__init__()
        self._folder, self._cluster, self._plan, self._clock = folder, cluster, plan, clock
        # The bar counts expected seconds, since a step of one stage may cost ten of another.
        self._expected = functools.partial(pace.seconds, plan)
        self._checkpoint_seconds, self.stopped_by = save_seconds, 0
        self._modality = plan.modality
        self._real = plan.data.some(plan.modality.real_count or plan.modality.usual_count)
        self._held_out = plan.validation.some(_VALIDATION_ROWS) if plan.validation else None
        self._handlers: dict[int, Any] = {}
        self._background = ThreadPoolExecutor(1)

    def _on_signal(self, number: int, frame: Any) -> None:
        """Asks for a stop once the current call is saved. A second signal stops at once."""
        self.stopped_by = number
        signal.signal(number, signal.SIG_DFL)

    def on_train_begin(self, logs: Any = None) -> None:
        rows = self._folder.stats() if self._cluster.is_chief else []
        self._seconds = rows[-1]["seconds"] if rows else 0.0
        self._last_call = self._last_save = time.monotonic()
        self._batches = self._saved_batches = self.model.batches_done
        self._total = self.model.schedule.batches(self._clock.steps)
        if self._modality.saving_seconds and self._cluster.strategy.num_replicas_in_sync == 1:
            # It only reads weights, so the run stays exact. A fault shows again at the first save.
            self._background.submit(self.model.live_sampler().sample, 1)
        self._bar = tqdm.tqdm(
            total=self._expected(self._total),
            initial=self._expected(self._batches),
            smoothing=0.05,
            disable=not self._cluster.is_chief,
            mininterval=0.5 if sys.stderr.isatty() else 20,
            maxinterval=60,
            bar_format="{percentage:3.0f}%|{bar}| {elapsed} done, {remaining} left{postfix}",
        )

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.model.reset_metrics()
        # Until the first call has ended there is nothing to save, and it may be compiling.
        if not self._handlers and threading.current_thread() is threading.main_thread():
            self._handlers = {each: signal.signal(each, self._on_signal) for each in _SIGNALS}
        before, self._batches = self._batches, self.model.batches_done
        stopping = self._cluster.anyone(bool(self.stopped_by))
        if self._cluster.is_chief:
            self._log(dict(logs), before)
            if stopping or time.monotonic() - self._last_save >= self._checkpoint_seconds:
                self._save()
        if stopping:
            self.stopped_by = self.stopped_by or signal.SIGTERM
        if stopping or (self._plan.is_open_ended and self.model.has_stalled):
            self.model.stop_training = True

    def on_train_end(self, logs: Any = None) -> None:
        self._bar.close()
        if self._cluster.is_chief and self._saved_batches != self._batches:
            self._save()

    def close(self) -> None:
        """Ends the progress bar's line and gives the signals back, also after an error."""
        self._background.shutdown()
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        if hasattr(self, "_bar"):
            self._bar.close()

    def _log(self, losses: dict[str, float], before: int) -> None:
        due = before * _VALIDATIONS // self._total < self._batches * _VALIDATIONS // self._total
        if self._held_out is not None and due:
            losses["val_loss"] = self._validation_loss(self._held_out)
            earlier = (row.get("val_loss", np.inf) for row in self._folder.stats())
            if all(losses["val_loss"] <= each for each in earlier):
                self._sampler(self._seconds).save_to_preset(self._folder.path / "best")
        now = time.monotonic()
        self._seconds, self._last_call = self._seconds + now - self._last_call, now
        place = {"step": self.model.step, "batches": self._batches}
        self._folder.log(place | {"seconds": round(self._seconds, 2)} | losses)
        steps = self._clock.steps
        status = f"step {place['step']:,} of {steps:,}, loss {losses['loss']:.4g}"
        if first := self._plan.first_stage_steps:
            status = (
                f"{self.model.first_stage.title if place['step'] <= first else 'GAN'}, {status}"
            )
        self._bar.total = self._expected(max(self.model.schedule.batches(steps), self._batches))
        self._bar.set_postfix_str(status, refresh=False)
        self._bar.update(self._expected(self._batches) - self._bar.n)

    def _validation_loss(self, held_out: np.ndarray) -> float:
        sampler = self.model.live_sampler()
        sides = held_out, sampler.sample(len(held_out))
        real, made = (tf.constant(sampler.units.comparable(side)) for side in sides)
        return float(discrepancy.spread_scaled(real, made))

    def _save(self) -> None:
        # A gradient can turn NaN one step before any loss does.
        if not all(np.isfinite(weight.numpy()).all() for weight in self.model.weights):
            raise FloatingPointError(
                f"The weights turned NaN by step {self.model.step:,}. Try a lower learning rate."
            )
        self._last_save = time.monotonic()
        self._folder.save_checkpoint(self.model, self._batches)
        self._saved_batches = self._batches
        self.publish()

    def _sampler(self, seconds: float) -> Any:
        sampler = self.model.live_sampler()
        place = {"step": self.model.step, "seconds": round(seconds, 2)}
        sampler.metadata = records.metadata(self._plan.ending_at(self._clock.steps)) | place
        return sampler

    def publish(self) -> None:
        """Writes the preset and the pictures of the model as it stands."""
        self._background.shutdown()
        rows = self._folder.stats()
        sampler = self._sampler(rows[-1]["seconds"] if rows else 0.0)
        sampler.save_to_preset(self._folder.preset)
        samples = sampler.from_seeds(range(self._modality.usual_count))
        latest = self._folder.path / "samples.png"
        plots.save(self._modality.picture(samples, self._real), latest)
        with _files.replacing(self._folder.sheets / f"step-{self.model.step:08d}.png") as partial:
            shutil.copyfile(latest, partial)
        if rows:
            curves.save(rows, self._folder.path / "losses.png")
