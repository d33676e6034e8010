"""Reading a series, and the units of signals."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from keras_kgan import sources
from keras_kgan.core.sampling.codecs import Codec
from keras_kgan.data import read_signals
from keras_kgan.reading import DataSettings
from keras_kgan.signals import summaries
from keras_kgan.signals.codec import SignalCodec

RANDOM = np.random.default_rng(0)


def hourly(count=60):
    """Its `level` counts the hours, so a window is unbroken if that rises by one each step."""
    times = pd.date_range("2024-03-01", periods=count, freq="h")
    return pd.DataFrame({"time": times, "level": np.arange(count) + 0.5, "flow": 2.5})


def are_unbroken(windows):
    return (np.diff(windows[:][..., 0]) == 1).all()


@pytest.mark.parametrize(
    "save",
    [
        lambda frame: frame.to_csv("in.csv", index=False),
        lambda frame: frame.to_csv("in.csv"),
        lambda frame: frame[::-1].to_csv("in.csv", index=False),
        lambda frame: frame.sample(frac=1, random_state=0).to_csv("in.csv", index=False),
        lambda frame: frame.to_csv("in.csv", sep=";", decimal=",", date_format="%d.%m.%Y %H:%M"),
        lambda frame: Path("in.csv").write_text("Pump 7\n\n" + frame.to_csv(index=False) + ",,\n"),
        lambda frame: frame.assign(day=frame.time.dt.date, time=frame.time.dt.time).to_csv(
            "in.csv"
        ),
    ],
)
def test_a_file_gives_the_same_windows_however_it_was_saved(save):
    save(hourly())
    windows = read_signals("in.csv", 8)
    assert windows.units.names == ["level", "flow"]
    np.testing.assert_array_equal(windows[:], read_signals(hourly().set_index("time"), 8)[:])
    assert len(windows) == 53 and are_unbroken(windows)


def test_no_window_spans_a_gap_a_recording_or_a_label():
    gapped = read_signals(hourly().drop(index=30), 8)
    assert len(gapped) == 23 + 22 and are_unbroken(gapped) and "Gaps" in gapped.remarks[1]

    other = hourly(20).assign(level=lambda frame: frame.level + 100, pump="b")
    both = pd.concat([hourly().assign(pump="a"), other]).sort_values("time")
    with pytest.raises(ValueError, match=r"same 'time' as another.*`subject`"):
        read_signals(both, 8)
    for found in (
        read_signals(both, 8, subject="PUMP"),
        read_signals(both.rename(columns={"pump": "pump_id"}), 8),
    ):
        assert len(found) == 53 + 13 and are_unbroken(found)

    modes = ["Idle"] * 19 + ["idle "] + ["run"] * 39 + [None]
    labelled = read_signals(hourly().assign(mode=modes), 8, labels="mode")
    assert labelled.labels.tolist() == ["Idle"] * 13 + ["run"] * 32


def test_a_clock_that_starts_again_begins_a_recording():
    frame = pd.DataFrame({"t": np.r_[:30, :20] / 50, "level": np.r_[:30, 100:120]})
    windows = read_signals(frame, 8)
    assert len(windows) == 23 + 13 and are_unbroken(windows)


def test_weekends_are_no_gaps_in_working_days_and_an_uneven_clock_is_named():
    days = hourly().assign(time=pd.bdate_range("2024-03-01", periods=61).delete(9))
    assert len(read_signals(days, 8)) == 53
    uneven = hourly().assign(time=np.cumsum(RANDOM.uniform(0.6, 1.4, 60)))
    assert "uneven" in read_signals(uneven, 8).remarks[1]


def test_lone_missing_cells_are_filled_and_longer_runs_break_the_series():
    frame = hourly()
    frame.loc[10, "level"], frame.loc[20, "level"], frame.loc[40:43, "level"] = np.nan, -999, np.nan
    windows = read_signals(frame, 8)
    assert len(windows) == 33 + 9 and are_unbroken(windows)
    assert windows.units.channels[0]["low"] == 0.5
    assert "'level': 6. 2 are filled" in windows.remarks[-1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"window": 61}, "longest unbroken stretch has 60 steps"),
        ({"order": "levle"}, "no column 'levle'"),
        ({"columns": {"level": "omit", "flow": "omit"}}, "no column of numbers"),
        ({"columns": {"level": "category"}}, "cannot be 'category'"),
    ],
)
def test_errors_name_their_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        read_signals(hourly(), **{"window": 8} | options)


def test_windows_that_are_scored_share_no_step():
    series = RANDOM.normal(size=(2000, 2))
    data = sources.load(DataSettings(window=10), series)
    np.testing.assert_array_equal(data.some(1000).reshape(-1, 2), series)
    kept = summaries.without_overlaps(RANDOM.permutation(data.examples[:]))
    # A window may still share up to three steps with each neighbour.
    assert 150 < len(kept) < 2000 / 7 and len(summaries.without_overlaps(data.some(200))) == 200


@pytest.mark.parametrize(
    ("array", "kind"),
    [
        (RANDOM.random((9, 24, 6)), "signals"),
        (RANDOM.integers(0, 255, (9, 50, 3), np.uint8), "signals"),
        (30 * RANDOM.normal(size=(9, 100, 50)), "signals"),
        (RANDOM.integers(0, 255, (9, 32, 12), np.uint8), "images"),
        (RANDOM.random((9, 28, 28)), "images"),
        (RANDOM.random((9, 3, 2)), "points"),
        (RANDOM.random((9, 100, 50)), None),
        (30 * RANDOM.normal(size=(9, 28, 28)), None),
        (RANDOM.normal(size=(9, 6, 100)), None),
    ],
)
def test_an_array_is_taken_for_what_it_can_be_told_to_be(array, kind):
    if kind is None:
        with pytest.raises(ValueError, match=r"data\.kind"):
            sources.load(DataSettings(), array)
    else:
        assert sources.load(DataSettings(), array).units.modality == kind
    if kind != "points":
        assert sources.load(DataSettings(kind="signals"), array).units.modality == "signals"


def test_any_output_decodes_to_the_datas_range_grid_zeros_and_order():
    price = np.exp(np.cumsum(RANDOM.normal(0, 0.05, 4000))).round(2) + 0.5
    rain = np.where(RANDOM.random(4000) < 0.8, 0, RANDOM.exponential(3, 4000)).round(1)
    clock = 1.7e9 + RANDOM.integers(0, 1000, 4000)
    channels = price, price, price + RANDOM.random(4000).round(2), rain, 7 + 0 * rain, clock
    signals = np.stack([*channels, 5 * RANDOM.integers(0, 3, 4000)], 1).round(2).reshape(200, 20, 7)
    units = Codec.from_config(SignalCodec.fitted(signals).config())
    np.testing.assert_array_equal(units.decode(units.encode(signals))["samples"], signals)

    made = units.decode(3 * RANDOM.normal(size=(50, 33, 7)))["samples"].numpy().reshape(-1, 7)
    assert (made >= signals.min((0, 1))).all() and (made <= signals.max((0, 1))).all()
    assert (made[:, 0] == made[:, 1]).all() and (made[:, 2] >= made[:, 0]).all()
    assert (made == made.round(2)).all() and set(made[:, 6]) == {0, 5, 10}
    nearly = units.encode(signals) + 0.1 * RANDOM.normal(size=signals.shape)
    assert ((units.decode(nearly)["samples"][..., 3] == 0) == (signals[..., 3] == 0)).numpy().all()


def test_a_label_in_another_case_or_unicode_form_does_not_cut_a_recording():
    labels = ["caf\u00e9"] * 17 + ["cafe\u0301", "CAF\u00c9 ", "\uff43af\u00e9"]
    windows = read_signals(pd.DataFrame({"x": np.sin(range(20)), "at": labels}), 4, labels="at")
    assert list(windows.labels) == ["caf\u00e9"] * 17
