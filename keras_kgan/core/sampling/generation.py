"""Running a generator for its samples."""

import functools
import math
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_kgan import devices, noise, replicas
from keras_kgan.core.layers import label_inputs, prior
from keras_kgan.core.layers.lipschitz import all_layers
from keras_kgan.core.sampling import inspection
from keras_kgan.core.sampling.codecs import SLACK, Codec
from keras_kgan.core.sampling.labelled import Conditional, WithLabels


def rows_at_once(shape: tuple[int, ...]) -> int:
    """How many examples of this shape to generate in one pass."""
    return min(max(2**17 // math.prod(shape), 8), 4096)


def latent_size(generator: keras.Model, units: Codec) -> int:
    """How many standard normal values make one sample."""
    return units.latent_size(inspection.noise_size(generator))


def called(generator: keras.Model, inputs: Any, training: bool) -> tf.Tensor:
    """The generator's outputs for what `Codec.inputs` gives."""
    if isinstance(inputs, list):
        inputs = label_inputs.with_label(generator, *inputs)
    return generator(inputs, training=training)


def outputs(generator: keras.Model, inputs: Any) -> tf.Tensor:
    """The generator's outputs in float32 or finer, each a function of its own input alone."""
    made, given = called(generator, inputs, training=False), keras.tree.flatten(inputs)[0]
    return made if made.dtype == tf.float64 == given.dtype else tf.cast(made, tf.float32)


def replicas_inputs(
    generator: keras.Model, units: Codec | None, seed: tf.Tensor, rows: int, labels: Any = None
) -> Any:
    """What the generator takes in training, for this replica's rows. Missing labels are drawn."""
    own = units if isinstance(units, WithLabels) else Codec()
    seeds = replicas.share(noise.split(seed, rows * replicas.count()))
    latents = noise.normal(seeds, latent_size(generator, own))
    return own.inputs(latents, None if labels is None else labels[:, None])


def samples(
    generator: keras.Model, units: Codec, latents: tf.Tensor, given: tf.Tensor | None = None
) -> dict[str, tf.Tensor]:
    """What an export returns for this noise and these conditions."""
    return units.decode(outputs(generator, units.inputs(latents, given)), latents)


def many_outputs(generator: keras.Model) -> tf.Tensor:
    """Enough outputs to show the generator's distribution, always from the same seeds."""
    shape, size = inspection.example_shape(generator), inspection.noise_size(generator)
    rows = rows_at_once(shape)
    seeds = [
        noise.split(~part, rows) for part in range(min(2**25 // math.prod(shape), 2**16) // rows)
    ]
    return tf.concat([outputs(generator, noise.normal(each, size)) for each in seeds], axis=0)


def check_reach(generator: keras.Model, units: Codec, examples: np.ndarray) -> None:
    """Refuses a generator whose last activation cannot give these examples."""
    activation, low, high = inspection.reach(generator)
    if (low, high) == (-np.inf, np.inf):
        return
    needed = units.encode(np.stack([examples.min(axis=0), examples.max(axis=0)])).numpy()
    if needed.min() < low - SLACK or needed.max() > high + SLACK:
        raise ValueError(
            f"The generator ends in {activation}, which gives values from {low:g} to {high:g}, but "
            f"the networks see this data from {needed.min():g} to {needed.max():g}. Images are "
            "seen from -1 to 1: end the generator in tanh. For other data use no activation, or "
            "give `value_range`."
        )


class Recalibration:
    """Sets a generator's batch norm statistics to those of its present weights.

    An average of weights has statistics of its own, which are not the average of the statistics.
    """

    _PASSES = 16

    def __init__(self, generator: keras.Model, units: Codec | None) -> None:
        norms = [
            layer
            for layer in all_layers(generator)
            if isinstance(layer, keras.layers.BatchNormalization) and layer.trainable
        ]
        self._statistics = [v for norm in norms for v in (norm.moving_mean, norm.moving_variance)]
        plain = units if isinstance(units, Conditional) else Codec()
        size = latent_size(generator, plain)
        rows = rows_at_once(inspection.example_shape(generator))

        @devices.traced
        def measure(seed: tf.Tensor) -> list[tf.Tensor]:
            momenta = [norm.momentum for norm in norms]
            for norm in norms:
                norm.momentum = 0.0
            with keras.StatelessScope() as scope:
                latents = noise.normal(noise.split(seed, rows), size)
                called(generator, plain.inputs(latents, None), training=True)
            for norm, momentum in zip(norms, momenta, strict=True):
                norm.momentum = momentum
            return [scope.get_current_value(statistic) for statistic in self._statistics]

        self._measure = measure

    def __call__(self) -> None:
        if self._statistics:
            passes = [self._measure(tf.constant(seed, tf.int64)) for seed in range(self._PASSES)]
            for statistic, values in zip(self._statistics, zip(*passes, strict=True), strict=True):
                statistic.assign(tf.add_n(values) / self._PASSES)


def continuous_latents(generator: keras.Model, units: Codec) -> np.ndarray:
    """1 for each value of the noise that a sample moves with, and 0 for one that picks its kind."""
    found, size = prior.parts(generator), latent_size(generator, units)
    count = found[0].size if found else min(size, inspection.noise_size(generator))
    return (np.arange(size) < count).astype(np.float32)


def truncated(generator: keras.Model, units: Codec, latents: Any, truncation: Any) -> tf.Tensor:
    """The noise, with each row's deviation multiplied by its `truncation`."""
    return latents * (1 + (truncation[:, None] - 1) * continuous_latents(generator, units))


def between(
    generator: keras.Model, units: Codec, generate: Callable | None = None, option: str = ""
) -> Callable:
    """The function from two seeds, a share of the way and conditions to what an export returns.

    With an `option` it takes one more argument: each row's `"truncation"`, or the `"length"`.
    """

    def made(first: tf.Tensor, second: tf.Tensor, share: tf.Tensor, given: Any, *own: Any) -> Any:
        size = latent_size(generator, units)
        if option == "length":
            size += (own[0] - units.shape[0]) * (inspection.noise_size(generator) // units.shape[0])
        one, other, share = noise.normal(first, size), noise.normal(second, size), share[:, None]
        if option == "truncation":
            one, other = (truncated(generator, units, each, *own) for each in (one, other))
        if found := prior.parts(generator):
            # Noise that moves would jump from one Gaussian to another, so the codes move.
            one, other = (found[0](units.inputs(each, given)) for each in (one, other))
            return units.decode(outputs(found[1], one * (1 - share) + other * share))
        latents = on_the_arc(one, other, share)
        run = generate or functools.partial(outputs, generator)
        return units.decode(run(units.inputs(latents, given)), latents)

    seeds, number = tf.TensorSpec([None], tf.int64), tf.TensorSpec([None])
    given = tf.TensorSpec([None, units.condition_size], tf.float64)
    last = {"": [], "truncation": [number], "length": [tf.TensorSpec([], tf.int32)]}[option]
    return devices.traced(made, [seeds, seeds, number, given, *last])


def on_the_arc(one: tf.Tensor, other: tf.Tensor, share: tf.Tensor) -> tf.Tensor:
    """On a quarter circle noise keeps its usual size. On a straight line it would shrink."""
    return one * tf.sin((1 - share) * math.pi / 2) + other * tf.sin(share * math.pi / 2)
