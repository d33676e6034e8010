"""Parts that the networks share."""

import keras
import tensorflow as tf

MAX_WIDTH = 16_384


def activated(x: keras.KerasTensor, batch_norm: bool, leak: float = 0.0) -> keras.KerasTensor:
    """Batch norm if asked, then a ReLU with slope `leak` below zero."""
    if batch_norm:
        # On one device the synchronized form computes the same, only more slowly.
        synchronized = tf.distribute.get_strategy().num_replicas_in_sync > 1
        x = keras.layers.BatchNormalization(momentum=0.9, epsilon=1e-5, synchronized=synchronized)(
            x
        )
    return (keras.layers.LeakyReLU(leak) if leak else keras.layers.ReLU())(x)
