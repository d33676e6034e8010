"""The column-by-column generator of tables."""

import math
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import pandas as pd
import tensorflow as tf

from keras_kgan import noise, replicas
from keras_kgan._config import register
from keras_kgan.losses.batch import Batch
from keras_kgan.models import execution
from keras_kgan.models.base import GAN
from keras_kgan.models.logs import AfterEachCall
from keras_kgan.tables.columnwise.generator import ColumnDrawer
from keras_kgan.tables.table import Table, read_like

_CHECKED_ROWS, _CHECK_EVERY, _PATIENCE = 12_000, 1.15, 2.0
# Later weights draw sharper rows. A large table, which is hardly learned by heart, keeps them
# unless their score is this much worse.
_SLACK, _MANY_ROWS = 0.005, 10_000
# Even a right model scores better on its own rows, by about its parameters over their number.
# Without this allowance, in nats a field, a few hundred rows stop before they learn anything.
_FREE_NATS, _MOST_FREE = 60, 0.2
# Hidden fields that are not the row's target share this weight.
_OTHERS = 1.5


@register
class Columnwise(GAN):
    """Learns to predict any cell of a row from any others. It has no critic.

    The loss is the log score, −log p of the observed cell's bin. Each row gets a target field and
    is shown the fields before it, and half of the rows some later ones too, which serves `where`
    and `fill`. `fit` holds back a tenth of a table, up to 2,000 rows. Samples come from the
    averaged weights that scored best on those, so a small table is not learned by heart.

    Args:
        generator: What `kgan.networks.column_generator` gives.
        average: The decay of the moving average of the weights.
        seed: Fixes what is shown, and the order in which rows are read.

    Example:
    >>> import pandas as pd
    >>> table = kgan.data.read_table(pd.DataFrame({"pet": ["cat", "dog"] * 2, "kg": [4, 20, 5, 5]}))
    >>> model = kgan.models.Columnwise(kgan.networks.column_generator(table, width=8))
    >>> model.compile(jit_compile=False)
    >>> _ = model.fit(table, verbose=0)
    >>> model.sampler().sample(2, where={"pet": "dog"})["pet"].tolist()
    ['dog', 'dog']
    """

    _default_adam = (2e-3, 0.9, 0.99)
    _undecayed = ("biases", "last_bias", "line")

    def __init__(
        self, generator: keras.Model, average: float = 0.998, seed: int = 0, name: str | None = None
    ) -> None:
        if not isinstance(getattr(generator, "layers", [None])[-1], ColumnDrawer):
            raise ValueError("Columnwise needs a generator from `kgan.networks.column_generator`.")
        super().__init__(generator, lipschitz=None, average=average, seed=seed, name=name)
        self.units = self._drawer(generator).units
        self._best = [self._state("best", each.shape, each.dtype) for each in generator.weights]
        # The best held-back score, and the steps that had it, that were last kept, and
        # last checked.
        self._record = self._state("record", (4,), "float64")
        self._score = tf.function(self._held_back_score, autograph=False)

    @staticmethod
    def _drawer(generator: keras.Model) -> ColumnDrawer:
        return generator.layers[-1]

    def _turns(self) -> np.ndarray:
        """Each field's place in the order."""
        return np.argsort(self._drawer(self.generator).units.layout.order).astype(np.int32)

    def draw(self, real: tf.Tensor, seed: tf.Tensor, labels: tf.Tensor | None = None) -> Batch:
        return Batch(real, None, self.encode, seed)

    def generator_loss(self, batch: Batch) -> tf.Tensor:
        turns = self._turns()
        count = len(turns)
        chances = noise.uniform(batch.row_seeds(0), count + 3)
        each, (first, style, share) = chances[:, 3:], tf.split(chances[:, :3], 3, axis=1)
        # A range is drawn before anything else, so a few rows are shown no order at all.
        target = tf.cast(tf.maximum(first * 1.04 - 0.04, 0) * count, tf.int32)
        extra = tf.where(style < 0.5, 0.0, tf.where(style < 0.75, 1.5 / count, share))
        shown = (turns < target) | ((turns != target) & (each < extra))
        others = tf.cast(~shown & (turns != target), tf.float32)
        weights = tf.cast(turns == target, tf.float32) + _OTHERS * tf.math.divide_no_nan(
            others, tf.reduce_sum(others, axis=1, keepdims=True)
        )
        surprise = self._drawer(self.generator).predictor.surprise(
            tf.cast(batch.real, tf.int32), shown
        )
        return replicas.mean(tf.reduce_sum(weights * surprise, axis=1))

    def _held_back_score(self, bins: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        """The averaged network's mean −log p of the target fields, given those before them."""
        turns = self._turns()
        surprise = self._drawer(self._average.copy).predictor.surprise(
            tf.cast(bins, tf.int32), turns < targets[:, None]
        )
        return tf.reduce_sum(tf.where(turns == targets[:, None], surprise, 0.0)) / tf.cast(
            tf.size(targets), tf.float32
        )

    def _plain_score(self, bins: tf.Tensor, targets: tf.Tensor) -> float:
        """The score of guessing each target field by its shares alone."""
        known = self._drawer(self.generator).predictor.bins
        own = tf.gather(bins, targets, batch_dims=1).numpy().astype(int)
        return -float(np.mean(known.log_shares[known.offsets[targets.numpy()] + own] * (own >= 0)))

    def test_step(self, data: tf.Tensor) -> execution.Logs:
        rows = tf.range(data.shape[0] * replicas.count()) + tf.cast(
            self._generator_log.count, tf.int32
        )
        score = self._held_back_score(data, replicas.share(rows % len(self._turns())))
        self._generator_log.update_state(replicas.mean(score))
        return {"loss": self._generator_log.result()}

    def callbacks_for(self, x: Any, y: Any = None) -> list[keras.callbacks.Callback]:
        if not isinstance(x, Table | pd.DataFrame):
            return []
        units = self._drawer(self.generator).units
        table = x if isinstance(x, Table) and x.units is self.units else read_like(x, units)
        is_held = units.is_held_back(len(table))
        held = units.packed(table[np.flatnonzero(is_held)])
        if not len(held):
            return []
        count = len(self._turns())

        def cells(rows: np.ndarray) -> tuple[tf.Tensor, tf.Tensor]:
            # Wide rows cost more, and each is scored on as many of its fields as the budget allows.
            places = np.arange(
                min(len(rows) * count, max(_CHECKED_ROWS * 20 // max(count, 20), 1000))
            )
            own, laps = places % len(rows), places // len(rows)
            targets = (own + laps * (count // (laps[-1] + 1))) % count
            return tf.constant(rows[own]), tf.constant(targets, tf.int32)

        unseen = cells(held)
        if len(table) >= _MANY_ROWS:
            return [AfterEachCall(self._checker(lambda: float(self._score(*unseen)), 1 + _SLACK))]
        others = np.random.default_rng(0).permutation(np.flatnonzero(~is_held))[:2000]
        learned = cells(units.packed(table[others]))

        # The few rows held back may just be odder ones.
        luck = self._plain_score(*unseen) - self._plain_score(*learned)
        allowed = luck + min(_FREE_NATS / len(table), _MOST_FREE)

        def score() -> float:
            # What a small table's own rows gain over the others is learned by heart. Until that
            # is as much as allowed they lead, and from there it counts against.
            one, other = (float(self._score(*each)) for each in (unseen, learned))
            return one + abs(one - other - allowed)

        return [AfterEachCall(self._checker(score, 1))]

    def _checker(self, measure: Callable[[], float], slack: float) -> Callable[[], None]:
        def check() -> None:
            best, best_step, kept_step, checked = self._record.numpy()
            if self.step < math.ceil(checked * _CHECK_EVERY):
                return
            copy = self._average.refresh(True, self.units)
            score = measure()
            if not checked or score < best:
                best, best_step = score, self.step
            if score <= best * slack:
                kept_step = self.step
                for kept, weight in zip(self._best, copy.weights, strict=True):
                    kept.assign(weight.numpy())
            self._record.assign([best, best_step, kept_step, self.step])

        return check

    @property
    def has_stalled(self) -> bool:
        _, best_step, _, checked = self._record.numpy()
        return bool(checked > _PATIENCE * best_step + 200 or checked > 1.3 * best_step + 2000)

    def averaged_generator(self) -> keras.Model:
        _, _, kept_step, checked = self._record.numpy()
        # While the score holds, the latest average is better than the last one checked.
        copy = self._average.refresh(
            self.step > 0, self.units, self._best if kept_step < checked else None
        )
        drawer = self._drawer(copy)
        drawer.predictor.calibrate(drawer.units.layout.order)
        return copy

    def get_config(self) -> dict[str, Any]:
        names = ("format_version", "generator", "average", "seed", "name")
        return {name: value for name, value in super().get_config().items() if name in names}
