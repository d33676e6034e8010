"""Carries out a plan: times it, resumes it and trains it, all through `fit`."""

import contextlib
import errno
from collections.abc import Callable, Iterator

import tensorflow as tf

from keras_kgan import progress
from keras_kgan.core.models.logs import Exactly
from keras_kgan.core.sampling.codecs import Codec
from keras_kgan.runs.folder import RunFolder
from keras_kgan.runs.request import Request
from keras_kgan.training import announcing, planning, records, resuming, timing
from keras_kgan.training.cluster import Cluster
from keras_kgan.training.monitor import Monitor
from keras_kgan.training.plan import Plan

Say = Callable[[str], None]


class RunFailed(RuntimeError):
    """A run that began well and could not go on."""


class Stopped(Exception):
    """A run that a signal ended, once it was saved. `args` are a message and the signal."""


_TIMING = "Compiling the step, and timing it"


def train(request: Request, say: Say, started: float) -> Plan:
    """Trains, or goes on training, in `request.out`. `--minutes` counts from `started`."""
    folder = RunFolder(request.out)
    cluster = Cluster(request.devices, request.threads(), request.exact)
    say = say if cluster.is_chief else lambda message: None
    with _explained_failures(cluster), contextlib.ExitStack() as claim:
        stored = cluster.on_chief(folder.stored)
        if stored is not None and not request.dry_run:
            cluster.on_chief(folder.claim)
            claim.callback(folder.release)
        config = stored and cluster.on_chief(folder.units)
        with progress.shown("Reading the data, and building the model"):
            plan = planning.plan(request, cluster, stored, config and Codec.from_config(config))
        if cluster.anyone(cluster.json_from_chief(plan.identity()) != plan.identity()):
            raise ValueError("The workers differ in their recipe or data. Give all one command.")
        for line in announcing.announcement(plan, cluster):
            say(line)
        if request.dry_run:
            return plan
        deadline, pace = None, None
        if stored is None:
            if request.minutes is not None:
                with progress.shown(_TIMING):
                    steps, deadline, pace = timing.steps_in(request, started, plan, cluster)
                plan = timing.scheduled(plan, steps)
            cluster.on_chief(folder.claim)
            claim.callback(folder.release)
            cluster.on_chief(folder.check_still_free)
        elif request.minutes is not None:
            plan = timing.extended(plan, request.minutes, cluster.on_chief(folder.stats))
        if pace is None and timing.is_worth_timing(plan):
            with progress.shown(_TIMING):
                pace = timing.pace(plan, cluster)
        resuming.restore(plan, folder, cluster, say)
        if pace is not None:
            say(announcing.outlook(plan, pace))
        _fit(
            plan, folder, cluster, request.checkpoint_seconds, say, deadline, pace or timing.Pace()
        )
    return plan


def _fit(
    plan: Plan,
    folder: RunFolder,
    cluster: Cluster,
    every: float,
    say: Say,
    deadline: float | None,
    pace: timing.Pace,
) -> None:
    """Trains to the plan's end or the deadline, and saves `every` so many seconds."""

    def record(steps: int) -> None:
        if cluster.is_chief:
            folder.write_recipe(records.record(plan.ending_at(steps)))

    gan, clock = plan.gan, timing.Clock(deadline, plan, cluster, record)
    monitor = Monitor(folder, cluster, plan, clock, every, pace)
    most = plan.recipe.steps if deadline is None else int(timing.MOST * plan.recipe.steps)
    done = gan.batches_done
    left = gan.schedule.batches(most) - done
    if left <= 0 or (plan.is_open_ended and gan.has_stalled):
        # The last process may have died between its checkpoint and its preset.
        monitor.set_model(gan)
        if cluster.is_chief:
            monitor.publish()
        return
    batches = plan.batches(done).take(left)
    callbacks = Exactly([*gan.callbacks_for(plan.data.examples, plan.data.labels), clock, monitor])
    with contextlib.closing(monitor):
        gan.fit(batches, steps_per_epoch=left, callbacks=callbacks, verbose=0)
    # Workers leave together: one that left first would look dead to a chief that is saving.
    cluster.anyone(False)
    if monitor.stopped_by and gan.step < clock.steps:
        message = f"Stopped and saved at step {gan.step:,}. The same command goes on from there."
        raise Stopped(message, monitor.stopped_by)
    if gan.step < clock.steps:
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
        raise RunFailed(f"Out of memory. Try a smaller `size` or `batch_size`. {safe}") from error
    except tf.errors.OpError as error:
        if cluster.workers == 1:
            raise
        raise RunFailed(
            f"Lost contact with another worker ({type(error).__name__}). {safe} Start all the "
            "workers again with the same command, and they go on."
        ) from error
