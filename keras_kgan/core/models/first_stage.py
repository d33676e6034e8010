"""What a generator may learn by before a GAN's own loss takes over."""

from collections.abc import Callable
from typing import Any, ClassVar

import keras
import tensorflow as tf

from keras_kgan import _checks
from keras_kgan._config import Composite
from keras_kgan.core.models import optimizers
from keras_kgan.core.models.logs import AfterEachCall
from keras_kgan.core.models.muon import Muon
from keras_kgan.core.models.schedules import Ramp, Schedule

# A loss's gradient is about 1 over the number of values in a batch, so a fixed scale serves.
_FLOAT16_LOSS_SCALE = 1024.0


class FirstStage(Composite, keras.layers.Layer):
    """A loss that needs no critic. A subclass gives `check` and `loss`.

    Attributes:
        title: What a run calls this stage.
        paired: Whether the GAN's samples come from `paired_samples`.
        label_shift: How far the stage itself sets labels apart, for a generator of one input.
        weight_decay: That of the stage's optimiser.
    """

    title: ClassVar[str]
    paired, label_shift, weight_decay = False, 0.0, 0.0

    def __init__(
        self, steps: int, share: float, learning_rate: float, anchor: float, **kwargs: Any
    ) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.share = _checks.number("share", share, 1e-6, 0.99)
        self.learning_rate = _checks.positive("learning_rate", learning_rate)
        self.anchor = _checks.number("anchor", anchor)
        self.rate = Ramp(learning_rate, learning_rate / 10, steps, share=self.share)
        self.is_over = self.add_weight((), "zeros", "int64", trainable=False, name="is_over")

    @property
    def steps(self) -> int:
        return self.rate.steps

    def end_at(self, steps: int) -> None:
        self.rate.end_at(steps)

    def check(self, generator: keras.Model, schedule: Schedule) -> None:
        """Refuses a model that this stage cannot serve."""
        raise NotImplementedError

    def loss(
        self, generator: keras.Model, real: tf.Tensor, seed: tf.Tensor, labels: Any, training: bool
    ) -> tf.Tensor:
        """The loss of the global batch. `training` is whether the stage's own weights learn."""
        raise NotImplementedError

    def optimizer_for(self, generator: keras.Model) -> keras.Optimizer:
        """The optimiser that `update` takes. The model keeps it, so that it is saved."""
        scale = _FLOAT16_LOSS_SCALE if optimizers.computes_in_float16(generator) else None
        decay = self.weight_decay or None
        optimizer = Muon(self.rate, 0.9, 0.99, weight_decay=decay, loss_scale_factor=scale)
        optimizer.build(generator.trainable_weights + self.trainable_weights)
        return optimizer

    def update(
        self,
        generator: keras.Model,
        optimizer: keras.Optimizer,
        real: tf.Tensor,
        labels: tf.Tensor | None,
        seed: tf.Tensor,
    ) -> tf.Tensor:
        """One step of this stage on this replica's rows. Returns its loss."""
        weights = generator.trainable_weights + self.trainable_weights
        return optimizers.descend(
            lambda: self.loss(generator, real, seed, labels, True), generator, weights, optimizer
        )

    def anchor_loss(
        self, generator: keras.Model, real: tf.Tensor, seed: tf.Tensor, labels: Any = None
    ) -> tf.Tensor | float:
        """What this stage adds to the generator's loss once it is over."""
        return self.anchor and self.anchor * self.loss(generator, real, seed, labels, False)

    def ending_callback(
        self, x: Any, y: Any, generator: keras.Model, step: Callable[[], int], encode: Callable
    ) -> keras.callbacks.Callback:
        """What ends this stage after its share of the steps. `encode` is the model's codec's."""
        finish = self.finisher(x, y, generator, encode)

        def finish_if_due() -> None:
            if step() >= self.share * self.steps and not self.is_over.numpy():
                finish()
                self.is_over.assign(1)

        return AfterEachCall(finish_if_due)

    def finisher(
        self, x: Any, y: Any, generator: keras.Model, encode: Callable
    ) -> Callable[[], None]:
        """What is done between the stages. Faults in the data show now, before any training."""
        return lambda: None
