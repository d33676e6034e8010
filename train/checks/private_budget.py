"""Adds up a private run's measurements again, with Google's `dp-accounting` in place of OpenDP.

It takes the noise's scales and the thresholds from the run folder, and not their costs. Run it as a
file, in an environment of its own: that library clashes with ours.
"""

import json
import sys
from pathlib import Path

import dp_accounting
import numpy as np


def chance_of_being_told(noise: float, threshold: int, rows: int) -> float:
    """At most the chance that any of one person's own texts is told, summed term by term."""
    values = np.arange(-int(40 * noise) - 40, int(40 * noise) + 41)
    weights = np.exp(-(values**2) / (2 * noise**2))
    return rows * weights[values + rows >= threshold].sum() / weights.sum()


def main(run: Path) -> None:
    recipe, record = (
        json.loads((run / f"{n}.json").read_text()) for n in ("recipe", "measurements")
    )
    privacy = recipe["privacy"]
    rows = record["header"]["answer"]["rows"]
    accountant = dp_accounting.rdp.RdpAccountant(list(1 + np.geomspace(0.01, 3000, 3000)))
    delta = privacy["delta"]
    for name, entry in record.items():
        if "scale" in entry and name.startswith("choice"):
            # Gumbel noise of this scale gives an ε-bounded range, which is ε²/8-zCDP.
            accountant.compose(dp_accounting.ZCDpEvent((2 * rows / entry["scale"]) ** 2 / 8))
        elif "scale" in entry:
            accountant.compose(dp_accounting.GaussianDpEvent(entry["scale"] / rows))
        if "threshold" in entry:
            delta -= chance_of_being_told(entry["scale"], entry["threshold"], rows)
    print(f"The thresholds take {1 - delta / privacy['delta']:.0%} of the stated delta.")
    print(f"Stated epsilon {privacy['epsilon']:g}, and here {accountant.get_epsilon(delta):.4f}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
