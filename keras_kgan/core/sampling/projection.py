"""Finding the noise from which a generator draws a given example."""

import keras
import numpy as np
import tensorflow as tf
import tqdm

from keras_kgan import devices, noise
from keras_kgan.core.kernels import gram
from keras_kgan.core.kernels.base import as_rows
from keras_kgan.core.sampling import generation
from keras_kgan.core.sampling.codecs import Codec

_CANDIDATES, _AT_ONCE = 1024, 32
_LEARNING_RATE = 0.3
# The weight of the noise's mean square. It keeps the noise where the generator has learned to draw.
_NOISE_COST = 2e-3
# Work that ends sooner shows no progress.
_QUIET_SECONDS = 5


def projected(generator: keras.Model, units: Codec, examples: np.ndarray, steps: int) -> np.ndarray:
    """For each example, noise whose sample has the least squared error.

    Adam starts from the nearest of many samples, whose label and Gaussian it keeps.
    """
    size, rows = generation.latent_size(generator, units), min(len(examples), _AT_ONCE)
    is_free = generation.continuous_latents(generator, units)

    @devices.traced
    def drawn(latents: tf.Tensor) -> tf.Tensor:
        return as_rows(generation.outputs(generator, units.inputs(latents, None)))

    latents = tf.Variable(tf.zeros((rows, size)))
    rate = keras.optimizers.schedules.CosineDecay(_LEARNING_RATE, steps)
    optimizer = keras.optimizers.Adam(rate, beta_2=0.99, epsilon=1e-12)
    optimizer.build([latents])

    @devices.traced
    def descend(targets: tf.Tensor) -> None:
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(latents)
            errors = tf.reduce_mean((drawn(latents.value()) - targets) ** 2, axis=1)
            loss = tf.reduce_sum(errors + _NOISE_COST * tf.reduce_mean(latents**2, axis=1))
        optimizer.apply([tape.gradient(loss, latents) * is_free], [latents])

    candidates = noise.normal(noise.split(0, _CANDIDATES), size)
    samples = tf.concat([drawn(part) for part in tf.split(candidates, _CANDIDATES // _AT_ONCE)], 0)
    found, starts = [], range(0, len(examples), rows)
    for start in tqdm.tqdm(starts, "Projecting", delay=_QUIET_SECONDS, leave=False):
        part = examples[start : start + rows]
        targets = as_rows(units.encode(np.resize(part, (rows, *part.shape[1:]))))
        latents.assign(
            tf.gather(candidates, tf.argmin(gram.squared_distances(targets, samples), 1))
        )
        for state in optimizer.variables:
            state.assign(tf.zeros_like(state))
        for _ in range(steps):
            descend(targets)
        found.append(latents.numpy()[: len(part)])
    return np.concatenate(found)
