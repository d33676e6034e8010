"""Parses the command line, and turns errors into messages and exit codes."""

import argparse
import contextlib
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from absl.flags import argparse_flags

from keras_kgan import __version__, progress
from keras_kgan.cli import compare, evaluate, export, fill, listing, pack, sample, serve, train
from keras_kgan.cli.console import say
from keras_kgan.cli.interrupts import watch_for_signals

_COMMANDS = {
    "list": listing,
    "train": train,
    "sample": sample,
    "fill": fill,
    "evaluate": evaluate,
    "compare": compare,
    "export": export,
    "serve": serve,
    "pack": pack,
}


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """The arguments of one command."""
    parser = argparse_flags.ArgumentParser(
        prog="kgan",
        description="Train, sample, score, export and serve kernel GANs.",
        inherited_absl_flags=None,
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, module in _COMMANDS.items():
        texts: Any = {"help": module.__doc__, "description": module.__doc__}
        module.configure(commands.add_parser(name, inherited_absl_flags=None, **texts))
    return parser.parse_args(argv)


def run(argv: Sequence[str]) -> int:
    """Runs one command. Returns 0, 1 for a run that failed, or 2 for bad input."""
    args = parse(argv)
    try:
        has_own_progress = args.command in ("train", "serve")
        with contextlib.nullcontext() if has_own_progress else progress.shown("Working"):
            return _COMMANDS[args.command].run(args) or 0
    except (ValueError, OSError, MemoryError) as error:
        say(f"kgan {args.command}: {error}")
        wrong_path = FileNotFoundError | IsADirectoryError | NotADirectoryError | FileExistsError
        return 2 if isinstance(error, ValueError | PermissionError | wrong_path) else 1
    except KeyboardInterrupt:
        return 130


def main() -> None:
    """The `kgan` program."""
    warnings.formatwarning = lambda message, *details, **more: f"Warning: {message}\n"
    watch_for_signals()
    sys.exit(run(sys.argv[1:]))
