"""Resizing pictures by matrix products, whose gradient is far faster than TensorFlow's own."""

import math
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from keras_kgan import noise

# A ResNet's stem has a stride of 4, so that many shifts show it every pattern.
_SHIFTS = 4


def sides(shape: Sequence[int], side: int, multiple: int = 1) -> tuple[int, int]:
    """A height and a width in the shape's proportions, with about as many pixels as side × side."""
    zoom = side / math.sqrt(shape[0] * shape[1])
    rows, columns = (max(round(each * zoom / multiple), 1) * multiple for each in shape[:2])
    return rows, columns


def _triangles(centres: tf.Tensor, old: int, new: int) -> tf.Tensor:
    """For each of these places among `old` pixels, the weights of a bilinear resize to `new`."""
    reach = max(old / new, 1)
    distances = tf.abs(tf.clip_by_value(centres, 0, old - 1)[..., None] - np.arange(old))
    weights = tf.nn.relu(1 - distances / reach)
    return weights / tf.reduce_sum(weights, -1, keepdims=True)


def _centres(old: int, new: int) -> tf.Tensor:
    return tf.constant((np.arange(new) + 0.5) * old / new - 0.5, tf.float32)


def _through(images: tf.Tensor, down: tf.Tensor, across: tf.Tensor) -> tf.Tensor:
    """`down` times each channel times the transpose of `across`. Either may differ by picture."""
    _, rows, columns, channels = images.shape
    new_rows, new_columns = down.shape[-2], across.shape[-2]
    x = tf.matmul(down, tf.reshape(images, [-1, rows, columns * channels]))
    x = tf.transpose(tf.reshape(x, [-1, new_rows, columns, channels]), [0, 2, 1, 3])
    x = tf.matmul(across, tf.reshape(x, [-1, columns, new_rows * channels]))
    return tf.transpose(tf.reshape(x, [-1, new_columns, new_rows, channels]), [0, 2, 1, 3])


def resized(images: tf.Tensor, rows: int, columns: int) -> tf.Tensor:
    """A bilinear resize, which smooths pictures that it shrinks."""
    if images.shape[1:3] == (rows, columns):
        return images
    sides = zip(images.shape[1:3], (rows, columns), strict=True)
    return _through(images, *(_triangles(_centres(*pair), *pair) for pair in sides))


def shifted(images: tf.Tensor, rows: int, columns: int, seeds: tf.Tensor) -> tf.Tensor:
    """`resized`, with each picture moved at random by ½ or 1½ of the new pixels along each axis.

    A network with strides is blind to some patterns, and a generator learns to draw them. None
    hides from every shift. The half pixel wipes out a checkerboard, which a ResNet would take for
    sharp edges. The border is drawn out to fill the gap.
    """
    shifts = tf.floor(_SHIFTS * noise.uniform(seeds, 2)) - (_SHIFTS - 1) / 2
    matrices = [
        _triangles(_centres(old, new) + shifts[:, axis, None] * (old / new), old, new)
        for axis, (old, new) in enumerate(zip(images.shape[1:3], (rows, columns), strict=True))
    ]
    return _through(images, *matrices)
