"""Replaces a file of binned rows with those of AIM or MST, as their authors wrote and set them.

It needs `mbi`, with the `mechanisms` folder of its repository on the path. It prints the seconds
that training took.
"""

import functools
import itertools
import json
import sys
import time

import mbi
import pandas as pd
from mechanisms import aim, mst

# AIM's default workload is all pairs of columns with up to so many cells.
MOST_CELLS = 10_000


def main(peer: str, path: str, sizes: str, epsilon: str, delta: str, count: str) -> None:
    frame, domain = pd.read_csv(path), mbi.Domain.fromdict(json.loads(sizes))
    data = mbi.Dataset({name: frame[name].to_numpy() for name in frame}, domain)
    # MST has no argument for the number of rows, and fewer would add to its errors.
    field = mbi.MarkovRandomField
    field.synthetic_data = functools.partialmethod(field.synthetic_data, rows=int(count))
    started = time.monotonic()
    if peer == "aim":
        pairs = itertools.combinations(domain, 2)
        workload = [(pair, 1.0) for pair in pairs if domain.size(pair) <= MOST_CELLS]
        _, made = aim.AIM(float(epsilon), float(delta)).run(data, workload, int(count))
    else:
        made = mst.MST(data, float(epsilon), float(delta))
    seconds = time.monotonic() - started
    pd.DataFrame(made.to_dict())[frame.columns].to_csv(path, index=False)
    print(seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
