"""The column-by-column generator of tables."""

from typing import Any

import keras
import numpy as np
import pandas as pd
import tensorflow as tf

from keras_kgan import _checks, noise, replicas
from keras_kgan._config import register
from keras_kgan.core.losses.batch import row_seeds
from keras_kgan.core.models import execution, optimizers
from keras_kgan.core.models.base import GenerativeModel
from keras_kgan.core.models.logs import AfterEachCall
from keras_kgan.tables.columnwise import early_stopping
from keras_kgan.tables.columnwise.calibration import calibrate
from keras_kgan.tables.columnwise.early_stopping import Progress
from keras_kgan.tables.columnwise.network import Predictor
from keras_kgan.tables.generator import ColumnDrawer
from keras_kgan.tables.table import Table, in_units

# A cell within a range is drawn before all others, so this further share of rows
# has the first variable as its target.
_UNORDERED_SHARE = 0.04
# These shares of rows see only the variables before their target, or else about `_A_FEW` later ones
# too, as under `where`. The rest see a random share of the later ones, as under `fill`.
_IN_ORDER_SHARE, _WHERE_SHARE, _A_FEW = 0.5, 0.25, 1.5
# The target has a weight of 1 in the loss, and a row's other unshown variables share this one.
_WEIGHT_OF_OTHERS = 1.5
# With a rare class, training takes at least so many steps for each row, of up to so many rows.
_LEAST_STEPS_A_ROW, _MOST_COUNTED_ROWS = 0.1, 10_000


def sample_mask(seeds: tf.Tensor, turns: np.ndarray, first: Any = 0) -> tuple[tf.Tensor, tf.Tensor]:
    """For each row, which variable is its target and which are shown.

    `turns` is their order. Those before a row's `first` turn are always shown.
    """
    count = len(turns)
    uniform = noise.uniform(seeds, count + 3)
    for_target, for_purpose, share, for_each = tf.split(uniform, [1, 1, 1, count], 1)
    place = tf.maximum(for_target * (1 + _UNORDERED_SHARE) - _UNORDERED_SHARE, 0)
    target = first + tf.cast(place * tf.cast(count - first, tf.float32), tf.int32)
    share = tf.where(for_purpose < _IN_ORDER_SHARE + _WHERE_SHARE, _A_FEW / count, share)
    share = tf.where(for_purpose < _IN_ORDER_SHARE, 0.0, share)
    return turns == target, (turns < target) | ((turns > target) & (for_each < share))


