"""Vision transformers: DINO from timm's weights, and DINOv2 from those of `transformers`."""

import math

import numpy as np
import tensorflow as tf

from keras_kgan import devices
from keras_kgan.images.networks.pretrained_weights import Weights, held_once

_HEAD_WIDTH = 64
_DINOV2_SIDE = 112
DINO_PATCH = 16
# DINO gives its tokens after every so many blocks.
BLOCKS_A_STAGE = 3
# A matrix of (inputs, outputs), and a bias.
_Dense = tuple[np.ndarray, np.ndarray]


def is_dino(weights: Weights) -> bool:
    return "cls_token" in weights and "blocks.0.ls1.gamma" not in weights


def is_dinov2(weights: Weights) -> bool:
    return "embeddings.cls_token" in weights


def _bicubic(old: int, new: int) -> np.ndarray:
    """The matrix of PyTorch's bicubic resize, whose kernel is not TensorFlow's."""
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    taps = np.floor(centres)[:, None] + np.arange(-1, 3)
    d = np.abs(taps - centres[:, None])
    weights = np.where(d <= 1, (1.25 * d - 2.25) * d**2 + 1, -0.75 * (((d - 5) * d + 8) * d - 4))
    matrix = np.zeros((new, old), np.float32)
    np.add.at(matrix, (np.arange(new)[:, None], taps.clip(0, old - 1).astype(int)), weights)
    return matrix


def _resized(x: tf.Tensor, side: int) -> tf.Tensor:
    if max(x.shape[1:3]) > 2 * side:
        return tf.image.resize(x, (side, side), "bicubic", antialias=True)
    x = tf.einsum("ih,nhwc->niwc", _bicubic(x.shape[1], side), x)
    return tf.einsum("jw,niwc->nijc", _bicubic(x.shape[2], side), x)


def _normalised(x: tf.Tensor) -> tf.Tensor:
    """A layer norm without its gain and bias."""
    x -= tf.reduce_mean(x, -1, keepdims=True)
    return x * tf.math.rsqrt(tf.reduce_mean(x * x, -1, keepdims=True) + 1e-6)


def _dense(
    weights: Weights, names: list[str], norm: str | None = None, scale: str | None = None
) -> _Dense:
    """Layers side by side, with the layer norm before them or the scale after them folded in."""
    matrix = np.concatenate([weights[f"{name}.weight"] for name in names]).T
    bias = np.concatenate([weights[f"{name}.bias"] for name in names])
    if norm is not None:
        bias = bias + weights[f"{norm}.bias"] @ matrix
        matrix = weights[f"{norm}.weight"][:, None] * matrix
    factor = 1 if scale is None else weights[scale]
    return matrix * factor, bias * factor


