"""The verdict on generators that are known to be good, and known to be bad."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import small

import keras_kgan as kgan
from keras_kgan.cli.main import run
from keras_kgan.reports import exhibits


def trips(rows, seed):
    random = np.random.default_rng(seed)
    km, town = random.lognormal(3, 0.5, rows).round(1), random.integers(6, size=rows)
    return pd.DataFrame(
        {
            "status": random.choice(["done", "cancelled", "=late"], rows, p=[0.9, 0.03, 0.07]),
            "町": [f"<b>{each}</b>" for each in town],
            "land": [f"land {each // 2}" for each in town],
            "km": km,
            "fare": (2 * km + random.normal(0, 4, rows)).round(2),
        }
    )


TRAINING, HELD_OUT, FRESH = (trips(1500, seed) for seed in range(3))
TRAINING.loc[0, "status"] = HELD_OUT.loc[0, "status"] = "secret"


def judged(rows, **options):
    table = kgan.data.read_table(TRAINING)
    sampler = kgan.Sampler(kgan.networks.table_generator(table, width=2, depth=0), table.units)
    sampler.sample = lambda n, seed: rows
    return kgan.evaluate(sampler, HELD_OUT, training=TRAINING, n=len(rows), **options)


def test_fresh_rows_are_good_and_as_useful_as_real_ones():
    scores = judged(FRESH, target="Fare", report="report.html")
    assert (
        scores["verdict"].startswith("Quality is good")
        and "no sign of copying" in scores["verdict"]
    )
    assert scores["findings"] == [] and max(scores["broken_rules"].values(), default=0) < 0.01
    assert (
        scores["utility"] == pytest.approx(scores["real_utility"], abs=0.03)
        and scores["utility"] > 0.8
    )
    low, high = scores["nearer_training_by_chance"]
    assert 0.4 < low < scores["nearer_training"] < high < 0.6
    report = Path("report.html").read_text(encoding="utf-8")
    assert all(
        part in report for part in ("町", "&lt;b&gt;", "shows real examples", "secret", "viewport")
    )
    assert "<b>" not in report and "&#39;=late" not in report and "iframe" in scores._repr_html_()


def test_shuffled_columns_are_poor():
    scores = judged(FRESH.apply(lambda column: column.sample(frac=1).to_numpy()), target="land")
    assert (
        scores["quality"] == "poor"
        and scores["detection_auc"] > 0.9 > 0.56 > scores["real_detection_auc"]
    )
    assert scores["broken_rules"]["町 -> land"] == pytest.approx(2 / 3, abs=0.05)
    assert (
        scores["utility"] < 0.65 < 0.99 < scores["real_utility"]
        and "status" not in scores["telling_columns"]
    )


def test_a_lost_class_is_named():
    scores = judged(FRESH[FRESH["status"] != "cancelled"])
    assert scores["quality"] == "poor" and scores["findings"][0].startswith("status, cancelled: ")
    assert scores["findings"][0].endswith("0.0% of samples")


@pytest.mark.parametrize("blur", [0, 0.01])
def test_a_copier_is_caught_and_a_shareable_report_shows_nothing_real(blur):
    scores = judged(
        TRAINING.assign(fare=TRAINING["fare"] + blur), report="report.html", shareable=True
    )
    assert "Warning" in scores["verdict"] and scores["nearer_training"] > 0.9
    assert scores["exact_copies"] == pytest.approx(float(not blur), abs=0.01)
    report = Path("report.html").read_text(encoding="utf-8")
    real = {
        "secret",
        *(f">{each:.2f}<" for each in TRAINING["fare"]),
        f"{TRAINING['fare'].max():.2f}",
    }
    assert not any(each in report for each in real) and "shows real examples" not in report


@pytest.mark.slow
def test_noise_in_place_of_pictures_is_poor():
    real = kgan.data.read_array(small.fashion_folder() / "t10k-images-idx3-ubyte.gz")[:80]
    sampler = kgan.Sampler.from_preset("mmdgan-fashion-mnist")
    sampler.sample = lambda n, seed: small.pictures(n, (28, 28, 1))
    scores = kgan.evaluate(sampler, real, n=30)
    assert (
        scores["quality"] == "poor"
        and scores["dino_distance"] > 300 > 15 > scores["real_dino_distance"]
    )


def test_compare_is_the_same_either_way_round(capsys):
    random = np.random.default_rng(0)
    pd.DataFrame({"a": random.integers(30, size=90), "b": "x"}).to_csv("whole.csv", index=False)
    pd.DataFrame({"b": "x", "a": random.uniform(0, 30, 90).round(2)}).to_csv(
        "decimal.csv", index=False
    )
    answers = []
    for order in (["whole.csv", "decimal.csv"], ["decimal.csv", "whole.csv"]):
        assert run(["compare", *order]) == 0
        answers.append(capsys.readouterr().out)
    assert answers[0] == answers[1]


def test_two_rows_over_and_over_may_lie_on_either_side_by_chance():
    rows = FRESH.iloc[[0] * 300 + [1] * 300].reset_index(drop=True)
    scores = judged(rows)
    assert scores["quality"] == "poor" and scores["nearer_training_by_chance"] == [0, 1]


def test_bars_name_numbers_in_their_order_and_years_as_years():
    rows = pd.DataFrame({"year": [2009, 2007, 2008], "pay": [100_000, 900, 20_000]})
    assert [[bar[0] for bar in chart.bars] for chart in exhibits.charts(rows, rows, False)] == [
        ["2007", "2008", "2009"],
        ["900", "20,000", "100,000"],
    ]
