"""The GANs, their baselines, and the schedules of their updates."""

from keras_kgan.models.autoencoding import Autoencoding
from keras_kgan.models.base import GAN
from keras_kgan.models.baselines import dcgan, pacgan, wgan
from keras_kgan.models.columnwise import Columnwise
from keras_kgan.models.drifting import Drifting
from keras_kgan.models.gmmn import GMMN
from keras_kgan.models.mmdgan import MMDGAN
from keras_kgan.models.okgan import OKGAN
from keras_kgan.models.schedules import Alternating, ClassifierFirst, Ramp, Simultaneous
from keras_kgan.models.vanilla import VanillaGAN

__all__ = [
    "GAN",
    "GMMN",
    "MMDGAN",
    "OKGAN",
    "Alternating",
    "Autoencoding",
    "ClassifierFirst",
    "Columnwise",
    "Drifting",
    "Ramp",
    "Simultaneous",
    "VanillaGAN",
    "dcgan",
    "pacgan",
    "wgan",
]
