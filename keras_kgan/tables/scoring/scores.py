"""How far samples differ from a real table, and where."""

import itertools
from typing import Any

import numpy as np
import pandas as pd

from keras_kgan.metrics import detection
from keras_kgan.metrics.detection import independent_rows
from keras_kgan.metrics.findings import SEVERAL, Finding
from keras_kgan.tables.rules.search import Search
from keras_kgan.tables.rules.variables import of_columns
from keras_kgan.tables.schema import TableUnits
from keras_kgan.tables.subjects import counting

_MOST_PAIRED, _LEVELS = 40, 6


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


def _groups(both: pd.Series) -> np.ndarray:
    """A few groups of cells: quantiles or the commonest categories, the others, and
    missing ones.
    """
    if both.dtype.kind in "iufM":
        groups = (both.rank(pct=True).astype(float) * _LEVELS).fillna(_LEVELS + 1)
    else:
        groups = (
            pd.Index(both.value_counts().index[: 2 * _LEVELS], dtype=object).get_indexer(both)
            - both.isna()
        )
    return np.unique(np.ceil(groups), return_inverse=True)[1]


def _cramers_v(first: np.ndarray, second: np.ndarray) -> float:
    """Cramér's V, less what chance gives."""
    counts = np.zeros((first.max() + 1, second.max() + 1))
    np.add.at(counts, (first, second), 1)
    counts = counts[counts.any(1)][:, counts.any(0)]
    if min(counts.shape) < 2:
        return 0.0
    squared = (counts**2 / np.outer(counts.sum(1), counts.sum(0))).sum() - 1
    squared -= np.prod(np.subtract(counts.shape, 1)) / len(first)
    return float(np.sqrt(max(squared, 0) / (min(counts.shape) - 1)))


def associations(real: pd.DataFrame, generated: pd.DataFrame) -> tuple[list[str], Any, Any]:
    """The first columns, and how strongly each two go together in real rows and in samples."""
    names = list(real.columns[:_MOST_PAIRED])
    levels = [
        _groups(pd.concat([real[name], generated[name]], ignore_index=True)) for name in names
    ]
    grids = []
    for rows in (slice(len(real)), slice(len(real), None)):
        values = np.eye(len(names))
        for i, j in itertools.combinations(range(len(names)), 2):
            values[i, j] = values[j, i] = _cramers_v(levels[i][rows], levels[j][rows])
        grids.append(values.round(3).tolist())
    return [*map(str, names)], grids[0], grids[1]


def _of_pairs(real: pd.DataFrame, generated: pd.DataFrame) -> list[Finding]:
    names, one, other = associations(real, generated)
    noise, findings = 2.5 / np.sqrt(min(map(independent_rows, (real, generated)))), []
    for i, j in itertools.combinations(range(len(names)), 2):
        first, second = one[i][j], other[i][j]
        if (gap := abs(first - second) - noise) > 0.05:
            text = (
                f"{names[i]} and {names[j]} go together with a strength "
                f"of {first:.2f} in real rows, {second:.2f} in samples"
            )
            findings.append(Finding(gap / 0.25, text))
    return findings


