"""The colour distance, a score of what networks that see objects hardly see."""

from typing import Any

import numpy as np

from keras_kgan.images.scoring import dino
from keras_kgan.scoring.findings import Finding

_LEVELS = 6
# So far above real pictures' distance, samples are fair, and at the second poor.
_FAIR, _POOR = 20.0, 160.0


def colour_features(images: np.ndarray) -> np.ndarray:
    """The square roots of each uint8 picture's histogram over 6×6×6 colours. Their length is 1.

    What is transparent counts as white.
    """
    histograms = np.empty((len(images), _LEVELS**3))
    for histogram, image in zip(histograms, images, strict=True):
        pixels = image.reshape(-1, image.shape[-1]).astype(int)
        if pixels.shape[1] in (2, 4):
            pixels = 255 - (255 - pixels[:, :-1]) * pixels[:, -1:] // 255
        levels = np.broadcast_to(pixels * _LEVELS // 256, (len(pixels), 3))
        histogram[:] = np.bincount(levels @ [_LEVELS**2, _LEVELS, 1], minlength=_LEVELS**3)
    return np.sqrt(histograms / histograms.sum(axis=1, keepdims=True)).astype(np.float32)


def colour_scores(
    real: np.ndarray, generated: np.ndarray, other: np.ndarray | None
) -> tuple[dict[str, Any], list[Finding]]:
    """The distance on up to 1,000 pictures a side, and that of `other` real pictures.

    Without any of those, `real` is cut in two.
    """
    x, y = (colour_features(side[: dino.COUNT]) for side in (real, generated))
    has_other = other is not None and len(other) > 1
    real_pair = (x, colour_features(other[: len(y)])) if has_other else (x[::2], x[1::2])  # type: ignore[index]
    found, floor = dino.distance(x, y), dino.distance(*real_pair)
    scores = {"colour_distance": found, "real_colour_distance": floor}
    if (excess := found - max(floor, 0)) < _FAIR / 2:
        return scores, []
    size = 0.3 + 0.7 * np.log(excess / _FAIR) / np.log(_POOR / _FAIR)
    text = f"the colour distance is {found:.0f}, where real pictures get {floor:.1f}"
    return scores, [Finding(size, text)]
