"""Files as other programs leave them, and as `fill` and `sample` write them."""

import bz2
import datetime
import gzip
import json
import uuid
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import openpyxl.chart
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
import small
import tensorflow as tf

import keras_kgan as kgan
from keras_kgan import sources
from keras_kgan.core.sampling.codecs import Codec
from keras_kgan.data import read_table
from keras_kgan.reading import DataSettings
from keras_kgan.tables.columnwise import filling
from keras_kgan.tables.io import files, workbook_writing
from keras_kgan.tables.io.source import Source

pytestmark = pytest.mark.filterwarnings("ignore:Column .* looks like")
PETS = pd.DataFrame({"pet": ["cat", "dog"] * 10, "kg": np.arange(20) + 0.5})


def fill(training, data, out):
    generator = kgan.networks.column_generator(read_table(training), width=4, depth=0)
    sampler = kgan.Sampler(generator, generator.layers[-1].units)
    tf.config.run_functions_eagerly(True)
    try:
        filling.fill_file(sampler, Path(data), Path(out), 0, DataSettings())
    finally:
        tf.config.run_functions_eagerly(False)


def workbook(rows, *merged):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save("in.xlsx")
    return book


def cells_of(path):
    return list(openpyxl.load_workbook(path).active.values)


@pytest.mark.parametrize("name", ["a.csv.gz", "a.CSV.bz2", "a.csv.zip", "a.zip", "parts", "by-pet"])
def test_compressed_files_and_folders_of_parts_are_read(name):
    text = PETS.to_csv(index=False).encode()
    if name.endswith("zip"):
        with zipfile.ZipFile(name, "w") as archive:
            archive.writestr("pets.csv", text)
            archive.writestr("__MACOSX/._pets.csv", "")
    elif "." in name:
        Path(name).write_bytes((gzip if name.endswith("gz") else bz2).compress(text))
    else:
        for part in (PETS[:10], PETS[10:]):
            part.to_parquet(name, index=False, partition_cols=["pet"] if name == "by-pet" else [])
        Path(name, "_SUCCESS").touch()
    found = sources.load(DataSettings(source=name)).examples.frame.sort_values("kg")
    assert found[["pet", "kg"]].to_numpy().tolist() == PETS.to_numpy().tolist()


def test_a_compressed_file_is_refused_if_cut_off_or_too_large(monkeypatch):
    content = gzip.compress(b"a,b\n" + b"1,2\n" * 10**5)
    Path("cut.csv.gz").write_bytes(content[:-20])
    with pytest.raises(ValueError, match=r"cut\.csv\.gz: .*ended before"):
        read_table("cut.csv.gz")
    Path("large.csv.gz").write_bytes(content)
    monkeypatch.setattr(files, "MAX_BYTES", 10**5)
    with pytest.raises(ValueError, match="past the limit"):
        read_table("large.csv.gz")


def test_fill_keeps_long_ids_and_columns_of_lists():
    ids, tags = [1234567890123456789 + each for each in range(19)] + [None], [["a"], []] * 10
    kg = [None, *PETS["kg"][1:]]
    pyarrow.parquet.write_table(pa.table({"parent_id": ids, "tags": tags, "kg": kg}), "in.parquet")
    with pytest.warns(UserWarning, match="'tags' holds lists or records, and is left out"):
        for out in ("out.parquet", "out.xlsx", "out.csv"):
            fill("in.parquet", "in.parquet", out)
    table = pyarrow.parquet.read_table("out.parquet").to_pydict()
    assert table["parent_id"][:19] == ids[:19] and table["tags"] == tags
    assert None not in table["kg"] + table["parent_id"] and len(set(table["parent_id"])) == 20
    assert [row[0] for row in cells_of("out.xlsx")[1:20]] == [*map(str, ids[:19])]
    assert pd.read_csv("out.csv", dtype=str)["parent_id"][:19].tolist() == [*map(str, ids[:19])]


