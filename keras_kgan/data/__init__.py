"""Data: the 2D mixtures, and readers for users' files."""

from keras_kgan.data.arrays import read_array
from keras_kgan.data.mixtures import Mixture, circle, grid, ring
from keras_kgan.data.tfds import read_tfds

__all__ = ["Mixture", "circle", "grid", "read_array", "read_tfds", "ring"]
