"""How well generated parents are like real ones, alone and together with their rows."""

from typing import Any

import numpy as np
import pandas as pd

from keras_kgan.scoring import detection
from keras_kgan.scoring.findings import Finding
from keras_kgan.tables.rules.search import Search
from keras_kgan.tables.rules.variables import of_cells
from keras_kgan.tables.scoring import histories
from keras_kgan.tables.subjects import parents, totals
from keras_kgan.tables.subjects.sequences import Sequences
from keras_kgan.tables.subjects.units import Histories
from keras_kgan.tables.table import Table

_TOLD = {
    "parent": "generated parents from real ones",
    "joined": "generated parents with their rows from real ones",
}


def _lines(units: Histories, table: Table) -> dict[str, pd.DataFrame]:
    """A line for each parent: its own cells, and those with the figures of its history."""
    assert units.parent is not None and table.parents is not None
    own = units.parent.measured(table.parents.frame).reset_index(drop=True)
    places, order = parents.places(table, table.parents), units.order and units.order.name
    of_rows = histories.lines(units.measured(table.frame), places, order).reindex(own.index)
    return {"parent": own, "joined": own.add_prefix("the parent's ").join(of_rows)}


def _disagreements(units: Histories, real: Table, made: Table) -> dict[str, float]:
    """For each total or rule that ties real parents to their rows, the share that breaks it."""
    columns, count = units.drawn_columns, len(units.columns)
    real_rows, made_rows = (Sequences.of(each, units.order) for each in (real, made))
    real_cells, made_cells = map(units.coded, (real_rows, made_rows))
    shares = {
        total.text(columns): 1 - total.agrees(made_cells, made_rows).mean()
        for total in totals.found(columns, real_cells, real_rows)
    }
    numbers = [each.numbers for each in of_cells(columns, made_cells)]
    for rule in Search(of_cells(columns, real_cells, real_rows.subjects)).relations([]):
        if max(rule.members) >= count:
            shares[rule.text] = np.mean(rule.is_broken(numbers))
    return {text: float(share) for text, share in shares.items() if share}


def judged(
    units: Histories, real: Table, made: Table, training: Table | None
) -> tuple[dict[str, Any], list[Finding]]:
    """Each table has its parents. `training` is `None` if `real` is the training data."""
    reference = training or real
    assert reference.parents is not None
    broken = _disagreements(units, reference, made)
    scores: dict[str, Any] = {"broken_parent_rules": broken}
    findings = [
        Finding(share / 0.1, f"{share:.0%} of samples break the rule that {text}")
        for text, share in broken.items()
        if share > 0.02 + 5 / len(reference.parents)
    ]
    sides = [each and _lines(units, each) for each in (real, made, training)]
    for name, told in _TOLD.items():
        one, other, seen = (each[name] if each else None for each in sides)
        found, faults = detection.scores(one, other, seen, told)
        aucs = (key for key in ("detection_auc", "real_detection_auc") if key in found)
        scores |= {key.replace("detection", f"{name}_detection"): found[key] for key in aucs}
        findings += faults
    return scores, findings
