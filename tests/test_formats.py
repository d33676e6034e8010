"""What earlier releases stored still opens. The samples in formats/ are never rewritten.

Each is a run of 10 steps on made-up data, with networks a few units wide, and its export, archive
and catalog. `samples.*` is what seeds 0 to 3 gave.
"""

import shutil
from pathlib import Path

import keras
import numpy as np
import pytest

import keras_kgan as kgan
from keras_kgan.cli.main import run

STORED = sorted(Path(__file__).parent.glob("formats/*/*/"))


@pytest.mark.parametrize("stored", STORED, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_each_format_gives_its_samples_and_the_run_goes_on(stored, monkeypatch, unoptimised):
    shutil.copytree(stored, ".", dirs_exist_ok=True)
    monkeypatch.setenv("KGAN_CATALOG", "stored.json")
    monkeypatch.setenv("KERAS_HOME", "cache")
    model = keras.models.load_model(max(Path().glob("run/checkpoints/*.keras")))
    assert model.step == int(model.optimizer.iterations) == 10
    model.sampler().save_to_preset("from-keras-file")

    (expected,) = Path().glob("samples.*")
    made = expected.with_stem("made")
    for name in ("run", "export", "stored", "from-keras-file"):
        assert run(["sample", name, "--seeds", "0-3", "--out", str(made)]) == 0
        if made.suffix == ".csv":
            assert made.read_text() == expected.read_text(), name
        else:
            tolerance = 1 if np.load(expected).dtype == np.uint8 else 1e-5
            np.testing.assert_allclose(np.load(made), np.load(expected), atol=tolerance)

    assert run(["train", "run/recipe.json", "--steps", "15", "--out", "run"]) == 0
    assert kgan.Sampler.from_preset("run").metadata["step"] == 15
