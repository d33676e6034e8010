"""Random numbers as a pure function of a seed.

TensorFlow's stateless generators give other numbers under XLA than without it, and may change
between releases. This is SplitMix64 (Steele, Lea and Flood, 2014) in integer operations, which
are exact everywhere. It is part of the stored formats: a change here changes every sample.

With `mix` its finaliser, in unsigned 64-bit arithmetic:

    derive(seed, i) = mix(mix(seed) + (i + 1) · 0x9E3779B97F4A7C15)

Noise value i is √(−2 ln u) · cos 2πv, where u and v are bits 41–63 and 18–40 of `derive(seed, i)`,
each as (field + ½) / 2²³. `sample(n, seed)` uses the seeds `derive(seed, 0)` to
`derive(seed, n − 1)`. For a generator of `[noise, label]`, one more value after the noise picks the
label if none is asked for.
"""

import math

import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla

_GOLDEN = 0x9E3779B97F4A7C15


def _unsigned(value: int) -> tf.Tensor:
    return tf.constant(value, tf.uint64)


def _mix(state: tf.Tensor) -> tf.Tensor:
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        shifted = tf.bitwise.right_shift(state, _unsigned(shift))
        state = tf.bitwise.bitwise_xor(state, shifted) * _unsigned(factor)
    return state


def derive(seeds: tf.Tensor | int, index: tf.Tensor | int) -> tf.Tensor:
    """The int64 seed of stream number `index` of each seed. The arguments broadcast."""
    seeds, index = (
        tf.bitcast(tf.cast(tf.convert_to_tensor(part, dtype_hint=tf.int64), tf.int64), tf.uint64)
        for part in (seeds, index)
    )
    # Mixing the seed first keeps seeds that differ by a multiple of the stride unrelated.
    bits = tf.bitcast(_mix(_mix(seeds) + (index + _unsigned(1)) * _unsigned(_GOLDEN)), tf.int64)
    if tf.__internal__.get_enclosing_xla_context() is None:
        return bits
    # XLA would copy the whole chain of derivations into each loop that uses the noise. On a short
    # loop, LLVM's vectoriser then never finishes. The barrier ends the chain here.
    return xla.optimization_barrier(bits)[0]


def split(seed: tf.Tensor | int, count: tf.Tensor | int) -> tf.Tensor:
    """The first `count` seeds derived from one."""
    return derive(seed, tf.range(count))


def key(latents: tf.Tensor) -> tf.Tensor:
    """A seed for each row, from the signs of its last 48 values, which rounding does not change."""
    signs = tf.cast(latents[:, -48:] > 0, tf.int64)
    return derive(tf.reduce_sum(signs * [1 << bit for bit in range(signs.shape[1])], axis=1), 0)


def _unit_interval(bits: tf.Tensor, shift: int) -> tf.Tensor:
    # 23 bits and a half are exact in float32, and never round to 0 or 1.
    field = tf.bitwise.bitwise_and(tf.bitwise.right_shift(bits, shift), 2**23 - 1)
    return (tf.cast(tf.cast(field, tf.int32), tf.float32) + 0.5) / 2**23


def uniform(seeds: tf.Tensor, size: int) -> tf.Tensor:
    """`size` numbers in (0, 1) for each seed."""
    return _unit_interval(derive(seeds[:, None], tf.range(size)), 41)


def normal(seeds: tf.Tensor, size: int) -> tf.Tensor:
    """`size` standard normal numbers for each seed, by the Box-Muller transform."""
    bits = derive(seeds[:, None], tf.range(size))
    radius = tf.sqrt(-2 * tf.math.log(_unit_interval(bits, 41)))
    return radius * tf.cos(2 * math.pi * _unit_interval(bits, 18))
