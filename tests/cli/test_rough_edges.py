"""Limits, signals, damage and progress."""

import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pandas as pd
import pytest
import small

import keras_kgan as kgan
from keras_kgan import modalities, progress
from keras_kgan.cli import listing
from keras_kgan.cli.main import run
from keras_kgan.core.sampling import where
from keras_kgan.modality import exhibits

FORMATS = Path(__file__).parents[1] / "formats"


@pytest.mark.parametrize(
    ("model", "out"), [("1/images", "folder"), ("1/table", "a.csv"), ("1/table", "a.parquet")]
)
def test_far_too_many_samples_are_refused(model, out, capsys):
    assert run(["sample", str(FORMATS / model / "run"), "--n=2000000000", f"--out={out}"]) == 2
    assert "--n" in capsys.readouterr().err and not any(Path().iterdir())


def test_a_condition_may_have_any_number_of_spaces():
    assert [*where.terms(" " * 10**5 + "a" + " " * 10**5 + "> 5 ", ["a"])] == [("a", ">", "5")]
    with pytest.raises(ValueError, match="no condition"):
        next(where.terms(" " * 10**5 + "a" + " " * 10**5, ["a"]))


@pytest.mark.slow
def test_a_preset_that_is_cut_off_is_made_again_from_its_checkpoint(unoptimised):
    shutil.copytree(FORMATS / "1/points", ".", dirs_exist_ok=True)
    before, config = kgan.Sampler.from_preset("run").sample(3), Path("run/preset/preset.json")
    config.write_text(config.read_text()[:100])
    with pytest.warns(UserWarning, match="made again"):
        assert run(["train", "--out=run"]) == 0
    assert kgan.Sampler.from_preset("run").sample(3) == pytest.approx(before, abs=1e-5)


@pytest.mark.slow
def test_sigterm_leaves_nothing_behind():
    command = [*small.KGAN, "sample", "okgan-ring", "--n=50000000", "--out=out/points.csv"]
    with subprocess.Popen(command) as process:
        while process.poll() is None and not any(Path().glob("out/.*")):
            time.sleep(0.05)
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM and not any(Path("out").iterdir())


def test_only_a_long_job_shows_progress(monkeypatch, capsys):
    with progress.shown("Quick"):
        pass
    assert not capsys.readouterr().err
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0.01)
    with progress.shown("Slow"):
        while not (told := capsys.readouterr().err):
            time.sleep(0.01)
    assert told.startswith("Slow (")


def test_a_chart_spells_times_and_has_no_negative_zero():
    times = [f"{8 + n // 60:02}:{n % 60:02}" for n in range(481)]
    table = kgan.data.read_table(pd.DataFrame({"at": times}))
    measured = table.units.measured(table.frame)
    (chart,) = exhibits.charts(
        measured, measured, False, {"at": table.units.columns[0].spell_measured}
    )
    assert chart.bars[0][0] == "below 08:40"
    about_zero = pd.DataFrame({"x": [-1e-9, 1.0] * 9})
    assert exhibits.charts(about_zero, about_zero, False)[0].bars[0][0] == "0"


def test_the_list_has_scores_marks_the_defaults_and_keeps_the_papers_apart(capsys):
    assert {each.recipes[0]: each.name for each in modalities.ALL} == listing.DEFAULT_FOR
    assert run(["list"]) == 0
    presets, ours, papers = capsys.readouterr().out.split("\n\n")
    scores = kgan.Sampler.from_preset("okgan-ring").metadata["scores"]
    assert re.search(f"okgan-ring +{scores['quality']} +AUC {scores['detection_auc']:.2f}", presets)
    assert set(re.findall(r"^  (\S+) +\*", ours, re.MULTILINE)) == set(listing.DEFAULT_FOR)
    assert "paper/" not in ours and "paper/mmdgan-cifar10" in papers
