"""Scores that compare generated examples with real ones."""

from keras_kgan.metrics.extractors import Extractor, Inception
from keras_kgan.metrics.features import (
    classifier_score,
    frechet_distance,
    kernel_distance,
    precision_recall,
)
from keras_kgan.metrics.images import image_scores
from keras_kgan.metrics.mmd import squared_mmd, two_sample_test
from keras_kgan.metrics.modes import mode_coverage
from keras_kgan.metrics.neighbours import copying_ratio

__all__ = [
    "Extractor",
    "Inception",
    "classifier_score",
    "copying_ratio",
    "frechet_distance",
    "image_scores",
    "kernel_distance",
    "mode_coverage",
    "precision_recall",
    "squared_mmd",
    "two_sample_test",
]
