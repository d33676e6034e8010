"""What a run will do. A plan does not change: one of another length is a new plan."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, Self

import tensorflow as tf

from keras_kgan import modalities
from keras_kgan.core.models.base import GenerativeModel
from keras_kgan.core.models.conditioning import Conditioning
from keras_kgan.core.models.schedules import Update
from keras_kgan.modality.base import Modality
from keras_kgan.modality.examples import Data
from keras_kgan.recipes.schema import Recipe


@dataclasses.dataclass(frozen=True)
class Plan:
    """A checked request. `planning.plan` makes one.

    Attributes:
        name: The recipe's name or file.
        changes: What the request changes in that recipe, as KEY=VALUE.
        first_request: The name and the changes with which the run began.
        recipe: Every setting, spelled out.
        gan: The compiled, untrained model.
        data: The examples, in the model's units.
        fingerprint: Their digest, as training reads them.
        cells_digest: That of a table's cells, which its bins would hide a small edit of.
        ramps: Each schedule that ends with the run, and whose updates it counts.
        schedule_steps: The step at which schedules end. It stays when a run is extended.
        minutes: The time that was asked for, if any.
        is_open_ended: Whether no length was given, so that the run may end when it stalls.
        validation: Held-out examples, if any.
        remarks: What the user should know of how the recipe was chosen.
    """

    name: str
    changes: list[str]
    first_request: list[Any]
    recipe: Recipe
    gan: GenerativeModel
    data: Data
    fingerprint: str
    cells_digest: str | None
    ramps: Sequence[tuple[Any, Update | None]]
    schedule_steps: int
    minutes: float | None
    is_open_ended: bool
    validation: Data | None = None
    remarks: Sequence[str] = ()

    @property
    def modality(self) -> Modality:
        return modalities.of(self.data.units)

    @property
    def summary(self) -> str:
        return self.modality.summary(self.data.count)

    @property
    def first_stage_steps(self) -> int:
        """Where a first stage ends, which is between two calls of the training function."""
        calls = self.gan.first_stage_share * self.schedule_steps / self.recipe.batches_per_call
        return math.ceil(calls) * self.recipe.batches_per_call

    def ending_at(self, steps: int) -> Self:
        """This plan with another length, and the same schedules."""
        return dataclasses.replace(self, recipe=self.recipe.model_copy(update={"steps": steps}))

    def batches(self, start: int) -> tf.data.Dataset:
        """The run's batches from this one on, with labels if the model learns from them."""
        size, conditioning = self.recipe.batch_size, self.gan.conditioning
        group_size = 0 if conditioning is Conditioning.NONE else conditioning.group_size(size)
        return self.data.batches(size, self.recipe.seed, start, group_size)

    def identity(self) -> str:
        """A text that is the same for workers that would train the same model."""
        return self.fingerprint + self.recipe.model_dump_json(exclude={"data"})
