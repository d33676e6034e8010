"""What earlier releases stored still opens. The samples in formats/ are never rewritten.

Version 1 is a run of `kgan train okgan-ring` for 10 steps, with networks a few units wide, and its
export. `samples.npy` is what seeds 0 to 3 gave.
"""

import shutil
from pathlib import Path

import keras
import numpy as np
import pytest

import keras_kgan as kgan
from keras_kgan.cli.main import run

VERSIONS = sorted((Path(__file__).parent / "formats").iterdir())


@pytest.mark.parametrize("stored", VERSIONS, ids=lambda path: path.name)
def test_each_format_gives_its_samples_and_the_run_goes_on(stored):
    expected = np.load(stored / "samples.npy")
    model = keras.models.load_model(max(stored.glob("run/checkpoints/*.keras")))
    assert model.step == int(model.optimizer.iterations) == 10
    assert run(["sample", str(stored / "export"), "--seeds", "0-3", "--out", "export.npy"]) == 0
    samplers = model.sampler(), kgan.Sampler.from_preset(stored / "run/preset")
    for samples in (*(each.from_seeds(range(4)) for each in samplers), np.load("export.npy")):
        np.testing.assert_allclose(samples, expected, atol=1e-5)

    shutil.copytree(stored / "run", "run")
    assert run(["train", "run/recipe.json", "--steps", "15", "--out", "run"]) == 0
    assert kgan.Sampler.from_preset("run").metadata["step"] == 15
