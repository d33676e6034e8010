"""Tells the user what is going on, once a job has taken long."""

import contextlib
import dataclasses
import sys
import threading
import time
from collections.abc import Iterator

_QUIET_SECONDS, _SECONDS_IN_A_LOG = 5.0, 15.0


@dataclasses.dataclass
class _Job:
    doing: str = ""
    is_shown: bool = False


_JOB = _Job()


def now(doing: str) -> None:
    """Says what is being done, in case it is shown."""
    _JOB.doing = doing


@contextlib.contextmanager
def shown(doing: str) -> Iterator[None]:
    """Shows the block's progress on standard error, from its fifth second on."""
    now(doing)
    if _JOB.is_shown:
        yield
        return
    started, is_over, stream = time.monotonic(), threading.Event(), sys.stderr

    def show() -> None:
        # A terminal has one line, which is written over.
        is_terminal, wait = stream.isatty(), _QUIET_SECONDS
        while not is_over.wait(wait):
            line = f"{_JOB.doing} ({time.monotonic() - started:.0f} s)"
            print(
                f"\033[K{line}\r" if is_terminal else f"{line}\n", end="", file=stream, flush=True
            )
            wait = 1.0 if is_terminal else _SECONDS_IN_A_LOG
        if is_terminal and wait != _QUIET_SECONDS:
            print("\033[K", end="", file=stream, flush=True)

    thread, _JOB.is_shown = threading.Thread(target=show, daemon=True), True
    thread.start()
    try:
        yield
    finally:
        _JOB.is_shown = False
        is_over.set()
        thread.join()
