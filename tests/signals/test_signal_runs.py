"""Signals as a user trains, samples, scores and serves them."""

import json
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import pytest
import small
from starlette.testclient import TestClient

import keras_kgan as kgan
from keras_kgan.cli.main import run
from keras_kgan.serving import routes
from keras_kgan.serving.watch import Watch
from keras_kgan.signals.codec import SignalCodec
from keras_kgan.training import strategies

TINY = {"model.generator.width": 16, "model.generator.components": 2, "batch_size": 32}


def machines(seed, steps=1500):
    """A slow and a fast machine, with a copied, a constant and a mostly zero channel."""
    random, recordings = np.random.default_rng(seed), []
    for name, pace in (("slow", 0.3), ("fast", 1.2)):
        shake = (50 + 5 * np.sin(np.cumsum(pace + random.normal(0, 0.05, steps)))).round(2)
        knocks = random.integers(1, 40, steps) * (random.random(steps) < 0.1)
        columns = {"shake": shake, "copy": shake, "volts": 230, "knocks": knocks, "machine": name}
        recordings.append(pd.DataFrame(columns))
    return pd.concat(recordings)


def pace_of(signals):
    centred = signals[..., 0] - 50
    return np.arccos(np.mean(centred[:, 1:] * centred[:, :-1]) / np.mean(centred**2))


def test_a_table_is_learned_by_label_and_drawn_to_any_length(capsys):
    machines(0).to_csv("seen.csv", index=False)
    machines(1).to_csv("unseen.csv", index=False)
    command = ["train", "--data=seen.csv", "--window=12", "--labels=machine", "--out=run"]
    assert run([*command, "--steps=600", *(f"--set={k}={v}" for k, v in TINY.items())]) == 0
    assert "mmdgan-signals" in capsys.readouterr().err

    sampler = kgan.Sampler.from_preset("run")
    for name, pace in (("slow", 0.3), ("fast", 1.2)):
        long = sampler.sample(40, where={"label": name}, length=480)
        assert long.shape == (40, 480, 4)
        for part in (long[:, :24], long[:, -100:]):
            assert pace_of(part) == pytest.approx(pace, abs=0.15)
            assert part[..., 0].std() == pytest.approx(3.5, rel=0.25)
            assert np.mean(part[..., 3] == 0) == pytest.approx(0.9, abs=0.04)
        assert (long[..., 0] == long[..., 1]).all() and (long[..., 2] == 230).all()
    np.testing.assert_allclose(sampler.sample(8, length=30)[:, :12], sampler.sample(8), atol=0.011)

    assert run(["sample", "run", "--n=3", "--length=50", "--out=made.csv"]) == 0
    made = pd.read_csv("made.csv")
    assert list(made) == ["sample", "shake", "copy", "volts", "knocks"] and made.knocks.dtype == int
    np.testing.assert_array_equal(
        made.to_numpy()[:, 1:], sampler.sample(3, length=50).reshape(-1, 4)
    )
    assert made["sample"].tolist() == np.repeat([0, 1, 2], 50).tolist()

    capsys.readouterr()
    assert run(["evaluate", "run", "--data=unseen.csv", "--n=500", "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert scores["test_rows"][0] == 250 and scores["discriminative_score"] < 0.2
    assert not scores["copies"] and scores["copying_ratio"] > 0.9
    assert "Spectra and autocorrelations" in Path("run/report.html").read_text()


@pytest.mark.slow
def test_okgan_resumes_exactly_and_is_served_at_any_length(unoptimised):
    signals = kgan.data.read_signals(machines(0, 100), 8)[:].astype("float32")
    options = {"recipe": "okgan-signals", "settings": TINY | {"batches_per_call": 2}}
    kgan.train(signals, out="whole", steps=8, **options)
    first = min(Path("whole/checkpoints").iterdir())
    kgan.train(signals, out="whole", steps=12, **options)
    gan = keras.models.load_model(first)
    assert gan.step == 8
    gan.fit(signals, batch_size=32, steps_per_epoch=4, verbose=0)
    sampler = kgan.Sampler.from_preset("whole")
    np.testing.assert_array_equal(gan.sample(5), sampler.sample(5))

    sampler.export("export")
    assert run(["sample", "export", "--n=5", "--length=20", "--out=made.npy"]) == 0
    np.testing.assert_allclose(np.load("made.npy"), sampler.sample(5, length=20), atol=0.011)
    client = TestClient(routes.application("signals", Watch(Path("export"), print)))
    answer = client.post("/v1/models/signals:predict", json={"instances": [7]}).json()
    np.testing.assert_allclose(answer["predictions"], sampler.from_seeds([7]), atol=0.011)


@pytest.mark.slow
def test_two_devices_train_the_same_model(unoptimised):
    windows, shape, trained = (
        kgan.data.read_signals(machines(0, 100), 6, labels="machine"),
        (6, 4),
        [],
    )
    for count in (1, 2):
        keras.utils.set_random_seed(0)
        with strategies.choose(count).scope():
            gan = kgan.models.MMDGAN(
                kgan.networks.SignalGenerator(shape, labels=2, width=4, components=1),
                kgan.networks.SignalMaps(shape, width=4),
                first_stage=kgan.models.Likelihood(4, share=0.5, learning_rate=1e-4),
                lipschitz=None,
            )
            gan.compile(keras.optimizers.SGD(0.01), jit_compile=False)
        gan.fit(windows, batch_size=16, steps_per_epoch=4, verbose=0)
        trained.append(gan)
    small.assert_same_variables(*trained, 1e-3)


@pytest.mark.parametrize("case", ["fresh", "shuffled", "copied"])
def test_the_verdict_on_samples_whose_truth_is_known(case, monkeypatch):
    monkeypatch.setattr("keras_kgan.signals.discriminative.score", lambda *_: 0.0)
    random = np.random.default_rng(0)
    seen, unseen, fresh = np.cumsum(random.normal(size=(3, 200, 16, 2)), axis=2)
    samples = {
        "fresh": fresh,
        "shuffled": fresh[:, random.permutation(16)],
        "copied": seen + 3 + random.normal(0, 0.02, seen.shape),
    }[case]
    sampler = kgan.Sampler(kgan.networks.SignalGenerator((16, 2)), SignalCodec.fitted(seen))
    sampler.sample = lambda n, seed: samples
    scores = kgan.evaluate(sampler, unseen, training=seen, n=200)
    assert scores["quality"] == ("good" if case == "fresh" else "poor")
    assert scores["copies"] == (case == "copied")


def test_the_verdict_names_a_kind_of_signal_that_samples_lack(monkeypatch):
    monkeypatch.setattr("keras_kgan.signals.discriminative.score", lambda *_: 0.0)
    real, made = np.cumsum(np.random.default_rng(0).normal(size=(2, 500, 16, 2)), axis=2)
    real[:50] = np.sin(2 * real[:50, :1] + 2.5 * np.arange(16)[:, None])
    sampler = kgan.Sampler(kgan.networks.SignalGenerator((16, 2)), SignalCodec.fitted(real))
    sampler.sample = lambda n, seed: made
    scores = kgan.evaluate(sampler, real, n=500)
    assert scores["quality"] == "fair" and "one kind of signal" in str(scores["findings"])
