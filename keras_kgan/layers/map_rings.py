"""The online kernel classifier's ring buffers, for an encoder that gives maps."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_kgan.kernels import map_classifier, maps
from keras_kgan.kernels.base import Kernel

_EMPTY = -1


class MapRings(keras.layers.Layer):
    """One classifier for each place of each map. All hold the same examples, in the same slots.

    Its methods take the maps of the global batch, and its rows' classes or `None`. `sources` is
    what `learn` gave for the batch, so that no row meets its own key.

    Attributes:
        keys: For each map, the examples' features, of shape (places, budget, channels).
        coefficients: For each map, their coefficients, of shape (places, budget).
        classes: The class of the example in each slot, or −1 if it is empty.
        position: The slot that is written next.
    """

    def __init__(
        self,
        shapes: Sequence[tuple[int, ...]],
        roles: maps.Roles,
        kernel: Kernel,
        budget: int,
        loss: str,
        step_size: float,
        kept: float,
    ) -> None:
        super().__init__(dtype="float32")
        self._budget, self._loss, self._roles = budget, loss, lambda: roles
        self._step_size, self._kept = step_size, kept
        sizes = [(math.prod(shape[1:-1]), shape[-1]) for shape in shapes]
        self.keys = [self._state("keys", (places, budget, width)) for places, width in sizes]
        self.coefficients = [self._state("coefficients", (places, budget)) for places, _ in sizes]
        self.classes = self._state("classes", (budget,), "int64", _EMPTY)
        self.position = self._state("position", (), "int64")
        functions = map_classifier.scores, map_classifier.for_generator, map_classifier.for_encoder
        self._scores, self._for_generator, self._for_encoder = (
            roles.compiled(kernel, function) for function in functions
        )
        self.built = True

    def _state(self, name: str, shape: tuple, dtype: str = "float32", value: int = 0) -> Any:
        first = keras.initializers.Constant(value)
        return self.add_weight(
            shape, first, dtype, trainable=False, name=name, aggregation="only_first_replica"
        )

    def _met(
        self, rows: tf.Tensor, classes: tf.Tensor | None, sources: tf.Tensor | None
    ) -> tf.Tensor:
        """1 where the batch's row with one of these numbers meets a key."""
        own = tf.zeros_like(rows) if classes is None else classes
        met = own[:, None] == tf.cast(self.classes, tf.int32)
        return tf.cast(met if sources is None else met & (rows[:, None] != sources), tf.float32)

    def _place_scores(
        self, features: list[tf.Tensor], classes: tf.Tensor | None, slots: tf.Tensor
    ) -> list[tf.Tensor]:
        """For each map by place, f from the keys in these slots."""
        if not slots.shape[0]:
            return [tf.zeros(x.shape[:2]) for x in features]
        met = self._met(tf.range(features[0].shape[1]), classes, None)
        rings = zip(self._scores, features, self.keys, self.coefficients, strict=True)
        return [
            scores(
                x, *(tf.gather(each, slots, axis=1) for each in (keys.value, weights.value, met))
            )
            for scores, x, keys, weights in rings
        ]

    def score(self, features: list[tf.Tensor], classes: tf.Tensor | None = None) -> tf.Tensor:
        """The mean of f over the places and the maps, for each row."""
        by_place = [maps.by_place(x) for x in features]
        each = self._place_scores(by_place, classes, np.arange(self._budget))
        return self._roles().mean([tf.reduce_mean(scores, axis=0) for scores in each])

    def learn(
        self, features: list[tf.Tensor], signs: tf.Tensor, classes: tf.Tensor | None
    ) -> tf.Tensor:
        """One online step. Returns, for each slot, the row that it now holds or −1."""
        features, count = [tf.stop_gradient(maps.by_place(x)) for x in features], signs.shape[0]
        position = tf.cast(self.position, tf.int32)
        sources = last_rows(self._budget, position, count)
        is_written, rows = sources >= 0, tf.maximum(sources, 0)
        # The keys that this batch pushes out are not asked, which saves half the work.
        staying = (position + np.arange(count, self._budget, dtype=np.int32)) % self._budget
        scored = self._place_scores(features, classes, staying)
        for x, f, keys, weights in zip(features, scored, self.keys, self.coefficients, strict=True):
            new = self._step_size * signs * map_classifier.margin_slope(signs * f, self._loss)
            weights.assign(
                tf.where(is_written, tf.gather(new, rows, axis=1), self._kept * weights.value)
            )
            keys.assign(_with_rows(keys.value, x, sources))
        own = tf.zeros([count], tf.int64) if classes is None else tf.cast(classes, tf.int64)
        self.classes.assign(tf.where(is_written, tf.gather(own, rows), self.classes.value))
        self.position.assign(tf.cast((position + count) % self._budget, tf.int64))
        return sources

    def generator_loss(
        self,
        generated: list[tf.Tensor],
        rows: tf.Tensor,
        classes: tf.Tensor | None,
        sources: tf.Tensor | None,
    ) -> tf.Tensor:
        """The mean of ℓ(f(generated)). `rows` are these examples' numbers in what `learn` had."""
        met, terms = self._met(rows, classes, sources), []
        for function, x, keys, weights in zip(
            self._for_generator,
            map(maps.by_place, generated),
            self.keys,
            self.coefficients,
            strict=True,
        ):
            value, gradient = function(
                tf.stop_gradient(x), keys.value, weights.value, met, self._loss
            )
            terms.append(maps.with_gradients(value, [x], [gradient]))
        return self._roles().mean(terms)

    def encoder_loss(
        self,
        features: list[tf.Tensor],
        signs: tf.Tensor,
        classes: tf.Tensor | None,
        sources: tf.Tensor | None,
    ) -> tf.Tensor:
        """The mean of ℓ(sign · f) in the learned maps, also through the keys that are at hand."""
        met, terms = self._met(tf.range(signs.shape[0]), classes, sources), []
        rings = zip(self._for_encoder, features, self.keys, self.coefficients, strict=True)
        for function, own, stored, weights in itertools.compress(rings, self._roles().learned):
            x, keys = maps.by_place(own), tf.convert_to_tensor(stored)
            if sources is not None:
                keys = _with_rows(keys, x, sources)
            fixed = map(tf.stop_gradient, (x, keys))
            value, gradients = function(*fixed, weights.value, met, signs, self._loss)
            terms.append(maps.with_gradients(value, [x, keys], gradients))
        return tf.add_n(terms) / len(terms)


def last_rows(budget: int, position: tf.Tensor, count: tf.Tensor | int) -> tf.Tensor:
    """For each slot, the last of `count` rows that lands on it, or −1."""
    first = (tf.range(budget) - position) % budget
    return tf.where(first < count, count - 1 - (count - 1 - first) % budget, -1)


def _with_rows(keys: tf.Tensor, x: tf.Tensor, sources: tf.Tensor) -> tf.Tensor:
    """`keys`, with row `sources[i]` of x in each slot i whose source is not negative."""
    budget = keys.shape[1]
    chosen = tf.where(sources >= 0, budget + sources, tf.range(budget))
    return tf.gather(tf.concat([keys, x], axis=1), chosen, axis=1)