def test_fill_gives_a_csv_files_cells_their_types_in_a_workbook(monkeypatch):
    Path("in.csv").write_text("pet;kg;zip;n;note\ncat;1,5;00501;3;'=1+1\ndog;;10001;;\n")
    fill(PETS, "in.csv", "out.xlsx")
    _, first, second = cells_of("out.xlsx")
    assert first == ("cat", 1.5, "00501", 3, "=1+1") and second[2:] == ("10001", None, None)
    assert 0 < second[1] < 20
    monkeypatch.setattr(workbook_writing, "MAX_ROWS", 1)
    with pytest.raises(ValueError, match="A sheet holds 1 rows"):
        fill(PETS, "in.csv", "out.xlsx")


def test_merged_cells_give_each_row_its_label_and_a_header_its_joined_names():
    head = [["Sales by region"], ["region", "sales", None], [None, "spring", "autumn"]]
    body = [["north", 1, 2], [None, 3, 4], ["south", 5, 6], [None, 7, 8]]
    workbook(head + body, "A1:C1", "A2:A3", "B2:C2", "A4:A5", "A6:A7")
    frame = read_table("in.xlsx").frame
    assert list(frame) == ["region", "sales spring", "sales autumn"]
    assert frame["region"].tolist() == ["north", "north", "south", "south"]
    workbook([["name", None, "age"], ["a", "b", 3], ["c", "d", 4], ["e", "f", 5]], "A1:B1")
    with pytest.raises(ValueError, match="'name' as columns 1 and 2"):
        read_table("in.xlsx")


def test_cells_that_are_merged_for_their_looks_change_nothing():
    rows = [
        [None, "Pets"],
        ["pet", "kg", None, "age"],
        [],
        ["cat", 4, None, 1],
        [],
        ["dog", 9, None, 2],
    ]
    workbook(rows, "B1:D1", "A2:A3", "B2:C3", "D2:D3", "A4:A5", "B4:C5", "D4:D5")
    expected = {"pet": ["cat", "dog"], "kg": [4, 9], "age": [1, 2]}
    assert read_table("in.xlsx").frame.to_dict("list") == expected


def test_pictures_beside_a_csv_file_are_no_table():
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("labels.csv", "a,b")
        archive.writestr("_DSC0001.JPG", "")
        archive.extractall("folder")
    assert files.format_of(Path("a.zip")) is files.format_of(Path("folder")) is None


def test_what_a_workbook_lacks_is_named():
    book = workbook([["a", "b"], [1, "=A2*2"], [2, "=A3*2"]])
    with pytest.raises(ValueError, match=r"the formula in B2 has no result.*save it"):
        read_table("in.xlsx")
    book.create_chartsheet("Plot").add_chart(openpyxl.chart.BarChart())
    book.save("in.xlsx")
    with pytest.raises(ValueError, match="'Plot' is a chart"):
        read_table("in.xlsx", sheet=1)
    with zipfile.ZipFile("in.xlsx") as whole, zipfile.ZipFile("torn.xlsx", "w") as torn:
        for name in whole.namelist():
            torn.writestr(name, whole.read(name)[: -200 if "worksheets" in name else None])
    Path("cut.xlsx").write_bytes(Path("in.xlsx").read_bytes()[:2000])
    for name in ("torn.xlsx", "cut.xlsx"):
        with pytest.raises(ValueError, match=f"{name}: it is damaged or cut off"):
            read_table(name)


def test_what_excel_cannot_hold_is_escaped_or_written_as_text():
    texts = ["two\r\nlines", "a\uffffb\x01c", "the word _x000D_ itself"]
    others = [uuid.UUID(int=1), datetime.datetime(1850, 1, 2), datetime.datetime(1950, 1, 2)]
    files.write_cells(Path("out.xlsx"), Source(pd.DataFrame({"text": texts, "other": others})))
    assert files.opened("out.xlsx").frame["text"].tolist() == texts
    assert [row[1] for row in cells_of("out.xlsx")[1:]] == [str(others[0]), "1850-01-02", others[2]]


@pytest.mark.filterwarnings("ignore:The .future.infer_string. option is deprecated")
def test_missing_text_stays_missing_where_str_is_no_type_of_its_own():
    frame = pd.DataFrame({"pet": ["cat", None] * 10}, dtype="string")
    config = small.untrained_rows(read_table(frame))[0].config()
    config["columns"][0]["dtype"] = "str"
    with pd.option_context("future.infer_string", False):
        column = Codec.from_config(json.loads(json.dumps(config))).columns[0]
        assert column.series(["cat", np.nan]).isna().tolist() == [False, True]
