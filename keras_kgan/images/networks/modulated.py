"""A decoder of pictures whose code steers every block, and an encoder of such codes."""

import math
from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from keras_kgan import _checks
from keras_kgan._config import register
from keras_kgan.core.layers.blocks import MAX_WIDTH
from keras_kgan.core.layers.prior import with_prior
from keras_kgan.images.networks.dcgan import pyramid

_STYLE_SIZE = 128
# No convolution runs on more positions than this, so that large pictures cost little more.
_MOST_POSITIONS = 32 * 32
# Levels with more positions than this have one block, and the others two.
_FEW_POSITIONS = 8 * 8
# Small steps of the last layer keep the pixels of a square from drifting apart into stripes.
_OUTPUT_GAIN = 0.25
_THUMBNAIL_SIDE, _GROWN_WIDTH = 32, 32


@register
class PixelShuffle(keras.layers.Layer):
    """Lays each position's channels out as a square of `factor` × `factor` positions."""

    def __init__(self, factor: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.factor = factor

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return tf.nn.depth_to_space(x, self.factor)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"factor": self.factor}


@register
class Modulation(keras.layers.Layer):
    """Normalises each position's channels, and then scales and shifts them by `[map, style]`."""

    def call(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        x, style = (tf.cast(each, tf.float32) for each in inputs)
        scale, shift = tf.split(style[:, None, None], 2, axis=-1)
        x *= tf.math.rsqrt(tf.reduce_mean(tf.square(x), -1, keepdims=True) + 1e-5)
        return tf.cast(x * (1 + scale) + shift, self.compute_dtype)


def _small(gain: float) -> keras.initializers.Initializer:
    return keras.initializers.VarianceScaling(gain**2)


def block(x: keras.KerasTensor, style: keras.KerasTensor) -> keras.KerasTensor:
    """A residual block: modulation, a 3×3 convolution, SiLU and a 1×1 convolution."""
    channels = x.shape[-1]
    inner = Modulation()(
        [x, keras.layers.Dense(2 * channels, kernel_initializer=_small(0.3))(style)]
    )
    inner = keras.layers.Conv2D(channels, 3, padding="same", activation="silu")(inner)
    inner = keras.layers.Conv2D(channels, 1, kernel_initializer=_small(0.5), use_bias=False)(inner)
    return keras.layers.Add()([x, inner])


def enlarged(
    x: keras.KerasTensor, shape: Sequence[int], kernel_size: int, gain: float
) -> keras.KerasTensor:
    """A convolution and a pixel shuffle, to this (height, width, channels).

    The pixels of each square start alike, so it begins with no checkerboard (Aitken et al., 2017).
    """
    factor = 2 ** math.ceil(math.log2(max(shape[0] / x.shape[1], shape[1] / x.shape[2], 1)))
    convolution = keras.layers.Conv2D(factor**2 * shape[2], kernel_size, padding="same")
    x, first = convolution(x), _small(gain)((kernel_size, kernel_size, x.shape[-1], shape[2]))
    convolution.kernel.assign(tf.tile(first, [1, 1, 1, factor**2]))
    x = PixelShuffle(factor)(x) if factor > 1 else x
    spare = [x.shape[1 + axis] - shape[axis] for axis in (0, 1)]
    return keras.layers.Cropping2D([(0, each) for each in spare])(x) if any(spare) else x


def modulated_generator(
    shape: Sequence[int],
    code_size: int = 64,
    width: int = 32,
    components: int = 64,
    labels: Sequence[str] = (),
) -> keras.Model:
    """A `MixturePrior`, and a decoder of residual blocks that the code scales and shifts.

    Its finest level has about 32×32 positions at most, each of which draws a square of pixels.

    Args:
        shape: (height, width, channels), of any size.
        code_size: The length of the codes that the decoder takes.
        width: Channels at 16×16 positions and more. At 8×8 there are twice as many, and at 4×4 four
            times.
        components: The prior's Gaussians.
        labels: The names of the labels that samples can be asked for.

    Example:
    >>> kgan.networks.modulated_generator((50, 200, 3)).output_shape
    (None, 50, 200, 3)
    """
    image, *halved = pyramid(shape, _checks.whole("width", width, high=MAX_WIDTH // 8))
    sides = [each[:2] for each in reversed(halved) if math.prod(each[:2]) <= _MOST_POSITIONS]
    levels = [(*each, width * max(4 >> index, 1)) for index, each in enumerate(sides)]
    style = codes = keras.Input((_checks.whole("code_size", code_size, high=1024),))
    for _ in range(2):
        style = keras.layers.Dense(_STYLE_SIZE, "silu", kernel_initializer="he_normal")(style)
    first = keras.layers.Dense(math.prod(levels[0]), kernel_initializer=_small(1))
    x = keras.layers.Reshape(levels[0])(first(keras.layers.Concatenate()([codes, style])))
    for index, level in enumerate(levels):
        x = enlarged(x, level, 1, 1.0) if index else x
        for _ in range(2 if math.prod(level[:2]) <= _FEW_POSITIONS else 1):
            x = block(x, style)
    x = keras.layers.Rescaling(_OUTPUT_GAIN)(enlarged(x, image, 3, 1.0))
    x = keras.layers.Activation("tanh", dtype="float32")(x)
    return with_prior(keras.Model(codes, x, name="decoder"), components, labels)


def grown(network: keras.Model, shape: Sequence[int]) -> keras.Model:
    """A generator or a decoder whose pictures are resized to `shape`, and given new details.

    At first the details are faint, so it draws what `network` drew.
    """
    inputs = [keras.Input(each.shape[1:], dtype=each.dtype) for each in network.inputs]
    x = pictures = network(inputs if len(inputs) > 1 else inputs[0])
    if (factor := math.isqrt(x.shape[1] * x.shape[2] // _MOST_POSITIONS)) > 1:
        x = keras.layers.AveragePooling2D(factor, padding="same")(x)
    style = keras.layers.Dense(_STYLE_SIZE, "silu", kernel_initializer="he_normal")(inputs[0])
    x = block(keras.layers.Conv2D(_GROWN_WIDTH, 3, padding="same")(x), style)
    both = keras.layers.Resizing(*shape[:2])(pictures), enlarged(x, shape, 3, 0.01)
    whole = keras.layers.Add(dtype="float32")(both)
    return keras.Model(
        inputs if len(inputs) > 1 else inputs[0], whole, name=f"grown_{network.name}"
    )


def thumbnail_encoder(shape: Sequence[int], features: int = 64, width: int = 16) -> keras.Model:
    """A first stage's encoder: strided convolutions on pictures shrunk to about 32 pixels.

    Example:
    >>> kgan.networks.thumbnail_encoder((256, 192, 3), features=48).output_shape
    (None, 48)
    """
    x = images = keras.Input(pyramid(shape, width)[0])
    if (factor := min(max(shape[:2]) // _THUMBNAIL_SIDE, min(shape[:2]) // 4)) > 1:
        x = keras.layers.AveragePooling2D(factor, padding="same")(x)
    for _, _, channels in pyramid(x.shape[1:], width)[1:]:
        x = keras.layers.Conv2D(channels, 4, 2, "same", activation="elu")(x)
    codes = keras.layers.Dense(_checks.whole("features", features))(keras.layers.Flatten()(x))
    return keras.Model(images, codes, name="thumbnail_encoder")
