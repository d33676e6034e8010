"""The weights of pretrained networks, from a folder, the Hugging Face cache or the hub."""

import functools
import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_kgan import _hub

RESNET, DINO = "timm/resnet18.a1_in1k", "facebook/dinov2-small"
VIT, INCEPTION = "timm/vit_small_patch16_224.dino", "timm/inception_v3.tv_in1k"
Weights = dict[str, np.ndarray]
_FILE = "model.safetensors"


class _Pin(NamedTuple):
    revision: str
    sha256: str


# All are under the Apache 2.0 licence.
_PINS = {
    RESNET: _Pin(
        "491b427b45c94c7fb0e78b5474cc919aff584bbf",
        "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    ),
    DINO: _Pin(
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    ),
    VIT: _Pin(
        "10e440b8a34dfd657a90f2fcaa988c6b6a2f0da4",
        "8d4795b8e4e327c6d841e15a2e3e6d88c45346256a43f8cdae8c26d92c806f7a",
    ),
    INCEPTION: _Pin(
        "393d84cc85c467d8fbc0dc81a65c04e87a32572c",
        "9c452c63a67fd03a38a78c401ba12d4be0e926df63c93403de3a29f6df20fefb",
    ),
}


@functools.lru_cache(maxsize=len(_PINS))
def load(network: str) -> Weights:
    """The arrays of a network that is named by its folder, or as on the hub."""
    import safetensors.numpy

    path, pin = Path(network).expanduser() / _FILE, None
    if not path.parent.is_dir() and network.count("/") == 1:
        pin = _PINS.get(network)
        revision = pin.revision if pin else None
        path = _hub.cached(network, _FILE, revision) or _hub.download(network, _FILE, revision)
    elif not path.is_file():
        raise ValueError(f"{network} is neither a folder with a {_FILE} nor like {RESNET}.")
    content = path.read_bytes()
    if pin and hashlib.sha256(content).hexdigest() != pin.sha256:
        raise ValueError(f"{path.resolve()} is not {network}: its SHA-256 differs. Delete it.")
    try:
        return safetensors.numpy.load(content)
    except safetensors.SafetensorError as error:
        raise ValueError(f"{path} is damaged: {error}.") from None


def has_weights(network: str) -> bool:
    """Whether this is a pinned network's name, or a folder of weights."""
    return network in _PINS or (Path(network).expanduser() / _FILE).is_file()


def held_once(array: np.ndarray, dtype: tf.DType = tf.float32) -> tf.Tensor:
    """A tensor outside every graph. An array would be written into a graph again at each use."""
    with tf.init_scope():
        return tf.cast(array, dtype)


def with_batch_norm(
    weights: Weights, convolution: str, norm: str, epsilon: float = 1e-5
) -> tuple[np.ndarray, np.ndarray]:
    """A convolution's kernel, in TensorFlow's layout, and its bias, with batch norm folded in."""
    gain = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + epsilon)
    kernel = weights[f"{convolution}.weight"].transpose(2, 3, 1, 0) * gain
    return kernel, weights[f"{norm}.bias"] - gain * weights[f"{norm}.running_mean"]
