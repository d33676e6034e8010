"""The units of generators that can be asked for a label."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.special
import tensorflow as tf

from keras_kgan import _checks
from keras_kgan.core.sampling import where as asking
from keras_kgan.core.sampling.codecs import Codec, RangeCodec, ScaleCodec

ANY = -1
# A normal score that no noise reaches.
_FAR = 10.0


def by_name_or_number(names: Sequence[str]) -> dict[str, int]:
    """Each label's number, for data that may have the names that a user gave, or their numbers."""
    numbers = {str(number): number for number in range(len(names))}
    return numbers | {name: number for number, name in enumerate(names)}


class WithLabels(Codec):
    """The condition is a label's number, or `ANY`.

    Attributes:
        labels: The labels' names, in the order of their numbers.
    """

    condition_size, signatures = 1, ("where",)
    labels: list[str]

    def choices(self) -> list[str]:
        """The labels that can be asked for."""
        return self.labels

    def numbers(self) -> dict[str, int]:
        """The number for each text that stands for a label in the data."""
        return {name: self.labels.index(name) for name in self.choices()}

    def conditions(self, where: Any) -> np.ndarray:
        asked = {(sign, str(value)) for _, sign, value in asking.terms(where, ["label"])}
        if len(asked) != 1 or min(asked)[0] != "=":
            raise ValueError("A sample has one label, which is asked for as label=NAME.")
        name = _checks.own_spelling(min(asked)[1], self.choices())
        return np.array([self.labels.index(_checks.one_of("label", name, self.choices()))], float)

    def conditions_as_text(self, where: Any) -> str:
        return asking.as_text([("label", "=", self.labels[int(self.conditions(where)[0])])])

    def conditions_in_graph(self, texts: tf.Tensor, signature: str) -> tf.Tensor:
        rows, terms, _, signs, values = asking.terms_in_graph(texts, ["label"], self.labels)
        is_known = tf.reduce_any(values[:, None] == self.choices(), 1)
        asking.refuse((signs != "=") | ~is_known, terms, "There is no such label as in ")
        numbers = tf.argmax(tf.cast(values[:, None] == self.labels, tf.int32), 1)
        unasked = ANY * tf.ones_like(texts, tf.float64)
        asked = tf.tensor_scatter_nd_max(unasked, rows[:, None], tf.cast(numbers, tf.float64))
        return asked[:, None]


class Labelled(WithLabels, RangeCodec):
    """Pictures whose generator has one input: its noise, and then a label's number or `ANY`."""

    kind = "labelled"

    def __init__(self, labels: Sequence[str], **plain: Any) -> None:
        super().__init__(**plain)
        self.labels = list(labels)

    def numbers(self) -> dict[str, int]:
        return by_name_or_number(self.labels)

    def inputs(self, latents: tf.Tensor, given: tf.Tensor | None) -> tf.Tensor:
        label = ANY * tf.ones_like(latents[:, :1]) if given is None else tf.cast(given, tf.float32)
        return tf.concat([latents, label], axis=1)


class Conditional(WithLabels):
    """For a generator of `[noise, label]`. One more latent picks the label if none is asked for.

    Each subclass joins this to one codec that has no labels.

    Attributes:
        shares: Each label's share of the training data. A number that it lacked has 0.
    """

    def __init__(self, labels: Sequence[str], shares: Sequence[float], **plain: Any) -> None:
        super().__init__(**plain)
        self.labels, self.shares = list(labels), [float(each) for each in shares]

    def choices(self) -> list[str]:
        return [name for name, share in zip(self.labels, self.shares, strict=True) if share]

    def latent_size(self, noise_size: int) -> int:
        return noise_size + 1

    def inputs(self, latents: tf.Tensor, given: tf.Tensor | None) -> list[tf.Tensor]:
        below = np.cumsum(self.shares)
        ends = scipy.special.ndtri(below / below[-1]).clip(-_FAR, _FAR).astype(np.float32)
        pick = tf.clip_by_value(latents[:, -1:], 1 - _FAR, _FAR - 1)
        label = tf.reduce_sum(tf.cast(pick > ends, tf.int32), axis=1)
        if given is not None:
            asked = tf.cast(given[:, 0], tf.int32)
            label = tf.where(asked == ANY, label, asked)
        return [latents[:, :-1], label]


class ConditionalRangeCodec(Conditional, RangeCodec):
    kind = "conditional_ranged"


class ConditionalScaleCodec(Conditional, ScaleCodec):
    kind = "conditional_scaled"


def without_labels(units: Codec) -> Codec:
    if not isinstance(units, WithLabels):
        return units
    plain = {name: value for name, value in vars(units).items() if name not in ("labels", "shares")}
    bases: tuple[Any, ...] = type(units).__mro__
    return next(each for each in bases if not issubclass(each, WithLabels))(**plain)


def for_prior(units: Codec, labels: Sequence[str]) -> Codec:
    """The units of a generator of one input, whose prior has these labels or none."""
    units = without_labels(units)
    if not labels:
        return units
    if not isinstance(units, RangeCodec):
        raise ValueError(
            "A MixturePrior's labels are for data with a `value_range`, such as pictures. For "
            "other data, give the generator two inputs, [noise, label]."
        )
    return Labelled(labels, **vars(units))


def conditional(units: Codec, labels: Sequence[str], shares: Sequence[float]) -> Conditional:
    """The units of a generator of `[noise, label]`."""
    units = without_labels(units)
    kind = next((k for k in Conditional.__subclasses__() if issubclass(k, type(units))), None)
    if kind is None:
        raise ValueError("A table's label is one of its columns, so its generator has one input.")
    return kind(labels, shares, **vars(units))
