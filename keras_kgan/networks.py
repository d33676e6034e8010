"""Ready-made generators and encoders. Any Keras model of the right shapes does as well."""

from keras_kgan.core.layers.prior import with_prior
from keras_kgan.images.networks.dcgan import dcgan_encoder, dcgan_generator
from keras_kgan.images.networks.modulated import modulated_generator, thumbnail_encoder
from keras_kgan.images.networks.picture_maps import PictureMaps
from keras_kgan.images.networks.pretrained import pretrained_encoder
from keras_kgan.images.networks.residual import residual_generator
from keras_kgan.points.networks import mlp_encoder, mlp_generator
from keras_kgan.signals.generator import SignalGenerator
from keras_kgan.signals.maps import SignalMaps
from keras_kgan.tables.generator import column_generator
from keras_kgan.tables.one_shot.generator import table_generator

__all__ = [
    "PictureMaps",
    "SignalGenerator",
    "SignalMaps",
    "column_generator",
    "dcgan_encoder",
    "dcgan_generator",
    "mlp_encoder",
    "mlp_generator",
    "modulated_generator",
    "pretrained_encoder",
    "residual_generator",
    "table_generator",
    "thumbnail_encoder",
    "with_prior",
]
