"""A private run takes nothing from one row: no header, kind, spelling, encoding or exit status."""

import collections
import datetime
import decimal
import io
import json
from pathlib import Path

import hypothesis
import hypothesis.strategies as st
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

import keras_kgan as kgan
from keras_kgan.cli.main import run
from keras_kgan.reading import DataSettings, PrivacySettings
from keras_kgan.tables.io import delimited
from keras_kgan.tables.private import budget, cells, describing, forms
from keras_kgan.tables.private import training as private
from keras_kgan.tables.private.opening import Opening

pytestmark = pytest.mark.filterwarnings("ignore:The table is too small", "ignore:No values")
RANDOM, ROWS = np.random.default_rng(0), 600
BASE = pd.DataFrame(
    {
        "town": RANDOM.choice(["north", "south"], ROWS),
        "age": RANDOM.integers(20, 80, ROWS),
        "weight": RANDOM.integers(50, 110, ROWS),
        "died": "",
    }
).to_csv(index=False)
DAYS = pd.Timestamp("2023-01-01") + pd.to_timedelta(RANDOM.integers(10**7 * 3, size=ROWS), "s")
AMOUNTS = RANDOM.uniform(1, 9000, ROWS)


@pytest.fixture(autouse=True)
def no_picture(monkeypatch):
    monkeypatch.setattr(private, "_draw_picture", lambda *arguments: None)


def opened(source, epsilon=8.0, **data):
    if isinstance(source, bytes):
        Path("t.csv").write_bytes(source)
        source = "t.csv"
    return Opening(source, DataSettings(**data), PrivacySettings(epsilon=epsilon), {}).opened()


def train(*more):
    few = ["--steps=1", "--set=model.generator.components=2"]
    return run(["train", "--data=t.csv", "--out=run", *few, *more])


@pytest.mark.parametrize(
    "row",
    [
        b"north,44,71,2024-03-17 04:12",
        b"north,44,71.125 kg,",
        b"north,044,71,",
        b"Z\xfcrich,44,71,",
        b"north,44,7l,",
        b'"north,44,71,',
        b"north;44;71;;;;;;;",
        b"north,44",
        b"town,age,weight,died",
        b"Total,99999,99999,",
        b"\0\xff\xfe",
    ],
)
def test_one_more_row_changes_nothing_that_is_not_measured(row):
    without, beside = opened(BASE.encode()), opened(BASE.encode() + row + b"\n")
    assert without[1:] == beside[1:]
    assert [column.kind for column in beside.columns] == [
        "category",
        "integer",
        "integer",
        "category",
    ]


@pytest.mark.parametrize("row", ["north,44,7l,", "north,,71.5,2024-03-17"])
def test_nor_does_the_type_that_it_gives_a_frames_column(row):
    without, beside = (opened(pd.read_csv(io.StringIO(BASE + each))) for each in ("", row))
    assert without[1:] == beside[1:]


def test_whole_numbers_are_the_same_if_noise_has_their_spelling_measured(monkeypatch):
    usual, kind_of = opened(BASE.encode()), describing._kind
    monkeypatch.setattr(describing, "_kind", lambda *a: kind_of(*a).replace("integer", "number"))
    assert opened(BASE.encode()).columns == usual.columns


TEXTS = st.text(alphabet='a1," ;\t\n\0', max_size=6)


@hypothesis.settings(derandomize=True, max_examples=200, deadline=None, database=None)
@hypothesis.given(
    st.lists(st.tuples(TEXTS, TEXTS), max_size=6), st.binary(max_size=8) | TEXTS.map(str.encode)
)
def test_any_line_adds_at_most_one_row_and_changes_no_other(rows, extra):
    def read(*some):
        frame = delimited.read_plainly(b"\n".join([b"x,y", *some]), None).frame
        return collections.Counter(map(tuple, frame.to_numpy()))

    rows = [(f"a{x}a", f"a{y}a") for x, y in rows]
    valid = pd.DataFrame(rows).to_csv(index=False, header=False).encode()
    beside = read(extra.replace(b"\n", b"").replace(b"\r", b""), valid)
    assert read(valid) == collections.Counter(rows)
    assert not read(valid) - beside and (beside - read(valid)).total() <= 1


@hypothesis.settings(derandomize=True, max_examples=300, deadline=None, database=None)
@hypothesis.given(st.text(alphabet="0129-/.,:e %TQhmd€²٣", max_size=14) | st.text(max_size=6))
def test_no_cell_is_an_error(text):
    assert forms.form_of(text, "date") in forms.Form
    for kind in ("number", "date", "time", "duration", "boolean"):
        assert isinstance(json.loads(forms.spellings_of(text, kind)), list)


def test_a_cell_of_many_lines_is_one_row():
    note = "\n".join(f"day {each},Secret" for each in range(400))
    frame = delimited.read_plainly(f'a,b\n1,"{note}"\n2,x\n'.encode(), None).frame
    assert frame.to_numpy().tolist() == [["1", note], ["2", "x"]]


