"""Data: the 2D mixtures, and readers for users' files."""

from keras_kgan.images.folders import Images, read_images
from keras_kgan.images.tfds import read_tfds
from keras_kgan.modality.arrays import read_array
from keras_kgan.points.mixtures import Mixture, circle, grid, ring
from keras_kgan.signals.series import read_signals
from keras_kgan.tables.table import Table, read_table

__all__ = [
    "Images",
    "Mixture",
    "Table",
    "circle",
    "grid",
    "read_array",
    "read_images",
    "read_signals",
    "read_table",
    "read_tfds",
    "ring",
]
