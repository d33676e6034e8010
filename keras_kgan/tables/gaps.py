"""How far two tables differ, column by column."""

import numpy as np
import pandas as pd


def column_gaps(real: pd.DataFrame, generated: pd.DataFrame) -> dict[str, float]:
    """For each column, the share of rows that one table has elsewhere than the other, from 0 to 1.

    For numbers and dates it is the Kolmogorov–Smirnov distance, with missing cells last. For the
    rest it is the total variation distance.
    """
    gaps = {}
    for name in generated:
        ordered = real[name].dtype.kind in "iufM"
        first, second = (_shares(frame[name], ordered) for frame in (real, generated))
        excess = first.sub(second, fill_value=0).sort_index()
        gap = excess.cumsum().abs().max() if ordered else excess.abs().sum() / 2
        gaps[str(name)] = float(np.round(gap, 6))
    return gaps


def _shares(column: pd.Series, ordered: bool) -> pd.Series:
    if not ordered:
        return column.astype(object).fillna("").map(str).value_counts(normalize=True)
    if column.dtype.kind == "M":
        column = (column.dt.tz_localize(None) - pd.Timestamp(0)).dt.total_seconds()
    return column.astype(float).fillna(np.inf).value_counts(normalize=True)