ODD_CELLS = [
    *(datetime.timedelta.max, datetime.datetime.max, decimal.Decimal("sNaN"), 10**5000),
    *("5 ſec", np.timedelta64(3, "Y"), [1, None], float("inf")),
]


@pytest.mark.parametrize("usual", [1.5, "1h 20m", DAYS[0], "north"], ids=str)
def test_cells_that_libraries_fail_on_change_no_other(usual):
    frame = pd.DataFrame({"x": pd.Series([usual] * ROWS + ODD_CELLS, dtype=object), "y": "a"})
    (column, _), alone = opened(frame).columns, opened(frame[:ROWS]).columns[0]
    assert column == alone
    assert (
        cells.read(column, frame["x"])[:ROWS].tolist()
        == cells.read(column, frame["x"][:ROWS]).tolist()
    )


def test_nor_do_those_of_a_parquet_folder():
    def written(name, odd):
        table = {
            "at": pa.array(
                [10**15] * ROWS + [253402300799 * 10**6] * odd, pa.timestamp("us", "Europe/Berlin")
            ),
            "day": pa.array([19_000] * ROWS + [2**31 - 1] * odd, pa.date32()),
            "list": [[1, 2]] * ROWS + [[1, None]] * odd,
            "site": ["01"] * ROWS + ["x1"] * odd,
        }
        pyarrow.parquet.write_to_dataset(pa.table(table), name, partition_cols=["site"])
        table = opened(name)
        return table.columns, [
            collections.Counter(each).most_common(1) for each in table.curator._cells
        ]

    assert written("without", 0) == written("beside", 1)


def test_a_file_in_another_encoding_and_mixed_units_are_named():
    content = ("x,y\n" + "Köln,1 kg\nBonn,2 lb\n" * ROWS).encode("cp1252")
    with pytest.raises(ValueError, match=r"data\.encoding=cp1252"):
        opened(content)
    with pytest.raises(ValueError, match="mixes the units kg and lb"):
        opened(content, encoding="cp1252")


def test_a_common_third_answer_is_kept_and_words_among_numbers_are_told():
    frame = pd.DataFrame(
        {"Case ID": "a", "Star Rating": [*"012", "many"], "x": ["Yes", "No", "No", "Unsure"]}
    )
    with pytest.warns(UserWarning, match="of the cells of 'Star Rating' are no number"):
        assert opened(pd.concat([frame] * 300), subject=False).columns[2].kind == "category"


def test_one_column_settles_the_decimal_mark_of_another():
    content = ("x;y\n" + "68,9;3,142\n" * ROWS).encode()
    assert [column.decimals for column in opened(content).columns] == [1, 3]


@pytest.mark.parametrize(
    ("kind", "texts"),
    [
        ("integer", [f"{each:,.0f} kg" for each in AMOUNTS]),
        ("number", [f"{each:.2f}" for each in AMOUNTS]),
        ("number", [f"${each:,.2f}" for each in AMOUNTS]),
        ("number", [f"{each:,.2f} €".translate({44: ".", 46: ","}) for each in AMOUNTS]),
        ("number", [*map(str, AMOUNTS)]),
        ("date", DAYS.strftime("%Y-%m-%d")),
        ("date", DAYS.strftime("%d/%m/%Y %H:%M")),
        ("date", [f"{each.month}/{each.day}/{each.year}" for each in DAYS]),
        ("date", DAYS.strftime("%d %b %Y")),
        ("time", DAYS.strftime("%H:%M")),
        ("duration", [f"{each.hour}h {each.minute}m" for each in DAYS]),
        ("boolean", ["YES", "NO", "NO"] * 200),
        ("category", ["00501", "10001", "20002"] * 200),
    ],
    ids=lambda each: each if isinstance(each, str) else each[0],
)
def test_kinds_and_spellings_come_through_the_budget(kind, texts):
    table = opened(pd.DataFrame({"x": texts, "y": "a"}).to_csv(index=False).encode())
    column, series = table.columns[0], pd.Series(list(texts))
    assert column.kind == kind and 0 < table.curator.budget.spent < 0.2 * table.curator.budget.rho
    values = cells.read(column, series)
    assert [column.spell(each) if column.dimension else each for each in values] == list(texts)


def test_what_can_be_read_two_ways_names_its_setting():
    content = ("x;y\n" + "01/02/2024;1.234\n" * ROWS).encode()
    with pytest.raises(ValueError, match=r"Set data\.day_first"):
        opened(content)
    with pytest.raises(ValueError, match=r"Set data\.decimal"):
        opened(content, day_first=True)
    x, y = opened(content, day_first=False, decimal=",").columns
    assert (x.spelling.date, y.kind) == ("%m/%d/%Y", "integer")


