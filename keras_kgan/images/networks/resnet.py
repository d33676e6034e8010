"""The maps of a ResNet-18, from timm's weights."""

import numpy as np
import tensorflow as tf

from keras_kgan.images.networks.pretrained_weights import Weights, held_once, with_batch_norm


def is_resnet18(weights: Weights) -> bool:
    return "layer4.1.conv2.weight" in weights and "layer1.2.conv1.weight" not in weights


def _padded(x: tf.Tensor, edge: int) -> tf.Tensor:
    return tf.pad(x, [[0, 0], [edge, edge], [edge, edge], [0, 0]])


class _Convolution:
    """A convolution with its batch norm folded in, padded as PyTorch pads."""

    def __init__(self, weights: Weights, names: tuple[str, str], stride: int, dtype: tf.DType):
        kernel, bias = with_batch_norm(weights, *names)
        self._kernel, self._bias = held_once(kernel, dtype), held_once(bias, dtype)
        self._stride, self._edge = stride, kernel.shape[0] // 2

    def __call__(self, x: tf.Tensor) -> tf.Tensor:
        if self._stride == 1 or not self._edge:
            x = tf.nn.conv2d(x, self._kernel, self._stride, "SAME")
        else:
            x = tf.nn.conv2d(_padded(x, self._edge), self._kernel, self._stride, "VALID")
        return tf.nn.bias_add(x, self._bias)


class _Stem:
    """The first convolution, 7×7 with a stride of 2, and its pooling."""

    def __init__(self, weights: Weights, dtype: tf.DType) -> None:
        kernel, bias = with_batch_norm(weights, "conv1", "bn1")
        # TensorFlow's gradient toward three channels takes seven times as long as the convolution.
        # It is itself a 4×4 convolution, to the twelve values of each 2×2 block of pixels.
        blocks = np.pad(kernel, [[1, 0], [1, 0], [0, 0], [0, 0]]).reshape(4, 2, 4, 2, 3, -1)
        backward = blocks[::-1, :, ::-1].transpose(0, 2, 5, 1, 3, 4).reshape(4, 4, -1, 12)
        self._kernel, self._bias, self._backward = (
            held_once(each, dtype) for each in (kernel, bias, backward)
        )

    def __call__(self, x: tf.Tensor) -> tf.Tensor:
        @tf.custom_gradient
        def convolved(x: tf.Tensor) -> tuple:
            def gradient(upstream: tf.Tensor) -> tf.Tensor:
                found = tf.nn.conv2d(upstream, self._backward, 1, "SAME")
                return tf.nn.depth_to_space(found, 2)[:, : x.shape[1], : x.shape[2]]

            return tf.nn.conv2d(_padded(x, 3), self._kernel, 2, "VALID"), gradient

        x = tf.nn.relu(tf.nn.bias_add(convolved(x), self._bias))
        return tf.nn.max_pool2d(_padded(x, 1), 3, 2, "VALID")


class _Block:
    """Two convolutions and a shortcut. The first block of a later stage halves the sides."""

    def __init__(self, weights: Weights, name: str, dtype: tf.DType) -> None:
        def convolution(own: str, norm: str, stride: int) -> _Convolution:
            return _Convolution(weights, (f"{name}.{own}", f"{name}.{norm}"), stride, dtype)

        halves = f"{name}.downsample.0.weight" in weights
        self._first = convolution("conv1", "bn1", 2 if halves else 1)
        self._second = convolution("conv2", "bn2", 1)
        self._shortcut = convolution("downsample.0", "downsample.1", 2) if halves else None

    def __call__(self, x: tf.Tensor) -> tf.Tensor:
        inner = tf.nn.relu(self._first(x))
        shortcut = x if self._shortcut is None else self._shortcut(x)
        return tf.nn.relu(self._second(inner) + shortcut)


class ResNet18:
    """From standardised pictures to float32 maps, after the stem and after each of `stages`."""

    def __init__(self, weights: Weights, stages: int, dtype: tf.DType) -> None:
        self._dtype, self._stem = dtype, _Stem(weights, dtype)
        self._stages = [
            [_Block(weights, f"layer{stage}.{block}", dtype) for block in range(2)]
            for stage in range(1, stages + 1)
        ]

    def __call__(self, images: tf.Tensor) -> list[tf.Tensor]:
        maps = [self._stem(tf.cast(images, self._dtype))]
        for first, second in self._stages:
            maps.append(second(first(maps[-1])))
        return [tf.cast(each, tf.float32) for each in maps]
