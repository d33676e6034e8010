"""How many steps fit in a given time, and ending a run when that time is up."""

import bisect
import time
import warnings
from collections.abc import Callable

import keras
import numpy as np

from keras_kgan.models.logs import AfterEachCall, Exactly
from keras_kgan.sampling import pictures
from keras_kgan.training.cluster import Cluster
from keras_kgan.training.plan import Plan
from keras_kgan.training.request import Request

# What the log, a method's own checks and leaving the process take of the time.
_TRAINING_SHARE, _LEAVING_SECONDS, _PRIOR_SECONDS = 0.94, 1.0, 3.0
# A machine's speed changes, so the clock ends a run: after this share of its last stage at the
# earliest, and at this multiple of its planned steps at the latest.
_LEAST, MOST = 0.75, 1.5


def steps_in(request: Request, started: float, plan: Plan, cluster: Cluster) -> tuple[int, float]:
    """The steps that fit, and the moment at which they should be done.

    It times some calls and one set of samples, and puts the model back as it was. All that is
    compiled on the way serves the run.
    """
    gan, kind, stage = plan.gan, plan.data.kind, plan.gan.first_stage
    seconds = 60 * (request.minutes or 0)
    optimizers = [each for each in vars(gan).values() if isinstance(each, keras.Optimizer)]
    variables = [*gan.variables, *(v for optimizer in optimizers for v in optimizer.variables)]
    first = [each.numpy() for each in variables]
    # Far from the start, and past any warm-up, steps cost what most of them will.
    gan.seek(1001)

    def batch_seconds() -> float:
        times: list[float] = []

        def tick() -> None:
            times.append(time.monotonic())
            enough = len(times) > 2 and times[-1] - times[0] > min(seconds / 40, 10)
            gan.stop_training = cluster.anyone(enough)

        batches = plan.data.batches(plan.recipe.batch_size, plan.recipe.seed, 0)
        gan.fit(batches, steps_per_epoch=10**9, callbacks=Exactly([AfterEachCall(tick)]), verbose=0)
        return float(np.median(np.diff(times))) / plan.recipe.batches_per_call

    rate = 1 / batch_seconds()
    if stage is not None:
        stage.is_over.assign(1)
        rate = 1 / (stage.share / rate + (1 - stage.share) * batch_seconds())
    gan.live_sampler().sample(1)
    before = time.monotonic()
    samples = gan.live_sampler().sample(kind.usual_count)
    with warnings.catch_warnings(action="ignore"):
        pictures.as_address(kind.picture(samples, samples))
    saving = time.monotonic() - before + 0.3
    for variable, value in zip(variables, first, strict=True):
        variable.assign(value)

    now = time.monotonic()
    deadline = max(started + seconds - saving - _LEAVING_SECONDS, now + seconds / 4)
    left = max(deadline - now - _PRIOR_SECONDS * bool(stage), seconds / 4)
    left *= _TRAINING_SHARE / (
        1 + saving / max(request.checkpoint_seconds, saving) * (left > request.checkpoint_seconds)
    )
    goal = rate * left
    steps = cluster.json_from_chief(bisect.bisect(range(1, 10**9), goal, key=gan.schedule.batches))
    if not steps:
        raise ValueError(
            f"The first step alone, of {gan.schedule.batches(1):,} batches, needs more than "
            "--minutes gives. Give more time, or shorten the recipe's pretraining or warm-up."
        )
    return steps, deadline


def ending(
    deadline: float, plan: Plan, cluster: Cluster, record: Callable[[], None]
) -> keras.callbacks.Callback:
    """Ends the run at `deadline`. Its schedules stay as planned, so each step is the same.

    `record` stores the plan's new length, before any checkpoint lies beyond the old one.
    """

    gan = plan.gan
    first = gan.first_stage.share if gan.first_stage else 0
    least = (first + _LEAST * (1 - first)) * plan.schedule_steps

    def check() -> None:
        is_late = cluster.anyone(time.monotonic() >= deadline)
        gan.stop_training = is_late and gan.step >= least
        if gan.stop_training or gan.step > plan.recipe.steps:
            plan.end_at(gan.step)
            record()

    return AfterEachCall(check)
