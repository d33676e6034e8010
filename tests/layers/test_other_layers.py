import keras
import numpy as np
import pytest
import reference
import small
import tensorflow as tf

from keras_kgan import kernels, layers, losses


def test_spectral_norm_passes_the_gradient_through_the_norm():
    network = keras.Sequential([keras.Input((3,)), keras.layers.Dense(2, use_bias=False)])
    norm = layers.SpectralNorm(gain=2)
    norm.attach(network)
    (kernel,), x = network.trainable_weights, np.random.default_rng(0).normal(size=(5, 3))
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(tf.sin(network(x)))
    expected = reference.derivative(
        lambda w: np.sin(x @ (2 * w / np.linalg.norm(w, 2))).sum(), kernel.numpy()
    )
    np.testing.assert_allclose(
        norm.correct(tape.gradient(loss, kernel), kernel), expected, atol=1e-4
    )


def test_spectral_norm_reaches_nested_kernels_and_names_the_rest():
    inner = keras.Sequential(
        [keras.layers.Conv2D(4, 3), keras.layers.LayerNormalization(name="odd")]
    )
    network = keras.Sequential([keras.Input((4, 4, 1)), inner, keras.layers.Dense(3)])
    with pytest.warns(UserWarning, match="odd"):
        layers.SpectralNorm().attach(network)
    matrices = [w.reshape(-1, w.shape[-1]) for w in network.get_weights() if w.ndim > 1]
    np.testing.assert_allclose([np.linalg.norm(m, 2) for m in matrices], [4, 4], rtol=1e-4)


def test_packing_joins_neighbours():
    assert layers.Packing(2)(np.arange(8.0).reshape(4, 2)).numpy().tolist() == [
        [0, 1, 2, 3],
        [4, 5, 6, 7],
    ]


def test_augmentation_is_a_differentiable_function_of_each_seed():
    images = tf.constant(small.pictures(4, (8, 8, 4)) / 127.5 - 1, tf.float32)
    augment, seeds = layers.Augmentation(), tf.range(4, dtype=tf.int64)
    with tf.GradientTape() as tape:
        tape.watch(images)
        changed = augment(images, seeds)
    assert np.abs(tape.gradient(changed, images)).sum((1, 2, 3)).min() > 0
    assert np.abs(changed - images).max() > 0.1
    np.testing.assert_allclose(augment(images[2:], seeds[2:]), changed[2:], atol=1e-6)
    np.testing.assert_array_equal(layers.Augmentation(0, 0, 0)(images, seeds), images)


def public_parts():
    return [
        layers.FrozenFeatures(stages=1),
        layers.MixturePrior(3, 2, ["a", "b"]),
        layers.MMDPenalty(2.0),
        losses.DriftLoss(temperatures=[0.1]),
        layers.Augmentation(0.5, 0.25, 0),
        layers.Choices([2, 3]),
        layers.InstanceNoise(0.2),
        layers.Jitter(0.5),
        small.classifier(encoder=small.encoder(), store="examples", bandwidth=2),
        layers.Packing(3),
        layers.SpectralNorm(3),
        layers.WeightClipping(0.5),
        losses.FeasibleSet(2),
        losses.GradientPenalty(2),
        losses.GradientScaling(2),
        losses.MMDLoss(kernels.Linear(), None, "biased", root=True),
        losses.Reconstruction(small.generator(), 2),
    ]


def test_every_public_part_survives_its_config():
    names = {type(part).__name__ for part in public_parts()}
    assert names | {"Penalty"} == {*layers.__all__, *losses.__all__}
    for part in public_parts():
        copy = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(part))
        assert type(copy) is type(part)
        for name, value in vars(part).items():
            if isinstance(value, int | float | str) and not name.startswith("_"):
                assert getattr(copy, name) == value, name


def test_choices_have_the_right_chances_and_mean_gradient():
    logits, rows = np.array([1.0, 0.0, -1.0], "float32"), 200_000
    random = np.random.default_rng(0)
    mixing, target = random.normal(size=(3, 3)).astype("f"), np.array([1, -2, 0.5], "f")
    chances = np.exp(logits) / np.exp(logits).sum()
    costs = ((mixing - target) ** 2).sum(axis=1)
    variable = tf.Variable(logits)
    with tf.GradientTape() as tape:
        noise = tf.constant(random.normal(size=(rows, 3)), tf.float32)
        drawn = layers.Choices([3])([tf.tile(variable[None], [rows, 1]), noise])
        cost = tf.reduce_sum((drawn @ mixing - target) ** 2) / rows
    np.testing.assert_allclose(drawn.numpy().mean(axis=0), chances, atol=0.005)
    exact = chances * (costs - chances @ costs)
    np.testing.assert_allclose(tape.gradient(cost, variable), exact, atol=0.02)