@devices.compiled
def _block(x: tf.Tensor, *layers: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
    """A transformer's block on float32 (pictures, tokens, width), given its four dense layers."""

    def through(layer: tuple[tf.Tensor, tf.Tensor], x: tf.Tensor) -> tf.Tensor:
        matrix, bias = map(tf.stop_gradient, layer)
        return tf.cast(tf.matmul(tf.cast(x, matrix.dtype), matrix) + bias, tf.float32)

    query_key_value, attention_output, hidden, output = layers
    _, tokens, width = x.shape
    x, by_head = tf.reshape(x, [-1, width]), [-1, tokens, 3, width // _HEAD_WIDTH, _HEAD_WIDTH]
    together = tf.reshape(through(query_key_value, _normalised(x)), by_head)
    query, key, value = tf.unstack(tf.transpose(together, [2, 0, 3, 1, 4]))
    attention = tf.nn.softmax(tf.matmul(query, key, transpose_b=True) / _HEAD_WIDTH**0.5)
    mixed = tf.reshape(tf.transpose(tf.matmul(attention, value), [0, 2, 1, 3]), [-1, width])
    x += through(attention_output, mixed)
    x += through(output, tf.nn.gelu(through(hidden, _normalised(x))))
    return tf.reshape(x, [-1, tokens, width])


class _Transformer:
    """Patches, positions and blocks. A subclass finds them among its library's weights."""

    def __init__(
        self,
        patches: _Dense,
        class_token: np.ndarray,
        positions: np.ndarray,
        blocks: list[list[_Dense]],
        dtype: tf.DType,
    ) -> None:
        kernel, self._patch_bias = patches
        self._patch = kernel.shape[-1]
        self._patch_matrix = held_once(kernel.transpose(2, 3, 1, 0).reshape(-1, len(kernel)))
        self._class_token, self._positions = class_token + positions[:, :1], positions[0, 1:]
        self._blocks = [
            [tuple(held_once(array, dtype) for array in layer) for layer in block]
            for block in blocks
        ]

    def _tokens(self, images: tf.Tensor) -> list[tf.Tensor]:
        """After each block, the class token and the patches', as (pictures, tokens, width)."""
        rows, columns = (side // self._patch for side in images.shape[1:3])
        side, width = math.isqrt(len(self._positions)), self._positions.shape[1]
        grid = self._positions.reshape(side, side, width)
        resizings = _bicubic(side, rows), _bicubic(side, columns)
        positions = np.einsum("ih,jw,hwc->ijc", *resizings, grid, optimize=True)
        patches = tf.nn.space_to_depth(images, self._patch)
        x = tf.matmul(tf.reshape(patches, [-1, patches.shape[-1]]), self._patch_matrix)
        x = tf.reshape(x, [-1, rows * columns, width])
        x += positions.reshape(-1, width) + self._patch_bias
        x = tf.concat([tf.zeros_like(x[:, :1]) + self._class_token, x], axis=1)
        found = []
        for layers in self._blocks:
            found.append(x := _block(x, *layers))
        return found


class Dino(_Transformer):
    """From standardised pictures, with sides that 16 divides, to the tokens after each stage."""

    def __init__(self, weights: Weights, stages: int, dtype: tf.DType) -> None:
        blocks = [
            [
                _dense(weights, [f"{block}.attn.qkv"], norm=f"{block}.norm1"),
                _dense(weights, [f"{block}.attn.proj"]),
                _dense(weights, [f"{block}.mlp.fc1"], norm=f"{block}.norm2"),
                _dense(weights, [f"{block}.mlp.fc2"]),
            ]
            for block in (f"blocks.{index}" for index in range(stages * BLOCKS_A_STAGE))
        ]
        patches = weights["patch_embed.proj.weight"], weights["patch_embed.proj.bias"]
        super().__init__(patches, weights["cls_token"], weights["pos_embed"], blocks, dtype)
        self._gain, self._bias = weights["norm.weight"], weights["norm.bias"]

    def __call__(self, images: tf.Tensor) -> list[tf.Tensor]:
        stages = self._tokens(images)[BLOCKS_A_STAGE - 1 :: BLOCKS_A_STAGE]
        return [_normalised(tokens) * self._gain + self._bias for tokens in stages]


class Dinov2(_Transformer):
    """From standardised pictures to a list of one map, their unit-length class tokens."""

    def __init__(self, weights: Weights, name: str) -> None:
        if "embeddings.register_tokens" in weights:
            raise ValueError(f"{name} is a DINOv2 with registers. Use one without them.")

        def layers(block: str) -> list[_Dense]:
            three = [f"{block}.attention.attention.{part}" for part in ("query", "key", "value")]
            scales = [f"{block}.layer_scale{number}.lambda1" for number in (1, 2)]
            return [
                _dense(weights, three, norm=f"{block}.norm1"),
                _dense(weights, [f"{block}.attention.output.dense"], scale=scales[0]),
                _dense(weights, [f"{block}.mlp.fc1"], norm=f"{block}.norm2"),
                _dense(weights, [f"{block}.mlp.fc2"], scale=scales[1]),
            ]

        count = sum(key.endswith("norm1.weight") for key in weights)
        projection = "embeddings.patch_embeddings.projection"
        super().__init__(
            (weights[f"{projection}.weight"], weights[f"{projection}.bias"]),
            weights["embeddings.cls_token"],
            weights["embeddings.position_embeddings"],
            [layers(f"encoder.layer.{index}") for index in range(count)],
            tf.float32,
        )
        self._gain, self._bias = weights["layernorm.weight"], weights["layernorm.bias"]

    def __call__(self, images: tf.Tensor) -> list[tf.Tensor]:
        token = self._tokens(_resized(images, _DINOV2_SIDE))[-1][:, 0]
        return [tf.math.l2_normalize(_normalised(token) * self._gain + self._bias, axis=1)]
