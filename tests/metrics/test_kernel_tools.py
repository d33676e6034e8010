"""The kernel tools on what researchers bring to them."""

import keras
import numpy as np
import pandas as pd
import pytest
import scipy.spatial
import tensorflow as tf

import keras_kgan as kgan
from keras_kgan import metrics


def test_the_default_test_sees_a_blur_that_is_narrow_beside_the_median():
    x, y = kgan.data.grid().points(0)[:500], kgan.data.grid().points(1)[:500]
    blurred = y + np.random.default_rng(0).normal(0, 0.5, y.shape)
    assert (
        metrics.two_sample_test(x, blurred).pvalue
        < 0.002
        < 0.05
        < metrics.two_sample_test(x, y).pvalue
    )


def test_dataframes_are_matched_by_name_whatever_their_types():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"a": pd.array(random.normal(size=200), "Float64"), "b": random.normal(9, 1, 200)}
    )
    frame["kind"] = pd.Categorical(random.choice(["x", "y"], 200))
    frame.loc[::7, "a"] = None
    assert metrics.two_sample_test(frame[:100], frame.iloc[100:, ::-1]).pvalue > 0.05
    assert metrics.two_sample_test(frame[:100], frame[100:].assign(kind="x")).pvalue < 0.01
    with pytest.raises(ValueError, match="only one side has 'b'"):
        metrics.two_sample_test(frame, frame.drop(columns="b"))


def test_a_dead_kernel_is_warned_of_and_a_median_bandwidth_revives_it():
    x, y = np.random.default_rng(0).normal(size=(2, 20, 512)).astype("float32")
    kernel, moved = kgan.kernels.Gaussian(sigma=1), tf.Variable(y + 1)
    with pytest.warns(UserWarning, match="median"):
        kgan.losses.MMDLoss(kernel)(x, moved)
    with tf.GradientTape() as tape:
        loss = kgan.losses.MMDLoss(kernel, bandwidth="median")(x, moved)
    median = np.median(scipy.spatial.distance.pdist(np.vstack([x, y + 1])))
    values = np.exp(
        -(
            scipy.spatial.distance.squareform(scipy.spatial.distance.pdist(np.vstack([x, y + 1])))
            ** 2
        )
        / (2 * median**2)
    )
    expected = (values[:20, :20].sum() + values[20:, 20:].sum() - 40) / 380 - 2 * values[
        :20, 20:
    ].mean()
    assert (
        float(loss) == pytest.approx(expected, rel=0.02) and np.mean(tape.gradient(loss, moved)) > 0
    )


def test_a_set_is_at_no_frechet_distance_from_itself():
    x = np.random.default_rng(0).normal(size=(50, 200)).astype("float32")
    assert metrics.frechet_distance(x, x) == 0


@pytest.mark.slow
def test_the_penalty_adapts_a_classifier_to_another_domain_and_is_idle_at_inference():
    random = np.random.default_rng(0)
    labels, hidden = random.integers(2, size=(2, 2048))
    # The second column gives the label away in the source, and is broken in the target.
    source = np.c_[random.normal(2 * labels - 1, 0.5), random.normal(2 * labels - 1, 0.3)]
    target = np.c_[random.normal(2 * hidden - 1, 0.5), random.normal(3, 0.3, 2048)]

    def accuracy(weight):
        keras.utils.set_random_seed(0)
        body, inputs = keras.layers.Dense(4), [keras.Input((2,)) for _ in range(2)]
        features = kgan.layers.MMDPenalty(weight)([body(each) for each in inputs])
        model = keras.Model(inputs, keras.layers.Dense(1, "sigmoid")(features))
        model.compile(keras.optimizers.Adam(0.02), "binary_crossentropy", steps_per_execution=16)
        model.fit([source, target], labels, batch_size=128, epochs=15, verbose=0)
        model.save("model.keras")
        loaded = keras.models.load_model("model.keras")
        found = loaded([target, source]).numpy()[:, 0] > 0.5
        assert not loaded.losses
        return np.mean(found == hidden)

    assert accuracy(0) < 0.65 < 0.9 < accuracy(5)
