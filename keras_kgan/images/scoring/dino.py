"""The DINO distance, a score of pictures that sees what they show."""

from typing import Any

import numpy as np
import tensorflow as tf

from keras_kgan.core.kernels.formulas import Gaussian
from keras_kgan.images import sheets
from keras_kgan.images.networks.frozen import FrozenFeatures
from keras_kgan.images.networks.pretrained_weights import DINO
from keras_kgan.scoring import features, mmd, scarcity
from keras_kgan.scoring.findings import Finding

COUNT, _BATCH = 1000, 25
# A report shows so many pictures of a scarce kind.
_SHOWN = 16


def dino_features(images: np.ndarray, network: str = DINO) -> np.ndarray:
    """The unit-length class tokens of uint8 images with a channel axis."""
    layer = FrozenFeatures(network)
    spec = tf.TensorSpec([None, *images.shape[1:]], tf.uint8)
    run = tf.function(
        lambda x: layer(tf.cast(x, tf.float32) / 127.5 - 1)[-1], [spec], autograph=False
    )
    parts = [run(images[start : start + _BATCH]) for start in range(0, len(images), _BATCH)]
    return np.concatenate(parts).reshape(len(images), -1)


def distance(x: np.ndarray, y: np.ndarray) -> float:
    """1,000 times the unbiased squared MMD under exp(−‖a − b‖²)."""
    return 1000 * mmd.squared_mmd(x, y, Gaussian(gamma=1))


def dino_scores(
    real: np.ndarray, generated: np.ndarray, other: np.ndarray | None, network: str = DINO
) -> tuple[dict[str, Any], list[Finding]]:
    """The distance, precision and recall on up to 1,000 images a side.

    Those of `other` real images stand beside them. Without any, `real` is cut in two for that. The
    finding, if there is one, is a kind of real picture that the samples lack.
    """
    sides = [side[:COUNT] for side in (real, generated, real[:0] if other is None else other)]
    ends = np.cumsum([len(each) for each in sides[:2]])
    x, y, z = np.split(dino_features(np.concatenate(sides), network), ends)
    scores: dict[str, Any] = {"dino_counts": [len(x), len(y)]}
    # Precision and recall depend on the counts, so real images take the samples' place one for one.
    real_pair = (x, z[: len(y)]) if len(z) > 4 else (x[::2], x[1::2])
    for prefix, pair in (("", (x, y)), ("real_", real_pair)):
        precision, recall = features.precision_recall(*pair)
        found = {"distance": distance(*pair), "precision": precision, "recall": recall}
        scores |= {f"{prefix}dino_{name}": value for name, value in found.items()}
    if (scarce := scarcity.scarcest(np.concatenate([x, z]), y)) is None:
        return scores, []
    shown = np.concatenate([sides[0], sides[2]])[scarce.members[:_SHOWN]]
    return scores, [scarce.finding("one kind of picture", sheets.sheet(shown, len(shown)))]