def _of_shares(name: str, real: pd.Series, generated: pd.Series) -> list[Finding]:
    sizes = [independent_rows(side) for side in (real, generated)]
    findings, rows = [], min(sizes)
    is_quantity = real.dtype.kind in "iufM" and real.nunique() > 12
    if is_quantity:
        gap = column_gaps(real.to_frame(), generated.to_frame())[name]
        if gap > 0.03 + 2.5 / np.sqrt(rows):
            findings.append(
                Finding(gap / 0.25, f"{name}: the distributions differ by {gap:.0%} of the rows")
            )
    cells = [
        side.isna().map({True: "missing cells"}).dropna()
        if is_quantity
        else side.astype(object).where(side.notna(), "missing cells")
        for side in (real, generated)
    ]
    sharers = counting.once_each(cells[0]).value_counts()
    counts = (
        pd.concat([side.value_counts() for side in cells], axis=1)
        .fillna(0)
        .set_axis(["real", "made"], axis=1)
    )
    for value, (seen, made) in counts[
        (counts["real"] > len(real) / 200) | (counts["made"] > len(generated) / 50)
    ].iterrows():
        one, other = seen / len(real), made / len(generated)
        pooled = (seen + made) / (len(real) + len(generated))
        deviation = np.sqrt(pooled * (1 - pooled) * (1 / sizes[0] + 1 / sizes[1]))
        if (error := abs(one - other) / max(one, other)) > 0.2 and abs(one - other) > 4 * deviation:
            shown = f"{value:g}" if isinstance(value, float) else value
            text = f"{name}, {shown}: {one:.1%} of real rows, {other:.1%} of samples"
            findings.append(
                Finding(error / 0.7 + one / 10, text, bool(sharers.get(value, 0) < SEVERAL))
            )
    return findings


def _copies(rows: pd.DataFrame, training: pd.DataFrame) -> float:
    hashes = [
        pd.util.hash_pandas_object(each.astype(str), index=False) for each in (rows, training)
    ]
    return float(hashes[0].isin(hashes[1]).mean())


def _broken_rules(units: TableUnits, real: pd.DataFrame, samples: pd.DataFrame) -> dict[str, float]:
    """For each rule of the real rows that samples break, the share of those that do."""
    search = Search(
        of_columns(
            units.columns, real, real.index.to_numpy() if real.index.has_duplicates else None
        )
    )
    rules, numbers = (
        search.relations([]),
        [each.numbers for each in of_columns(units.columns, samples)],
    )
    shares = {
        rule.text: float(rule.is_broken(numbers).mean())
        for rule in [*rules, *search.lookups(rules)]
    }
    return {text: share for text, share in shares.items() if share}


def judged(
    units: TableUnits,
    held_out: pd.DataFrame,
    samples: pd.DataFrame,
    training: pd.DataFrame | None,
    target: Any,
) -> tuple[dict[str, Any], list[Finding]]:
    """A table's scores, each beside what real rows get, and the samples' faults.

    Each frame's index is its rows' subjects, as numbers from 0.
    """
    real, made = units.measured(held_out), units.measured(samples)
    seen = None if training is None else units.measured(training)
    some = (
        detection.halves(real)[0]
        if seen is None
        else seen.sample(min(len(seen), detection.MOST_ROWS), random_state=0)
    )
    scores, findings = detection.scores(real, made, None if seen is None else some)
    # Shares, pairs and rules are judged by all the real rows at hand.
    every = real if seen is None else pd.concat([real, some.set_axis(-1 - some.index)])
    findings += _of_pairs(every, made)
    for name in real:
        findings += _of_shares(
            str(name), every[name].rename(str(name)), made[name].rename(str(name))
        )
    reference = held_out if training is None else training
    scores["broken_rules"] = _broken_rules(units, reference, samples)
    for rule, share in scores["broken_rules"].items():
        if share > 0.01 + 5 / independent_rows(reference):
            findings.append(Finding(share / 0.1, f"{share:.0%} of samples break the rule {rule}"))
    if seen is not None:
        scores |= {"exact_copies": _copies(made, seen), "real_exact_copies": _copies(real, seen)}
    if target is not None:
        is_class = real[target].dtype.kind not in "iufM" or every[target].nunique() <= 2
        tested = detection.halves(real)[1] if seen is None else real
        ours, theirs = (
            detection.utility(each[: len(some)], tested, target, is_class) for each in (made, some)
        )
        measure = "AUC" if is_class else "R²"
        scores |= {"utility": ours, "real_utility": theirs, "utility_measure": measure}
        if theirs - ours > 0.03 + 1 / np.sqrt(len(tested)):
            text = (
                f"a model of {target} gets an {measure} of {ours:.2f} "
                f"from samples, {theirs:.2f} from real rows"
            )
            findings.append(Finding((theirs - ours) / 0.2, text))
    return scores, findings
