"""A recipe's size follows from the data and from the work that the run can do."""

import json
from pathlib import Path

import numpy as np
import pytest
import small

from keras_kgan import devices
from keras_kgan.cli.main import run
from keras_kgan.core.sampling.codecs import RangeCodec
from keras_kgan.modality.examples import Data
from keras_kgan.recipes import schema
from keras_kgan.runs.request import Request
from keras_kgan.training import planning
from keras_kgan.training.cluster import Cluster


def chosen(name, count, shape=(32, 32, 3), **length):
    examples = np.broadcast_to(np.uint8(0), (count, *shape))
    request = Request(Path("run"), data="memory:", examples=examples, **length)
    data = Data(examples, RangeCodec(shape, 0, 255, "uint8"))
    return schema.load(name, job=planning._job(request, Cluster(1, 0), data, name))


@pytest.mark.parametrize("name", ["mmdgan-pretrained", "okgan-pretrained"])
@pytest.mark.parametrize(
    ("device", "count", "shape", "length", "size"),
    [
        (None, 50_000, (32, 32, 3), {}, "small"),
        (None, 50_000, (32, 32, 3), {"minutes": 9}, "small"),
        (None, 10_000, (32, 32, 3), {"minutes": 10}, "medium"),
        (None, 50_000, (32, 32, 3), {"steps": 500_000}, "medium"),
        (None, 50_000, (256, 256, 3), {"minutes": 10}, "small"),
        (None, 9999, (32, 32, 3), {"minutes": 60}, "tiny"),
        (None, 50_000, (28, 28, 1), {"minutes": 60}, "small-grey"),
        (None, 300, (28, 28, 1), {}, "tiny-grey"),
        ("T4", 50_000, (32, 32, 3), {"minutes": 5}, "large"),
        ("T4", 50_000, (256, 256, 3), {"minutes": 5}, "medium"),
        ("H100", 50_000, (32, 32, 3), {"minutes": 5}, "huge"),
        ("H100", 50_000, (28, 28, 1), {}, "huge"),
        ("H100", 2000, (64, 64, 3), {"minutes": 5}, "tiny-wide"),
    ],
)
def test_the_size_follows_from_the_work(name, device, count, shape, length, size, card):
    if device:
        card(device)
    assert chosen(name, count, shape, **length).size == size


@pytest.mark.parametrize("name", ["mmdgan-pretrained", "okgan-pretrained"])
@pytest.mark.parametrize("size", ["tiny-grey", "tiny", "tiny-wide", "small-grey", "small", "huge"])
def test_only_a_size_with_an_anchor_lowers_the_weight_of_the_crop(name, size):
    model = schema.load(name, [f"size={size}"]).model
    encoder = model.get("loss", model)["encoder"]
    assert encoder.get("crop") == (1 if model["first_stage"]["anchor"] else None)


@pytest.mark.parametrize("name", ["mmdgan", "okgan"])
def test_batch_width_and_steps_grow_with_the_size(name):
    names = ["small", "medium", "large", "huge"]
    recipes = [schema.load(f"{name}-pretrained", [f"size={each}"]) for each in names]
    rows = np.array([(r.batch_size, r.model["generator"]["width"], r.steps) for r in recipes])
    assert (np.diff(rows, axis=0) >= 0).all() and (rows[-1] >= 4 * rows[0]).all()
    assert all(r.batch_size <= r.model["real_rows"] <= r.model["bank"] for r in recipes)


def test_a_size_is_named_in_a_setting_or_a_file_and_a_wrong_one_is_refused():
    Path("mine.json").write_text('{"extends": "mmdgan-pretrained", "size": "huge", "steps": 7}')
    own = schema.load("mine.json")
    assert (own.size, own.batch_size, own.steps) == ("huge", 192, 7)
    assert schema.load("mine.json", ["size=large"]).batch_size == 64
    with pytest.raises(ValueError, match="Did you mean 'large'"):
        schema.load("mine.json", ["size=larg"])
    with pytest.raises(ValueError, match="has no `sizes`"):
        schema.load("okgan-ring", ["size=large"])


@pytest.mark.parametrize(
    ("job", "batch_size"),
    [
        (schema.Job(500), 64),
        (schema.Job(500, True), 11),
        (schema.Job(500, True, minutes=5), 12),
        (schema.Job(99, True, minutes=5), 13),
        (schema.Job(9), 14),
    ],
)
def test_the_conditions_of_an_older_recipe_file_still_hold(job, batch_size):
    content = {
        "extends": "paper/mmdgan-cifar10",
        "if_colour": {
            "batch_size": 11,
            "if_long": {"minutes": 5, "examples": 200, "batch_size": 12},
        },
        "if_few": {"below": 100, "batch_size": 13, "if_few": {"below": 10, "batch_size": 14}},
    }
    Path("old.json").write_text(json.dumps(content))
    assert schema.load("old.json", job=job).batch_size == batch_size


def test_a_run_on_a_card_says_what_it_chose(card, capsys):
    card("H100")
    np.save("pictures.npy", small.pictures(shape=(16, 16, 3)))
    assert run(["train", "--data", "pictures.npy", "--minutes=5", "--out", "run", "--dry-run"]) == 0
    recipe, said = capsys.readouterr()
    assert json.loads(recipe)["precision"] == "mixed_bfloat16"
    assert "on the H100" in said and "Size: tiny-wide" in said and "batches of 64" in said
    assert "mixed_bfloat16, and a step is one XLA program" in said


@pytest.mark.slow
def test_a_run_goes_on_in_its_own_size_and_precision_on_another_machine(card, unoptimised):
    sizes = {"slow": {"batch_size": 8}, "fast": {"needs": {"teraflop": 1}, "batch_size": 16}}
    content = {"extends": "paper/gmmn-d-ring", "precision": "auto", "batches_per_call": 1}
    Path("mine.json").write_text(json.dumps(content | {"sizes": sizes}))
    command = ["train", "mine.json", "--out", "run", "--set=model.generator.depth=1"]
    assert run([*command, "--steps=1"]) == 0
    card("H100")
    assert devices.fastest_policy() != "float32" and run([*command, "--steps=2"]) == 0
    stored = json.loads(Path("run/recipe.json").read_text())
    assert (stored["size"], stored["precision"], stored["steps"]) == ("slow", "float32", 2)


def test_colour_pictures_get_their_own_settings():
    sizes = "tiny-grey", "tiny"
    grey, colour = (schema.load("okgan-pretrained", [f"size={each}"]) for each in sizes)
    rates = [each.generator_optimizer["learning_rate"]["start"] for each in (grey, colour)]
    assert rates[0] < rates[1] and grey.model == colour.model
