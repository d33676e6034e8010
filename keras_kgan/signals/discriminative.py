"""The discriminative score of Yoon, Jarrett and van der Schaar (2019)."""

import keras
import numpy as np
import tensorflow as tf

from keras_kgan import devices

LENGTH = 24
_UPDATES, _BATCH, _TRAINING_SHARE = 2000, 128, 0.8


def score(real: np.ndarray, generated: np.ndarray, seed: int = 0) -> float:
    """How far a small GRU's accuracy on a held-back fifth of both sides is from a half.

    It has half as many units as there are channels, and sees the first `LENGTH` steps, scaled to
    the real ones' range.
    """
    count, channels = min(len(real), len(generated)), real.shape[2]
    random, units = np.random.default_rng(seed), max(channels // 2, 1)
    sides = [each[random.permutation(len(each))[:count], :LENGTH] for each in (real, generated)]
    low, high = real.min(axis=(0, 1)).astype(float), real.max(axis=(0, 1)).astype(float)
    scaled = ((np.stack(sides) - low) / np.where(high > low, high - low, 1)).astype(np.float32)
    learned, tested = np.split(scaled, [int(count * _TRAINING_SHARE)], axis=1)

    def kernel(*sides: int) -> keras.Variable:
        return keras.Variable(
            random.uniform(-1, 1, sides) * np.sqrt(6 / sum(sides)), dtype="float32"
        )

    kernels = kernel(channels + units, 2 * units), kernel(channels + units, units), kernel(units, 1)
    biases = (np.ones(2 * units), np.zeros(units), np.zeros(1))
    weights = [*kernels, *(keras.Variable(each, dtype="float32") for each in biases)]
    optimizer = keras.optimizers.Adam(1e-3, epsilon=1e-8)
    optimizer.build(weights)

    def margins(both: tf.Tensor) -> tf.Tensor:
        """The logits of the right answers."""
        of_gates, of_new, last, *bias = map(tf.convert_to_tensor, weights)

        def advanced(state: tf.Tensor, step: tf.Tensor) -> tf.Tensor:
            reset, keep = tf.split(
                tf.sigmoid(tf.concat([step, state], 1) @ of_gates + bias[0]), 2, 1
            )
            new = tf.tanh(tf.concat([step, reset * state], 1) @ of_new + bias[1])
            return keep * state + (1 - keep) * new

        steps = tf.transpose(tf.reshape(both, [-1, *both.shape[2:]]), [1, 0, 2])
        state = tf.foldl(advanced, steps, tf.zeros([steps.shape[1], units]))
        return tf.reshape(state @ last + bias[2], [2, -1]) * [[1.0], [-1.0]]

    def train(examples: tf.Tensor, batches: tf.Tensor) -> None:
        def update(number: tf.Tensor) -> list[tf.Tensor]:
            with tf.GradientTape() as tape:
                own = margins(tf.gather(examples, batches[number], axis=1))
                loss = 2 * tf.reduce_mean(tf.nn.softplus(-own))
            optimizer.apply(tape.gradient(loss, [each.value for each in weights]), weights)
            return [number + 1]

        tf.while_loop(lambda number: number < _UPDATES, update, [0])

    devices.compiled(train)(
        tf.constant(learned), tf.constant(random.integers(0, learned.shape[1], (_UPDATES, _BATCH)))
    )
    return abs(float(np.mean(margins(tf.constant(tested)) > 0)) - 0.5)
