"""The GANs, their baselines, and the schedules of their updates."""

from keras_kgan.core.models.autoencoding import Autoencoding
from keras_kgan.core.models.bank_mmdgan import BankMMDGAN
from keras_kgan.core.models.bank_okgan import BankOKGAN
from keras_kgan.core.models.baselines import pacgan, wgan
from keras_kgan.core.models.gan import GAN
from keras_kgan.core.models.gmmn import GMMN
from keras_kgan.core.models.mmdgan import MMDGAN
from keras_kgan.core.models.okgan import OKGAN
from keras_kgan.core.models.schedules import Alternating, ClassifierFirst, Ramp, Simultaneous
from keras_kgan.core.models.vanilla import VanillaGAN
from keras_kgan.images.baselines import dcgan
from keras_kgan.images.drift.model import Drifting
from keras_kgan.signals.likelihood import Likelihood
from keras_kgan.tables.columnwise.model import Columnwise

__all__ = [
    "GAN",
    "GMMN",
    "MMDGAN",
    "OKGAN",
    "Alternating",
    "Autoencoding",
    "BankMMDGAN",
    "BankOKGAN",
    "ClassifierFirst",
    "Columnwise",
    "Drifting",
    "Likelihood",
    "Ramp",
    "Simultaneous",
    "VanillaGAN",
    "dcgan",
    "pacgan",
    "wgan",
]
