"""A recipe's named sizes, and the choice of one. This needs no TensorFlow."""

import math
from typing import Any, NamedTuple

from keras_kgan.reading import Strict


class Job(NamedTuple):
    """What a size is chosen for.

    Attributes:
        examples: How many there are.
        is_colour: Whether they are pictures with 3 or 4 channels.
        teraflop: The work that the run can do, from `work`.
        minutes: The time that was asked for, or 0.
        has_preset: Whether it begins from a trained generator.
        length: The first side of an example, which for signals is their time steps.
    """

    examples: float = math.inf
    is_colour: bool = False
    teraflop: float = 0.0
    minutes: float = 0.0
    has_preset: bool = False
    length: int = 0


class Needs(Strict):
    """The least that a job must offer for a size to suit it."""

    examples: int = 0
    colour: bool = False
    teraflop: float = 0.0
    preset: bool = False
    length: int = 0

    def are_met_by(self, job: Job) -> bool:
        is_of_the_kind = job.is_colour >= self.colour and job.has_preset >= self.preset
        is_large_enough = job.examples >= self.examples and job.length >= self.length
        return is_of_the_kind and is_large_enough and job.teraflop >= self.teraflop


# A run of so many steps is sized like one of a minute.
STEPS_A_MINUTE = 1200
# Up to this many pixels, a step costs about the same, since small pictures are enlarged.
_USUAL_PIXELS = 64 * 64


def work(minutes: float, matrix_rate: float, shape: tuple[int, ...]) -> float:
    """The teraflop that a device does in this time at its full rate, less for large pictures."""
    pixels = math.prod(shape[:2]) if len(shape) == 3 else 1
    return 60 * minutes * matrix_rate / 1e12 / max(pixels / _USUAL_PIXELS, 1)


def largest_for(job: Job, needs: dict[str, Needs]) -> str | None:
    """The last of the sizes whose needs the job meets."""
    return next((name for name in reversed(needs) if needs[name].are_met_by(job)), None)


def merged(base: Any, change: Any) -> Any:
    """Objects merge key by key, unless the change gives a `type`: then it replaces the part."""
    if not (isinstance(base, dict) and isinstance(change, dict)) or "type" in change:
        return change
    return base | {key: merged(base.get(key), value) for key, value in change.items()}
