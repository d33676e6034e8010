"""Audits `kgan train --epsilon 1`, from the file to the folder and what is printed.

Two tables differ in one row, which has a huge number, a category of its own and a combination that
no other row has. An attacker who knows both guesses which one a run read. How often the guess is
right gives a lower bound on epsilon, at 95% confidence. Two broken versions show that it can fail.

Drawing samples.png, from the preset alone, is left out: it would take most of the time.
"""

import argparse
import contextlib
import io
import json
import tempfile
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
import scipy.stats

from keras_kgan.cli.main import run
from keras_kgan.tables.private import budget, domain
from keras_kgan.training import private

EPSILON, DELTA, HUGE = 1.0, 1e-7, 10**9
THRESHOLDS = (0, 3)
OTHERS = pd.DataFrame({"group": ["a", "b"] * 500, "size": [5, 6] * 500, "town": "Ely"})
WORST = pd.DataFrame({"group": ["a"], "size": [HUGE], "town": ["Secret"]})


def _cell_counts(frame: pd.DataFrame, domains: list[domain.Domain], columns: list[int]) -> Any:
    cells = [frame.iloc[:, c].to_numpy(float if c == 1 else object) for c in columns]
    bins = [domains[c].bins_of(own) for c, own in zip(columns, cells, strict=True)]
    sizes = [len(domains[c].binning.starts) for c in columns]
    return np.bincount(np.ravel_multi_index(bins, sizes), minlength=np.prod(sizes))


def evidence(folder: Path, printed: str) -> float:
    """The log of how much likelier the folder is with the worst row than without it."""
    record = json.loads((folder / "measurements.json").read_text())
    domains = [*map(domain.Domain.from_config, record["domains"]["answer"])]
    written = "".join(path.read_text() for path in folder.rglob("*.json")) + printed
    if "Secret" in written or domains[1].binning.range[1] > HUGE / 1000:
        return np.inf
    # Each count that the row adds 1 to, less what the other rows give it.
    octaves = record["column 2, level 1"]["answer"]
    excess = {
        "rows": record["rows"]["answer"][0] - len(OTHERS),
        "column 1": dict(record["column 1"]["answer"])["a"] - len(OTHERS) / 2,
        "column 2, level 1": octaves[len(octaves) // 2 - 1 + HUGE.bit_length()],
    }
    for name in (each for each in record if each.startswith("marginal")):
        columns = record[name.replace("marginal", "choice")]["answer"]
        others, worst = (_cell_counts(each, domains, columns) for each in (OTHERS, WORST))
        excess[name] = (record[name]["answer"] - others) @ worst
    return sum((each - 0.5) / record[name]["scale"] ** 2 for name, each in excess.items())


def lower_bound(without: np.ndarray, with_row: np.ndarray) -> float:
    """Clopper–Pearson intervals, for an attacker who accuses when it is likelier, or when sure."""
    ratios = [1.0]
    for threshold in THRESHOLDS:
        wrong, right = (
            scipy.stats.binomtest(int(np.sum(each > threshold)), len(each)).proportion_ci(
                1 - 0.05 / len(THRESHOLDS)
            )
            for each in (without, with_row)
        )
        ratios += [(right.low - DELTA) / wrong.high, (1 - wrong.high - DELTA) / (1 - right.low)]
    return float(np.log(max(ratios)))


def audited(runs: int) -> float:
    found = []
    for table in (OTHERS, pd.concat([OTHERS, WORST])):
        found.append([])
        for _ in range(runs):
            with tempfile.TemporaryDirectory() as scratch:
                data, folder, printed = Path(scratch, "t.csv"), Path(scratch, "run"), io.StringIO()
                table.to_csv(data, index=False)
                words = f"train --data {data} --out {folder} --epsilon {EPSILON} --steps 1".split()
                with (
                    contextlib.redirect_stderr(printed),
                    contextlib.redirect_stdout(printed),
                    mock.patch.object(private, "_draw_picture"),
                ):
                    if run([*words, "--set=model.generator.components=2"]):
                        raise RuntimeError(printed.getvalue())
                found[-1].append(evidence(folder, printed.getvalue()))
    return lower_bound(*map(np.array, found))


def too_little_noise() -> Any:
    """A version that spends 3,000 times its budget."""
    noise = budget.Budget.noise
    return mock.patch.multiple(
        budget.Budget,
        noise=lambda self, rho: noise(self, 3000 * rho),
        _charge=mock.Mock(),
        spent=0.0,
    )


def ranges_from_the_data() -> Any:
    """A version whose ranges end at the largest real value."""
    measured = domain.Survey.domain

    def stretched(self: domain.Survey, index: int) -> domain.Domain:
        found = measured(self, index)
        if found.binning.is_ordered:
            found.binning.high[found.binning.pieces - 1] = vars(self.curator)["_cells"][index].max()
        return found

    return mock.patch.object(domain.Survey, "domain", stretched)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=60, help="on each table")
    parser.add_argument("--broken-runs", type=int, default=20)
    arguments = parser.parse_args()
    print(f"As it is, epsilon is at least {audited(arguments.runs):.2f}.", flush=True)
    for broken in (too_little_noise, ranges_from_the_data):
        with broken():
            bound = audited(arguments.broken_runs)
        print(f"With {broken.__name__.replace('_', ' ')}, it is at least {bound:.2f}.", flush=True)


if __name__ == "__main__":
    main()
