"""`fit` with what people really pass to it."""

from pathlib import Path

import keras
import numpy as np
import pytest
import small
import tensorflow as tf

import keras_kgan as kgan

PIXELS = small.pictures(17)
LABELS = np.arange(17)
Dataset = tf.data.Dataset.from_tensor_slices


class Batches(keras.utils.PyDataset):
    def __len__(self):
        return 3

    def __getitem__(self, index):
        return PIXELS[8 * index : 8 * index + 8], LABELS[8 * index : 8 * index + 8]


INPUTS = {
    "uint8": (lambda: PIXELS, np.uint8, (8, 8, 1), (0, 255)),
    "0 to 1": (lambda: PIXELS / 255, np.float32, (8, 8, 1), (0, 1)),
    "-1 to 1": (lambda: PIXELS / 127.5 - 1, np.float32, (8, 8, 1), (-1, 1)),
    "0.0 to 255.0": (lambda: Dataset(PIXELS * 1.0).batch(8), np.float32, (8, 8, 1), (0, 255)),
    "no channel axis": (lambda: Dataset(PIXELS[..., 0]).batch(8), np.uint8, (8, 8), (0, 255)),
    "pairs": (lambda: Dataset((PIXELS, LABELS)).batch(8), np.uint8, (8, 8, 1), (0, 255)),
    "dict, unbatched": (
        lambda: Dataset({"image": PIXELS, "label": LABELS, "id": ["a"] * 17}),
        np.uint8,
        (8, 8, 1),
        (0, 255),
    ),
    "less than a batch": (lambda: Dataset(PIXELS[:3]).batch(8), np.uint8, (8, 8, 1), (0, 255)),
    "PyDataset": (Batches, np.uint8, (8, 8, 1), (0, 255)),
    "iterator": (lambda: iter([PIXELS[:8], PIXELS[8:16]]), np.uint8, (8, 8, 1), (0, 255)),
}


@pytest.fixture(scope="module")
def traced():
    return small.image_gan()


@pytest.mark.parametrize("name", INPUTS)
def test_samples_come_back_in_the_units_that_went_in(traced, name):
    data, dtype, shape, (low, high) = INPUTS[name]
    traced.units, step = None, traced.step  # One model serves all cases, since tracing is slow.
    history = traced.fit(data(), batch_size=8, verbose=0).history
    samples = traced.sample(32)
    assert traced.step > step and np.isfinite(history["loss"]).all()
    assert (samples.dtype, samples.shape[1:]) == (dtype, shape)
    assert low <= samples.min() < (low + high) / 2 < samples.max() <= high


def test_no_epoch_is_silently_short(traced):
    traced.units, step = None, traced.step
    traced.fit(Batches(), steps_per_epoch=3, epochs=3, verbose=0)
    traced.fit({"train": Dataset(PIXELS).batch(8), "test": Dataset(PIXELS)}, verbose=0)
    assert traced.step == step + 12
    with pytest.raises(ValueError, match="spent"):
        traced.fit(iter([PIXELS[:8]] * 20), epochs=2, verbose=0)
    assert traced.step == step + 32


def test_what_cannot_work_is_refused_before_the_first_step():
    gan = small.image_gan()
    with pytest.raises(ValueError, match="value_range"):
        gan.fit(PIXELS / 50 - 1)
    for data in (small.pictures(8, (6, 6, 3)), Dataset(small.pictures(8, (6, 6, 3))).batch(4)):
        with pytest.raises(ValueError, match=r"\(8, 8, 1\).*\(6, 6, 3\)"):
            gan.fit(data)
    with pytest.raises(ValueError, match="empty"):
        gan.fit(Dataset(PIXELS).batch(64, drop_remainder=True))
    with pytest.raises(ValueError, match="nan at row 0"):
        gan.fit(PIXELS * np.nan)
    with pytest.raises(ValueError, match="which holds the examples"):
        gan.fit(Dataset({"a": PIXELS, "b": PIXELS}))
    assert gan.step == 0

    sigmoid = keras.Sequential(
        [small.own_network(4, 64, "sigmoid"), keras.layers.Reshape((8, 8, 1))]
    )
    gan = kgan.models.MMDGAN(sigmoid, kgan.networks.dcgan_encoder((8, 8, 1)))
    gan.compile()
    with pytest.raises(ValueError, match="sigmoid"):
        gan.fit(PIXELS)


@pytest.mark.slow
def test_units_are_fixed_by_the_first_fit_and_saved_with_the_weights(unoptimised):
    gan = small.image_gan(value_range=(0, 1000))
    gan.fit(PIXELS.astype("uint16") * 3, verbose=0)
    with pytest.raises(ValueError, match="0 to 1000"):
        gan.fit(PIXELS / 255)
    late = Dataset(np.concatenate([np.tile(PIXELS, (40, 1, 1, 1)), PIXELS * np.uint16(9)]))
    with pytest.raises(ValueError, match="outside 0 to 1000"):
        gan.fit(late, verbose=0)
    gan.save_weights("gan.weights.h5")
    fresh = small.image_gan()
    fresh.load_weights("gan.weights.h5")
    assert fresh.sample(4).dtype == np.uint16
    np.testing.assert_array_equal(fresh.sample(4), gan.sample(4))


