"""Muon (Jordan et al., 2024). Keras's own leaves convolutions to Adam."""

from typing import Any

import keras
import tensorflow as tf

from keras_kgan import devices
from keras_kgan._config import register

_STEPS = 4
# A step takes each singular value s to a s + b s³ + c s⁵.
_A, _B, _C = 3.4445, -4.775, 2.0315


def newton_schulz(step: tf.Tensor) -> tf.Tensor:
    """Four Newton–Schulz steps, scaled to the size of Adam's update.

    Each step multiplies the matrix by a polynomial in its Gram matrix. Kernels are far from square,
    so the steps are taken on that small matrix alone, and their product is applied once.
    """
    x = tf.reshape(step, [-1, step.shape[-1]])
    x, is_tall = x / (tf.norm(x) + 1e-12), x.shape[0] > x.shape[1]
    gram, product = tf.matmul(x, x, transpose_a=is_tall, transpose_b=not is_tall), None
    for _ in range(_STEPS):
        factor = _A * tf.eye(gram.shape[0], dtype=x.dtype) + _B * gram + _C * (gram @ gram)
        product = factor if product is None else factor @ product
        gram = factor @ gram @ factor
    scale = 0.2 * max(x.shape) ** 0.5
    return scale * tf.reshape(x @ product if is_tall else product @ x, step.shape)


_orthogonal = devices.compiled(newton_schulz)


@register
class Muon(keras.optimizers.Adam):
    """Steps along a kernel's orthogonalised momentum. Biases and thin kernels get Adam."""

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        if len(variable.shape) < 2 or variable.shape[-1] < 16:
            super().update_step(gradient, variable, learning_rate)
            return
        momentum = self._momentums[self._get_variable_index(variable)]
        mean = self.beta_1 * tf.convert_to_tensor(momentum) + gradient
        self.assign(momentum, mean)
        self.assign_sub(
            variable,
            tf.cast(learning_rate, mean.dtype) * _orthogonal(gradient + self.beta_1 * mean),
        )
