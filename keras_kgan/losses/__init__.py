"""The MMD loss, and the penalties that join it in `MMDGAN`."""

from keras_kgan.losses.drift import DriftLoss
from keras_kgan.losses.mmd import MMDLoss
from keras_kgan.losses.penalties import (
    FeasibleSet,
    GradientPenalty,
    GradientScaling,
    Penalty,
    Reconstruction,
)

__all__ = [
    "DriftLoss",
    "FeasibleSet",
    "GradientPenalty",
    "GradientScaling",
    "MMDLoss",
    "Penalty",
    "Reconstruction",
]
