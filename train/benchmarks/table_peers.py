"""Trains a peer with its own defaults, writes its rows, and prints the seconds that
training took.
"""

import sys
import time
from collections.abc import Callable

import numpy as np
import pandas as pd

Draw = Callable[[int], pd.DataFrame]


def mostlyai(frame: pd.DataFrame) -> Draw:
    from mostlyai.engine import TabularARGN

    model = TabularARGN(random_state=0)
    model.fit(frame)
    return model.sample


def mostlyai_histories(frame: pd.DataFrame, subject: str) -> Draw:
    """A flat model of the constant columns, and a sequential one given those."""
    from mostlyai.engine import TabularARGN

    is_constant = frame.groupby(subject).nunique(dropna=False).max() == 1
    constant = list(is_constant.index[is_constant])
    context = frame[[subject, *constant]].drop_duplicates(subject)
    draw_context = mostlyai(context[constant].reset_index(drop=True))
    model = TabularARGN(
        tgt_context_key=subject, ctx_data=context, ctx_primary_key=subject, random_state=0
    )
    model.fit(frame.drop(columns=constant))

    def draw(count: int) -> pd.DataFrame:
        subjects = draw_context(count).assign(**{subject: range(count)})
        return model.sample(ctx_data=subjects).astype({subject: int}).merge(subjects, on=subject)

    return draw


def _completed(frame: pd.DataFrame, fit: Callable[[pd.DataFrame, list[str]], Draw]) -> Draw:
    """For a peer that takes no missing cells and no dates: each gap gets a flag, as SDV does it."""
    dated = list(frame.select_dtypes("datetime"))
    frame = frame.assign(**{name: frame[name].astype("int64") // 10**9 for name in dated})
    numbers = frame.select_dtypes("number")
    gappy = list(numbers.columns[numbers.isna().any()])
    flags = {f"{name} missing": frame[name].isna().astype(str) for name in gappy}
    whole = frame.fillna(numbers.median()).fillna("(missing)").assign(**flags)
    discrete = [n for n in whole if whole[n].dtype.kind not in "if" or whole[n].nunique() <= 10]
    draw = fit(whole, discrete)

    def restored(count: int) -> pd.DataFrame:
        rows = draw(count).astype(whole.dtypes.map(lambda d: float if d.kind in "if" else object))
        gaps = {name: rows[name].mask(rows[f"{name} missing"] == "True") for name in gappy}
        hours = {name: pd.to_datetime(rows[name], unit="s").dt.round("h") for name in dated}
        return rows.assign(**gaps, **hours).replace("(missing)", np.nan)[frame.columns]

    return restored


def arfpy(frame: pd.DataFrame) -> Draw:
    np.in1d = np.isin  # It calls a name that NumPy has dropped.
    from arfpy import arf

    def fit(whole: pd.DataFrame, discrete: list[str]) -> Draw:
        model = arf.arf(whole.astype(dict.fromkeys(discrete, "category")), n_jobs=-1)
        model.forde()
        return model.forge

    return _completed(frame, fit)


def ctgan(frame: pd.DataFrame) -> Draw:
    from ctgan import CTGAN

    def fit(whole: pd.DataFrame, discrete: list[str]) -> Draw:
        model = CTGAN()
        model.fit(whole, discrete)
        return model.sample

    return _completed(frame, fit)


def main(peer: str, path: str, count: str, out: str, subject: str | None = None) -> None:
    np.random.seed(0)
    frame = pd.read_csv(path)
    if "time_hour" in frame:
        frame["time_hour"] = pd.to_datetime(frame["time_hour"], utc=True).dt.tz_localize(None)
    started = time.monotonic()
    peers = {"mostlyai": mostlyai, "arfpy": arfpy, "ctgan": ctgan}
    draw = mostlyai_histories(frame.copy(), subject) if subject else peers[peer](frame.copy())
    seconds = time.monotonic() - started
    # A peer may ignore the data's precision, which alone would give its rows away.
    decimals = {
        name: next((d for d in range(16) if frame[name].round(d).equals(frame[name])), 16)
        for name in frame.select_dtypes("number")
    }
    draw(int(count)).round(decimals).to_csv(out, index=False)
    print(seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