@pytest.mark.parametrize(
    "first",
    [
        "Secret,north,HIV,47",
        "Zelda Secretan,Oban,HIV,none",
        "Secret,Oban,HIV,",
        "Secret",
        "Secret,north,flu,none",
        "Secret,Oban,HIV,1975",
        "Secret,,,",
        "Secret,north,HIV,none",
    ],
)
def test_a_first_line_that_is_no_header_is_refused_and_not_shown(first, capsys):
    rows = "".join(
        f"u{i},{'north' if i % 2 else 'south'},{'flu' if i % 3 else 'cold'},{1940 + i % 60}\n"
        for i in range(ROWS)
    )
    Path("t.csv").write_text(f"{first}\n{rows}")
    assert train("--epsilon=4") == 2
    said = capsys.readouterr()
    assert "first line" in said.err and "Secret" not in said.err + said.out
    assert not Path("run").exists()


def test_blank_lines_and_a_gap_in_the_first_row_do_not_move_the_header():
    content = BASE.replace("died\n", "died\nSecret,NA,NA,\n").replace("\n", "\r\r\n").encode()
    assert [column.name for column in opened(content).columns] == ["town", "age", "weight", "died"]
    assert list(kgan.data.read_table("t.csv").kinds) == ["town", "age", "weight", "died"]


def visits(key):
    keys = [f"P{each // 3:04}" for each in range(1500)] + ["P0999"] * 150
    return pd.DataFrame({key: keys, "diagnosis": ["flu", "cold"] * 750 + ["Secret"] * 150})


def test_people_are_protected_if_the_header_names_their_key(capsys):
    visits("patient_id").to_csv("t.csv", index=False)
    assert train("--epsilon=1") == 0
    assert "Secret" not in "".join(path.read_text() for path in Path("run").rglob("*.json"))
    assert "one patient_id, with one row each" in capsys.readouterr().err


@pytest.mark.parametrize("key", ["x", "login", "id"])
def test_otherwise_the_run_stops_until_it_is_told_the_unit(key):
    for settings in ({}, {"columns": {key: "omit"}}):
        with pytest.raises(ValueError, match=f"--subject {key}"):
            opened(visits(key), 1.0, **settings)
    assert opened(visits(key), subject=False).subject is None
    assert opened(visits(key), subject=key, columns={key: "omit"}).subject == key
    assert opened(visits(key).drop_duplicates(key)).subject is None


def test_a_key_counts_in_an_index_beside_a_template_and_beside_another_key():
    frame = visits("patient_id")
    assert opened(frame.set_index("patient_id")).subject == "patient_id"
    Path("template.csv").write_text("diagnosis\nflu\ncold\n")
    privacy = PrivacySettings(epsilon=1, template="template.csv")
    table = Opening(frame, DataSettings(), privacy, {}).opened()
    assert table.subject == "patient_id" and len(table.columns) == 1
    with pytest.raises(ValueError, match="by 'login' or 'doctor_id'"):
        opened(visits("login").assign(doctor_id=range(1650)))


def tail(noise, least):
    """The chance that a discrete Gaussian is at least so large, summed term by term."""
    values = np.arange(-int(40 * noise) - 40, int(40 * noise) + 41)
    weights = np.exp(-(values**2) / (2 * noise**2))
    return weights[values >= least].sum() / weights.sum()


@pytest.mark.parametrize("epsilon", [0.1, 1, 16, 1000])
@pytest.mark.parametrize("delta", [1e-5, 1e-15])
@pytest.mark.parametrize("rows", [1, 3])
def test_a_persons_own_category_is_told_less_often_than_delta(epsilon, delta, rows):
    own = budget.Budget(epsilon, delta, rows, {}, lambda: None)
    own.common_texts("a", own.rho, 1, dict)
    entry = own.record["a"]
    for count in range(1, rows + 1):
        chance = rows // count * tail(entry["scale"], entry["threshold"] - count)
        assert chance <= entry["delta"] <= delta / 2


def test_a_count_at_the_threshold_is_the_lowest_that_is_told():
    own = budget.Budget(1000, 1e-5, 1, {}, lambda: None)
    least = budget.threshold(own.noise(own.rho), 1, 0.5e-5)
    told = own.common_texts("a", own.rho, 1, lambda: {"at": least, "below": least - 1, "\0": 9})
    assert told.answer == {"at": least, "\0": 9}


def test_a_finished_run_says_that_it_read_nothing(capsys):
    Path("t.csv").write_text(BASE)
    assert train("--epsilon=1", "--delta=1e-15") == 0 and "Trained" in capsys.readouterr().out
    assert json.loads(Path("run/recipe.json").read_text())["data"]["source"] == "t.csv"
    Path("t.csv").unlink()
    assert run(["train", "--out=run"]) == 0
    said = capsys.readouterr()
    assert said.out.startswith("Read nothing") and "new folder" in said.err
