"""The online kernel classifier, and layers that shape a critic or a generator."""

from keras_kgan.layers.augmentation import Augmentation
from keras_kgan.layers.choices import Choices
from keras_kgan.layers.frozen import FrozenFeatures
from keras_kgan.layers.instance_noise import InstanceNoise
from keras_kgan.layers.jitter import Jitter
from keras_kgan.layers.lipschitz import SpectralNorm, WeightClipping
from keras_kgan.layers.mmd_penalty import MMDPenalty
from keras_kgan.layers.online_kernel import OnlineKernelDiscriminator
from keras_kgan.layers.packing import Packing
from keras_kgan.layers.prior import MixturePrior

__all__ = [
    "Augmentation",
    "Choices",
    "FrozenFeatures",
    "InstanceNoise",
    "Jitter",
    "MMDPenalty",
    "MixturePrior",
    "OnlineKernelDiscriminator",
    "Packing",
    "SpectralNorm",
    "WeightClipping",
]
