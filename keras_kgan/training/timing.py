"""How many steps fit in a given time."""

import bisect
import time
import warnings

import keras
import numpy as np

from keras_kgan.models.logs import AfterEachCall, Exactly
from keras_kgan.sampling import pictures
from keras_kgan.training.cluster import Cluster
from keras_kgan.training.plan import Plan
from keras_kgan.training.request import Request

# What the log, a method's own checks and leaving the process take of the time.
_TRAINING_SHARE, _LEAVING_SECONDS, _PRIOR_SECONDS = 0.94, 1.0, 3.0


def steps_in(request: Request, started: float, plan: Plan, cluster: Cluster) -> int:
    """Times some calls and one set of samples, and puts the model back as it was.

    All that is compiled on the way serves the run.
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
            enough = len(times) > 2 and times[-1] - times[0] > min(seconds / 25, 10)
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

    left = max(
        seconds
        - (time.monotonic() - started)
        - saving
        - _LEAVING_SECONDS
        - _PRIOR_SECONDS * bool(stage),
        seconds / 4,
    )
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
    return steps
