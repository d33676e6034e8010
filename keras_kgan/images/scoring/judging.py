"""The scores of pictures, beside those of real ones, and what they say is wrong."""

from collections.abc import Callable
from typing import Any

import numpy as np

from keras_kgan._hub import Unavailable
from keras_kgan.images.networks.pretrained_weights import DINO
from keras_kgan.images.scoring import colour, dino, extractor_scores
from keras_kgan.images.scoring.extractors import Extractor, RandomFeatures
from keras_kgan.scoring import features
from keras_kgan.scoring.findings import Finding

_LEAST_HALVED = 20


def _beside_real(
    real: np.ndarray, generated: np.ndarray, other: np.ndarray | None, extractor: Extractor
) -> dict[str, Any]:
    """The extractor's scores, and those of real pictures. It sees each picture once."""
    real = extractor_scores.checked_pixels(real, "real")
    generated = extractor_scores.checked_pixels(generated, "generated")
    if other is not None and len(other) > len(generated):
        # The scores depend on the counts, so real pictures take the samples' place one for one.
        other = _shuffled(other)[: len(generated)]
    held_out = extractor(real)
    scores = extractor_scores.compared(held_out, extractor(generated), extractor)
    if other is not None and len(other) >= extractor_scores.LEAST_IMAGES:
        x, y = ({"features": each["features"]} for each in (held_out, extractor(other)))
        floors = extractor_scores.compared(x, y, extractor)
        scores |= {f"real_{key}": each for key, each in floors.items() if isinstance(each, float)}
    return scores


def _shuffled(images: Any) -> Any:
    """Files are often sorted, so the first ones are no fair choice."""
    return None if images is None else np.random.default_rng(0).permutation(images)


def of_pictures(
    real: np.ndarray, generated: np.ndarray, other: Any, extractor: Any, network: str | None
) -> tuple[dict[str, Any], list[Finding]]:
    """`other` are further real pictures, or `None`. Without DINO, the other features decide."""
    # A named extractor's scores are for comparing with others', so they keep the counts asked for.
    named = {} if extractor is None else _beside_real(real, generated, other, extractor)
    real, other = _shuffled(real), _shuffled(other)
    if other is None and len(real) >= _LEAST_HALVED:
        # Scores depend on the counts, so half of the real pictures stand in for as many samples.
        real, other, generated = real[::2], real[1::2], generated[: len(real) // 2]
    scores = named or _beside_real(real, generated, other, RandomFeatures())
    of_colours, findings = colour.colour_scores(real, generated, other)
    scores |= of_colours
    prefix, network = "dino_", network or DINO
    try:
        own, scarce = dino.dino_scores(real, generated, other, network)
        scores, findings = scores | own, findings + scarce
        found, floor = scores["dino_distance"], scores["real_dino_distance"]
        if (excess := found - max(floor, 0)) > 10:
            text = f"the DINO distance is {found:.0f}, where real pictures get {floor:.1f}"
            findings.append(Finding(0.3 + np.log(excess / 20) / 3, text))
    except Unavailable as error:
        scores["no_dino"], prefix = str(error), ""
    meanings = {
        "precision": "of samples look like some real picture",
        "recall": "of real pictures have a sample like them",
    }
    for name, meaning in meanings.items():
        found, floor = scores[prefix + name], scores.get(f"real_{prefix}{name}", 0.7)
        if found < 0.6 * floor:
            # Low shares are usual in DINO's fine features, where the distance gives the grade.
            size = (1 - found / floor) * (0.5 if prefix else 1.15)
            text = f"{found:.0%} {meaning}, against {floor:.0%} among real ones"
            findings.append(Finding(size, text))
    return scores, findings


def scorer(real: np.ndarray, network: str | None) -> Callable[[np.ndarray], dict[str, float]]:
    """The function from samples to DINO's scores and the colour distance. It sees `real` once."""
    tokens, colours = dino.dino_features(real, network or DINO), colour.colour_features(real)

    def score(generated: np.ndarray) -> dict[str, float]:
        made = dino.dino_features(generated, network or DINO)
        precision, recall = features.precision_recall(tokens, made)
        return {
            "dino_distance": dino.distance(tokens, made),
            "dino_precision": precision,
            "dino_recall": recall,
            "colour_distance": dino.distance(colours, colour.colour_features(generated)),
        }

    return score
