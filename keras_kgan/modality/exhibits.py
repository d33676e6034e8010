"""What a report shows, as plain data. The browser draws it, so any script of any length is read."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from keras_kgan.modality import plots
from keras_kgan.scoring import inputs
from keras_kgan.scoring.findings import SEVERAL, Finding

_BARS, _MOST_CHARTS = 12, 200


class Chart(NamedTuple):
    """One column. Each bar is a label, its share of real rows, and its share of samples."""

    title: str
    bars: list[tuple[str, float, float]]


class Grid(NamedTuple):
    """A number from 0 to 1 for each pair of columns."""

    names: list[str]
    values: list[list[float]]


class Exhibit(NamedTuple):
    """A picture, a DataFrame, a list of charts or a grid."""

    caption: str
    content: Any
    is_private: bool = False


def _shown(value: Any, span: Any) -> str:
    if isinstance(value, pd.Timestamp):
        return value.isoformat(" ", "minutes")[: 10 if span > pd.Timedelta(days=20) else 16]
    digits = max(3 - int(np.floor(np.log10(span))), 0) if span else 6
    if digits > 8:
        return f"{value:z.4g}"
    # Four digits may be a year.
    grouping = "," if abs(value) >= 10_000 else ""
    text = f"{value:z{grouping}.{digits}f}"
    return text.rstrip("0").rstrip(".") if digits else text


def _labels(
    real: pd.Series, both: pd.Series, least: int, spell: Callable[[float], str] | None
) -> pd.Series:
    """A label for each cell of `both`, as a categorical in the order of the bars.

    It names only what `least` subjects share, and those are the index of `real`.
    """

    def shown(value: Any, span: Any) -> str:
        return spell(value) if spell else _shown(value, span)

    present = inputs.once_each(real).dropna()
    counts = present.value_counts()
    ordered = real.dtype.kind in "iufM" and len(present) > 0
    if ordered and len(counts) > _BARS:
        by_subject = present.groupby(level=0)
        lowest, highest = by_subject.min().sort_values(), by_subject.max().sort_values()
        fences = plots.fences(present)
        cut = min(max(least, len(lowest) // 200), max(len(lowest) // 2, 1))
        low, high = sorted([lowest.iloc[cut - 1], highest.iloc[-cut]])
        low, high = max(low, fences[0]), min(high, fences[1])
        edges = [low + (high - low) * step / _BARS for step in range(1, _BARS)]
        texts = [shown(edge, high - low) for edge in edges]
        between = [f"{a} to {b}" for a, b in itertools.pairwise(texts)]
        names = [f"below {texts[0]}", *between, f"from {texts[-1]}"]
        bins = sum((both >= edge).to_numpy(int) for edge in edges)
        labels = pd.Series(np.array(names)[bins], dtype=object)
    else:
        kept = counts[counts >= least].index[:_BARS]
        kept = kept.sort_values() if ordered else kept
        span = np.ptp(kept.to_series()) if ordered and len(kept) else 0
        span = span or (pd.Timedelta(0) if real.dtype.kind == "M" else 0)
        names = [shown(each, span) if ordered else str(each) for each in kept]
        labels = both.map(dict(zip(kept, names, strict=True))).astype(object).fillna("(others)")
    order = list(dict.fromkeys([*names, "(others)", "(missing)"]))
    return labels.where(both.notna(), "(missing)").astype(pd.CategoricalDtype(order))


def charts(
    real: pd.DataFrame,
    generated: pd.DataFrame,
    shareable: bool,
    spellings: Mapping[Any, Callable[[float], str]] | None = None,
) -> list[Chart]:
    """Each column's distribution, real beside generated. Some may have their own `spellings`."""
    found = []
    for name in real.columns[:_MOST_CHARTS]:
        both = pd.concat([real[name], generated[name]], ignore_index=True)
        labels = _labels(real[name], both, SEVERAL if shareable else 1, (spellings or {}).get(name))
        sides = labels[: len(real)], labels[len(real) :]
        one, other = (side.value_counts(normalize=True, sort=False) for side in sides)
        bars = [(key, one[key], other[key]) for key in one.index if one[key] or other[key]]
        found.append(Chart(str(name), bars))
    return found


def of_findings(findings: Sequence[Finding]) -> list[Exhibit]:
    """The real pictures that show what a finding means."""
    shown = [each for each in findings if each.picture]
    return [Exhibit(each.text.capitalize(), each.picture, True) for each in shown]
