"""A critic's encoder of pictures: a frozen network's maps, and learned heads on them."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from keras_kgan import _checks
from keras_kgan._config import register
from keras_kgan.kernels.base import as_rows
from keras_kgan.layers import FrozenFeatures
from keras_kgan.layers import edges as picture_edges
from keras_kgan.layers.pretrained_weights import RESNET

# In pictures up to this side, a ResNet's later stages see too few places to tell objects apart.
_SMALL_SIDE = 40
_HEAD_WIDTH, _HEAD_FEATURES = 64, 16
_COLOUR_PATCH = 4


@register
class PretrainedEncoder(keras.Model):
    """What `pretrained_encoder` gives, which describes the arguments.

    Attributes:
        map_roles: Each map's weight in the generator's loss, and whether it is learned.
    """

    def __init__(
        self,
        shape: Sequence[int],
        stages: int,
        enlarge: bool,
        edges: float,
        heads: float,
        pixels: float,
        network: str,
        colours: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self._config = {
            "shape": list(shape),
            "stages": stages,
            "enlarge": enlarge,
            "edges": edges,
            "heads": heads,
            "pixels": pixels,
            "network": network,
            "colours": colours,
        }
        self._enlarge, self._has_edges, self._has_pixels = enlarge, edges > 0, pixels > 0
        self._has_colours = colours > 0
        self.frozen = FrozenFeatures(network, stages, rough=True)
        found = self.frozen(keras.KerasTensor((None, *shape)))
        if len(found[-1].shape) != 4:
            raise ValueError(f"`network` must be a ResNet-18, which gives maps, but is {network}.")
        self.heads = [_head(found[-1].shape[-1])] if heads else []
        # The last frozen map comes twice: place by place, and as a whole.
        fixed = [weight for weight in (pixels, colours, edges) if weight] + [1.0] * (len(found) + 1)
        learned = [heads] * len(self.heads)
        self.map_roles = (*fixed, *learned), (False,) * len(fixed) + (True,) * len(learned)
        self.built = True

    def call(self, images: tf.Tensor) -> list[tf.Tensor]:
        if self._enlarge:
            maps = self.frozen(tf.image.resize(images, [2 * side for side in images.shape[1:3]]))
            # The first two have so many places that comparing them all would take long.
            maps[:2] = [tf.nn.avg_pool2d(each, 2, 2, "SAME") for each in maps[:2]]
        else:
            maps = self.frozen(images)
        own = [as_rows(images)] if self._has_pixels else []
        if self._has_colours:
            own.append(tf.nn.avg_pool2d(images, _COLOUR_PATCH, _COLOUR_PATCH, "SAME"))
        if self._has_edges:
            own.append(picture_edges.log_differences(images))
        return [*own, *maps, as_rows(maps[-1]), *(head(maps[-1]) for head in self.heads)]

    def get_config(self) -> dict[str, Any]:
        return self._config | {"name": self.name}


def _head(channels: int) -> keras.Model:
    """Two layers that see one place at a time."""
    return keras.Sequential(
        [
            keras.Input((None, None, channels)),
            keras.layers.Dense(_HEAD_WIDTH, "leaky_relu"),
            keras.layers.Dense(_HEAD_FEATURES),
        ]
    )


def pretrained_encoder(
    shape: Sequence[int],
    stages: int | None = None,
    enlarge: bool | None = None,
    edges: float = 2.0,
    heads: float = 0.5,
    pixels: float = 3.0,
    network: str = RESNET,
    colours: float = 0.0,
) -> keras.Model:
    """An encoder for either GAN, which gives a list of maps. Only its heads learn.

    The maps are the picture as a whole, its edges, a frozen ResNet-18's after its stem and after
    each stage, the last of those as a whole, and a learned head's on that one. The ResNet is
    downloaded once, and is not saved with a model.

    Args:
        shape: The pictures' (height, width, channels). Their values run from −1 to 1.
        stages: How many of the ResNet's four stages to run: by default 3, or 2 for grey pictures.
        enlarge: Whether the ResNet sees the pictures at twice their size, which costs about three
            times as much. By default it does if they are small and in colour.
        edges: The weight of the map of edges, where the ResNet's maps have 1.
        heads: The weight of the learned map. With 0 there is none.
        pixels: The weight of the picture itself. The other maps hardly see plain brightness, which
            a generator with no `first_stage` then gets wrong.
        network: As for `FrozenFeatures`.
        colours: The weight of a map of each 4×4 patch's mean colour. Without it, the flat colours
            of drawings come out too strong.

    Example:
    >>> shape = (32, 32, 3)
    >>> encoder = kgan.networks.pretrained_encoder(shape)
    >>> gan = kgan.models.MMDGAN(kgan.networks.dcgan_generator(shape), encoder)
    """
    if len(shape) != 3 or shape[2] > 4:
        raise ValueError(f"`shape` must be (height, width, 1 to 4 channels), but is {shape}.")
    is_colour = shape[2] >= 3
    return PretrainedEncoder(
        shape,
        stages=(3 if is_colour else 2) if stages is None else stages,
        enlarge=is_colour and max(shape[:2]) <= _SMALL_SIDE if enlarge is None else enlarge,
        edges=_checks.number("edges", edges) if min(shape[:2]) >= picture_edges.PATCH else 0.0,
        heads=_checks.number("heads", heads),
        pixels=_checks.number("pixels", pixels),
        network=network,
        colours=_checks.number("colours", colours),
    )
