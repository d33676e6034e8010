"""A warning for a critic that cannot teach the generator anything."""

import warnings
from typing import TYPE_CHECKING

import tensorflow as tf

from keras_kgan import noise
from keras_kgan.data import intake
from keras_kgan.kernels import maps
from keras_kgan.sampling import generation

if TYPE_CHECKING:
    from keras_kgan.models.base import GAN

_ROWS = 64


def warn_if_blind(model: "GAN", source: intake.Source) -> None:
    """Compares a few real examples with a few samples, and changes nothing in the model."""
    # A kernel on maps is in units of their mean distance, and a first stage has yet to draw.
    is_early = model.first_stage is not None and not model.first_stage.is_over.numpy()
    if not model.compares_by_kernel or model.gives_maps or is_early:
        return
    if source.labels is not None and model.compares_within_labels:
        return  # `Batch.label_energy` reaches any distance.
    assert model.units is not None
    real = tf.reshape(model.units.encode(source.preview[:_ROWS]), [-1, *model.example_shape])
    size = generation.latent_size(model.generator, model.units)
    inputs = model.units.inputs(noise.normal(noise.split(0, len(real)), size), None)
    sides = [real, generation.outputs(model.generator, inputs)]
    if model.encoder is not None:
        sides = [model.encoder(side, training=False) for side in sides]
    if model.is_blind(*map(maps.as_features, sides)):
        warnings.warn(
            "The kernel is 0 between real and generated examples, so nothing draws them together. "
            'Standardise the data, widen the kernel, or give MMDLoss bandwidth="median".',
            stacklevel=3,
        )
