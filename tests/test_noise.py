import numpy as np
import pytest
import reference
import scipy.stats
import tensorflow as tf

from keras_kgan import noise

SEEDS = [0, 1, -1, 7, 2**63 - 1, -(2**63), 2**40]


@pytest.mark.parametrize("xla", [False, True])
def test_noise_is_the_stored_formula(xla):
    draw = tf.function(lambda seeds: noise.normal(seeds, 50), jit_compile=xla)
    expected = [[reference.normal(seed, index) for index in range(50)] for seed in SEEDS]
    np.testing.assert_allclose(draw(tf.constant(SEEDS, tf.int64)), expected, atol=3e-6)


def test_neighbouring_seeds_give_independent_normals():
    values = noise.normal(tf.range(20_000, dtype=tf.int64), 4).numpy()
    assert scipy.stats.kstest(values.ravel(), "norm").pvalue > 0.01
    pairs = np.hstack([values[1:], values[:-1]])
    np.testing.assert_allclose(np.corrcoef(pairs.T), np.eye(8), atol=0.03)


def test_a_derived_seed_is_not_fused_into_the_loops_that_use_it():
    def draw(seed):
        return noise.normal(noise.split(noise.derive(seed, 1), 8), 3)

    compiled = tf.function(draw, jit_compile=True)
    assert "opt-barrier" in compiled.experimental_get_compiler_ir(tf.constant(0, tf.int64))("hlo")
