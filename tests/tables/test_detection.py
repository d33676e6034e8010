"""Columns that look like IDs, people or free text, and those that only seem to."""

import itertools

import faker
import numpy as np
import pandas as pd
import pytest
from faker.providers.address import en_US

from keras_kgan.data import read_table

pytestmark = pytest.mark.filterwarnings("ignore:Column .* looks like")
RANDOM = np.random.default_rng(0)
faker.Faker.seed(0)
MEASUREMENTS = RANDOM.integers(400, size=300)
COLOURS, GOODS = ["Plum", "Navy", "White", "Olive", "Ruby"], ["Vase", "Crate", "Lamp", "Kettle"]
PRODUCTS = [" ".join(each) for each in itertools.product(COLOURS, GOODS)] * 6
SHADES = ["Alice", "Ruby", "Olive", "Amber", "Rose", "Hazel", "Jade", "Scarlet"]
SENTENCES = [f"ask again in week {each}" for each in range(60)]


@pytest.mark.parametrize(
    ("name", "kind", "values"),
    [
        *((name, "integer", MEASUREMENTS) for name in ("thyroid", "steroid", "NO", "index")),
        ("platelet number", "integer", MEASUREMENTS),
        ("mobile_revenue", "integer", RANDOM.integers(10**8, 10**9, 300)),
        ("cell_volume", "integer", RANDOM.integers(10**6, 10**8, 300)),
        ("x", "integer", range(18, 81)),
        ("Year", "integer", range(1429, 1711)),
        ("takings", "integer", (10**8 * RANDOM.pareto(2, 30).clip(0, 8)).astype(int) + 10**8),
        ("townid", "category", [*map(str, range(20))] * 9),
        ("week", "category", ["Jan 25 Feb 1", "Feb 22 Mar 1"] * 9),
        ("age", "integer", range(101)),
        ("product_name", "category", PRODUCTS),
        ("x", "category", PRODUCTS),
        ("name", "category", en_US.Provider.countries[:150] * 6),
        (
            "team code",
            "category",
            ["".join(each) for each in itertools.permutations("NYCLA", 3)] * 6,
        ),
        ("answer", "category", ["yes", "no"] * 100 + SENTENCES[:3]),
        ("section", "category", ["7.1", "7.2", "7.10", "8.1"] * 9),
        ("price", "number", ["2.5", "2.50", "3", "9.99"] * 9),
        ("platelet number", "integer", RANDOM.normal(250_000, 40_000, 300).astype(int)),
        ("price", "number", ["7.1", "7.10", "7.05", "8.1"] * 9),
        ("mobile", "integer", RANDOM.lognormal(16, 1.2, 300).astype(int) // 1000 * 1000 + 10**6),
        ("phone bill", "integer", (10 ** RANDOM.uniform(6, 9, 300)).astype(int)),
        ("x", "category", [f"{a} {b}" for a in SHADES for b in ("Red", "Blue", "Green")] * 9),
        ("date", "integer", [800102 + 100 * m + d for m in range(12) for d in range(25)]),
        ("x", "category", [f"{y}{q}" for y in range(2010, 2020) for q in ("", "Q1", "Q2")] * 9),
        # These must not be stored.
        ("comment", "text", SENTENCES),
        ("subject", "id", [*map(str, range(100, 140)), "207a"] * 3),
        ("team", "name", [faker.Faker().name() for _ in range(100)]),
        ("chart_number", "id", np.repeat(RANDOM.integers(10**4, 10**7, 100), 3)),
        ("participantid", "id", np.repeat(range(100), 3)),
        ("phone_primary", "phone", np.repeat(RANDOM.integers(6 * 10**9, 10**10, 100), 3)),
        ("patientid", "id", MEASUREMENTS),
        ("Patient No.", "id", MEASUREMENTS),
        ("ref", "id", np.repeat(RANDOM.integers(10**6, 10**7, 100), 3)),
        ("index", "id", range(300)),
        ("mobile number", "phone", RANDOM.integers(7 * 10**9, 8 * 10**9, 300)),
        ("x", "name", [faker.Faker().name() for _ in range(100)]),
        ("assessor", "text", ["".join(each) for each in itertools.permutations("NYCLA", 3)]),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_header_counts_only_if_the_values_agree(name, kind, values):
    pd.DataFrame({name: values, "other": RANDOM.random(len(values))}).to_csv("in.csv", index=False)
    table = read_table("in.csv")
    assert table.kinds[name] == kind
    assert kind != "category" or set(table.frame[name]) == set(values)


def test_the_notice_gives_the_reason():
    with pytest.warns(UserWarning, match="'id', since no two rows have the same number"):
        read_table(pd.DataFrame({"x": range(100)}))
