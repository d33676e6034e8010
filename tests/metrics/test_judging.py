"""The real pictures' scores that stand beside the samples'."""

import numpy as np
import pytest

from keras_kgan.images.scoring import colour, dino, judging
from keras_kgan.images.scoring.extractors import RandomFeatures


def test_as_many_real_pictures_are_scored_as_samples():
    counts = []

    class Counting(RandomFeatures):
        def __call__(self, images):
            counts.append(len(images))
            return super().__call__(images)

    pictures = np.random.default_rng(0).integers(0, 256, (500, 8, 8, 3), np.uint8)
    scores = judging._beside_real(pictures[:50], pictures[50:90], pictures[90:], Counting())
    assert counts == [50, 40, 40]
    assert 0.7 < scores["real_random_feature_distance"] / scores["random_feature_distance"] < 1.4


def test_samples_that_are_the_first_real_pictures_get_the_real_dino_scores(monkeypatch):
    monkeypatch.setattr(dino, "dino_features", lambda rows, network: rows)
    real, other = np.random.default_rng(0).normal(size=(2, 300, 8))
    scores, _ = dino.dino_scores(real, other[:30], other)
    for name in ("distance", "precision", "recall"):
        assert scores[f"real_dino_{name}"] == scores[f"dino_{name}"]


def test_the_colour_distance_is_the_mmd_of_root_histograms():
    x, y = np.random.default_rng(0).integers(0, 256, (2, 6, 4, 4, 3), np.uint8)
    y //= 2

    def roots(pictures):
        counts = [np.histogramdd(p.reshape(-1, 3), 6, [(0, 256)] * 3)[0].ravel() for p in pictures]
        return np.sqrt(np.array(counts) / 16)

    def kernel(a, b):
        return np.exp(-((roots(a)[:, None] - roots(b)) ** 2).sum(2))

    within = sum((kernel(side, side).sum() - 6) / 30 for side in (x, y))
    scores, (finding,) = colour.colour_scores(x, y, x[::-1])
    assert scores["colour_distance"] == pytest.approx(
        1000 * (within - 2 * kernel(x, y).mean()), 1e-3
    )
    assert "the colour distance is" in finding.text
    assert colour.colour_scores(x, x, None)[1] == []


def test_grey_and_transparent_pictures_have_the_colours_that_they_show():
    white = colour.colour_features(np.full((1, 2, 2, 3), 255, np.uint8))
    for picture in (np.full((1, 2, 2, 1), 255, np.uint8), np.zeros((1, 2, 2, 4), np.uint8)):
        np.testing.assert_array_equal(colour.colour_features(picture), white)
