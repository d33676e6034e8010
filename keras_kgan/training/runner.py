"""Carries out a plan: times it, resumes it and trains it, all through `fit`."""

import contextlib
import errno
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf

from keras_kgan.data import kinds
from keras_kgan.models.logs import Exactly
from keras_kgan.training import timing
from keras_kgan.training.cluster import Cluster
from keras_kgan.training.monitor import Monitor
from keras_kgan.training.plan import Plan
from keras_kgan.training.request import Request
from keras_kgan.training.run_folder import RunFolder

Say = Callable[[str], None]


class RunFailed(RuntimeError):
    """A run that began well and could not go on."""


class Stopped(Exception):
    """A run that a signal ended, once it was saved. `args` are a message and the signal."""


def train(request: Request, say: Say, started: float) -> Plan:
    """Trains, or goes on training, in `request.out`. `--minutes` counts from `started`."""
    folder = RunFolder(request.out)
    cluster = Cluster(request.devices, request.threads(), request.exact)
    say = say if cluster.is_chief else lambda message: None
    with _explained_failures(cluster), contextlib.ExitStack() as claim:
        stored = _from_chief(cluster, folder.stored)
        if stored is not None and not request.dry_run:
            _from_chief(cluster, folder.claim)
            claim.callback(folder.release)
        config = stored and _from_chief(cluster, folder.units)
        plan = Plan(request, cluster, stored, config and kinds.units_from(config))
        if cluster.anyone(cluster.json_from_chief(plan.identity()) != plan.identity()):
            raise ValueError("The workers differ in their recipe or data. Give all one command.")
        for line in plan.announcement():
            say(line)
        if request.dry_run:
            return plan
        deadline = None
        if stored is None:
            if request.minutes is not None:
                steps, deadline = timing.steps_in(request, started, plan, cluster)
                plan.fix_steps(steps)
            _from_chief(cluster, folder.claim)
            claim.callback(folder.release)
            if _from_chief(cluster, folder.stored) is not None:
                raise ValueError(f"Another process has begun a run in {folder.path}.")
        elif request.minutes is not None:
            plan.extend(request.minutes, _from_chief(cluster, folder.stats))
        _resume(plan, folder, cluster, say)
        _fit(plan, folder, cluster, request, say, deadline)
    return plan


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


def _fit(
    plan: Plan,
    folder: RunFolder,
    cluster: Cluster,
    request: Request,
    say: Say,
    deadline: float | None,
) -> None:
    gan, monitor = plan.gan, Monitor(folder, cluster, plan, request.checkpoint_seconds)
    most = plan.recipe.steps if deadline is None else int(timing.MOST * plan.recipe.steps)
    done = gan.batches_done
    left = gan.schedule.batches(most) - done
    if left <= 0 or (plan.is_open_ended and gan.has_stalled):
        # The last process may have died between its checkpoint and its preset.
        monitor.set_model(gan)
        if cluster.is_chief:
            monitor.publish()
        return
    batches = plan.data.batches(plan.recipe.batch_size, plan.recipe.seed, done).take(left)
    own = gan.callbacks_for(plan.data.examples, plan.data.labels)
    if deadline is not None:

        def record() -> None:
            if cluster.is_chief:
                folder.write_recipe(plan.record())

        own.append(timing.ending(deadline, plan, cluster, record))
    with contextlib.closing(monitor):
        gan.fit(
            batches,
            steps_per_epoch=left,
            callbacks=Exactly([*own, monitor]),
            verbose=0,
        )
    # Workers leave together: one that left first would look dead to a chief that is saving.
    cluster.anyone(False)
    if monitor.stopped_by and gan.step < plan.recipe.steps:
        message = f"Stopped and saved at step {gan.step:,}. The same command goes on from there."
        raise Stopped(message, monitor.stopped_by)
    if gan.step < plan.recipe.steps:
        say("The score on held-back rows has stopped improving. The best state is kept.")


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
