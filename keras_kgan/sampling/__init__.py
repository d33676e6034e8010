"""The way between a user's units and the networks', and pictures of samples."""

# `Units.from_config` finds its subclasses once they are imported.
from keras_kgan.sampling import tabular  # noqa: F401
