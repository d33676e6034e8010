"""No command replaces a user's file, and no setting changes the method."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import small

from keras_kgan.cli.main import run

STORED = Path(__file__).parents[1] / "formats"


@pytest.mark.parametrize(
    ("words", "taken"),
    [
        ("sample okgan-ring --out=mine.csv", "mine.csv"),
        ("sample mmdgan-mnist-5k --n=2 --out=mine", "mine/000000.png"),
        ("sample run --n=2 --out=new.csv --parent-out=mine.xlsx", "mine.xlsx"),
        ("fill columnwise-penguins --data=mine.csv --out=mine.csv", "mine.csv"),
        ("evaluate okgan-ring --data=ring --n=50 --report=mine.html", "mine.html"),
        ("pack okgan-ring --out=mine.zip", "mine.zip"),
        ("pack okgan-ring --out=mine.zip", "mine.json"),
        ("export okgan-ring --format=onnx --out=mine", "mine/model.onnx"),
        ("export okgan-ring --format=litert --out=mine", "mine/kgan.json"),
    ],
)
def test_a_file_that_is_there_stays(words, taken, capsys):
    Path(taken).parent.mkdir(exist_ok=True)
    Path(taken).write_text("mine")
    assert run(words.split()) == 2 and "--force" in capsys.readouterr().err
    assert [(str(p), p.read_text()) for p in Path().rglob("*") if p.is_file()] == [(taken, "mine")]


def test_force_replaces_it_and_a_runs_own_report_needs_none(unoptimised):
    shutil.copytree(STORED / "1/points/run", "run")
    Path("mine.csv").write_text("mine")
    assert run(["sample", "run", "--n=3", "--out=mine.csv", "--force"]) == 0
    assert len(pd.read_csv("mine.csv")) == 3
    Path("run/report.html").write_text("old")
    assert run(["evaluate", "run", "--data=ring", "--n=50", "--report=run/report.html"]) == 0
    assert "Quality" in Path("run/report.html").read_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--data=t.csv --set=model.generator.noise_size=16", "recipe is columnwise-table"),
        ("--data=t.csv --set=data.size=32", "takes no `data.size`"),
        ("--data=p.npy --set=data.min_count=3", "takes no `data.min_count`"),
        ("--data=p.npy --set=model.generator.noise_size=16", "recipe is mmdgan-pretrained"),
        ('--data=p.npy --set=model.penalties=[{"type":"FeasibleSet"}]', "is mmdgan-pretrained"),
        ("--data=p.npy --labels=many.npy", "number of labels"),
        ("mmdgan-images --data=p.npy --labels=many.npy", "learns no labels"),
    ],
)
def test_a_setting_that_does_not_fit_is_an_error(words, message, capsys):
    pd.DataFrame({"x": np.sin(range(50))}).to_csv("t.csv", index=False)
    np.save("p.npy", small.pictures(1001))
    np.save("many.npy", np.arange(1001))
    assert run(["train", "--out=run", *words.split()]) == 2
    assert message in capsys.readouterr().err and not Path("run").exists()
