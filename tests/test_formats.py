"""What earlier releases stored still opens. The samples in formats/ are never rewritten.

Each is a run of 10 steps on made-up data, with networks a few units wide, and its export, archive
and catalog. `samples.*` is what seeds 0 to 3 gave.
"""

import inspect
import json
import re
import shutil
from pathlib import Path

import keras
import numpy as np
import pytest
import small

import keras_kgan as kgan
from keras_kgan.cli.main import run
from keras_kgan.recipes import schema
from keras_kgan.serving.exported import ExportedSampler
from keras_kgan.training import parts

STORED = sorted(path.parent for path in Path(__file__).parent.glob("formats/*/*/run"))
# Each of those that are left out has a richer sample of the same version.
IN_CI = [path for path in STORED if path.name not in ("table", "mmdgan-maps", "mmdgan-bank")]


@pytest.mark.parametrize(
    "stored",
    small.slow_but(STORED, *(path for path in STORED if path.name == "points"), in_ci=IN_CI),
    ids=lambda path: f"{path.parent.name}-{path.name}",
)
def test_each_format_gives_its_samples_and_the_run_goes_on(stored, monkeypatch, unoptimised):
    shutil.copytree(stored, ".", dirs_exist_ok=True)
    monkeypatch.setenv("KGAN_CATALOG", "stored.json")
    monkeypatch.setenv("KERAS_HOME", "cache")
    model = keras.models.load_model(max(Path().glob("run/checkpoints/*.keras")))
    earlier = int(model.stage_optimizer.iterations) if model.first_stage_share else 0
    assert model.step == earlier + int(model.optimizer.iterations) == 10
    model.sampler().save_to_preset("from-keras-file")

    (expected,) = Path().glob("samples.*")
    made = expected.with_stem("made")
    for name in ("run", "export", "stored", "from-keras-file"):
        assert run(["sample", name, "--seeds", "0-3", "--out", str(made), "--force"]) == 0
        if made.suffix == ".csv":
            assert made.read_text() == expected.read_text(), name
        else:
            tolerance = 1 if np.load(expected).dtype == np.uint8 else 1e-5
            np.testing.assert_allclose(np.load(made), np.load(expected), atol=tolerance)

    assert (
        run(
            [
                "train",
                *original_command(stored.name != "messy-table"),
                "--steps",
                "15",
                "--out",
                "run",
            ]
        )
        == 0
    )
    assert kgan.Sampler.from_preset("run").metadata["step"] == 15


def test_a_generator_of_noise_and_a_label_gives_its_samples(unoptimised):
    """This sample is from `fit`, so it has a .keras file and a preset in place of a run."""
    stored = Path(__file__).parent / "formats/2/conditional"
    model = keras.models.load_model(stored / "gan.keras")
    exported = ExportedSampler(stored / "export")
    for source in (model.sampler(), kgan.Sampler.from_preset(stored / "preset"), exported):
        found = [source.from_seeds(range(4), where) for where in (None, {"label": "b"})]
        np.testing.assert_allclose(found, np.load(stored / "samples.npy"), atol=1e-5)
    model.fit(small.blobs(8), list("abababab"), steps_per_epoch=1, verbose=0)
    assert model.step == 11


def original_command(is_named=True):
    """As it was typed, but for its length."""
    record = json.loads(Path("run/recipe.json").read_text())
    name, settings = record["run"]["request"]
    data = [f"--data={path}" for path in Path().glob("data.*")]
    data += [f"--parent={path}" for path in Path().glob("parents.*")]
    named = [name] if is_named else []
    return [*named, *data, *(f"--set={each}" for each in settings)]


@pytest.mark.parametrize("how", ["command", "file", "nothing"])
def test_a_run_goes_on_when_a_part_gains_an_argument_and_its_recipe_changes(how, monkeypatch):
    def grown(shape, noise_size=16, width=128, depth=3, batch_norm=False, jitter=0.0, new=(1, 2)):
        return kgan.networks.mlp_generator(shape, noise_size, width, depth, batch_norm, jitter)

    grown.__annotations__ = dict.fromkeys(inspect.signature(grown).parameters, object)
    shutil.copytree(Path(__file__).parent / "formats/1/points", ".", dirs_exist_ok=True)
    monkeypatch.setitem(parts._TYPES, "mlp_generator", grown)
    changed = json.loads(schema.shipped()["okgan-points"].read_text())
    changed["data"] = {"source": "ring", "standardize": False}
    Path("okgan-ring.json").write_text(json.dumps(changed))
    recipes = schema.shipped() | {"okgan-ring": Path("okgan-ring.json")}
    monkeypatch.setattr(schema, "shipped", lambda: recipes)
    command = {"command": original_command(), "file": ["run/recipe.json"], "nothing": []}[how]
    assert run(["train", *command, "--steps", "15", "--out", "run", "--dry-run"]) == 0


@pytest.mark.slow
def test_the_command_line_knows_every_layer_that_a_preset_can_hold():
    """It imports less than a program does, which commands run in this process cannot show."""
    code = "import sys; sys.argv = ['kgan']; import keras, keras_kgan.sampler\n"
    known = small.python(code + "print(*keras.saving.get_custom_objects())").split()
    stored = "".join(
        path.read_text() for path in Path(__file__).parent.glob("formats/**/preset.json")
    )
    held = set(re.findall(r"keras_kgan>\w+", stored))
    assert {"keras_kgan>Jitter", "keras_kgan>ColumnDrawer"} <= held <= set(known)
