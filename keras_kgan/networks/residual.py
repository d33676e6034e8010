"""A residual decoder of pictures, behind a mixture prior."""

from collections.abc import Sequence

import keras
import numpy as np

from keras_kgan import _checks
from keras_kgan.layers import MixturePrior
from keras_kgan.layers.blocks import MAX_WIDTH
from keras_kgan.networks.dcgan import pyramid


def _doubled(
    x: keras.KerasTensor, shape: tuple[int, int, int], kernel_size: int, gain: float
) -> keras.KerasTensor:
    """A sub-pixel convolution.

    Its four phases start alike, so it draws no checkerboard (Aitken et al., 2017).
    """
    (rows, columns), channels = x.shape[1:3], shape[2]
    convolution = keras.layers.Conv2D(4 * channels, kernel_size, padding="same")
    x = convolution(x)
    convolution.kernel.assign(gain * np.tile(convolution.kernel.numpy()[..., :channels], 4))
    x = keras.layers.Reshape((rows, columns, 2, 2 * channels))(x)
    x = keras.layers.Reshape((2 * rows, 2 * columns, channels))(
        keras.layers.Permute((1, 3, 2, 4))(x)
    )
    if shape[0] % 2 or shape[1] % 2:
        x = keras.layers.Cropping2D(((0, shape[0] % 2), (0, shape[1] % 2)))(x)
    return x


def residual_generator(
    shape: Sequence[int],
    code_size: int = 48,
    width: int = 32,
    components: int = 64,
    labels: Sequence[str] = (),
) -> keras.Model:
    """A `MixturePrior` and a residual decoder, for a model with a `first_stage`.

    Args:
        shape: (height, width, channels), of any size.
        code_size: The length of the codes that the decoder takes.
        width: Channels at half the picture's size. Each earlier level has twice as many, up to 4
            times.
        components: The prior's Gaussians.
        labels: The names of the labels that samples can be asked for.

    Example:
    >>> kgan.networks.residual_generator((24, 48, 3)).output_shape
    (None, 24, 48, 3)
    """
    image, *levels = pyramid(shape, _checks.whole("width", width, high=MAX_WIDTH // 8))
    levels = [(rows, columns, min(channels, 4 * width)) for rows, columns, channels in levels]
    prior = MixturePrior(code_size, components, labels)
    codes = keras.Input((code_size,))
    x = keras.layers.LeakyReLU(0.2)(
        keras.layers.Dense(8 * width, kernel_initializer="he_normal")(codes)
    )
    x = keras.layers.Reshape(levels[-1])(
        keras.layers.Dense(int(np.prod(levels[-1])), kernel_initializer="lecun_normal")(x)
    )
    for level, larger in zip(levels[::-1], [*levels[-2::-1], image], strict=True):
        inner = keras.layers.Conv2D(level[2], 3, padding="same")(keras.layers.LeakyReLU(0.2)(x))
        x = keras.layers.LeakyReLU(0.2)(keras.layers.Add()([x, inner]))
        x = _doubled(x, larger, *((3, 0.3) if larger is image else (1, 1.5)))
    # A tanh saturates and stops learning, and a linear output leaves noise on a plain background.
    # This is linear from −1 to 1, and nearly flat beyond, where samples are clipped.
    for scale, offset in ((1, 1), (-1, 2)):
        x = keras.layers.LeakyReLU(0.03)(keras.layers.Rescaling(scale, offset)(x))
    decoder = keras.Model(codes, keras.layers.Rescaling(-1, 1, dtype="float32")(x), name="decoder")
    noise = keras.Input((code_size + 1 + bool(labels),))
    return keras.Model(noise, decoder(prior(noise)), name="residual_generator")
