"""Pretrained networks as frozen features of pictures."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_kgan import _checks, devices
from keras_kgan._config import Composite, register, serialize
from keras_kgan.images.networks import pretrained_weights, resizing, resnet, transformers
from keras_kgan.images.networks.pretrained_weights import RESNET

_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
_RESNET_STAGES = 2


def _on_white(images: tf.Tensor) -> tf.Tensor:
    """Pictures from 0 to 1, with white behind what is transparent."""
    x = (images + 1) / 2
    return 1 + (x[..., :-1] - 1) * x[..., -1:] if x.shape[-1] in (2, 4) else x


def _fast_dtype() -> tf.DType:
    """float16 is safe only under a `mixed_float16` policy, since the loss is then scaled."""
    if devices.has_fast_bfloat16():
        return tf.bfloat16
    is_scaled = keras.config.dtype_policy().name == devices.fastest_policy() == "mixed_float16"
    return tf.float16 if is_scaled else tf.float32


def _from_the_hub(name: str, stages: int, is_16_bit: bool) -> Any:
    """One of our own three networks, as a function from pictures in ImageNet's units to maps."""
    weights = pretrained_weights.load(name)
    dtype = _fast_dtype() if is_16_bit else tf.float32
    if transformers.is_dinov2(weights):
        return transformers.Dinov2(weights, name)
    if transformers.is_dino(weights):
        return transformers.Dino(weights, stages, dtype)
    if resnet.is_resnet18(weights):
        return resnet.ResNet18(weights, stages, dtype)
    raise ValueError(f"{name} is no ResNet-18, DINO or DINOv2. Give a Keras model instead.")


@register
class FrozenFeatures(Composite, keras.layers.Layer):
    """A pretrained network that never trains. It takes pictures in [−1, 1] with 1 to 4 channels.

    It gives a list of maps. A ResNet gives those after its stem and after each stage, at the
    pictures' own size. A DINO gives its tokens after each stage of three blocks, the class token
    first, and needs sides that 16 divides. A DINOv2 gives its unit-length class token, after a
    bicubic resize to 112. Their weights are not saved with a model.

    Args:
        network: A name on the Hugging Face hub, or a folder with its `model.safetensors`: timm's
            ResNet-18 or DINO, or a DINOv2 without registers from `transformers`. Or any Keras model
            of pictures in [−1, 1], which gives a map, or a list or dict of maps from fine to
            coarse, or has `pyramid_outputs`. It gets three channels, unless it asks for one. It is
            frozen, and saved with the model.
        stages: How many of the four stages of a ResNet or a DINO to run, by default 2. Of a Keras
            model, how many maps to take after its first, by default all.
        rough: Whether a ResNet or a DINO may run in 16 bits, on a device that is faster at them.

    Example:
    >>> [each.shape[1:] for each in kgan.layers.FrozenFeatures(stages=1)(np.zeros((1, 32, 32, 1)))]
    [TensorShape([8, 8, 64]), TensorShape([8, 8, 64])]
    """

    def __init__(
        self,
        network: str | keras.Model = RESNET,
        stages: int | None = None,
        rough: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.is_keras_model, self.rough = isinstance(network, keras.Model), rough
        most = np.inf if self.is_keras_model else 4
        self.stages = None if stages is None else _checks.whole("stages", stages, 0, most)
        if isinstance(network, keras.Model):
            pyramid = getattr(network, "pyramid_outputs", None)
            self.network: Any = (
                keras.Model(network.inputs[0], [*pyramid.values()]) if pyramid else network
            )
            self.network.trainable = False
        else:
            self.network, self.stages = str(network), _RESNET_STAGES if stages is None else stages
            self._own = _from_the_hub(self.network, self.stages, rough)
        self.built = True

    def call(self, images: tf.Tensor) -> list[tf.Tensor]:
        return self.enlarged(images, 1)

    def enlarged(self, images: tf.Tensor, zoom: int) -> list[tf.Tensor]:
        """The features of the pictures at `zoom` times their size."""
        x = _on_white(images)
        if not self.is_keras_model:
            x = (x - _MEAN) / _DEVIATION
        else:
            takes_grey = getattr(self.network, "input_shape", (3,))[-1] == 1
            x = 2 * (tf.reduce_mean(x, -1, keepdims=True) if takes_grey else x + tf.zeros(3)) - 1
        x = resizing.resized(x, zoom * x.shape[1], zoom * x.shape[2])
        if not self.is_keras_model:
            return self._own(x)
        found = self.network(x, training=False)
        maps = [*found.values()] if isinstance(found, dict) else keras.tree.flatten(found)
        taken = maps if self.stages is None else maps[: self.stages + 1]
        return [tf.cast(each, tf.float32) for each in taken]

    def get_config(self) -> dict[str, Any]:
        own = {"network": self.network, "stages": self.stages, "rough": self.rough}
        return super().get_config() | serialize(own)
