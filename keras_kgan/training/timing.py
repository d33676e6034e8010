"""How many steps fit in a given time, and ending a run when that time is up."""

import bisect
import dataclasses
import statistics
import time
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np

from keras_kgan.core.models.logs import AfterEachCall, Exactly
from keras_kgan.modality import plots
from keras_kgan.runs.request import Request
from keras_kgan.training.cluster import Cluster
from keras_kgan.training.plan import Plan

# What the log, a method's own checks and leaving the process take of the time.
_TRAINING_SHARE, _LEAVING_SECONDS, _PRIOR_SECONDS = 0.94, 1.0, 3.0
_WRITING_SECONDS = 0.3
_TIMED_SHARE, _MOST_TIMED_SECONDS, _LEAST_TIMED_STEPS = 0.01, 10.0, 200
# A machine's speed changes, so the clock ends a run: after this share of its last stage at the
# earliest, and at this multiple of its planned steps at the latest.
_LEAST, MOST = 0.75, 1.5


class Pace(NamedTuple):
    """The seconds that a batch takes in a model's first stage and in its last."""

    first: float = 1.0
    last: float = 1.0

    def seconds(self, plan: Plan, batches: int) -> float:
        """How long a run takes to get so far."""
        in_first = min(batches, plan.first_stage_steps)
        return self.first * in_first + self.last * (batches - in_first)


def is_worth_timing(plan: Plan) -> bool:
    """Whether the stages differ in cost, in a run so long that its user wants to know."""
    return bool(plan.gan.first_stage_share) and plan.recipe.steps >= _LEAST_TIMED_STEPS


def call_seconds(times: Sequence[float]) -> float:
    """How long a call usually takes, from the moments before the first and after each.

    The first call compiles, and counts only if it is alone, as under Keras's limit on steps. Of two
    others the faster counts, since a stall only ever adds time.
    """
    first, *others = np.diff(times)
    return float(statistics.median_low(others or [first]))


def pace(plan: Plan, cluster: Cluster, seconds: float = 0.0) -> Pace:
    """Times some calls of each stage, for about so long, and puts the model back as it was.

    All that is compiled on the way serves the run, and a run that is too large fails here.
    """
    gan = plan.gan
    gan.prepare(plan.data.examples, plan.data.labels)
    variables = gan.state_variables()
    before = [each.numpy() for each in variables]
    # Far from the start, and past any warm-up, steps cost what most of them will.
    gan.seek(1001)

    def batch_seconds() -> float:
        times = [time.monotonic()]

        def tick() -> None:
            times.append(time.monotonic())
            gan.stop_training = cluster.anyone(len(times) > 3 and times[-1] - times[1] > seconds)

        batches = plan.batches(0)
        gan.fit(batches, steps_per_epoch=10**9, callbacks=Exactly([AfterEachCall(tick)]), verbose=0)
        return call_seconds(times) / plan.recipe.batches_per_call

    first = last = batch_seconds()
    if gan.first_stage_share:
        gan.skip_first_stage()
        last = batch_seconds()
    for variable, value in zip(variables, before, strict=True):
        variable.assign(value)
    return Pace(first, last)


def steps_in(
    request: Request, started: float, plan: Plan, cluster: Cluster
) -> tuple[int, float, Pace]:
    """The steps that fit, the moment at which they should be done, and their pace."""
    gan, first_share, seconds = plan.gan, plan.gan.first_stage_share, 60 * (request.minutes or 0)
    timed = pace(plan, cluster, min(seconds * _TIMED_SHARE, _MOST_TIMED_SECONDS))
    rate = 1 / (first_share * timed.first + (1 - first_share) * timed.last)
    saving = plan.modality.saving_seconds or _saving_seconds(plan)

    now = time.monotonic()
    deadline = max(started + seconds - saving - _LEAVING_SECONDS, now + seconds / 4)
    left = max(deadline - now - _PRIOR_SECONDS * bool(first_share), seconds / 4)
    # A run that outlasts `checkpoint_seconds` also spends a share of its time on saving.
    every = request.checkpoint_seconds
    left *= _TRAINING_SHARE / (1 + saving / max(every, saving) * (left > every))
    most = bisect.bisect(range(1, 10**9), rate * left, key=gan.schedule.batches)
    steps = cluster.json_from_chief(most)
    if not steps:
        raise ValueError(
            f"The first step alone, of {gan.schedule.batches(1):,} batches, needs more than "
            "--minutes gives. Give more time, or shorten the recipe's pretraining or warm-up."
        )
    return steps, deadline, timed


def _saving_seconds(plan: Plan) -> float:
    plan.gan.live_sampler().sample(1)
    before = time.monotonic()
    samples = plan.gan.live_sampler().sample(plan.modality.usual_count)
    with warnings.catch_warnings(action="ignore"):
        plots.as_address(plan.modality.picture(samples, samples))
    return time.monotonic() - before + _WRITING_SECONDS


def scheduled(plan: Plan, steps: int) -> Plan:
    """The plan of a run that has not begun, for this length. Its schedules are set to end there."""
    for ramp, who in plan.ramps:
        ramp.end_at(steps if who is None else plan.gan.updates(steps, who))
    return dataclasses.replace(plan.ending_at(steps), schedule_steps=steps)


def extended(plan: Plan, minutes: float, rows: list[dict[str, float]]) -> Plan:
    """The plan with the steps that fit in the further time, at the pace of the log's last rows."""
    if len(rows) < 2 or minutes <= (plan.minutes or rows[-1]["seconds"] / 60):
        return plan
    first, last = rows[-max(len(rows) // 5, 2)], rows[-1]
    rate = (last["step"] - first["step"]) / max(last["seconds"] - first["seconds"], 0.01)
    more = round(rate * (60 * minutes - (60 * plan.minutes if plan.minutes else last["seconds"])))
    begun = last["step"] if plan.is_open_ended else plan.recipe.steps
    longer = plan.ending_at(int(begun + max(more, 1)))
    return dataclasses.replace(longer, minutes=minutes, is_open_ended=False)


class Clock(keras.callbacks.Callback):
    """Ends a run at `deadline`, if it has one. Schedules stay as planned, and so each step does.

    `record` stores the run's new length, before any checkpoint lies beyond the old one.

    Attributes:
        steps: The run's length: the plan's, until the clock finds it shorter or longer.
    """

    def __init__(
        self, deadline: float | None, plan: Plan, cluster: Cluster, record: Callable[[int], None]
    ) -> None:
        super().__init__()
        self._deadline, self._cluster, self._record = deadline, cluster, record
        self.steps = plan.recipe.steps
        first = plan.gan.first_stage_share
        self._least = (first + _LEAST * (1 - first)) * plan.schedule_steps

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if self._deadline is None:
            return
        is_late, step = self._cluster.anyone(time.monotonic() >= self._deadline), self.model.step
        self.model.stop_training = is_late and step >= self._least
        if self.model.stop_training or step > self.steps:
            self.steps = step
            self._record(step)
