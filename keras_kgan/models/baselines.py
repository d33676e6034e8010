"""The papers' baselines that are only a choice of parts."""

from collections.abc import Sequence
from typing import Any

import keras

from keras_kgan.kernels import Linear
from keras_kgan.layers import Packing, WeightClipping
from keras_kgan.losses import MMDLoss
from keras_kgan.models.mmdgan import MMDGAN
from keras_kgan.models.schedules import Alternating
from keras_kgan.models.vanilla import VanillaGAN
from keras_kgan.networks import dcgan_encoder, dcgan_generator


def wgan(generator: keras.Model, critic: keras.Model, **options: Any) -> MMDGAN:
    """WGAN (Arjovsky et al., 2017), as the MMD of a linear kernel on one output.

    That MMD is |E f(real) − E f(generated)|.

    Args:
        generator: A Keras model from a vector of noise to an example.
        critic: A Keras model from examples to one number.
        **options: As for `GAN`. By default weights are clipped to ±0.01, with five critic updates.

    Example:
    >>> gan = kgan.models.wgan(
    ...     kgan.networks.mlp_generator((2,)), kgan.networks.mlp_encoder((2,), features=1))
    """
    options = {"lipschitz": WeightClipping(0.01), "schedule": Alternating(5), **options}
    return MMDGAN(generator, MMDLoss(Linear(), critic, "biased", root=True), **options)


def dcgan(
    shape: Sequence[int], noise_size: int = 100, width: int = 64, **options: Any
) -> VanillaGAN:
    """DCGAN (Radford, Metz and Chintala, 2016): the vanilla GAN on its convolutional networks.

    Args:
        shape: The images' (height, width, channels).
        noise_size: The number of noise values.
        width: The networks' width.
        **options: As for `VanillaGAN`.

    Example:
    >>> kgan.models.dcgan((28, 28, 1), width=8).example_shape
    (28, 28, 1)
    """
    discriminator = dcgan_encoder(shape, features=1, width=width, batch_norm=True)
    return VanillaGAN(dcgan_generator(shape, noise_size, width), discriminator, **options)


def pacgan(
    generator: keras.Model, discriminator: keras.Model, pack: int = 2, **options: Any
) -> VanillaGAN:
    """PacGAN (Lin et al., 2018): the vanilla GAN, with a discriminator that judges packs.

    Args:
        generator: A Keras model from a vector of noise to an example.
        discriminator: A Keras model to one logit, from `pack` examples joined on their last axis.
        pack: Examples in a pack.
        **options: As for `VanillaGAN`.

    Example:
    >>> gan = kgan.models.pacgan(
    ...     kgan.networks.mlp_generator((2,)), kgan.networks.mlp_encoder((4,), features=1))
    """
    packed = keras.Sequential([Packing(pack), discriminator], name="packed_discriminator")
    return VanillaGAN(generator, packed, **options)