@register
class Columnwise(GenerativeModel):
    """Learns to predict any cell of a row from any others. It is not a GAN.

    The loss is the negative log-likelihood of the observed cell's bin. Each row gets a target and
    is shown the cells before it, and half of the rows some later ones too, which serves `where`
    and `fill`. `fit` holds back a tenth of a table, a fifth of a tiny one, and at most 2,000 rows.
    Those choose the averaged weights that samples come from, so a small table is not memorised.

    Args:
        generator: What `kgan.networks.column_generator` gives.
        average: The decay of the moving average of the weights.
        seed: Fixes what is shown, and the order in which rows are read.
        rare_weight: The most that a row counts while it is shown a rare class, such as fraud. With
            1 all rows count alike, and what sets such a class apart is hardly learned.
        gap_allowance: Below 10,000 rows, training stops when the training rows score better than
            the held-back ones by this many nats over the root of the subjects, or by a minimum.

    Example:
    >>> import pandas as pd
    >>> pets = pd.DataFrame({"pet": ["cat", "dog"] * 2, "kg": [4, 20, 5, 5]})
    >>> table = kgan.data.read_table(pets, {"pet": "category"})
    >>> model = kgan.models.Columnwise(kgan.networks.column_generator(table, width=8))
    >>> model.compile(jit_compile=False)
    >>> _ = model.fit(table, verbose=0)
    >>> model.sampler().sample(2, where={"pet": "dog"})["pet"].tolist()
    ['dog', 'dog']
    """

    _default_adam = (2e-3, 0.9, 0.99)
    _undecayed = ("biases", "last_bias", "linear")

    def __init__(
        self,
        generator: keras.Model,
        average: float = 0.998,
        seed: int = 0,
        name: str | None = None,
        rare_weight: float = 1.0,
        gap_allowance: float = 0.0,
    ) -> None:
        if not isinstance(getattr(generator, "layers", [None])[-1], ColumnDrawer):
            raise ValueError("Columnwise needs a generator from `kgan.networks.column_generator`.")
        super().__init__(generator, average, None, seed, name=name)
        self.units = self._binned = generator.layers[-1].units
        # A generator of histories gives many rows at once, and learns from one.
        self.example_shape = self._binned.shape
        # Each variable's place in the order of drawing.
        self._turns = np.argsort(self._binned.layout.order).astype(np.int32)
        self.rare_weight = _checks.number("rare_weight", rare_weight, 1)
        self.gap_allowance = _checks.number("gap_allowance", gap_allowance)
        self._best = [self._add_state("best", each.shape, each.dtype) for each in generator.weights]
        self._record = self._add_state("record", (len(Progress._fields),), "float64")
        self._traced_loss = tf.function(self._averaged_loss, autograph=False)

    def learn_from(self, strategy: tf.distribute.Strategy, given: execution.Given) -> None:
        def update(rows: tf.Tensor, seed: tf.Tensor) -> None:
            weights, loss = self.generator.trainable_weights, lambda: self._loss_of(rows, seed)
            found = optimizers.descend(loss, self.generator, weights, self.optimizer)
            self._generator_log.update_state(found)

        # It is the stream of a GAN's first update, under which stored runs go on.
        strategy.run(update, args=(given.real, noise.derive(noise.derive(given.seed, 0), 0)))
        self.count_step(strategy)

    def _loss_of(self, rows: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        first = self._binned.first_turns(rows)[:, None]
        is_target, is_shown = sample_mask(row_seeds(seed, 0, rows), self._turns, first)
        others = tf.cast(~is_shown & ~is_target, tf.float32)
        others = tf.math.divide_no_nan(others, tf.reduce_sum(others, axis=1, keepdims=True))
        weights = tf.cast(is_target, tf.float32) + _WEIGHT_OF_OTHERS * others
        if self.rare_weight > 1:
            weights *= self._row_weights(tf.cast(rows, tf.int32), is_shown)
        losses = _network(self.generator).negative_log_likelihood(tf.cast(rows, tf.int32), is_shown)
        return replicas.mean(tf.reduce_sum(weights * losses, axis=1))

    def _row_weights(self, bins: tf.Tensor, is_shown: tf.Tensor) -> tf.Tensor:
        """More for a row that is shown a rare class.

        A weight that depends only on what is shown leaves the best prediction as it was.
        """
        offsets, binnings = _network(self.generator).bins.offsets, self._binned.layout.binnings
        rarities = [b.rarities if b.has_rare_class else np.ones_like(b.rarities) for b in binnings]
        by_bin = np.concatenate(rarities, dtype=np.float32).clip(1, self.rare_weight)
        own = tf.gather(by_bin, offsets[:-1] + tf.maximum(bins, 0))
        return tf.reduce_max(tf.where(is_shown & (bins >= 0), own, 1.0), axis=1, keepdims=True)

    def _averaged_loss(self, bins: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        """The averaged network's mean loss on each row's target, given the variables before it."""
        network, is_shown = _network(self._average.copy), self._turns < targets[:, None]
        losses = network.negative_log_likelihood(tf.cast(bins, tf.int32), is_shown)
        of_targets = tf.where(self._turns == targets[:, None], losses, 0.0)
        return tf.reduce_mean(tf.reduce_sum(of_targets, axis=1))

    def test_step(self, data: tf.Tensor) -> execution.Logs:
        done = tf.cast(self._generator_log.count, tf.int32)
        rows = done + tf.range(data.shape[0] * replicas.count())
        first = self._binned.first_turns(data)
        loss = self._averaged_loss(data, first + replicas.share(rows) % (len(self._turns) - first))
        self._generator_log.update_state(replicas.mean(loss))
        return {"loss": self._generator_log.result()}

    @property
    def _progress(self) -> Progress:
        return Progress(*self._record.numpy())

    def callbacks_for(self, x: Any, y: Any = None) -> list[keras.callbacks.Callback]:
        if not isinstance(x, Table | pd.DataFrame):
            return []
        units, bins = self._binned, _network(self.generator).bins
        table, least_steps = in_units(x, units), 0.0
        found = early_stopping.criterion(table, units, bins, self._traced_loss, self.gap_allowance)
        # Too few of a rare class are held back for the score to show that it is being learned.
        if self.rare_weight > 1 and any(each.has_rare_class for each in units.layout.binnings):
            least_steps = _LEAST_STEPS_A_ROW * min(table.subject_count, _MOST_COUNTED_ROWS)
        return [AfterEachCall(lambda: self._keep_if_best(*found, least_steps))] if found else []

    def _keep_if_best(self, score: Any, tolerance: float, least_steps: float) -> None:
        if not self._progress.is_due(self.step):
            return
        averaged = self._average.refresh(True, self.units)
        progress = self._progress.after(self.step, score(), tolerance, least_steps)
        if progress.kept_step == self.step:
            for kept, weight in zip(self._best, averaged.weights, strict=True):
                kept.assign(weight.numpy())
        self._record.assign(list(progress))

    @property
    def has_stalled(self) -> bool:
        return self._progress.has_stalled

    def averaged_generator(self) -> keras.Model:
        # If the last check kept its weights, the latest are taken to be at least as good.
        is_past_best = self._progress.kept_step < self._progress.checked_step
        weights = self._best if is_past_best else None
        copy = self._average.refresh(self.step > 0, self.units, weights)
        if self.step:
            calibrate(_network(copy), *self._binned.calibration())
        return copy

    def get_config(self) -> dict[str, Any]:
        own = {"rare_weight": self.rare_weight, "gap_allowance": self.gap_allowance}
        return super().get_config() | own


def _network(generator: Any) -> Predictor:
    return generator.layers[-1].predictor
