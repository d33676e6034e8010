"""What Keras users do out of habit, and what they need of pretrained networks."""

import logging
import pickle
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
import small

import keras_kgan as kgan
from keras_kgan import _hub
from keras_kgan.images.networks import pretrained_weights


def test_compile_takes_keras_optimizer_and_explains_the_rest():
    gan, optimizer = small.SYSTEMS["mmdgan"](small.generator()), keras.optimizers.SGD(0.5)
    gan.compile(optimizer=optimizer, metrics=None)
    assert gan.optimizer is optimizer and isinstance(gan.critic_optimizer, keras.optimizers.SGD)
    for arguments, message in (
        ({"loss": "mse"}, "MMDLoss"),
        ({"metrics": ["accuracy"]}, "validation_data"),
        ({"optimizer": "adam", "generator_optimizer": "sgd"}, "Give one"),
    ):
        with pytest.raises(ValueError, match=message):
            gan.compile(**arguments)
    with pytest.raises(TypeError, match="optimiser"):
        gan.compile(optimiser="adam")


@pytest.mark.parametrize("name", small.slow_but(["mmdgan", "okgan", "gmmn-d"], "okgan"))
def test_a_dead_kernel_is_warned_of_and_a_live_one_is_not(name, unoptimised, recwarn):
    gan = small.SYSTEMS[name](small.generator())
    gan.compile(jit_compile=False)
    gan.fit(small.blobs(), steps_per_epoch=1, verbose=0)
    assert not [each for each in recwarn if "kernel is 0" in str(each.message)]
    with pytest.warns(UserWarning, match="kernel is 0"):
        gan.fit(small.blobs() + 1000, steps_per_epoch=1, verbose=0)


@pytest.mark.parametrize(
    "name", small.slow_but(["okgan-ring", "mmdgan-mnist-5k", "columnwise-penguins"], "okgan-ring")
)
def test_a_sampler_is_pickled_without_its_training_data(name):
    sampler = kgan.Sampler.from_preset(name)
    sampler.training_data = "secret"
    content = pickle.dumps(sampler)
    copy = pickle.loads(content)
    made, expected = (pd.DataFrame(np.reshape(e.sample(3), (3, -1))) for e in (copy, sampler))
    assert made.equals(expected) and copy.metadata == sampler.metadata and b"secret" not in content


def test_many_samplers_bring_no_warning_of_retracing(caplog, monkeypatch):
    from tensorflow.python.eager.polymorphic_function import polymorphic_function as tracing

    # TensorFlow warns only twice in a process.
    monkeypatch.setattr(tracing, "FREQUENT_TRACING_WARNING_MAX_WARNING_PER_DETECTOR", 10**6)
    with caplog.at_level(logging.WARNING, "tensorflow"):
        for _ in range(6):
            kgan.Sampler(small.generator(depth=1)).sample(1)
    assert "retracing" not in caplog.text


def test_train_starts_from_a_preset(unoptimised):
    settings = {"generator_optimizer.learning_rate": 1e-9, "batches_per_call": 1, "batch_size": 8}
    tuned = kgan.train("ring", start="okgan-ring", steps=1, settings=settings)
    expected = kgan.Sampler.from_preset("okgan-ring").generator.get_weights()
    np.testing.assert_allclose(tuned.generator.get_weights()[0], expected[0], atol=1e-5)


def test_other_weights_under_a_pinned_name_and_registers_are_refused(monkeypatch):
    Path("dino").mkdir()
    names = "embeddings.cls_token", "embeddings.register_tokens"
    safetensors.numpy.save_file({name: np.zeros(1) for name in names}, "dino/model.safetensors")
    with pytest.raises(ValueError, match="registers"):
        kgan.layers.FrozenFeatures("dino")
    monkeypatch.setattr(_hub, "cached", lambda *_: Path("dino/model.safetensors"))
    with pytest.raises(ValueError, match="SHA-256"):
        pretrained_weights.load.__wrapped__(pretrained_weights.RESNET)


@pytest.mark.slow
def test_backup_and_restore_ends_with_the_weights_of_an_unbroken_fit(unoptimised):
    def fitted(*callbacks):
        keras.utils.set_random_seed(0)
        gan = small.SYSTEMS["mmdgan"](small.generator(depth=1))
        gan.compile(jit_compile=False)
        gan.fit(small.blobs(96), batch_size=32, epochs=3, callbacks=list(callbacks), verbose=0)
        return gan

    crash = keras.callbacks.LambdaCallback(on_epoch_begin=lambda epoch, logs: 1 / (epoch - 2))
    with pytest.raises(ZeroDivisionError):
        fitted(keras.callbacks.BackupAndRestore("backup"), crash)
    small.assert_same_variables(fitted(keras.callbacks.BackupAndRestore("backup")), fitted())


def test_a_subclassed_encoder_of_maps_gets_the_kernel_and_the_budget_of_maps():
    class Maps(keras.Model):
        def call(self, x):
            return [x[:, :, None], x[:, None]]

    critic = kgan.layers.OnlineKernelDiscriminator(encoder=Maps())
    kgan.models.OKGAN(small.generator(), critic)
    assert isinstance(critic.kernel, kgan.kernels.Laplacian) and critic.budget == 256
