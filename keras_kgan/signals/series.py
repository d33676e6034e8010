"""Reading one long series, or several recordings, from a table or an array."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from keras_kgan import _checks
from keras_kgan.core.feeding import labelling
from keras_kgan.reading import MAX_WINDOW, MIN_WINDOW
from keras_kgan.signals import clock, codec, missing, windows
from keras_kgan.signals.codec import SignalCodec
from keras_kgan.signals.columns import roles, words
from keras_kgan.signals.windows import Windows
from keras_kgan.tables import table
from keras_kgan.tables.io import files


def read_signals(
    source: Any,
    window: int,
    order: str | int | None = None,
    subject: str | int | None = None,
    labels: str | None = None,
    columns: Mapping[Any, str] | None = None,
    *,
    channels: Sequence[str] | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    first_year: int | None = None,
) -> Windows:
    """Reads a series with a row for each time step, and gives its windows for `fit`.

    No window spans two recordings, two labels, a gap in time or a run of missing cells.

    Args:
        source: What `read_table` takes, a pandas Series, or an array of (steps, channels).
        window: The steps in an example.
        order: The column with the time. By default, one of dates, or a rising one named like it.
        subject: The column that tells recordings apart. By default, any that is named as an ID.
        labels: The column with each row's label.
        columns: The kind `"omit"` leaves a column out, and `"number"` makes it a channel.
        channels: The channels' names, in order. By default they are all the other numbers.
        decimal: As for `read_table`, and so are `day_first`, `encoding`, `sheet` and `first_year`.

    Example:
    >>> import pandas as pd
    >>> days = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=100), "kwh": range(100)})
    >>> kgan.data.read_signals(days, window=7).shape
    (94, 7, 1)
    """
    _checks.whole("window", window, MIN_WINDOW, MAX_WINDOW)
    found = _opened(source, encoding, sheet)
    frame = found.frame
    asked = {files.own_name(name, frame): kind for name, kind in (columns or {}).items()}
    for name, kind in asked.items():
        _checks.one_of(f"columns.{name}", kind, ["omit", "number"])
    order, subject, labels = (
        name if name is None else files.own_name(name, frame) for name in (order, subject, labels)
    )
    unread = {subject, labels, *(name for name in asked if asked[name] == "omit")} - {order}
    read = found._replace(frame=frame[[name for name in frame if name not in unread]])
    parsed = table.parsed_columns(read, decimal, day_first, first_year)
    role = roles(frame, parsed, window, order, subject, asked)
    names = [*role.channels]
    if channels is not None:
        names = [files.own_name(name, pd.DataFrame(columns=names)) for name in channels]
    if not names:
        raise ValueError("The table has no column of numbers to learn, beside its time and keys.")
    codec.check_shape((window, len(names)))

    rows, is_cut, remarks = clock.timeline(role.recordings, role.clock, window)
    if role.keys:
        remarks.insert(0, f"Recordings: {role.recordings.max() + 1:,}, by {_listed(role.keys)}.")
    if role.others:
        remarks.append(f"Left out, since they are no measurements: {_listed(role.others)}.")
    # A text that stays for long, such as a place or an activity, marks a recording too.
    for name in (name for name in role.others if parsed[name].kind == "category"):
        changes = _changes(words(frame[name]).iloc[rows])
        is_cut |= changes & (changes.mean() < 1 / window)
    of_rows = None if labels is None else words(frame[labels]).iloc[rows]
    if of_rows is not None:
        is_cut |= _changes(of_rows)
    steps = np.stack([role.channels[name][rows] for name in names], axis=1)
    is_whole, is_usable, of_cells = missing.mend(steps, is_cut, names)
    if of_rows is not None and of_rows.hasnans:
        is_usable &= of_rows.notna().to_numpy()
        remarks.append(f"Rows with no label, which are left out: {of_rows.isna().sum():,}.")
    remarks += of_cells

    starts = _starts(is_cut, is_usable, (window, len(names)), remarks)
    texts = None if of_rows is None else labelling.as_texts(of_rows.iloc[starts], len(starts))
    made = Windows(steps, starts, window, texts, remarks)
    made.units = SignalCodec.fitted(made, steps[is_whole], [*map(str, names)])
    return made


def _changes(cells: pd.Series) -> np.ndarray:
    return np.diff(pd.factorize(cells, use_na_sentinel=False)[0], prepend=-1) != 0


def _starts(
    is_cut: np.ndarray, is_usable: np.ndarray, shape: tuple[int, int], remarks: list[str]
) -> np.ndarray:
    """The rows at which windows start. What is left out is added to the `remarks`."""
    stretches = np.where(is_usable, np.cumsum(is_cut | ~is_usable), -1)
    starts, lengths = windows.starts_within(stretches, *shape), np.bincount(stretches[is_usable])
    if len(starts) < 2:
        raise ValueError(
            f"The longest unbroken stretch has {lengths.max(initial=0):,} steps, too few for "
            f"windows of {shape[0]:,}. " + " ".join([*remarks, "Choose a shorter `window`."])
        )
    if unused := lengths[lengths < shape[0]].sum():
        remarks.append(f"Rows in stretches shorter than a window, which are left out: {unused:,}.")
    return starts


def _opened(source: Any, encoding: str | None, sheet: str | int | None) -> files.Source:
    if isinstance(source, np.ndarray):
        if source.ndim not in (1, 2):
            raise ValueError(
                f"`window` is for a series of (steps, channels), but the array has the shape "
                f"{source.shape}. If it holds signals of one length already, leave `window` out."
            )
        source = pd.DataFrame(source).add_prefix("x")
    if isinstance(source, pd.Series):
        source = source.to_frame("x0" if source.name is None else source.name)
    if isinstance(source, pd.DataFrame):
        if isinstance(source.index, pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex):
            source = source.rename_axis(source.index.name or "time")
        index = files.index_columns(source)
        source = source.reset_index(drop=True).assign(**index)
    files.check_readable(source, encoding)
    return files.opened(source, encoding, sheet)


def _listed(names: Sequence[Any]) -> str:
    return ", ".join(map(repr, names))
