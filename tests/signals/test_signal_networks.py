"""The mathematics of the signals' generator, against NumPy and SciPy."""

import numpy as np
import pytest
import scipy.special
import scipy.stats
import tensorflow as tf

from keras_kgan import Sampler
from keras_kgan.networks import SignalGenerator
from keras_kgan.signals import discriminative, mixture
from keras_kgan.signals.autoregression import ORDER, Autoregression
from keras_kgan.signals.codec import SignalCodec
from keras_kgan.signals.mixture import Mixture


def oscillations(count, length=12):
    """Two channels, of which the second follows the first."""
    random = np.random.default_rng(0)
    x = random.normal(size=(count, length + 50, 2))
    for t in range(2, x.shape[1]):
        x[:, t, 0] += 1.2 * x[:, t - 1, 0] - 0.6 * x[:, t - 2, 0]
        x[:, t, 1] += 0.5 * x[:, t, 0]
    return x[:, 50:].astype("float32")


def test_the_autoregression_is_least_squares_and_whitens_every_step():
    x, linear = oscillations(2000), Autoregression((12, 2))
    linear.fit(x)
    before = np.concatenate([x[:, lag : lag - ORDER] for lag in range(ORDER)], 2).reshape(-1, 6)
    slopes = np.linalg.lstsq(before, x[:, ORDER:].reshape(-1, 2), rcond=None)[0]
    np.testing.assert_allclose(linear.slopes[ORDER], slopes, atol=1e-4)
    steps = tf.transpose(x, [1, 0, 2])
    rule, predicted = linear.explained(steps)
    for step in rule.innovation(steps, predicted).numpy():
        np.testing.assert_allclose(np.cov(step.T), np.eye(2), atol=0.12)
    assert not linear.is_aligned.numpy()
    linear.fit(x + 3 * np.sin(np.arange(12))[:, None])
    assert linear.is_aligned.numpy()


def test_a_mixtures_density_and_draws_are_those_of_its_gaussians():
    random = np.random.default_rng(0)
    outputs, last, hold, x = (
        tf.constant(random.normal(size=(1, n)), "float32") for n in (mixture.size(2, 3), 3, 3, 3)
    )
    found = Mixture.of(outputs, last, hold)
    shares, means, scales, shared = (
        each[0].numpy() for each in found._replace(logits=tf.nn.softmax(found.logits))
    )
    covariances = [
        np.outer(s, s) * (np.eye(3) + np.outer(u, u)) for s, u in zip(scales, shared, strict=True)
    ]
    each = [
        scipy.stats.multivariate_normal(*pair).logpdf(x[0])
        for pair in zip(means, covariances, strict=True)
    ]
    expected = scipy.special.logsumexp(each, b=shares) + 1.5 * np.log(2 * np.pi)
    assert found.log_density(x, tf.ones(3)).numpy() == pytest.approx(expected, rel=1e-4)

    many = Mixture(*(tf.repeat(part, 100_000, 0) for part in found))
    drawn = many.drawn(tf.constant(random.normal(size=(100_000, 6)), "float32")).numpy()
    moments = np.tensordot(shares, covariances + means[:, None] * means[..., None], 1)
    np.testing.assert_allclose(drawn.mean(0), shares @ means, atol=0.03)
    np.testing.assert_allclose(drawn.T @ drawn / len(drawn), moments, atol=0.05, rtol=0.03)


def test_the_likelihood_is_that_of_what_the_generator_draws():
    """With one Gaussian and no shared part, a sample's density follows from its noise."""
    x, generator = oscillations(200), SignalGenerator((12, 2), 2, width=8, components=1)
    generator.linear.fit(x)
    generator.ends.assign([[-99, -99], [99, 99]])
    # Only the means depend on what came before: their own part, and their two shares.
    is_of_mean = np.repeat([0, 1, 0, 0, 1, 1], [1, 2, 2, 2, 2, 2])
    generator.head.assign(np.random.default_rng(0).normal(0, 0.1, (8, 11)) * is_of_mean)
    noise, labels = (
        np.random.default_rng(1).normal(size=(4, 12, 5)).astype("float32"),
        tf.constant([0, 1, 0, 1]),
    )
    samples = generator([tf.reshape(noise, [4, -1]), labels])
    expected = -np.mean(noise[..., 3:] ** 2, axis=(1, 2)) / 2 - np.log(mixture.LEAST_SCALE + 1)
    np.testing.assert_allclose(generator.log_likelihood(samples, labels, None), expected, atol=1e-3)


@pytest.mark.slow
def test_the_discriminative_score_is_near_0_for_real_signals_and_near_a_half_for_shifted_ones():
    x = oscillations(4000, 4)
    assert discriminative.score(x[:2000], x[2000:]) < 0.04
    assert discriminative.score(x[:2000], x[2000:] + 6) > 0.4


def test_a_smooth_signal_that_meets_the_end_of_its_range_does_not_ring():
    frequency, phase = np.random.default_rng(0).uniform(0, 0.1, (2, 1000, 1, 1))
    waves = np.sin(frequency * np.arange(24)[:, None] + phase)
    units, generator = SignalCodec.fitted(waves), SignalGenerator((24, 1), width=4)
    generator.adapt(units.encode(waves).numpy(), units)
    steps = np.diff(Sampler(generator, units).sample(500)[..., 0])
    # No real one changes by over 0.1 in a step.
    assert np.mean(np.abs(steps).max(axis=1) > 0.2) < 0.01
