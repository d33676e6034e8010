"""One side of a benchmark: warms up, then prints the seconds of one turn for each line of input.

A benchmark is a function that sets up and returns `(work, count)`: a turn calls `work`, which does
`count` of what is being timed. If `count` is `None`, `work` returns the seconds itself.
"""

import importlib
import os
import sys
import time

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")


def main() -> None:
    name, *arguments = sys.argv[1].split(":")
    module, function = name.split(".")
    work, count = getattr(importlib.import_module(module), function)(*arguments)

    def turn() -> None:
        start = time.perf_counter()
        result = work()
        print(result if count is None else (time.perf_counter() - start) / count, flush=True)

    turn()
    for _ in sys.stdin:
        turn()


if __name__ == "__main__":
    main()
