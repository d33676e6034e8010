"""Generators that hold statistics of their data."""

from typing import Any

import keras
import numpy as np

from keras_kgan.core.sampling.codecs import Codec


class AdaptiveGenerator(keras.Model):
    """A generator that `fit` shows the data to, before the first step."""

    def codec_for(self, examples: Any) -> Codec:
        """The units in which it learns from these examples."""
        raise NotImplementedError

    def adapt(self, examples: np.ndarray, units: Any) -> None:
        """Fits its statistics to these examples, which are in the networks' units."""
        raise NotImplementedError
