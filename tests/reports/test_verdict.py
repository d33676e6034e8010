"""The verdict on generators that are known to be good, and known to be bad."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import small

import keras_kgan as kgan
from keras_kgan import modalities
from keras_kgan.cli.main import run
from keras_kgan.core.sampling.codecs import RangeCodec
from keras_kgan.images.scoring import dino
from keras_kgan.modality import exhibits
from keras_kgan.points.plots import scatter
from keras_kgan.reports import verdict
from keras_kgan.scoring import nearness, scarcity
from keras_kgan.scoring.findings import Finding
from keras_kgan.tables.scoring import scores as table_scores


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


def judged(rows, held_out=HELD_OUT, **options):
    table = kgan.data.read_table(TRAINING)
    sampler = kgan.Sampler(kgan.networks.table_generator(table, width=2, depth=0), table.units)
    sampler.sample = lambda n, seed: rows
    return kgan.evaluate(sampler, held_out, training=TRAINING, n=len(rows), **options)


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
        part in report
        for part in (
            "町",
            "0.5 is a guess",
            "&lt;b&gt;",
            "shows real examples",
            "viewport",
        )
    )
    assert "secret" not in report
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


@pytest.mark.slow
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
@pytest.mark.exhaustive
def test_noise_in_place_of_pictures_is_poor():
    real = kgan.data.read_array(small.fashion_folder() / "t10k-images-idx3-ubyte.gz")[:80]
    sampler = kgan.Sampler.from_preset("mmdgan-fashion-mnist")
    sampler.sample = lambda n, seed: small.pictures(n, (28, 28, 1))
    scores = kgan.evaluate(sampler, real, n=30)
    assert (
        scores["quality"] == "poor"
        and scores["dino_distance"] > 300 > 15 > scores["real_dino_distance"]
    )


def blobs(count, kinds, seed):
    random = np.random.default_rng(seed)
    own = random.integers(kinds, size=count)
    return own, (6 * np.eye(10)[own] + random.normal(size=(count, 10))).astype(np.float32)


def test_a_lost_kind_is_found_with_no_labels_and_chance_finds_none():
    kinds, real = blobs(400, 10, 0)
    assert [scarcity.scarcest(real, blobs(400, 10, seed)[1]) for seed in range(1, 11)] == [
        None
    ] * 10
    made = blobs(400, 9, 1)[1]
    lost = scarcity.scarcest(real, made)
    assert set(kinds[lost.members[:16]]) == {9} and lost.generated_share < lost.real_share / 4
    assert lost.real_share == len(lost.members) / 400


@pytest.mark.slow
def test_the_report_shows_a_kind_of_picture_that_samples_lack_unless_it_is_shared(monkeypatch):
    def drawn(count, kinds, seed):
        return (
            (blobs(count, kinds, seed)[1] * 16 + 80).astype(np.uint8)[:, None, :, None].repeat(8, 1)
        )

    monkeypatch.setattr(dino, "dino_features", lambda images, _: images[:, 0, :, 0] / 200)
    units = RangeCodec((8, 10, 1), 0, 255, "uint8")
    sampler = kgan.Sampler(kgan.networks.mlp_generator(units.shape, width=2), units)
    sampler.sample = lambda n, seed: drawn(n, 9, 1)
    for shareable in (False, True):
        scores = kgan.evaluate(sampler, drawn(300, 10, 0), n=300, shareable=shareable)
        assert (
            scores["quality"] == "fair" and "one kind of picture is scarce" in scores["findings"][0]
        )
        assert ("One kind of picture is scarce" in scores.html()) != shareable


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
    assert "cannot tell whether it copies" in scores["verdict"]


def test_bars_name_numbers_in_their_order_and_years_as_years():
    rows = pd.DataFrame({"year": [2009, 2007, 2008], "pay": [100_000, 900, 20_000]})
    assert [[bar[0] for bar in chart.bars] for chart in exhibits.charts(rows, rows, False)] == [
        ["2007", "2008", "2009"],
        ["900", "20,000", "100,000"],
    ]


@pytest.mark.slow
def test_five_noisy_training_rows_are_copying_and_few_held_out_rows_cannot_tell():
    copies = TRAINING.iloc[[*range(1, 6)] * 40].reset_index(drop=True)
    assert "Warning" in judged(copies.assign(fare=copies["fare"] + 0.01), HELD_OUT[:100])["verdict"]
    assert "cannot tell whether it copies" in judged(FRESH[:200], HELD_OUT[:20])["verdict"]


def test_the_range_of_chance_holds_fresh_samples_and_ties_count_half():
    random, inside = np.random.default_rng(0), []
    for _ in range(10):
        samples, held_out, *sets = random.normal(size=(4, 60, 3))
        found = nearness.share_nearer(samples, held_out, sets)
        far, *near = (
            np.linalg.norm(samples[:, None] - each, axis=2).min(1) for each in (held_out, *sets)
        )
        assert found["nearer_training"] == pytest.approx(np.mean(near < far), abs=0.01)
        low, high = found["nearer_training_by_chance"]
        inside.append(0.25 < low < found["nearer_training"] < high < 0.75)
    assert sum(inside) >= 9
    samples, held_out, training = random.integers(2, size=(3, 200, 2)).astype(float)
    assert nearness.share_nearer(samples, held_out, [training]) == {
        "nearer_training": 0.5,
        "nearer_training_by_chance": [0.5, 0.5],
    }


def test_one_odd_held_out_row_changes_no_score_much():
    odd = HELD_OUT[:200].copy()
    odd.loc[7, ["status", "land"]] = None
    odd.loc[8, "km"] = 1e6
    assert table_scores._of_pairs(odd, FRESH) == []
    (chart,) = exhibits.charts(odd[["km"]], FRESH[["km"]], False)
    assert len(chart.bars) == 12 and max(bar[1] for bar in chart.bars) < 0.4
    assert (
        nearness.ratio(np.ones(100), np.arange(100), np.array([1] * 99 + [1e6]))["copying_ratio"]
        == 1
    )
    points = np.vstack([small.blobs(), [[50, -80]]])
    assert np.abs(scatter(points, small.blobs()).axes[0].axis()).max() < 4


def test_a_few_real_rows_are_no_finding_beside_many_samples_and_more_count_by_degrees():
    def sizes(empty):
        real = pd.Series(np.arange(150.0), name="kg").mask(np.arange(150) < empty)
        made = pd.Series(np.arange(15_000) / 100, name="kg")
        return [each.size for each in table_scores._of_shares("kg", real, made)]

    assert sizes(1) == sizes(4) == [] and 0.3 < sizes(6)[0] < 1 < sizes(10)[0]


def test_a_shareable_verdict_gives_its_reason_without_the_rare_value():
    findings = [Finding(1.2, f"ward, {name}", True) for name in "ab"] + [Finding(0.4, "age")]
    shared, own = (
        verdict.of({"test_rows": [99], "on_training_data": True}, findings, each)
        for each in (True, False)
    )
    assert shared["quality"] == "poor" and own["findings"] == ["ward, b", "ward, a", "age"]
    assert len(shared["findings"]) == 2 and "too few real rows" in shared["findings"][0]


def test_combinations_that_no_real_row_has_need_no_rule_finder():
    def rows(seed):
        x = np.random.default_rng(seed).integers(4, size=(3000, 2))
        return pd.DataFrame({"a": x[:, 0], "b": x[:, 1]}).astype(str)

    real, fresh = (each[(each["a"] != "0") | (each["b"] != "1")] for each in map(rows, (0, 1)))
    assert table_scores._of_pairs(real, fresh) == []
    texts = [each.text for each in table_scores._of_pairs(real, rows(1))]
    assert any("% of samples combine a and b as no real row does" in each for each in texts)


def test_a_few_whole_numbers_are_classes_and_every_score_has_its_meaning():
    assert table_scores._are_classes(pd.Series([0.0, 1, 2]))
    assert not table_scores._are_classes(pd.Series([0.5, 1, 2]))
    every = {name: 0 for kind in modalities.ALL for name in kind.judge.described}
    assert len([*filter(None, verdict.meanings(every))]) == len(every) > 20


@pytest.mark.parametrize("held_out", [HELD_OUT, None], ids=["held out", "none"])
@pytest.mark.slow
def test_copying_leads_the_verdict_and_sets_its_colour(held_out):
    scores = judged(pd.concat([TRAINING[:300], FRESH[300:]]), held_out)
    assert scores["copies"] and scores["quality"] == "poor" and "verdict poor" in scores.html()
    assert scores["verdict"].startswith("Warning, it copies: 20% of samples")
    assert not judged(FRESH, held_out)["copies"]


def test_copies_of_arrays_are_counted_too_and_blurs_are_none():
    training, held_out = np.random.default_rng(0).normal(size=(2, 200, 60)).astype("float32")
    sampler = kgan.Sampler(kgan.networks.mlp_generator((60,), width=2))
    sampler.sample = lambda n, seed: training
    scores = kgan.evaluate(sampler, training=training, n=200)
    assert (scores["exact_copies"], scores["real_exact_copies"], scores["copies"]) == (1, 0, True)
    sampler.sample = lambda n, seed: np.random.default_rng(1).normal(0, 0.05, (200, 60))
    scores = kgan.evaluate(sampler, held_out, training=training, n=200)
    assert scores["copying_ratio"] < 0.8 and scores["quality"] == "poor" and not scores["copies"]


def test_a_shareable_report_shows_nothing_of_six_rows_that_repeat():
    people = pd.DataFrame(
        {"town": [f"Secret{each}" for each in "abcdef"], "pay": range(7001, 7997, 199)}
    )
    frame = pd.concat([people] * 50, ignore_index=True)
    table = kgan.data.read_table(frame, {"town": "category"})
    sampler = kgan.Sampler(kgan.networks.table_generator(table, width=2, depth=0), table.units)
    sampler.sample = lambda n, seed: frame[frame["town"] != "Secreta"]
    scores = kgan.evaluate(sampler, training=frame, n=250, shareable=True)
    assert scores["copies"] and not any(each in scores.html() for each in ("Secret", "7200"))


def test_a_table_that_is_all_stand_ins_is_poor():
    frame = pd.DataFrame({"group": ["treated", "control"] * 60, "ill": [*"abc"] * 40})
    table = kgan.data.read_table(frame)
    sampler = kgan.Sampler(kgan.networks.table_generator(table, width=2, depth=0), table.units)
    scores = kgan.evaluate(sampler, frame, n=120)
    assert (
        scores["quality"] == "poor" and "100% of real cells are too rare" in scores["findings"][0]
    )


def test_rows_that_are_equal_by_chance_are_no_copies_with_none_held_out():
    def rows(seed):
        x = np.random.default_rng(seed).integers(12, size=(1500, 3))
        return pd.DataFrame({"a": x[:, 0], "b": x[:, 0] * 12 + x[:, 1], "c": x[:, 2]})

    table = kgan.data.read_table(rows(0))
    sampler = kgan.Sampler(kgan.networks.table_generator(table, width=2, depth=0), table.units)
    sampler.sample = lambda n, seed: rows(1)
    scores = kgan.evaluate(sampler, training=rows(0), n=1500)
    assert scores["real_exact_copies"] == pytest.approx(scores["exact_copies"], abs=0.05)
    assert scores["exact_copies"] > 0.5 and not scores["copies"]
