"""Maps of a picture's colours, which pretrained networks have learned to overlook."""

import math

import numpy as np
import tensorflow as tf

from keras_kgan.core.kernels.base import as_rows
from keras_kgan.images.networks import resizing
from keras_kgan.images.networks.edges import PATCH

_THUMBNAIL_SIDE, _PATCHES_A_SIDE = 8, 8
_PALETTE_SIDE, _PALETTE_LEVELS = 16, 5
# The root of an empty bin would have an endless slope.
_LEAST_SHARE = 1e-3


def thumbnail(images: tf.Tensor) -> tf.Tensor:
    """Each picture at about 8×8, as one vector."""
    return as_rows(resizing.resized(images, *resizing.sides(images.shape[1:], _THUMBNAIL_SIDE)))


def patches(images: tf.Tensor) -> tf.Tensor:
    """The pixels of each of about 8×8 squares."""
    rows, columns = images.shape[1:3]
    side = min(max(math.isqrt(rows * columns) // _PATCHES_A_SIDE, PATCH), rows, columns)
    return tf.nn.space_to_depth(images[:, : rows - rows % side, : columns - columns % side], side)


def palette(images: tf.Tensor) -> tf.Tensor:
    """The square roots of a soft histogram over 5×5×5 colours, or 5 greys, at about 16×16."""
    colours = images[..., : 3 if images.shape[3] >= 3 else 1]
    small = resizing.resized(colours, *resizing.sides(images.shape[1:], _PALETTE_SIDE))
    count = small.shape[1] * small.shape[2]
    # Pixels come last, since sums along a short last axis are slow.
    values = tf.transpose(tf.reshape(small, [-1, count, 1, small.shape[3]]), [3, 0, 2, 1])
    levels, spacing = np.linspace(-1, 1, _PALETTE_LEVELS, retstep=True, dtype=np.float32)
    nearness = tf.exp(-2 * tf.square((values - levels[:, None]) / float(spacing)))
    shares = tf.unstack(nearness / tf.reduce_sum(nearness, axis=2, keepdims=True))
    if len(shares) == 1:
        counts = tf.reduce_sum(shares[0], axis=2)
    else:
        red, green, blue = shares
        pairs = tf.reshape(red[:, :, None] * green[:, None], [-1, _PALETTE_LEVELS**2, count])
        counts = as_rows(tf.matmul(pairs, blue, transpose_b=True))
    return tf.sqrt(counts / count + _LEAST_SHARE)
