"""The maps on which a GAN with a bank of features compares pictures."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from keras_kgan import _checks, noise
from keras_kgan._config import Composite, register, serialize
from keras_kgan.core.kernels.base import as_rows
from keras_kgan.core.layers.feature_bank import BankEncoder
from keras_kgan.core.layers.map_encoder import MapRoles
from keras_kgan.images.networks import pixel_maps, resizing
from keras_kgan.images.networks.edges import PATCH, log_differences
from keras_kgan.images.networks.frozen import FrozenFeatures
from keras_kgan.images.networks.pretrained_weights import RESNET, VIT
from keras_kgan.images.networks.transformers import DINO_PATCH

# Larger pictures are shrunk to this side for all maps but those of a crop.
_USUAL_SIDE, _CROP_SIDE = 64, 32
# Grey pictures up to this side are simple enough for a ResNet's first stages, at their own size.
_SMALL_GREY_SIDE = 40
# A ResNet's maps after its stem and its first stage see textures, and not yet things.
_SHALLOW_MAPS = 2
_HEAD_WIDTH, _HEAD_FEATURES = 96, 8
# A head with so few features soon sets the two sides further apart than a narrow kernel reaches.
_HEAD_WIDENING = 4.0
# A label's gains learn this much faster than other weights, since few steps see that label.
_LABEL_GAIN = 8.0


class _Map(NamedTuple):
    """A frozen map. A deep one sees what a picture shows, and so has a head and guidance."""

    values: tf.Tensor
    weight: float = 1.0
    is_deep: bool = False


class Head(keras.layers.Layer):
    """Two layers that see one position at a time. The label scales the hidden units."""

    def __init__(self, channels: int, label_count: int) -> None:
        super().__init__(dtype="float32")
        self.hidden = self.add_weight((channels, _HEAD_WIDTH), "he_normal", name="hidden")
        self.bias = self.add_weight((_HEAD_WIDTH,), "zeros", name="bias")
        self.gains = self.add_weight((max(label_count, 1), _HEAD_WIDTH), "zeros", name="gains")
        self.last = self.add_weight((_HEAD_WIDTH, _HEAD_FEATURES), "glorot_normal", name="last")
        self.built = True

    def call(self, x: tf.Tensor, labels: tf.Tensor | None = None) -> tf.Tensor:
        positions = math.prod(x.shape[1:-1])
        x = tf.nn.leaky_relu(tf.matmul(tf.reshape(x, [-1, x.shape[-1]]), self.hidden) + self.bias)
        labels = tf.zeros(1, tf.int32) if labels is None else labels
        gains = _LABEL_GAIN * tf.matmul(tf.one_hot(labels, self.gains.shape[0]), self.gains)
        x = tf.reshape(x, [-1, positions, _HEAD_WIDTH]) * (1 + gains[:, None])
        x = tf.matmul(tf.reshape(x, [-1, _HEAD_WIDTH]), self.last)
        return tf.reshape(x, [-1, positions, _HEAD_FEATURES])


@register
class PictureMaps(Composite, BankEncoder):
    """The encoder of `BankMMDGAN` and `BankOKGAN` for pictures. Only its heads learn.

    Its maps are a picture's colours and edges, those of a frozen ResNet-18 and of a frozen DINO,
    and a small head's on each of their deeper ones. They see large pictures shrunk to 64 pixels,
    and one random crop of 32 at full size. The two networks are downloaded once, and are not saved.

    Args:
        shape: The pictures' (height, width, channels). Their values run from −1 to 1.
        network: The convolutional backbone, as for `FrozenFeatures`, or `None`.
        network_side: The side at which it sees pictures: by default 64, or the own size of small
            grey ones. A Keras model with an input of a fixed size sees that.
        stages: How many of its four stages to run: by default 3, or 2 for small grey pictures.
        transformer: DINO, by its name on the hub or its folder.
        transformer_stages: How many of its four stages to run: by default all, or none for small
            grey pictures. With 0 it is not downloaded.
        colours: The weight of the maps of colours, where each of the networks' maps has 1.
        edges: The weight of the map of edges, which shows grain that the networks miss.
        heads: The weight of each head's map. With 0 there are none.
        labels: The labels' names, so that the heads see each picture's label.
        crop: The weight of each map of a large picture's crop. Only those see the finest grain,
            and at a weight of 1 a generator with no anchor draws a checkerboard.

    Example:
    >>> encoder = kgan.networks.PictureMaps((16, 16, 3), network=None, transformer_stages=0)
    >>> [tuple(each.shape[1:]) for each in encoder(np.zeros((1, 16, 16, 3)))]
    [(125,), (4, 4, 48), (4, 4, 32), (192,)]
    """

    def __init__(
        self,
        shape: Sequence[int],
        network: str | keras.Model | None = RESNET,
        network_side: int | None = None,
        stages: int | None = None,
        transformer: str = VIT,
        transformer_stages: int | None = None,
        colours: float = 1.0,
        edges: float = 2.0,
        heads: float = 0.1,
        labels: Sequence[str] = (),
        crop: float = 4.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        if len(shape) != 3 or shape[2] > 4:
            raise ValueError(f"`shape` must be (height, width, 1 to 4 channels), but is {shape}.")
        side = math.isqrt(shape[0] * shape[1])
        is_simple = shape[2] < 3 and side <= _SMALL_GREY_SIDE
        if stages is None and not isinstance(network, keras.Model):
            stages = 2 if is_simple else 3
        if transformer_stages is None:
            transformer_stages = 0 if is_simple else 4
        network_side = network_side or (side if is_simple else _USUAL_SIDE)
        self.network_side = _checks.whole("network_side", network_side, 1, 256)
        self.stages, self.transformer_stages = stages, transformer_stages
        self._config: dict[str, Any] = {
            "shape": list(shape),
            "transformer": transformer,
            "colours": _checks.positive("colours", colours),
            "edges": _checks.number("edges", edges),
            "heads": _checks.number("heads", heads),
            "labels": list(labels),
            "crop": _checks.positive("crop", crop),
        }
        self._is_large = side > _USUAL_SIDE and min(shape[:2]) >= PATCH
        self._shrunk = resizing.sides(shape, _USUAL_SIDE, PATCH) if self._is_large else shape[:2]
        fixed_sides: tuple[int, int] = getattr(network, "input_shape", (0, 0, 0))[1:3]
        free_sides = resizing.sides(shape, network_side, PATCH)
        self._network_sides = fixed_sides if all(fixed_sides) else free_sides
        self._transformer_sides = resizing.sides(shape, _USUAL_SIDE, DINO_PATCH)

        self.frozen = FrozenFeatures(network, stages, rough=True) if network else None
        sees_crops = self._is_large and isinstance(network, str)
        self.for_crops = FrozenFeatures(network, 1, rough=True) if sees_crops else None
        self.dino = (
            FrozenFeatures(transformer, transformer_stages, True) if transformer_stages else None
        )

        example, seeds = tf.zeros((1, *shape)), tf.zeros(1, tf.int64)
        found, details = self._frozen_maps(example, seeds), self.detail_maps(example, seeds[0])
        self.guided = [each.is_deep for each in found]
        self._headed = [
            index
            for index, each in enumerate(found)
            if heads and each.is_deep and each.values.shape.rank > 2
        ]
        self.heads = [Head(found[index].values.shape[-1], len(labels)) for index in self._headed]
        weights = [each.weight for each in found]
        weights += [heads] * len(self.heads) + [crop] * len(details)
        learned = [False] * len(found) + [True] * len(self.heads) + [False] * len(details)
        self.roles = MapRoles(weights, learned, _HEAD_WIDENING)
        self.built = True

    def _pixel_maps(self, images: tf.Tensor) -> list[_Map]:
        colours, edges = self._config["colours"], self._config["edges"]
        found = [_Map(pixel_maps.palette(images), 3 * colours)]
        if min(images.shape[1:3]) >= PATCH:
            found.append(_Map(pixel_maps.patches(images), colours))
            found += [_Map(log_differences(images), edges)] if edges else []
        return [*found, _Map(pixel_maps.thumbnail(images), colours / 2)]

    def _network_maps(self, images: tf.Tensor, seeds: tf.Tensor) -> list[_Map]:
        if self.frozen is None:
            return []
        found = self.frozen(resizing.shifted(images, *self._network_sides, seeds))
        shallow, deep = found[:_SHALLOW_MAPS], found[_SHALLOW_MAPS:]
        # Enlarging adds positions that take long to compare, and show nothing new.
        if (zoom := self._network_sides[0] // images.shape[1]) > 1:
            shallow = [tf.nn.avg_pool2d(each, zoom, zoom, "SAME") for each in shallow]
        deep.append(as_rows(found[-1]))
        return [*map(_Map, shallow), *(_Map(each, is_deep=True) for each in deep)]

    def _transformer_maps(self, images: tf.Tensor, seeds: tf.Tensor) -> list[_Map]:
        if self.dino is None:
            return []
        found = self.dino(resizing.shifted(images, *self._transformer_sides, seeds))
        class_token = found[-1][:, 0]
        return [_Map(each, is_deep=True) for each in (*found, class_token)]

    def _frozen_maps(self, images: tf.Tensor, seeds: tf.Tensor) -> list[_Map]:
        images = resizing.resized(images, *self._shrunk)
        of_networks = self._network_maps(images, seeds) + self._transformer_maps(images, seeds)
        return self._pixel_maps(images) + of_networks

    def frozen_maps(self, images: tf.Tensor, seeds: tf.Tensor) -> list[tf.Tensor]:
        return [each.values for each in self._frozen_maps(images, seeds)]

    def learned_maps(self, frozen: list[tf.Tensor], labels: tf.Tensor | None) -> list[tf.Tensor]:
        return [head(frozen[i], labels) for head, i in zip(self.heads, self._headed, strict=True)]

    def detail_maps(self, images: tf.Tensor, seed: tf.Tensor) -> list[tf.Tensor]:
        if not self._is_large:
            return []
        size = np.minimum(images.shape[1:3], _CROP_SIDE) // PATCH * PATCH
        corner = tf.cast(noise.uniform(seed[None], 2)[0] * (images.shape[1:3] - size + 1), tf.int32)
        crop_shape = [images.shape[0] or -1, *size.tolist(), images.shape[3]]
        crop = tf.slice(images, [0, corner[0], corner[1], 0], crop_shape)
        found = [pixel_maps.patches(crop), log_differences(crop)]
        return found + (self.for_crops(crop) if self.for_crops else [])

    def get_config(self) -> dict[str, Any]:
        names = ("name", "network_side", "stages", "transformer_stages")
        own = {name: getattr(self, name) for name in names}
        return self._config | serialize(own | {"network": self.frozen and self.frozen.network})
