"""A new kind of data is one file, and a recipe takes a user's own parts."""

import json
from pathlib import Path
from typing import ClassVar

import keras
import numpy as np
import pytest
import small
from starlette.testclient import TestClient

import keras_kgan as kgan
from keras_kgan import modalities
from keras_kgan.cli.main import run
from keras_kgan.core.sampling.codecs import RangeCodec
from keras_kgan.modality import plots
from keras_kgan.modality.base import Modality
from keras_kgan.modality.examples import Data
from keras_kgan.modality.judge import Judge, Score
from keras_kgan.serving import routes
from keras_kgan.serving.watch import Watch


class ChordsJudge(Judge):
    described: ClassVar = {"rising": Score("Rising chords", "Their notes go up.", "higher")}

    def further_scores(self, scored):
        return {"rising": float((np.diff(scored.generated.astype(int)) > 0).all(1).mean())}


class Chords(Modality):
    """Three MIDI notes a line, in a .chords file."""

    name, recipes, judge = "chords", ("okgan-points",), ChordsJudge
    suffixes, downloads = (".png", ".chords"), (".chords",)

    @classmethod
    def read(cls, source, settings):
        if not str(source).endswith(".chords"):
            return None
        return Data(np.loadtxt(source, np.uint8), RangeCodec((3,), 48, 84, "uint8", cls.name))

    def picture(self, samples, real=None):
        figure = plots.figure(2, 1)
        figure.subplots().plot(samples[:20], "o")
        return figure

    def write(self, parts, path, names):
        np.savetxt(path, np.concatenate(list(parts)), "%d")


def test_a_toy_kind_of_data_is_trained_sampled_scored_and_served(monkeypatch, capsys):
    monkeypatch.setattr(modalities, "ALL", [Chords, *modalities.ALL])
    for name, seed in (("seen", 0), ("unseen", 1)):
        roots = np.random.default_rng(seed).integers(55, 70, (200, 1))
        np.savetxt(f"{name}.chords", roots + np.array([0, 4, 7]), "%d")
    command = ["train", "--data=seen.chords", "--out=run", "--steps=400", *small.TINY_POINTS]
    assert run([*command, "--set=batches_per_call=100"]) == 0
    assert "200 chords of shape 3" in capsys.readouterr().err

    assert run(["sample", "run", "--n=50", "--out=made.chords"]) == 0
    assert np.median(np.diff(np.loadtxt("made.chords")), axis=0).tolist() == [4, 3]

    scores = kgan.evaluate("run", "unseen.chords", n=100)
    assert scores["rising"] > 0.9 and "Rising chords" in Path("run/report.html").read_text()

    kgan.Sampler.from_preset("run").export("export")
    client = TestClient(routes.application("chords", Watch(Path("export"), print)))
    answer = client.post("/v1/models/chords:predict", json={"instances": [7]}).json()
    assert answer["predictions"] == kgan.Sampler.from_preset("run").from_seeds([7]).tolist()
    assert client.get("/page/model.json").json()["kind"] == "chords"
    assert "gallery" in client.get("/page/view.js").text
    (shown,) = client.get("/page/samples.json?version=1&first=7&count=1").json()
    assert shown.startswith("data:image/png")


def test_the_kind_that_was_asked_for_is_stored_and_not_guessed_again(unoptimised):
    settings = {"data.kind": "points", "data.value_range": [0, 255], "batches_per_call": 1}
    settings |= {"model.generator.depth": 1, "model.critic.budget": 64, "batch_size": 8}
    kgan.train(small.pictures(shape=(4, 4)), out="run", steps=1, settings=settings)
    assert modalities.of(kgan.Sampler.from_preset("run").units).name == "points"
    with pytest.raises(ValueError, match="cannot be read as images"):
        kgan.train(small.blobs(), steps=1, settings={"data.kind": "images"})


@keras.saving.register_keras_serializable("tests")
def plain_decoder(shape, code_size=4):
    layers = [keras.layers.Dense(int(np.prod(shape)), "tanh"), keras.layers.Reshape(shape)]
    return keras.Sequential([keras.Input((code_size,)), *layers])


def test_a_registered_decoder_stands_in_a_recipe_behind_a_prior(unoptimised):
    settings = {
        "model.generator": {"type": "with_prior", "decoder": {"type": "tests>plain_decoder"}},
        "model.first_stage.encoder.features": 4,
        "batches_per_call": 2,
        "batch_size": 8,
    }
    pictures, labels = small.pictures(), list("ab") * 12
    kgan.train(pictures, "mmdgan-staged", "run", steps=6, labels=labels, settings=settings)
    assert kgan.Sampler.from_preset("run").sample(2, where={"label": "b"}).shape == (2, 8, 8, 1)
    stored = json.loads(Path("run/recipe.json").read_text())["model"]["generator"]
    assert stored["decoder"] == {"type": "tests>plain_decoder", "code_size": 4}
