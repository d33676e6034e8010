"""The first stage for signals."""

from typing import Any

import keras
import tensorflow as tf

from keras_kgan import _checks, replicas
from keras_kgan._config import register
from keras_kgan.core.losses.batch import row_seeds
from keras_kgan.core.models.first_stage import FirstStage
from keras_kgan.core.models.schedules import Schedule
from keras_kgan.signals.generator import SignalGenerator

_JITTER = 0


@register
class Likelihood(FirstStage):
    """A model's `first_stage`. A `SignalGenerator` learns each step from the real ones before it.

    That is quick, but it never sees its own samples. The GAN then mends how whole signals look.

    Args:
        steps: The length of the whole run.
        share: The part of those steps that this stage takes.
        learning_rate: Muon's at the start. It falls to a tenth.
        anchor: The weight of this stage's loss beside the GAN's, once the stage is over.
        jitter: The deviation of noise on what the network sees of the real steps.
        weight_decay: With `jitter`, it keeps the network from learning a short series by heart.

    Example:
    >>> gan = kgan.models.MMDGAN(
    ...     kgan.networks.SignalGenerator((24, 3)), kgan.networks.SignalMaps((24, 3)),
    ...     first_stage=kgan.models.Likelihood(steps=3000), lipschitz=None)
    """

    title = "likelihood"

    def __init__(
        self,
        steps: int,
        share: float = 0.55,
        learning_rate: float = 0.01,
        anchor: float = 0.2,
        jitter: float = 0.1,
        weight_decay: float = 0.1,
        **kwargs: Any,
    ) -> None:
        super().__init__(steps, share, learning_rate, anchor, **kwargs)
        self.jitter = _checks.number("jitter", jitter)
        self.weight_decay = _checks.number("weight_decay", weight_decay)
        self.built = True

    def check(self, generator: keras.Model, schedule: Schedule) -> None:
        if not isinstance(generator, SignalGenerator) or schedule.critic_turn():
            raise ValueError("`Likelihood` needs a `SignalGenerator`, and one batch a step.")

    def loss(
        self, generator: keras.Model, real: tf.Tensor, seed: tf.Tensor, labels: Any, training: bool
    ) -> tf.Tensor:
        seeds = row_seeds(seed, _JITTER, real)
        return -replicas.mean(generator.log_likelihood(real, labels, seeds, self.jitter))

    def get_config(self) -> dict[str, Any]:
        names = ("name", "steps", "share", "learning_rate", "anchor", "jitter", "weight_decay")
        return {name: getattr(self, name) for name in names}
