"""Carries out a plan: times it, resumes it and trains it, all through `fit`."""

import bisect
import contextlib
import errno
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from keras_kgan.training.cluster import Cluster
from keras_kgan.training.monitor import Monitor
from keras_kgan.training.plan import Plan
from keras_kgan.training.request import Request
from keras_kgan.training.run_folder import RunFolder

Say = Callable[[str], None]
# What checkpoints and pictures leave of the time.
_TRAINING_SHARE = 0.97


class RunFailed(RuntimeError):
    """A run that began well and could not go on."""


class Stopped(Exception):
    """A run that a signal ended, once it was saved. `args` are a message and the signal."""


def train(request: Request, say: Say) -> dict[str, Any]:
    """Trains, or goes on training, in `request.out`. Returns the content of its recipe.json."""
    started = time.monotonic()
    folder = RunFolder(request.out)
    cluster = Cluster(request.devices, request.threads())
    say = say if cluster.is_chief else lambda message: None
    with _explained_failures(cluster), contextlib.ExitStack() as claim:
        stored = _from_chief(cluster, folder.stored)
        if stored is not None and not request.dry_run:
            _from_chief(cluster, folder.claim)
            claim.callback(folder.release)
        plan = Plan(request, cluster, stored)
        if cluster.anyone(cluster.json_from_chief(plan.identity()) != plan.identity()):
            raise ValueError("The workers differ in their recipe or data. Give all one command.")
        for line in plan.announcement():
            say(line)
        if request.dry_run:
            return plan.record()
        if stored is None:
            if request.minutes is not None:
                plan.fix_steps(_steps_in(request.minutes * 60, started, plan, cluster))
            _from_chief(cluster, folder.claim)
            claim.callback(folder.release)
            if _from_chief(cluster, folder.stored) is not None:
                raise ValueError(f"Another process has begun a run in {folder.path}.")
        _resume(plan, folder, cluster, say)
        _fit(plan, folder, cluster, request)
    return plan.record()


def _from_chief(cluster: Cluster, action: Callable[[], Any]) -> Any:
    """Does `action` on the chief alone. Every worker gets its JSON result or its ValueError."""
    result, fault = None, None
    if cluster.is_chief:
        try:
            result = action()
        except ValueError as error:
            fault = str(error)
    result, fault = cluster.json_from_chief([result, fault])
    if fault is not None:
        raise ValueError(fault)
    return result


def _steps_in(seconds: float, started: float, plan: Plan, cluster: Cluster) -> int:
    """Times some calls of the planned model, and gives the steps that fit in the time."""
    gan, times = plan.gan, []
    # Far from the start, and past any warm-up, steps cost what most of them will.
    gan.seek(1001)

    def tick(batch: int, logs: Any) -> None:
        times.append(time.monotonic())
        enough = len(times) > 2 and times[-1] - times[1] > min(seconds / 30, 15)
        gan.stop_training = cluster.anyone(enough)

    gan.fit(
        plan.data.batches(plan.recipe.batch_size, plan.recipe.seed, 0),
        steps_per_epoch=10**9,
        callbacks=[_Ticker(tick)],
        verbose=0,
    )
    rate = (len(times) - 2) * plan.recipe.batches_per_call / (times[-1] - times[1])
    left = max(seconds - (time.monotonic() - started), seconds / 2) * _TRAINING_SHARE
    steps = bisect.bisect(range(1, 10**9), rate * left, key=gan.schedule.batches)
    if not (steps := cluster.json_from_chief(steps)):
        raise ValueError(
            f"The first step alone, of {gan.schedule.batches(1):,} batches, needs more than "
            "--minutes gives. Give more time, or shorten the recipe's pretraining or warm-up."
        )
    return steps


class _Ticker(keras.callbacks.Callback):
    """Calls a function after each execution. `LambdaCallback` would do so on another thread."""

    def __init__(self, function: Callable[[int, Any], None]) -> None:
        super().__init__()
        self._function = function

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._function(batch, logs)


def _resume(plan: Plan, folder: RunFolder, cluster: Cluster, say: Say) -> None:
    newest = _from_chief(cluster, lambda: str(folder.newest_checkpoint(say) or ""))
    if newest:
        content = cluster.from_chief(Path(newest).read_bytes() if cluster.is_chief else b"")
        with tempfile.TemporaryDirectory() as scratch:
            if not cluster.is_chief:
                newest = Path(scratch, "checkpoint.keras")
                newest.write_bytes(content)
            plan.gan.load_weights(newest)
        if plan.gan.step > plan.recipe.steps:
            raise ValueError(f"The run has made {plan.gan.step:,} steps, more than --steps asks.")
        say(f"Going on from step {plan.gan.step:,} of {plan.recipe.steps:,}.")
    if cluster.is_chief:
        folder.write_recipe(plan.record())
        folder.rewind_log(plan.gan.batches_done)


def _fit(plan: Plan, folder: RunFolder, cluster: Cluster, request: Request) -> None:
    gan, recipe = plan.gan, plan.recipe
    monitor = Monitor(
        folder,
        cluster,
        plan.data,
        plan.validation,
        recipe.steps,
        plan.metadata(),
        request.checkpoint_seconds,
    )
    done = gan.batches_done
    left = gan.schedule.batches(recipe.steps) - done
    if not left:
        # The last process may have died between its checkpoint and its preset.
        monitor.set_model(gan)
        if cluster.is_chief:
            monitor.publish()
        return
    batches = plan.data.batches(recipe.batch_size, recipe.seed, done).take(left)
    with contextlib.closing(monitor):
        gan.fit(batches, steps_per_epoch=left, callbacks=[monitor], verbose=0)
    # Workers leave together: one that left first would look dead to a chief that is saving.
    cluster.anyone(False)
    if monitor.stopped_by and gan.step < recipe.steps:
        message = f"Stopped and saved at step {gan.step:,}. The same command goes on from there."
        raise Stopped(message, monitor.stopped_by)


@contextlib.contextmanager
def _explained_failures(cluster: Cluster) -> Iterator[None]:
    safe = "What was last saved is whole."
    try:
        yield
    except FloatingPointError as error:
        raise RunFailed(f"{error} {safe}") from error
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        advice = "Free some space, and the same command goes on."
        raise RunFailed(f"The disk is full ({error.strerror}). {safe} {advice}") from error
    except tf.errors.ResourceExhaustedError as error:
        raise RunFailed(f"Out of memory. Try a smaller `batch_size` or width. {safe}") from error
    except tf.errors.OpError as error:
        if cluster.workers == 1:
            raise
        raise RunFailed(
            f"Lost contact with another worker ({type(error).__name__}). {safe} Start all the "
            "workers again with the same command, and they go on."
        ) from error
