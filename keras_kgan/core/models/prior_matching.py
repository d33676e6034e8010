"""Moving a trained generator's prior to where its samples are most like other data."""

import keras
import numpy as np
import tensorflow as tf

from keras_kgan import devices, noise
from keras_kgan.core.kernels import gram
from keras_kgan.core.kernels.base import as_rows
from keras_kgan.core.layers import prior as priors
from keras_kgan.core.layers.feature_bank import FeatureBank

_CANDIDATES, _AT_ONCE, _FITTED_CODES = 512, 64, 4096
# As a first stage's `label_shift`. Labels whose examples match the same samples still get codes
# that the decoder can tell apart.
_LABEL_SHIFT = 0.3


def match(generator: keras.Model, bank: FeatureBank, shares: np.ndarray | None) -> None:
    """Fits the prior to draws from the Gaussians that gave each real example's nearest sample.

    `shares` are the labels' in all the data.
    """
    found = priors.parts(generator)
    assert found is not None
    prior, decoder = found
    seeds = noise.split(0, _CANDIDATES)
    any_label = -tf.ones((_CANDIDATES, int(bool(prior.labels))))
    codes = prior(tf.concat([noise.normal(seeds, prior.size + 1), any_label], axis=1))

    @devices.traced
    def summary(codes: tf.Tensor, seeds: tf.Tensor) -> tf.Tensor:
        return as_rows(bank.encoder.frozen_maps(tf.cast(decoder(codes), tf.float32), seeds)[-1])

    parts = (tf.split(each, _CANDIDATES // _AT_ONCE) for each in (codes, seeds))
    made, (real, labels) = tf.concat([*map(summary, *parts)], axis=0), bank.summaries()
    nearest = tf.argmin(gram.squared_distances(as_rows(real), made), axis=1).numpy()
    rows = np.resize(np.arange(len(real)), max(len(real), _FITTED_CODES))
    normal = noise.normal(noise.split(1, len(rows)), prior.size)
    fresh = np.concatenate(
        [
            prior.paired_draws(tf.gather(codes, nearest[rows[part]]), tf.gather(normal, part))
            for part in np.array_split(np.arange(len(rows)), len(rows) // _CANDIDATES)
        ]
    )
    if prior.labels:
        fresh += _LABEL_SHIFT * noise.normal(noise.derive(0, labels[rows]), prior.size).numpy()
    prior.fit(fresh, labels[rows], shares)
