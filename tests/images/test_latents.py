"""Truncation, projection, and the callbacks that show and score samples."""

from pathlib import Path

import keras
import numpy as np
import pytest
import small
import tensorflow as tf
from PIL import Image

import keras_kgan as kgan
from keras_kgan import noise
from keras_kgan.cli.main import run
from keras_kgan.images.scoring import dino
from keras_kgan.serving.exported import ExportedSampler


@pytest.fixture(scope="module")
def sampler():
    return kgan.Sampler.from_preset("mmdgan-fashion-mnist")


def assert_alike(one, other):
    np.testing.assert_allclose(np.asarray(one, int), np.asarray(other, int), atol=1)


def test_truncation_scales_the_noise_but_keeps_each_seeds_gaussian(sampler):
    latents = noise.normal(tf.range(8, dtype=tf.int64), sampler.noise_size).numpy()
    assert_alike(sampler.from_latents(latents), sampler.from_seeds(range(8)))
    latents[:, :-1] *= 0.4
    for where in (None, {"label": "boot"}):
        assert_alike(sampler.from_seeds(range(8), where, 0.4), sampler.from_latents(latents, where))
    with pytest.raises(ValueError, match="truncation"):
        sampler.sample(2, truncation=-1)
    with pytest.raises(ValueError, match="is for pictures"):
        kgan.Sampler(kgan.networks.mlp_generator((2,))).sample(2, truncation=0.5)


@pytest.mark.slow
def test_the_command_and_an_export_truncate_as_python_does(sampler):
    expected = sampler.from_seeds([3, 4], {"label": "bag"}, truncation=0.5)
    exported = ExportedSampler(sampler.export("export"))
    inputs = {"seeds": np.array([3, 4]), "truncation": np.full(2, 0.5, "float32")}
    found = exported.run("truncated", inputs | {"where": np.array([b"label=bag"] * 2, object)})
    assert_alike(found["samples"], expected)
    options = ["--seeds=3-4", "--where=label=bag", "--truncation=0.5", "--out=made.npy"]
    assert run(["sample", "export", *options]) == 0
    assert_alike(np.load("made.npy"), expected)


def test_projection_finds_a_sample_again(sampler):
    pictures = sampler.sample(3, seed=5)

    def error(steps):
        return np.abs(
            sampler.from_latents(sampler.project(pictures, steps)) - 1.0 * pictures
        ).mean()

    assert error(60) < 0.5 * error(1)
    with pytest.raises(ValueError, match=r"batch of shape \(n, 28, 28, 1\)"):
        sampler.project(pictures[0])


@pytest.mark.slow
def test_keras_callbacks_can_follow_the_scores_wherever_they_stand(monkeypatch, unoptimised):
    monkeypatch.setattr(dino, "dino_features", lambda x, network: x.reshape(len(x), -1) / 2040)
    loss = kgan.losses.MMDLoss(kgan.kernels.Linear())
    gan = kgan.models.GMMN(kgan.networks.dcgan_generator((8, 8, 1), 4, 4), loss)
    gan.compile()
    watch = {"monitor": "val_colour_distance", "mode": "min"}
    callbacks = [
        keras.callbacks.EarlyStopping(min_delta=1e9, patience=1, **watch),
        keras.callbacks.ModelCheckpoint("best.keras", save_best_only=True, **watch),
        keras.callbacks.TensorBoard("logs"),
        kgan.callbacks.Samples("progress", n=4, log_dir="logs"),
        kgan.callbacks.Scores(small.pictures(), n=16),
    ]
    logs = gan.fit(small.pictures(), epochs=9, steps_per_epoch=1, callbacks=callbacks, verbose=0)
    assert len(logs.history["val_dino_distance"]) == 2
    assert Path("best.keras").exists()
    assert sorted(p.name for p in Path("progress").iterdir()) == [
        "epoch-0001.png",
        "epoch-0002.png",
    ]
    assert (
        np.asarray(Image.open("progress/epoch-0002.png"))[0, 0]
        == gan.sampler().from_seeds([0])[0, 0, 0]
    )
    events = b"".join(path.read_bytes() for path in Path("logs").glob("*/events*"))
    assert b"epoch_dino_distance" in events
    assert b"PNG" in events
