"""A generator that draws a signal step by step, to any length."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from keras_kgan import _checks, noise
from keras_kgan._config import register
from keras_kgan.core.feeding import label_batches
from keras_kgan.core.layers.blocks import MAX_WIDTH
from keras_kgan.core.layers.prior import MAX_LABELS
from keras_kgan.core.sampling.adaptive import AdaptiveGenerator
from keras_kgan.signals import autoregression, codec, mixture
from keras_kgan.signals.autoregression import ORDER, Autoregression, earlier
from keras_kgan.signals.channels import Channel
from keras_kgan.signals.codec import SignalCodec
from keras_kgan.signals.mixture import Mixture
from keras_kgan.signals.ordering import Ordering

# How many half waves in an example each of the clock's sines and cosines makes.
_CLOCK = (1, 2, 4, 8)
_FEATURES_A_CHANNEL, _GATES, _MOST_COMPONENTS = 4, 3, 64


class _State(NamedTuple):
    """What a signal carries to its next step. `history` is without the profile."""

    memory: tf.Tensor
    history: tf.Tensor
    value: tf.Tensor
    change: tf.Tensor
    innovation: tf.Tensor


class _Weights(NamedTuple):
    """The network's weights, read once and not in each turn of a loop."""

    of_features: tf.Tensor
    of_memory: tf.Tensor
    hidden: tf.Tensor
    head: tf.Tensor
    head_bias: tf.Tensor
    of_tails: tf.Tensor

    def remembered(self, memory: tf.Tensor, inputs: tf.Tensor) -> tf.Tensor:
        """One step of a GRU."""
        reset, keep, new, _ = tf.split(inputs, _GATES + 1, axis=-1)
        of_reset, of_keep, of_new = tf.split(tf.matmul(memory, self.of_memory), _GATES, axis=-1)
        new = tf.tanh(new + tf.sigmoid(reset + of_reset) * of_new)
        return new + tf.sigmoid(keep + of_keep) * (memory - new)

    def features(self, memory: tf.Tensor, inputs: tf.Tensor) -> tf.Tensor:
        hidden = tf.matmul(memory, self.hidden) + inputs[..., -memory.shape[-1] :]
        return hidden * tf.sigmoid(hidden)

    def outputs(self, features: tf.Tensor) -> tf.Tensor:
        return tf.matmul(features, self.head) + self.head_bias