def points_gan():
    gan = small.SYSTEMS["mmdgan"](small.generator())
    gan.compile(jit_compile=False)
    return gan


def test_callbacks_and_validation():
    gan, data = points_gan(), small.blobs(256)
    callbacks = [
        keras.callbacks.ModelCheckpoint("best.keras", save_best_only=True),
        keras.callbacks.EarlyStopping(patience=2, restore_best_weights=True),
        keras.callbacks.TensorBoard("logs"),
        keras.callbacks.LearningRateScheduler(lambda epoch: 0.01 if epoch < 4 else 0.0),
        keras.callbacks.CSVLogger("log.csv"),
    ]
    gan.average = 0.0
    history = gan.fit(
        data, epochs=30, validation_data=data[:100], callbacks=callbacks, verbose=0
    ).history
    assert len(history["loss"]) <= 6, "with a rate of 0 nothing improves, so it stops"
    assert float(gan.critic_optimizer.learning_rate.numpy()) == history["learning_rate"][-1]
    best = min(history["val_loss"])
    assert best < history["val_loss"][0]
    assert gan.evaluate(data[:100], verbose=0) == pytest.approx(best, abs=1e-5)
    loaded = keras.models.load_model("best.keras")
    assert loaded.evaluate(data[:100], verbose=0) == pytest.approx(best, abs=1e-5)
    assert list(Path("logs").rglob("events*"))
    assert np.isfinite(gan.fit(data, validation_split=0.25, verbose=0).history["val_loss"]).all()
    assert set(gan.train_on_batch(data[:64], return_dict=True)) == {"loss", "critic_loss"}


def test_nan_names_the_step_and_spares_the_last_checkpoint():
    gan = points_gan()
    callbacks = [
        keras.callbacks.LearningRateScheduler(lambda epoch: 1e-3 if epoch == 0 else float("inf")),
        keras.callbacks.ModelCheckpoint("last.keras"),
    ]
    with pytest.raises(FloatingPointError, match="at step 6"):
        gan.fit(small.blobs(256), epochs=3, callbacks=callbacks, verbose=0)
    assert np.isfinite(keras.models.load_model("last.keras").sample(8)).all()


def test_batch_norm_fits_the_averaged_weights_and_a_seed_is_one_sample():
    gan = small.SYSTEMS["gmmn-d"](small.generator(batch_norm=True))
    gan.compile(keras.optimizers.Adam(0.02), jit_compile=False)
    gan.fit(small.blobs(), epochs=5, verbose=0)
    sampler = gan.sampler()
    many = sampler.from_seeds(range(5000))
    np.testing.assert_allclose(sampler.from_seeds([7])[0], many[7], atol=1e-5)
    np.testing.assert_allclose(gan.sample(3, seed=2), gan.sample(50, seed=2)[:3], atol=1e-5)
    assert not np.allclose(gan.sample(3, seed=2), gan.sample(3, seed=3))
    gan.fit(small.blobs(), verbose=0)
    np.testing.assert_array_equal(sampler.from_seeds(range(5000)), many)
    latents = kgan.noise.normal(tf.range(5000, dtype=tf.int64), 4)
    np.testing.assert_allclose(sampler.generator(latents, training=True), many, atol=0.15)


def test_subclassed_generators_and_lambdas_train():
    class Own(keras.Model):
        def __init__(self, **kwargs):
            super().__init__(**kwargs)
            self.dense = keras.layers.Dense(2)

        def call(self, noise):
            return self.dense(noise)

    own = Own()
    with pytest.raises(ValueError, match=r"keras\.Input"):
        small.SYSTEMS["gmmn-d"](own)
    own(np.zeros((1, 3)))
    for generator in (
        own,
        keras.Sequential([small.generator(), keras.layers.Lambda(lambda x: 2 * x)]),
    ):
        gan = small.SYSTEMS["gmmn-d"](generator)
        gan.compile(run_eagerly=True)
        gan.fit(small.blobs(64), verbose=0)
        assert gan.step == 1 and gan.sample(3).shape == (3, 2)


def test_the_step_is_traced_once(monkeypatch):
    gan, traces = small.SYSTEMS["okgan"](small.generator()), []
    observe = gan.observe
    monkeypatch.setattr(type(gan), "observe", lambda self, batch: traces.append(observe(batch)))
    gan.compile(steps_per_execution=2)
    for _ in range(2):
        gan.fit(Dataset(small.blobs(150)).batch(64), epochs=2, verbose=0)
    assert (len(traces), gan.step) == (1, 12)


@pytest.mark.parametrize("shape", [(28, 28, 1), (5, 9, 3), (48, 64, 4), (256, 256, 3)])
def test_dcgan_has_any_size(shape):
    assert kgan.networks.dcgan_generator(shape, width=2).output_shape[1:] == shape
    assert kgan.networks.dcgan_encoder(shape, 5, width=2)(np.zeros((1, *shape))).shape == (1, 5)
