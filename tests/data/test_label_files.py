"""Labels as people have them land on the right pictures, or are refused with the cause."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from keras_kgan import modalities, sources
from keras_kgan.core.sampling import labelled
from keras_kgan.images.folders import read_images
from keras_kgan.reading import DataSettings
from keras_kgan.training import earlier_readings

NUMBERS = range(1, 13)
TRUTH = ["café" if number <= 5 else "guinea pig" for number in NUMBERS]
PAIRS = list(zip(NUMBERS, TRUTH, strict=True))


def lines(pattern, pairs=PAIRS):
    return "".join(pattern.format(*pair) + "\n" for pair in pairs)


@pytest.fixture(autouse=True)
def pictures():
    """Each picture's grey level is its number."""
    Path("pictures/img").mkdir(parents=True)
    for number in NUMBERS:
        Image.new("L", (8, 8), number).save(f"pictures/img/{number}.png")


def loaded(text, name="labels.csv", encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return sources.load(DataSettings(source="pictures", labels=name))


def pairs_of(data):
    return sorted(zip(data.examples[:][:, 0, 0, 0].tolist(), data.labels.tolist(), strict=True))


@pytest.mark.parametrize(
    "text",
    [
        lines("{1}"),
        "label\n" + lines("{1}"),
        "animal\n" + lines("{1}"),
        "My pets\n\nLabel\n" + lines("{1}\n"),
        '"label"\n' + lines('"{1}"'),
        "label,\n" + lines("{1},"),
        ",label\n" + lines("{0},{1}"),
        lines("{1}").replace("é", "e\u0301", 1).replace("guinea", "Guinea", 1),
        "file,label\n" + lines("{}.png,{}", PAIRS[::-1]),
        lines("{}.png;{}", PAIRS[::-1]),
        lines("{1}\tC:\\data\\img\\{0}.PNG", PAIRS[::-1]),
        "id,animal\n" + lines("{},{}", PAIRS[::-1]),
        "Pets\nage,file,Class\n" + lines("{0}{0},{0}.png,{1}") + "3,gone.png,cat\n",
    ],
)
def test_each_label_lands_on_its_picture(text):
    assert pairs_of(loaded(text)) == PAIRS


def test_other_encodings_and_formats_give_the_same():
    assert pairs_of(loaded(lines("{1}"), "labels.txt", "cp1252")) == PAIRS
    spaced = loaded(lines("img/{0}.png {0}", PAIRS[::-1]), "labels.txt")
    assert spaced.labels.tolist() == [*map(str, NUMBERS)]
    frame = pd.DataFrame({"file": [f"{n}.png" for n in NUMBERS], "label": TRUTH})[::-1]
    frame.to_excel("labels.xlsx", index=False)
    assert pairs_of(sources.load(DataSettings(source="pictures", labels="labels.xlsx"))) == PAIRS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("label\n" + lines("{1}", PAIRS[1:]), "12 examples, but it has 11 labels"),
        (lines("{}.png,{}", PAIRS[1:]), "1 of 12 pictures have no label, such as img/1.png"),
        (lines("{}.png,{}") + "3.png,cat\n", "line 13 gives 3.png a second label"),
        (lines("{}.png,{}").replace("3.png,café", "3.png,"), "line 3 has no label"),
        (lines("{0}.png,{1},{1}s"), "2 columns could hold the labels"),
        (lines("a{}.jpg,{}"), "names files, such as a1.jpg, but the data has none"),
        ("", "it is empty"),
    ],
)
def test_what_is_ambiguous_names_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        loaded(text)


def test_dataset_json_is_read_or_refused():
    listing = Path("pictures/dataset.json")
    listing.write_text(json.dumps({"labels": [[f"img\\{n}.png", label] for n, label in PAIRS]}))
    assert read_images("pictures").labels.tolist() == TRUTH
    for text, cause in {
        '{"labels": [': "not valid JSON",
        '{"labels": [["img/1.png", [0.25, 4.5]]]}': "a whole number or a text",
        '{"labels": [["other/1.png", 3]]}': "names none of the pictures",
    }.items():
        listing.write_text(text)
        with pytest.raises(ValueError, match=cause):
            read_images("pictures")
        assert sources.load(DataSettings(source="pictures", labels=False)).labels is None


def test_vectors_are_no_labels_unless_they_are_one_hot():
    settings = DataSettings(source="pictures", labels="labels.npy")
    np.save("labels.npy", np.eye(2)[[0] * 5 + [1] * 7])
    assert sources.load(settings).labels.tolist() == ["0"] * 5 + ["1"] * 7
    np.save("labels.npy", np.random.default_rng(0).normal(size=(12, 2)))
    with pytest.raises(ValueError, match="not one-hot"):
        sources.load(settings)


def test_the_notice_shows_the_first_pairs():
    data = loaded(lines("{1}"))
    notice = modalities.of(data.units).remarks(data, DataSettings())[0]
    assert "img/1.png is café, img/2.png is café" in notice
    assert "img/12.png is guinea pig" in notice


def test_a_run_of_an_earlier_release_gets_the_order_and_the_labels_that_it_had():
    data, settings = loaded(lines('"{1}"')), DataSettings(source="pictures", labels="labels.csv")
    order, raw = [1, 10, 11, 12, *range(2, 10)], np.array([f'"{label}"' for label in TRUTH])
    units = labelled.for_prior(data.units, sorted(set(raw)))
    then = type(data)(np.array([np.full((8, 8, 1), n, np.uint8) for n in order]), units, raw)
    found = earlier_readings.matching(data, settings, units, then.fingerprint())
    assert pairs_of(found) == pairs_of(then)
    assert earlier_readings.matching(data, settings, units, "of other data") is data
