"""Which of a table model's states is kept, and when its training stops.

Some subjects are held back from training. From time to time the averaged network is scored on their
rows, by its mean negative log-likelihood, and the weights are kept if they score best so far. A
small table's score also counts the gap to the training rows. A large table's need only be near the
best.

Only a run with no set length stops when it has stalled. `fit` runs all its epochs.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from keras_kgan.tables.columnwise.network import Bins
from keras_kgan.tables.columnwise.units import Binned
from keras_kgan.tables.table import Table

# Each check comes after this many times the steps of the last.
_CHECK_GROWTH = 1.15
# A check scores about this many cells, and fewer of a table with more variables than this.
_CHECKED_CELLS, _WIDE, _LEAST_CHECKED_CELLS = 12_000, 20, 1000
_CHECKED_TRAINING_ROWS = 2000
# A table of so many rows is hardly memorised, and later weights draw sharper rows. So they are kept
# unless their score is more than this share worse than the best.
_MANY_ROWS, _TOLERANCE = 10_000, 0.005
# Even a correct model scores better on its training rows, and the more so the fewer they are.
# So a small table is allowed a gap of this many nats divided by its subjects, or the model's own
# `gap_allowance`, up to a limit.
_GAP_NATS, _LARGEST_GAP = 60, 0.2

# Rows of bins, and for each a place in the order of drawing: the variable that is to be predicted.
Cells = tuple[np.ndarray, np.ndarray]


class Progress(NamedTuple):
    """What the checks have found. The model saves it as a variable."""

    best_score: float
    best_step: float
    kept_step: float
    checked_step: float

    def is_due(self, step: int) -> bool:
        return step >= math.ceil(self.checked_step * _CHECK_GROWTH)

    def after(self, step: int, score: float, tolerance: float, least_steps: float) -> "Progress":
        """Until a check has come after `least_steps`, each one counts as the best."""
        is_best = self.checked_step <= least_steps or score < self.best_score
        best_score, best_step = (score, step) if is_best else (self.best_score, self.best_step)
        is_kept = score <= best_score * (1 + tolerance)
        return Progress(best_score, best_step, step if is_kept else self.kept_step, step)

    @property
    def has_stalled(self) -> bool:
        """Whether the best score is long past. A long run is given relatively less time."""
        return bool(self.checked_step > min(2 * self.best_step + 200, 1.3 * self.best_step + 2000))


def criterion(
    table: Table, units: Binned, bins: Bins, loss: Callable[..., float], gap_allowance: float
) -> tuple[Callable[[], float], float] | None:
    """The score that `Progress` takes, and its tolerance. `loss` scores some `Cells`."""
    learned, kept_out = table.split
    if not len(kept_out):
        return None
    held_back = _cells(kept_out, units)
    if table.subject_count >= _MANY_ROWS:
        return lambda: float(loss(*held_back)), _TOLERANCE
    rows = np.random.default_rng(0).permutation(len(learned))
    training = _cells(learned[rows[:_CHECKED_TRAINING_ROWS]], units)
    # The held-back rows may just be odder ones. Then even a baseline that knows only each
    # bin's share scores worse on them.
    order = np.array(units.layout.order)
    unseen, seen = (_loss_of_shares(bins, own, order[at]) for own, at in (held_back, training))
    by_chance = unseen - seen
    allowance = max(_GAP_NATS / table.subject_count, gap_allowance / math.sqrt(table.subject_count))
    allowed_gap = by_chance + min(allowance, _LARGEST_GAP)

    def score() -> float:
        # While the gap is below the allowance, this is the training rows' loss plus a constant, so
        # it goes on falling. A larger gap means memorising, and is added to the held-back loss.
        held_back_loss, training_loss = float(loss(*held_back)), float(loss(*training))
        return held_back_loss + abs(held_back_loss - training_loss - allowed_gap)

    return score, 0.0


def _cells(rows: np.ndarray, units: Binned) -> Cells:
    """Each row is scored on as many evenly spaced variables as the budget allows."""
    count, variables = rows.shape
    budget = max(_CHECKED_CELLS * _WIDE // max(variables, _WIDE), _LEAST_CHECKED_CELLS)
    repeat, row = np.divmod(np.arange(min(rows.size, budget)), count)
    first = units.first_turns(rows).numpy()[row]
    stride = np.maximum((variables - first) // (repeat[-1] + 1), 1)
    targets = first + (row + repeat * stride) % (variables - first)
    return rows[row], targets.astype(np.int32)


def _loss_of_shares(bins: Bins, rows: np.ndarray, targets: np.ndarray) -> float:
    own = rows[np.arange(len(rows)), targets].astype(int)
    return -float(np.mean(bins.log_shares[bins.offsets[targets] + own] * (own >= 0)))
