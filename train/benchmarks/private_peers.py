"""Replaces a file of binned rows with those of `dpmm`'s AIM or MST at its own defaults.

It prints the seconds that training took.
"""

import json
import sys
import time

import pandas as pd
from dpmm.models.aim import AIMGM
from dpmm.models.mst import MSTGM


def main(peer: str, path: str, sizes: str, epsilon: str, delta: str, count: str) -> None:
    kind = {"aim": AIMGM, "mst": MSTGM}[peer]
    model = kind(epsilon=float(epsilon), delta=float(delta), domain=json.loads(sizes))
    frame, started = pd.read_csv(path), time.monotonic()
    model.fit(frame)
    seconds = time.monotonic() - started
    model.generate(int(count)).to_csv(path, index=False)
    print(seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
