"""Whole histories of subjects, and their parents."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import keras_kgan as kgan
from keras_kgan import modalities
from keras_kgan.cli.main import run
from keras_kgan.data import read_table
from keras_kgan.serving import rest
from keras_kgan.serving.exported import ExportedSampler
from keras_kgan.tables import coding
from keras_kgan.tables.scoring import histories, people
from keras_kgan.tables.subjects import memory, parents
from keras_kgan.tables.subjects.memory import Past

pytestmark = pytest.mark.filterwarnings("ignore:Column .* looks like")


def shop(count=400, seed=0):
    """Customers, of whom a fifth never order, and their orders in no order.

    Each has a level of spending of their own. Gold ones order more often.
    """
    random = np.random.default_rng(seed)
    keys = [f"C{each:06}" for each in random.choice(10**6, count, replace=False)]
    customers = pd.DataFrame({"customer": keys, "tier": random.choice(["gold", "plain"], count)})
    customers["day"] = random.integers(1, 4, count)
    lengths = np.where(customers["tier"] == "gold", 6, 3) * (random.random(count) > 0.2)
    own = np.repeat(np.arange(count), lengths)
    gaps = pd.Series(random.choice([7, 14], len(own))).groupby(own)
    net = (random.normal(100, 20, count)[own] + random.normal(0, 4, len(own))).round(1)
    orders = pd.DataFrame(
        {
            "customer": customers["customer"].to_numpy()[own],
            "region": random.choice(["east", "west"], count)[own],
            "day": gaps.cumsum() - gaps.transform("first"),
            "net": net,
            "paid": (net * random.random(len(own))).round(1),
        }
    )
    return orders.sample(frac=1, random_state=0, ignore_index=True), customers


def test_the_summaries_of_the_past_are_plain_numpys_in_training_and_in_drawing():
    cells, gap = np.array([4.0, coding.MISSING, 7.0, 1.0, 5.0, 2.0]), coding.MISSING
    expected = {
        memory.LAST: [gap, 4, 4, 7, 1, gap],
        memory.MEAN: [gap, 4, 4, 5.5, 4, gap],
        memory.CHANGE: [gap, gap, gap, 3, 4.5, gap],
        memory.MISSING: [gap, 0, 1 / 2, 1 / 3, 1 / 4, gap],
    }
    at_once, pasts = Past.of_rows(cells, np.array([0] * 5 + [1]), True), [Past.blank(1)]
    for cell in cells[:4]:
        pasts.append(pasts[-1].after(tf.constant([cell]), True))
    for kind, values in expected.items():
        np.testing.assert_allclose(at_once.summary(kind), values)
        np.testing.assert_allclose([each.summary(kind)[0] for each in pasts], values[:5])


def test_the_score_of_histories_sees_rows_that_are_dealt_at_random():
    def lines(seed, is_dealt=False):
        orders = shop(seed=seed)[0]
        if is_dealt:
            orders["net"] = np.random.default_rng(0).permutation(orders["net"])
        return histories.lines(
            orders[["region", "day", "net"]], orders["customer"].factorize()[0], "day"
        )

    assert histories.judged(lines(0), lines(1), None)[0]["history_detection_auc"] < 0.57
    scores, findings = histories.judged(lines(0), lines(1, True), None)
    assert scores["history_detection_auc"] > 0.9 and "of net" in findings[0].text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": "day"}, "needs a `subject`"),
        ({"subject": "custmer"}, "Did you mean 'customer'"),
        ({"subject": "customer", "order": "region"}, "Name a number, a date or a time"),
        ({"subject": "customer", "order": "gappy"}, "3 rows have no 'gappy'"),
        ({"subject": "row"}, "No two rows have the same 'row'"),
        ({"subject": "customer", "recipe": "mmdgan-table"}, "Only the default recipe"),
        ({"parent": shop(20)[1]}, "name that too"),
        ({"subject": "customer", "parent": [shop(20)[1]] * 2}, "deeper or wider"),
        ({"subject": "customer", "parent": shop(20)[1][["tier"]]}, "no column 'customer'"),
        ({"subject": "customer", "parent": shop(20, seed=1)[1]}, "No row has a parent"),
    ],
)
@pytest.mark.filterwarnings("ignore:The rows seem")
def test_what_cannot_be_a_history_gets_a_message(options, message):
    orders = shop(20)[0]
    orders = orders.assign(row=range(len(orders)), gappy=orders["net"].mask(orders.index < 3))
    with pytest.raises(ValueError, match=message):
        kgan.train(orders, steps=1, **options)


def test_one_very_long_history_does_not_set_the_size_of_all():
    orders = shop(100)[0]
    regular = pd.DataFrame(
        {"customer": "C1", "region": "east", "day": range(10_000), "net": 9.5, "paid": 1.0}
    )
    table = read_table(pd.concat([orders, regular]), subject="customer", order="day")
    with pytest.warns(UserWarning, match="one has 10,000. Only the first 6"):
        generator = kgan.networks.column_generator(table, width=8)
    assert generator.output_shape == (None, 6, 6)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, (orders, customers) = tmp_path_factory.mktemp("shop"), shop()
    orphans = orders[:3].assign(customer="C-gone")
    pd.concat([orders, orphans]).to_csv(folder / "orders.csv", index=False)
    pd.concat([customers, customers[:2]]).to_csv(folder / "customers.csv", index=False, sep=";")
    with pytest.warns(UserWarning) as told:
        kgan.train(
            folder / "orders.csv",
            out=folder / "run",
            subject="customer",
            order="day",
            parent=folder / "customers.csv",
        )
    (folder / "told.txt").write_text("\n".join(str(each.message) for each in told))
    return folder


@pytest.fixture(scope="module")
def sampler(folder):
    return kgan.Sampler.from_preset(folder / "run")


@pytest.mark.slow
def test_orphans_and_repeated_keys_are_named_and_the_preset_holds_no_key_or_path(folder):
    told, stored = ((folder / each).read_text() for each in ("told.txt", "run/preset/preset.json"))
    assert "3 rows have no parent" in told and "'C-gone'" in told and "2 rows of the parent" in told
    assert str(folder) not in stored and not any(key in stored for key in shop()[1]["customer"])


@pytest.mark.slow
def test_histories_and_their_parents_are_like_the_data(sampler):
    orders, customers = sampler.sample(500, seed=3), sampler.parents(500, seed=3)
    real_orders, real_customers = shop()
    assert list(orders) == list(real_orders) and list(customers) == list(real_customers)
    assert customers["customer"].nunique() == 500 and set(orders["customer"]) < set(
        customers["customer"]
    )
    assert not set(customers["customer"]) & set(real_customers["customer"])
    own = orders.groupby("customer")
    lengths = own.size().reindex(customers["customer"], fill_value=0).to_numpy()
    assert 0.13 < np.mean(lengths == 0) < 0.27
    assert np.mean((lengths == np.where(customers["tier"] == "gold", 6, 3))[lengths > 0]) > 0.9
    assert (own["region"].nunique() == 1).all() and (own["day"].first() == 0).all()
    assert set(own["day"].diff().dropna()) == {7, 14} and (orders["paid"] <= orders["net"]).all()
    assert own["net"].std().mean() < 7 and own["net"].mean().std() > 15
    pd.testing.assert_frame_equal(sampler.sample(20, seed=3), orders[: lengths[:20].sum()])


@pytest.mark.slow
def test_only_constant_columns_can_be_chosen(sampler):
    where = {"region": "east", "tier": "gold", "parent.day": (2, None)}
    orders, customers = sampler.sample(50, where=where), sampler.parents(50, where=where)
    assert set(orders["region"]) == {"east"} and set(customers["tier"]) == {"gold"}
    assert set(customers["day"]) == {2, 3}
    with pytest.raises(ValueError, match=r"'net' changes within a history.*region, tier"):
        sampler.sample(1, where=["net>100"])
    with pytest.raises(ValueError, match="cannot fill"):
        sampler.fill(orders)


@pytest.mark.slow
def test_an_export_pads_each_subject_and_the_command_writes_files_that_join(sampler):
    exported = ExportedSampler(sampler.export("export"))
    body = {"signature_name": "where", "inputs": {"seeds": [1, 2, 3], "where": ["tier=plain"] * 3}}
    outputs = json.loads(rest.predict(exported, json.dumps(body).encode()))["outputs"]
    expected = sampler.from_seeds([1, 2, 3], {"tier": "plain"})
    assert np.shape(outputs["net"]) == (3, 6) and outputs["parent_tier"] == ["plain"] * 3
    rows = zip(outputs["net"], outputs["row_count"], strict=True)
    assert [cell for own, count in rows for cell in own[:count]] == expected["net"].tolist()
    body["inputs"]["where"][1] = "net>100"
    with pytest.raises(ValueError, match="changes within a history"):
        rest.predict(exported, json.dumps(body).encode())
    controls = modalities.of(exported.units).controls()
    assert [each["name"] for each in controls] == ["region", "tier", "parent.day"]
    assert run(["sample", "export", "--n=30", "--out=o.csv", "--parent-out=c.csv"]) == 0
    orders, customers = pd.read_csv("o.csv"), pd.read_csv("c.csv", sep=";")
    assert len(customers) == 30 and orders["customer"].isin(customers["customer"]).all()
    assert orders["net"].tolist() == sampler.sample(30)["net"].tolist()


@pytest.mark.slow
def test_the_verdict_scores_histories(folder):
    scores = kgan.evaluate(folder / "run", shop(seed=1)[0], parent=shop(seed=1)[1], n=400)
    assert scores["parents_scored_on"] == "held-out" and scores["parent_detection_auc"] < 0.65
    assert scores["history_detection_auc"] < 0.8 and "no sign of copying" in scores["verdict"]
    assert "membership_auc" in scores and scores["stored_values"]["customer"] == 0
    assert scores["copied_parents"] == 0


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*parent")
def test_a_run_goes_on_exactly_and_not_with_other_parents(folder, unoptimised, capsys):
    orders, customers = shop(60)
    orders.to_csv("orders.csv", index=False)
    customers.to_csv("customers.csv", index=False)
    command = ["train", "--data=orders.csv", "--subject=customer", "--parent=customers.csv"]
    command += ["--set=generator_optimizer.learning_rate=0.01", "--set=batches_per_call=3"]
    for out, steps in (("whole", 12), ("parts", 6), ("parts", 12)):
        assert run([*command, f"--out={out}", f"--steps={steps}"]) == 0
    whole, parts = (next(Path(out).glob("preset/*.npz")).name for out in ("whole", "parts"))
    assert whole == parts, "the names hold the weights' digests"
    customers.assign(tier="gold").to_csv("customers.csv", index=False)
    assert run([*command, "--out=parts", "--steps=15"]) == 2
    assert "other data" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore:.*no parent")
@pytest.mark.parametrize("spelling", ["{}.0", "{:03}"])
def test_keys_join_as_pandas_and_spreadsheets_save_them(spelling):
    rows = "".join(f"{spelling.format(key)},{key}\n" for key in (7, 7, 8, 120))
    Path("rows.csv").write_text(f"who,x\n{rows},1\n")
    table = read_table("rows.csv", subject="who")
    own = read_table(pd.DataFrame({"who": [120, 8, 7], "y": 1}), subject="who")
    assert parents.places(table, own).tolist() == [2, 2, 1, 0, -1]


def test_subjects_that_are_names_get_one_each():
    frame = pd.DataFrame({"surname": ["Smith", "Jones", "Brown"] * 2, "x": range(6)})
    column = read_table(frame, subject="surname").units.columns[0]
    drawn = column.decode(tf.zeros(600, tf.float64), tf.range(600, dtype=tf.int64))
    assert column.kind == "name" and column.collect_keys({"": drawn[""].numpy()}, set()).is_unique


def test_parents_that_are_copies_are_told_from_fresh_ones():
    real, fresh = (
        pd.DataFrame({"born": np.random.default_rng(seed).integers(10**5, size=100) / 10})
        for seed in (0, 1)
    )
    units = read_table(real).units
    shares = [people.copied_parents(units, each, real)["copied_parents"] for each in (real, fresh)]
    assert shares[0] > 0.95 and shares[1] < 0.05
