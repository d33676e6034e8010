"""Train a generator, or go on with a run that was stopped."""

import argparse
from pathlib import Path

from keras_kgan.cli import console
from keras_kgan.training.request import Request


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("recipe", nargs="?", metavar="RECIPE", help="a name or a JSON file; else the data decides")
    add("--out", type=Path, required=True, metavar="RUN", help="the run folder")
    add(
        "--data",
        help="a folder or zip of pictures; a CSV, IDX, .npy or .npz file; tfds:NAME; "
        "grid, ring or circle",
    )
    add("--validation", metavar="DATA", help="held-out data, for a `val_loss` over time")
    add("--from", dest="start", metavar="PRESET", help="start from this generator's weights")
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--steps", type=int, help="the run's length; a larger one extends a run")
    length.add_argument("--minutes", type=float, help="choose the steps that take this long")
    add("--seed", type=int, help="fixes the first weights, the noise and the order of the data")
    console.add_settings(parser, "model.generator.width=16")
    add("--devices", type=int, help="how many GPUs (default: all), or CPU devices without any")
    add("--checkpoint-seconds", type=float, default=40.0, help="time between saves (default: 40)")
    add("--dry-run", action="store_true", help="print the whole recipe, and write nothing")


def run(arguments: argparse.Namespace) -> int:
    request = Request(**{k: v for k, v in vars(arguments).items() if k != "command"})
    console.start_tensorflow(request.start, request.validation)
    from keras_kgan.training import runner

    try:
        record = runner.train(request, console.say)
    except runner.RunFailed as error:
        console.say(f"kgan train: {error}")
        return 1
    except runner.Stopped as stop:
        console.say(stop.args[0])
        return 128 + stop.args[1]
    if request.dry_run:
        console.print_json(record)
    else:
        print(f"Trained {record['steps']:,} steps. See {request.out / 'samples.png'}")
    return 0
