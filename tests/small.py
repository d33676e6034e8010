"""Small models and data that many tests share."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_kgan as kgan
from keras_kgan import kernels, layers, losses, models
from keras_kgan.core.sampling.codecs import Codec


def blobs(n=512, seed=0):
    random = np.random.default_rng(seed)
    centres = np.array([[1.5, 1.0], [0.0, 2.0]])
    return (centres[random.integers(2, size=n)] + 0.2 * random.normal(size=(n, 2))).astype(
        "float32"
    )


def pictures(n=24, shape=(8, 8, 1)):
    return np.random.default_rng(0).integers(0, 256, (n, *shape), np.uint8)


def generator(**options):
    return kgan.networks.mlp_generator((2,), **{"noise_size": 4, "width": 32, "depth": 2} | options)


def encoder(features=4, size=2):
    return kgan.networks.mlp_encoder((size,), features, width=32, depth=2)


def own_network(inputs, outputs, activation=None):
    """A network as a user would write it."""
    hidden = keras.layers.Dense(32, "relu")
    return keras.Sequential(
        [keras.Input((inputs,)), hidden, keras.layers.Dense(outputs, activation)]
    )


def image_gan(shape=(8, 8, 1), **options):
    gan = models.MMDGAN(
        kgan.networks.dcgan_generator(shape, 4, 4),
        kgan.networks.dcgan_encoder(shape, 4, 4),
        **options,
    )
    gan.compile()
    return gan


def classifier(**options):
    return layers.OnlineKernelDiscriminator(
        kernels.Gaussian(gamma=0.5), **{"budget": 256} | options
    )


def paper_mmdgan(g, schedule=None):
    return models.MMDGAN(
        g,
        losses.MMDLoss(kernels.Gaussian(sigma=[1, 2, 4]), encoder(), "biased", root=True),
        penalties=[losses.FeasibleSet(), losses.Reconstruction(own_network(4, 2))],
        lipschitz=layers.WeightClipping(0.5),
        schedule=schedule or models.Alternating(2, long_updates=3, long_first=1, long_every=50),
    )


def _fixed(encoder=None):
    return losses.MMDLoss(kernels.Gaussian(sigma=[0.3, 1, 3]), encoder)


# Each takes a generator of points in the plane.
SYSTEMS = {
    "mmdgan": lambda g: models.MMDGAN(g, own_network(2, 4)),
    "mmdgan-paper": paper_mmdgan,
    "mmdgan-gp": lambda g: models.MMDGAN(
        g,
        losses.MMDLoss(kernels.RationalQuadratic(alpha=[0.1, 1, 10]) + kernels.Linear(), encoder()),
        penalties=[losses.GradientPenalty()],
        lipschitz=None,
    ),
    "scaled-mmd": lambda g: models.MMDGAN(g, encoder(1), penalties=[losses.GradientScaling()]),
    "okgan": lambda g: models.OKGAN(g, classifier()),
    "okgan-encoder": lambda g: models.OKGAN(
        g, classifier(encoder=own_network(2, 4), loss="logistic")
    ),
    "okgan-paper": lambda g: models.OKGAN(
        g,
        classifier(encoder=encoder(), store="examples", bandwidth=models.Ramp(1.5, 1, 100)),
        passes=2,
        chunk_size=48,
        schedule=models.ClassifierFirst(2),
    ),
    "gmmn-d": lambda g: models.GMMN(g, _fixed()),
    "gmmn-c": lambda g: models.GMMN(g, _fixed(encoder()), own_network(4, 2), pretraining=3),
    "wgan": lambda g: models.wgan(g, encoder(1)),
    "gan": lambda g: models.VanillaGAN(g, encoder(1)),
    "pacgan": lambda g: models.pacgan(g, encoder(1, size=4)),
}

KGAN = [sys.executable, "-m", "keras_kgan"]
TINY_POINTS = [
    *("--set", "model.generator.depth=1", "--set", "model.critic.budget=64"),
    *("--set", "batch_size=16", "--set", "batches_per_call=5"),
]


def python(code):
    """Runs `code` in a new process, and returns what it printed."""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def missing(reason):
    """Skips a test whose system package is not installed. In CI that is a failure."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def fashion_folder():
    command = ["dpkg", "-L", "dataset-fashion-mnist"]
    listed = shutil.which("dpkg") and subprocess.run(command, capture_output=True, text=True).stdout
    files = [Path(line) for line in (listed or "").split() if line.endswith("ubyte.gz")]
    return files[0].parent if files else missing("needs Debian's dataset-fashion-mnist")


def assert_same_variables(one, other, tolerance=0.0):
    def variables(gan):
        return [*gan.weights, *(v for each in gan.all_optimizers() for v in each.variables)]

    for a, b in zip(variables(one), variables(other), strict=True):
        np.testing.assert_allclose(a.numpy(), b.numpy(), tolerance, tolerance, err_msg=a.path)


def untrained_rows(table, n=300, where=None, **options):
    """The stored units and the samples of a new column generator, run without tracing."""
    generator = kgan.networks.column_generator(table, width=4, depth=0, **options)
    config = json.loads(json.dumps(generator.layers[-1].units.config(), allow_nan=False))
    sampler = kgan.Sampler(generator, Codec.from_config(config))
    tf.config.run_functions_eagerly(True)
    try:
        return sampler.units, sampler.sample(n, where=where)
    finally:
        tf.config.run_functions_eagerly(False)


def slow_but(names, *quick, in_ci=None):
    """Parameters of which only the quick ones run by default. CI adds `in_ci`, or else all."""

    def marks(name):
        is_left_out = in_ci is not None and name not in in_ci
        return [] if name in quick else [pytest.mark.slow] + [pytest.mark.exhaustive] * is_left_out

    return [pytest.param(name, marks=marks(name)) for name in names]
