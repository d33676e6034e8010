"""The generator's distribution over bins, and its fit to noisy marginals.

It is a mixture of products of categorical distributions, so any marginal has a closed form. A
marginal is the mean embedding under a product of delta kernels on its columns, and the squared
distance between two is the squared MMD under that kernel.

It is in NumPy because the loss gains a term in each round, which TensorFlow would trace anew.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_LEARNING_RATE, _MOMENTUM, _DECAY = 0.1, 0.9, 0.99
# The components start this far apart, in logits. All alike, they would never part.
_FIRST_SPREAD = 0.5


class Marginal(NamedTuple):
    """Noisy shares of the rows, with an axis for each column, and the noise on each share."""

    columns: tuple[int, ...]
    shares: np.ndarray
    noise: np.ndarray | float


class Mixture:
    """Components of equal weight.

    Attributes:
        chances: For each bin of each column in turn, its chance in each component.
    """

    def __init__(
        self, shares: Sequence[np.ndarray], components: int, simplicity: float, seed: int
    ) -> None:
        """It starts with independent columns that have about these `shares`.

        `simplicity` weighs a penalty on each column's mutual information with the component.
        """
        self._simplicity = float(simplicity)
        self._sizes = [len(each) for each in shares]
        self._offsets = np.cumsum([0, *self._sizes])
        start = np.log(np.concatenate(shares).clip(1e-4))[:, None]
        spread = np.random.default_rng(seed).normal(0, _FIRST_SPREAD, (len(start), components))
        self._logits = (start + spread).astype(np.float32)
        self._normalise()

    def _sums(self, matrix: np.ndarray) -> np.ndarray:
        """For each bin, the sum over its column's bins."""
        return np.repeat([own.sum(0) for own in self._by_column(matrix)], self._sizes, axis=0)

    def _by_column(self, matrix: np.ndarray) -> list[np.ndarray]:
        return np.split(matrix, self._offsets[1:-1])

    def _normalise(self) -> None:
        weights = np.exp(self._logits)
        totals = self._sums(weights)
        self.chances = weights / totals
        # The floor keeps products of three chances from becoming denormal, and slow.
        self._logits = np.maximum(self._logits - np.log(totals), -18)
        self._columns = self._by_column(self.chances)

    def _joint(self, columns: Sequence[int]) -> np.ndarray:
        """The chance of each combination of these columns' bins, in each component."""
        joint = self._columns[columns[0]] if columns else np.ones_like(self.chances[:1])
        for column in columns[1:]:
            joint = (joint[:, None] * self._columns[column]).reshape(-1, joint.shape[1])
        return joint

    def marginal(self, columns: Sequence[int]) -> np.ndarray:
        shares = self._joint(columns[:-1]) @ self._columns[columns[-1]].T / self.chances.shape[1]
        return shares.reshape([self._sizes[column] for column in columns])

    def loss_and_gradient(self, marginals: Sequence[Marginal]) -> tuple[float, np.ndarray]:
        """Half the sum of the squared MMDs, each over its noise's variance, and a penalty.

        The penalty keeps columns independent unless a measurement says otherwise. The gradient is
        by the logits.
        """
        components = self.chances.shape[1]
        gradient = self._simplicity * (self._logits - np.log(self.chances.mean(1, keepdims=True)))
        loss, own = float(np.vdot(gradient, self.chances)) / components, self._by_column(gradient)
        for columns, shares, noise in marginals:
            *firsts, last = columns
            joint = self._joint(firsts)
            errors = (joint @ self._columns[last].T / components).reshape(shares.shape) - shares
            weighted = (errors / noise**2).astype(np.float32).reshape(len(joint), -1)
            loss += float(np.vdot(weighted, errors)) / 2
            own[last] += weighted.T @ joint
            by_joint = weighted @ self._columns[last]
            if len(firsts) == 1:
                own[firsts[0]] += by_joint
            elif len(firsts) == 2:
                one, other = firsts
                by_joint = by_joint.reshape(self._sizes[one], self._sizes[other], components)
                own[one] += np.einsum("abk,bk->ak", by_joint, self._columns[other])
                own[other] += np.einsum("abk,ak->bk", by_joint, self._columns[one])
        gradient *= self.chances / components
        return loss, gradient - self.chances * self._sums(gradient)

    def fit(self, marginals: Sequence[Marginal], steps: int) -> float:
        """Takes steps of Adam at a rate that falls to 0, and returns the last loss."""
        mean, square, loss = np.zeros_like(self._logits), np.zeros_like(self._logits), 0.0
        for step in range(1, steps + 1):
            loss, gradient = self.loss_and_gradient(marginals)
            mean += (1 - _MOMENTUM) * (gradient - mean)
            square += (1 - _DECAY) * (gradient**2 - square)
            rate = _LEARNING_RATE * min(1, 2 * (1 - (step - 1) / steps))
            rate *= (1 - _DECAY**step) ** 0.5 / (1 - _MOMENTUM**step)
            self._logits -= rate * mean / (np.sqrt(square) + 1e-8)
            self._normalise()
        return loss
