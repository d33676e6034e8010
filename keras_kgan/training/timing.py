"""How many steps fit in a given time."""

import bisect
import io
import time

import numpy as np

from keras_kgan.models.logs import AfterEachCall
from keras_kgan.training.cluster import Cluster
from keras_kgan.training.plan import Plan
from keras_kgan.training.request import Request

# What the log, a method's own checks and leaving the process take of the time.
_TRAINING_SHARE, _LEAVING_SECONDS = 0.95, 1.0


def steps_in(request: Request, started: float, plan: Plan, cluster: Cluster) -> int:
    """Times some calls and one set of samples, and puts the model back as it was.

    All that is compiled on the way serves the run.
    """
    gan, kind, times = plan.gan, plan.data.kind, []
    seconds = 60 * (request.minutes or 0)
    variables = [*gan.variables, *gan.optimizer.variables, *gan.critic_optimizer.variables]
    first, done = [each.numpy() for each in variables], gan.step
    # Far from the start, and past any warm-up, steps cost what most of them will.
    gan.seek(1001)

    def tick() -> None:
        times.append(time.monotonic())
        enough = len(times) > 3 and times[-1] - times[1] > min(seconds / 40, 15)
        gan.stop_training = cluster.anyone(enough)

    batches = plan.data.batches(plan.recipe.batch_size, plan.recipe.seed, 0)
    gan.fit(batches, steps_per_epoch=10**9, callbacks=[AfterEachCall(tick)], verbose=0)
    rate = plan.recipe.batches_per_call / np.median(np.diff(times[1:]))
    gan.live_sampler().sample(1)
    before = time.monotonic()
    samples = gan.live_sampler().sample(kind.usual_count)
    picture = kind.picture(samples, samples)
    getattr(picture, "savefig", lambda file: None)(io.BytesIO())
    saving = time.monotonic() - before + 0.3
    for variable, value in zip(variables, first, strict=True):
        variable.assign(value)

    left = max(seconds - (time.monotonic() - started) - saving - _LEAVING_SECONDS, seconds / 4)
    left *= _TRAINING_SHARE / (
        1 + saving / max(request.checkpoint_seconds, saving) * (left > request.checkpoint_seconds)
    )
    goal = gan.schedule.batches(done) + rate * left
    steps = cluster.json_from_chief(bisect.bisect(range(1, 10**9), goal, key=gan.schedule.batches))
    if not steps:
        raise ValueError(
            f"The first step alone, of {gan.schedule.batches(1):,} batches, needs more than "
            "--minutes gives. Give more time, or shorten the recipe's pretraining or warm-up."
        )
    return steps
