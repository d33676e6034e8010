"""The linear part of a signal, so that networks need only learn what it leaves."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

ORDER = 3
# It is added to each variance, so that equal channels leave a covariance invertible.
_RIDGE = 1e-8
# Examples are aligned if their mean varies in time so many times more than chance would make it.
_ALIGNED_ABOVE = 20
_MOST_FITTED_VALUES = 2**24


class Rule(NamedTuple):
    """What gives one step from the `ORDER` before it. Each field may have an axis of time first.

    Attributes:
        profile: The examples' mean at this time, which `history` and `predicted` are without.
        root: From an innovation to the step's difference from what was predicted.
    """

    profile: tf.Tensor
    slopes: tf.Tensor
    root: tf.Tensor
    inverse_root: tf.Tensor

    def predicted(self, history: tf.Tensor) -> tf.Tensor:
        return tf.matmul(history, self.slopes)

    def innovation(self, values: tf.Tensor, predicted: tf.Tensor) -> tf.Tensor:
        """What would lead to these values. Over the data, it has the identity as its covariance."""
        return tf.matmul(values - self.profile - predicted, self.inverse_root)


def earlier(steps: tf.Tensor, lag: int = 1) -> tf.Tensor:
    """Each step of a (time, rows, channels) tensor as it was so long before, or else 0."""
    return tf.pad(steps[:-lag], [[lag, 0], [0, 0], [0, 0]])


def _are_aligned(examples: np.ndarray) -> bool:
    """Whether a time has a meaning of its own, as in heartbeats or days and unlike in windows."""
    shapes = examples - examples.mean(axis=1, keepdims=True)
    by_chance = shapes.var(axis=0).mean(axis=0) / len(examples) + _RIDGE
    return bool((shapes.mean(axis=0).var(axis=0) > _ALIGNED_ABOVE * by_chance).any())


def _covariance(runs: np.ndarray) -> np.ndarray:
    rows = runs.reshape(-1, runs.shape[-1])
    return rows.T @ rows / len(rows) + _RIDGE * np.eye(rows.shape[1])


class Autoregression(keras.layers.Layer):
    """A vector autoregression, fitted by least squares.

    A step's *age* is how many steps before it are used: fewer than `ORDER` at a signal's start.

    Attributes:
        is_free: For each channel, 0 if it is constant or a sum of others, and else 1.
        step_sizes: The deviation of each channel's differences.
    """

    def __init__(self, shape: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.length, self.channels = length, channels = shape

        def state(name: str, *sides: int, value: str = "zeros") -> keras.Variable:
            return self.add_weight(sides, value, trainable=False, name=name)

        self.profile, self.is_aligned = state("profile", length, channels), state("is_aligned")
        self.slopes = state("slopes", ORDER + 1, ORDER * channels, channels)
        self.roots = state("roots", ORDER + 1, channels, channels)
        self.inverse_roots = state("inverse_roots", ORDER + 1, channels, channels)
        self.is_free = state("is_free", channels)
        self.step_sizes = state("step_sizes", channels, value="ones")
        self.built = True

    def fit(self, examples: np.ndarray) -> None:
        examples = examples[:: max(examples.size * ORDER // _MOST_FITTED_VALUES, 1)].astype(float)
        is_aligned, channels = _are_aligned(examples), self.channels
        profile = examples.mean(axis=0) * is_aligned
        lagged = [
            (examples - profile)[:, lag : self.length - ORDER + lag] for lag in range(ORDER + 1)
        ]
        runs = np.concatenate(lagged, axis=2)
        pooled = _covariance(runs)
        # Few examples say little of how signals start, so the other times count too.
        share = is_aligned * len(runs) / (len(runs) + len(pooled))
        at_start = share * _covariance(runs[:, 0]) + (1 - share) * pooled
        is_free = np.diag(np.linalg.cholesky(pooled))[:channels] ** 2 > 10 * _RIDGE
        slopes, roots = np.zeros(self.slopes.shape), np.zeros(self.roots.shape)
        for age in range(ORDER + 1):
            # A Cholesky factor holds the regression of each step on those before it.
            factor = np.linalg.cholesky(at_start if age < ORDER else pooled)
            past, present = slice(age * channels), slice(age * channels, (age + 1) * channels)
            known = np.linalg.solve(factor[past, past].T, factor[present, past].T)
            slopes[age, (ORDER - age) * channels :], roots[age] = known, factor[present, present].T
        self.profile.assign(profile)
        self.is_aligned.assign(float(is_aligned))
        self.slopes.assign(slopes)
        self.roots.assign(roots * is_free[:, None])
        self.inverse_roots.assign(np.linalg.inv(roots) * is_free)
        self.is_free.assign(is_free.astype(np.float32))
        self.step_sizes.assign(np.diff(examples, axis=1).std(axis=(0, 1)) + _RIDGE**0.5)

    def times(self, count: tf.Tensor | int) -> tuple[tf.Tensor, tf.Tensor]:
        """Each step's place in an example, and its age. Aligned signals start again and again."""
        steps = tf.range(count)
        places = steps % self.length
        return places, tf.minimum(tf.where(self.is_aligned.value > 0, places, steps), ORDER)

    def rules(self) -> Rule:
        """The profile at each place, and the rest for each age."""
        parts = self.profile.value[:, None], self.slopes, self.roots, self.inverse_roots
        return Rule(*map(tf.convert_to_tensor, parts))

    def explained(self, steps: tf.Tensor) -> tuple[Rule, tf.Tensor]:
        """For (time, rows, channels) of the usual length: each step's rule, and its prediction."""
        rule = at(self.rules(), *self.times(self.length))
        lagged = [earlier(steps - rule.profile, lag) for lag in range(ORDER, 0, -1)]
        return rule, rule.predicted(tf.concat(lagged, axis=2))


def at(rules: Rule, place: tf.Tensor, age: tf.Tensor) -> Rule:
    """The rule of one time, or of several."""
    return Rule(tf.gather(rules.profile, place), *(tf.gather(each, age) for each in rules[1:]))
