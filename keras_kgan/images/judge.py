"""How pictures are scored, and shown in a report."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from keras_kgan.images import sheets
from keras_kgan.images.scoring import extractor_scores, judging
from keras_kgan.modality.exhibits import Exhibit
from keras_kgan.modality.judge import Judge, Judgement, Score, Scored

_SHOWN = 64
_DINO = "How far samples lie from real pictures, to a network that sees objects."
_COLOUR = "How far the mix of colours in each sample lies from that in real pictures."
_FRECHET = (
    "How far the mean and the spread of the samples' features lie from those of real pictures."
)
_KERNEL = "How far the samples' features lie from those of real pictures, as an MMD."
_CLASSIFIER = "How surely a classifier names each sample, and how varied those names are."
_PRECISION = "The share of samples that look like some real picture"
_RECALL = "The share of real pictures that some sample looks like"
_RELATIVE = (
    "The generator learned from DINO, a relative of the DINOv2 that scores it. That flatters "
    "DINO's scores, so go by the pictures, the colour distance and --inception too."
)


class PicturesJudge(Judge):
    takes = ("extractor", "dino")
    described: ClassVar = {
        "dino_distance": Score("DINO distance", _DINO),
        "dino_precision": Score("DINO precision", f"{_PRECISION}, to that network.", "higher"),
        "dino_recall": Score("DINO recall", f"{_RECALL}, to that network.", "higher"),
        "colour_distance": Score("Colour distance", _COLOUR),
        "fid": Score("FID", _FRECHET),
        "kid": Score("KID", _KERNEL),
        "inception_score": Score("Inception score", _CLASSIFIER, "higher"),
        "inception_v3_distance": Score("Inception-v3 Fréchet distance", _FRECHET),
        "inception_v3_kernel_distance": Score("Inception-v3 kernel distance", _KERNEL),
        "inception_v3_score": Score("Inception-v3 score", _CLASSIFIER, "higher"),
        "frechet_distance": Score("Fréchet distance", _FRECHET),
        "kernel_distance": Score("Kernel distance", _KERNEL),
        "classifier_score": Score("Classifier score", _CLASSIFIER, "higher"),
        "random_feature_distance": Score("Fréchet distance", _FRECHET),
        "random_feature_kernel_distance": Score("Kernel distance", _KERNEL),
        "precision": Score("Precision", f"{_PRECISION}.", "higher"),
        "recall": Score("Recall", f"{_RECALL}.", "higher"),
    }

    def _pixels(self, images: np.ndarray) -> np.ndarray:
        return sheets.as_pixels(images, self.units)

    def judged(self, real: Any, generated: Any, training: Any) -> Judgement:
        other = None if training is None else self._pixels(training)
        networks = self.options.extractor, self.options.dino
        return judging.of_pictures(self._pixels(real), self._pixels(generated), other, *networks)

    def further_scores(self, scored: Scored) -> dict[str, Any]:
        model = scored.sampler.metadata.get("recipe", {}).get("model", {})
        encoder = (model.get("loss") or model).get("encoder") or {}
        return {"trained_on_dino": bool(encoder.get("transformer_stages"))}

    def scorer(self, real: Any) -> Callable[[Any], dict[str, float]]:
        score = judging.scorer(self._pixels(real), self.options.dino)
        return lambda generated: score(self._pixels(generated))

    def compared(self, x: Any, y: Any) -> dict[str, Any]:
        if (extractor := self.options.extractor) is None:
            return {}
        return extractor_scores.image_scores(self._pixels(x), self._pixels(y), extractor)

    def exhibits(self, real: Any, generated: Any, shareable: bool) -> list[Exhibit]:
        # A sample may be a copy, so even these are private.
        sides = {"Real": real[:_SHOWN], "Generated": generated[:_SHOWN]}
        return [Exhibit(name, sheets.sheet(self._pixels(sides[name])), True) for name in sides]

    def pairs(self, samples: Any, nearest: Any) -> Exhibit:
        both = np.concatenate([self._pixels(samples), self._pixels(nearest)])
        sheet = sheets.sheet(both, len(samples))
        return Exhibit("Each sample above its nearest training image", sheet, True)

    @staticmethod
    def notes(scores: dict[str, Any]) -> list[str]:
        lines = []
        if why := scores.get("no_dino"):
            lines.append(f"There is no DINO distance: {why} Name its folder with --dino.")
        if "dino_counts" in scores:
            real, generated = scores["dino_counts"]
            lines.append(f"DINO's scores are on {real:,} real and {generated:,} generated images.")
        if scores.get("trained_on_dino") and "dino_counts" in scores:
            lines.append(_RELATIVE)
        if "extractor" in scores:
            caveat = " They are not FID, and compare only with their like." * ("fid" not in scores)
            lines.append(
                f"The other image scores are in the features of {scores['extractor']}, on "
                f"{scores['real_count']:,} and {scores['generated_count']:,} images, with kernel "
                f"subsets of {scores['subset_size']:,}.{caveat}"
            )
        return lines