@register
class SignalGenerator(AdaptiveGenerator):
    """Each step is a linear autoregression's, plus an innovation whose distribution a GRU gives.

    `fit` finds the autoregression and the channels' units. The noise has three more values for a
    step than there are channels, and more noise gives more steps.

    Args:
        shape: The (length, channels) of an example.
        labels: How many labels it can be asked for, or their names.
        width: Units in the GRU and in the hidden layer after it.
        components: Gaussians in the mixture from which an innovation is drawn.

    Example:
    >>> waves = np.sin(np.arange(16) / 2 + np.arange(64)[:, None])[..., None]
    >>> generator = kgan.networks.SignalGenerator((16, 1), width=16)
    >>> gan = kgan.models.MMDGAN(generator, kgan.networks.SignalMaps((16, 1)), lipschitz=None)
    >>> gan.sample(3).shape
    (3, 16, 1)
    """

    def __init__(
        self,
        shape: Sequence[int],
        labels: int | Sequence[str] = 0,
        width: int = 64,
        components: int = 4,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        codec.check_shape(shape)
        self.length, self.channels = length, channels = shape
        if not isinstance(labels, int):
            labels = len(labels) and len(label_batches.numbering(map(str, labels))[0])
        self.label_count = _checks.whole("labels", labels, 0, MAX_LABELS)
        self.width = _checks.whole("width", width, high=MAX_WIDTH)
        self.components = _checks.whole("components", components, high=_MOST_COMPONENTS)
        self.linear, self.ordering = Autoregression((length, channels)), Ordering(channels)
        inputs, outputs = (_GATES + 1) * width, mixture.size(components, channels)
        self.of_label = keras.layers.Embedding(max(labels, 1), inputs, dtype="float32")
        self.of_label.build()

        def kernel(name: str, *sides: int, start: Any = "glorot_uniform") -> keras.Variable:
            return self.add_weight(sides, start, name=name)

        self.of_clock = kernel("of_clock", ORDER + 1 + 2 * len(_CLOCK), inputs)
        self.of_features = kernel("of_features", _FEATURES_A_CHANNEL * channels, inputs)
        self.of_memory = kernel("of_memory", width, _GATES * width)
        self.hidden = kernel("hidden", width, width)
        self.head = kernel("head", width, outputs, start=keras.initializers.RandomNormal(0, 0.02))
        self.head_bias = kernel("head_bias", outputs, start="zeros")
        self.of_tails = kernel("of_tails", width, channels, start="zeros")
        self.ends = self.add_weight((2, channels), "zeros", trainable=False, name="ends")
        self.is_discrete = self.add_weight((channels,), "zeros", trainable=False, name="discrete")
        self.built = True

    def codec_for(self, examples: Any) -> SignalCodec:
        return SignalCodec.fitted(examples.reshape(-1, self.length, self.channels))

    def adapt(self, examples: np.ndarray, units: SignalCodec) -> None:
        if not isinstance(units, SignalCodec):
            raise ValueError(
                f"A `SignalGenerator` learns signals, but the data was read as {units.modality}. "
                "Set data.kind=signals."
            )
        self.linear.fit(examples)
        self.ordering.fit(units)
        self.is_discrete.assign([Channel(**each).is_discrete for each in units.channels])
        self.ends.assign(units.encode([[*map(units.each_channel, ("low", "high"))]])[0])

    def _read_weights(self) -> _Weights:
        return _Weights(*(tf.convert_to_tensor(getattr(self, name)) for name in _Weights._fields))

    def _of_time(self, place: tf.Tensor, age: tf.Tensor) -> tf.Tensor:
        """For each step, its age, and if the signals are aligned, its place as waves."""
        angles = tf.cast(place, tf.float32)[:, None] * _CLOCK * (math.pi / self.length)
        waves = self.linear.is_aligned * tf.concat([tf.sin(angles), tf.cos(angles)], axis=1)
        return tf.concat([tf.one_hot(age, ORDER + 1), waves], axis=1)

    def _of_labels(self, labels: tf.Tensor | None) -> tf.Tensor:
        return self.of_label(labels if self.label_count else tf.zeros(1, tf.int32))

    def _features(self, value: tf.Tensor, change: tf.Tensor, innovation: tf.Tensor) -> tf.Tensor:
        """What the network sees of the last step. Rare, large steps are squashed."""
        moves = tf.concat([change / self.linear.step_sizes, innovation], axis=-1)
        size = tf.math.log(innovation**2 + 0.01) / 4
        return tf.concat([value, moves * tf.math.rsqrt(1 + moves**2 / 16), size], axis=-1)

    def log_likelihood(
        self, signals: tf.Tensor, labels: tf.Tensor | None, seeds: tf.Tensor, jitter: float = 0.0
    ) -> tf.Tensor:
        """Of each signal's innovations, for one step and channel, and without its constant.

        `jitter` is the deviation of noise on what the network sees, from each row's seed.
        """
        steps, weights = tf.transpose(signals, [1, 0, 2]), self._read_weights()
        rule, predicted = self.linear.explained(steps)
        innovations, before = rule.innovation(steps, predicted), earlier(steps)
        changes = tf.pad(steps[1:-1] - steps[:-2], [[2, 0], [0, 0], [0, 0]])
        features = self._features(before, changes, earlier(innovations))
        if jitter:
            drawn = noise.uniform(seeds, self.length * features.shape[2]) - 0.5
            drawn = tf.reshape(drawn, [-1, self.length, features.shape[2]])
            features += jitter * math.sqrt(12) * tf.transpose(drawn, [1, 0, 2])
        of_time = tf.matmul(self._of_time(*self.linear.times(self.length)), self.of_clock)
        inputs = (
            tf.matmul(features, weights.of_features) + of_time[:, None] + self._of_labels(labels)
        )
        memories = tf.scan(weights.remembered, inputs, tf.zeros_like(inputs[0, :, : self.width]))
        found = Mixture.of(
            weights.outputs(weights.features(memories, inputs)),
            earlier(innovations),
            rule.innovation(before, predicted),
        )
        is_free = tf.convert_to_tensor(self.linear.is_free)
        return tf.reduce_mean(found.log_density(innovations, is_free), axis=0) / self.channels

    def call(self, inputs: Any, training: bool = False) -> tf.Tensor:
        noises, labels = inputs if self.label_count else (inputs, None)
        channels, a_step = self.channels, self.channels + mixture.SHARED_NOISE
        count = noises.shape[1] or tf.shape(noises)[1]
        noises = tf.transpose(tf.reshape(noises, [-1, count // a_step, a_step]), [1, 0, 2])
        weights, rules, of_labels = (
            self._read_weights(),
            self.linear.rules(),
            self._of_labels(labels),
        )
        low, high = tf.unstack(tf.convert_to_tensor(self.ends))
        of_clock, is_free = map(tf.convert_to_tensor, (self.of_clock, self.linear.is_free))

        def advanced(state: _State, given: tuple[tf.Tensor, ...]) -> _State:
            own_noise, place, age, time = given
            goes_on, rule = tf.cast(age > 0, tf.float32), autoregression.at(rules, place, age)
            memory, history, before, change, last = (goes_on * each for each in state)
            # Through what the network sees of its own steps, the gradient would at times explode.
            seen = tf.stop_gradient(self._features(before, change, last))
            inputs = tf.matmul(seen, weights.of_features) + tf.matmul(time[None], of_clock)
            inputs += of_labels
            memory, predicted = weights.remembered(memory, inputs), rule.predicted(history)
            features = weights.features(memory, inputs)
            shares = map(tf.stop_gradient, (last, rule.innovation(before, predicted)))
            found = Mixture.of(weights.outputs(features), *shares)
            tails = tf.tanh(tf.matmul(features, weights.of_tails))
            innovation = is_free * found.drawn(own_noise, tails)
            step = predicted + tf.matmul(innovation, rule.root)
            value = tf.clip_by_value(rule.profile + step, low, high)
            # The history moves with a clipped value, since a kink sets a smooth signal ringing.
            history = tf.concat([history[:, channels:], step], axis=1)
            history += tf.tile(value - (rule.profile + step), [1, ORDER])
            return _State(memory, history, value, goes_on * (value - before), innovation)

        sizes = self.width, ORDER * channels, channels, channels, channels
        start = _State(*(tf.zeros([tf.shape(noises)[1], size]) for size in sizes))
        times = self.linear.times(count // a_step)
        values = _scanned(advanced, (noises, *times, self._of_time(*times)), start)
        signals = tf.transpose(values, [1, 0, 2])
        if not training:
            return signals
        # No small move makes an event or a change of state. A GAN would only make them rarer, so
        # such channels are left to the likelihood.
        return self.ordering(tf.where(self.is_discrete > 0, tf.stop_gradient(signals), signals))

    def compute_output_spec(self, inputs: Any, training: bool = False) -> keras.KerasTensor:
        return keras.KerasTensor((None, self.length, self.channels))

    def get_build_config(self) -> dict[str, Any]:
        of_noise = [None, self.length * (self.channels + mixture.SHARED_NOISE)]
        return {"input_shape": [of_noise, [None]] if self.label_count else of_noise}

    def build_from_config(self, config: dict[str, Any]) -> None:
        """The constructor has made all the weights."""

    def get_config(self) -> dict[str, Any]:
        sizes = {"width": self.width, "components": self.components, "name": self.name}
        return {"shape": [self.length, self.channels], "labels": self.label_count} | sizes


def _scanned(advanced: Any, givens: tuple[tf.Tensor, ...], start: _State) -> tf.Tensor:
    """Each step's value. `tf.scan` would keep all of each state, which a long signal cannot."""
    count = givens[0].shape[0] or tf.shape(givens[0])[0]

    def turn(step: tf.Tensor, state: _State, values: tf.TensorArray) -> Any:
        state = advanced(state, tuple(tf.stop_gradient(tf.gather(each, step)) for each in givens))
        state = tf.nest.map_structure(
            lambda new, old: tf.ensure_shape(new, old.shape), state, start
        )
        return step + 1, state, values.write(step, state.value)

    first = 0, start, tf.TensorArray(tf.float32, count, element_shape=start.value.shape)
    values = tf.while_loop(lambda step, *_: step < count, turn, first, maximum_iterations=count)[2]
    return tf.ensure_shape(values.stack(), [givens[0].shape[0], *start.value.shape])
