"""Histories keep the calendar, and their parents agree with them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import keras_kgan as kgan
from keras_kgan.data import read_table
from keras_kgan.tables import coding, reading
from keras_kgan.tables.scoring import families
from keras_kgan.tables.subjects.totals import Total
from keras_kgan.tables.table import Table

pytestmark = pytest.mark.filterwarnings("ignore:Column .* looks like")
DAY = pd.Timedelta(days=1)


def shop(seed=0, count=300):
    """Orders on weekdays from 9 to 5, which ship in 1 to 4 days. Late joiners have none."""
    random, days = np.random.default_rng(seed), pd.bdate_range("2023-01-02", periods=500)
    joined = random.integers(0, 480, count)
    own = np.repeat(np.arange(count), random.integers(1, 6, count) * (joined < 380))
    day = days[joined[own] + pd.Series(random.integers(1, 20, len(own))).groupby(own).cumsum()]
    orders = pd.DataFrame(
        {
            "customer": [f"C{each:04}" for each in own],
            "at": day + pd.to_timedelta(random.integers(9 * 60, 17 * 60, len(own)), "min"),
            "shipped": day + random.integers(1, 5, len(own)) * DAY,
            "amount": random.integers(500, 20_000, len(own)) / 100,
        }
    ).sort_values("at")
    orders["order_id"] = [f"ORD-{100_000 + each}" for each in range(len(orders))]
    customers = pd.DataFrame(
        {"customer": [f"C{n:04}" for n in range(count)], "joined": days[joined]}
    )
    return orders, customers.join(totals_of(orders, customers), on="customer")


def totals_of(orders, customers):
    own = orders.groupby("customer")
    found = {"orders": own.size(), "spent": own["amount"].sum().round(2)}
    found = pd.DataFrame(found).reindex(customers["customer"], fill_value=0)
    return found.assign(latest=own["at"].max().dt.normalize())


def joined(orders, customers):
    table = read_table(orders, subject="customer", order="at")
    return reading.joined(table, customers, kgan.reading.DataSettings(subject="customer"), None)


def untrained(table):
    generator = kgan.networks.column_generator(table, width=4, depth=0)
    return kgan.Sampler(generator, generator.layers[-1].units)


@pytest.mark.slow
def test_even_an_untrained_generator_keeps_hours_delays_lengths_and_totals(unoptimised):
    real_orders, real_customers = shop()
    sampler = untrained(joined(real_orders, real_customers))
    orders, customers = sampler.sample(400), sampler.parents(400)
    assert set(orders["at"].dt.day_of_week) == set(range(5))
    assert set(orders["at"].dt.hour) == set(range(9, 17))
    assert set((orders["shipped"] - orders["at"].dt.normalize()).dt.days) == {1, 2, 3, 4}
    assert orders.groupby("customer")["at"].diff().dropna().between(DAY / 2, 28 * DAY).all()
    assert (
        orders["order_id"].is_unique and not orders["order_id"].isin(real_orders["order_id"]).any()
    )
    assert (
        orders.sort_values("at")["order_id"]
        .rank()
        .corr(pd.Series(range(len(orders)), orders.sort_values("at").index))
        > 0.999
    )

    expected = totals_of(orders, customers).reset_index(drop=True)
    pd.testing.assert_frame_equal(customers[list(expected)], expected, check_dtype=False)
    assert customers["orders"].mean() == pytest.approx(real_customers["orders"].mean(), rel=0.12)
    assert (orders.merge(customers).eval("at > joined")).all()
    with pytest.raises(ValueError, match="follows from its rows"):
        sampler.sample(1, where="spent>100")


@pytest.mark.slow
def test_hourly_histories_are_whole():
    days = pd.Timestamp("2024-01-01") + np.random.default_rng(0).integers(300, size=150) * DAY
    times = [day + pd.Timedelta(hours=hour) for day in days for hour in range(18, 30)]
    frame = pd.DataFrame(
        {"patient": np.repeat([f"P{n:04}" for n in range(150)], 12), "time": times}
    )
    settings = {"model.generator.width": 32, "batch_size": 128}
    made = kgan.train(frame, subject="patient", order="time", steps=400, settings=settings).sample(
        200
    )
    own = made.groupby("patient")["time"]
    assert (own.size() == 12).all() and (own.diff().dropna() == pd.Timedelta(hours=1)).all()
    assert (own.first().dt.hour == 18).mean() > 0.9


@pytest.mark.parametrize("how", ["size", "sum", "mean", "first", "last", "min", "max"])
def test_a_total_is_what_pandas_gives(how):
    cells = np.array([[coding.MISSING, 2.5, 0.25, 4.0, 99], [7, 99, 99, 99, 99], [99] * 5])
    has_row = np.arange(5) < np.array([[4], [1], [0]])
    found = Total(1, how, 0, 0.01, -1.0).in_graph(tf.constant(cells), tf.constant(has_row))
    expected = [
        pd.Series(each).groupby([0] * len(each)).agg(how)[0]
        for each in ([np.nan, 2.5, 0.25, 4], [7])
    ]
    assert found.numpy().tolist() == [*expected, -1]


def test_the_verdict_sees_parents_that_disagree_with_their_rows():
    units = untrained(real := joined(*shop())).units

    def judged(orders, customers):
        made = Table(orders, units, parents=Table(customers, units.parent))
        return families.judged(units, units.adopted(real), made, None)

    orders, customers = shop(seed=1)
    scores, findings = judged(orders, customers)
    assert not findings and not scores["broken_parent_rules"]
    scores, findings = judged(orders, customers.assign(spent=customers["spent"].to_numpy()[::-1]))
    assert scores["joined_detection_auc"] > 0.75
    assert any("spent is the sum of the amount" in f.text and f.size > 1 for f in findings)


def test_a_day_follows_a_timestamp_in_a_flat_table_too(unoptimised):
    orders = shop()[0][["at", "shipped"]]
    orders.loc[orders.index[::5], "shipped"] = None
    orders.to_csv(Path("orders.csv"), index=False)
    made = untrained(read_table("orders.csv")).sample(400)
    assert set((made["shipped"] - made["at"].dt.normalize()).dt.days.dropna()) == {1, 2, 3, 4}
    assert made["shipped"].isna().mean() == pytest.approx(0.2, abs=0.07)
