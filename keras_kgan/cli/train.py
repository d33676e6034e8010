"""Train a generator, or go on with a run that was stopped."""

import argparse
import time
from pathlib import Path

from keras_kgan import reading
from keras_kgan.cli import console
from keras_kgan.runs.request import Request


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("recipe", nargs="?", metavar="RECIPE", help="a name or a JSON file; else the data decides")
    add("--out", type=Path, required=True, metavar="RUN", help="the run folder")
    files = "a folder or zip of pictures; a CSV, Parquet, Excel, IDX, .npy or .npz file"
    add("--data", help=f"{files}; tfds:NAME; grid, ring or circle")
    add("--validation", metavar="DATA", help="held-out data, for a `val_loss` over time")
    about = 'must hold in every row, such as "total = net + tax"'
    console.add_repeatable(parser, "--rule", about, dest="rules", metavar="RULE")
    about = "a label for each example: IDX, .npy, a table or one a line; with --window, a column"
    add("--labels", metavar="FILE", help=about)
    about = "read the table as a series, and learn signals from stretches of so many steps"
    add("--window", type=int, metavar="STEPS", help=about)
    about = "whom rows are about, for whole histories; with --window, which recording"
    add("--subject", metavar="COLUMN", help=about)
    add("--order", metavar="COLUMN", help="what a subject's or a series' rows are in the order of")
    add("--parent", action="append", metavar="FILE", help="the subjects' own table, a row for each")
    about = "make a table's generator differentially private"
    add("--epsilon", type=float, metavar="E", help=about)
    add("--delta", type=float, metavar="D", help="of that guarantee (default: 1e-7)")
    add("--from", dest="start", metavar="PRESET", help="start from this generator's weights")
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--steps", type=int, help="the run's length; a larger one extends a run")
    length.add_argument("--minutes", type=float, help="choose the steps that take this long")
    add("--seed", type=int, help="fixes all that is random, but for the noise of --epsilon")
    console.add_settings(parser, "model.generator.width=16")
    add("--devices", type=int, default=1, help="how many GPUs, or CPU devices without any")
    add("--checkpoint-seconds", type=float, default=40.0, help="time between saves (default: 40)")
    about = "on a GPU, repeat and resume bit for bit; it is slower"
    add("--exact", action="store_true", help=about)
    add("--dry-run", action="store_true", help="print the whole recipe, and write nothing")


def run(args: argparse.Namespace) -> int:
    started = time.monotonic()  # --minutes includes the time that TensorFlow takes to load.
    if len(parents := args.parent or [None]) > 1:
        raise ValueError(reading.ONE_PARENT)
    args.parent = parents[0]
    request = Request(**{k: v for k, v in vars(args).items() if k != "command"})
    console.start_tensorflow(request.start, request.validation)
    from keras_kgan import modalities
    from keras_kgan.training import records, runner

    if request.is_private():
        outcome = modalities.train_privately(request, console.say)
        if request.dry_run:
            print(console.as_json(outcome.content))
        elif outcome.has_read:
            print(f"Trained a private generator. See {request.out / 'samples.png'}")
        else:
            print("Read nothing from the table. If it has changed, train into a new folder.")
        return 0
    try:
        plan = runner.train(request, console.say, started)
    except runner.RunFailed as error:
        console.say(f"kgan train: {error}")
        return 1
    except runner.Stopped as stop:
        console.say(stop.args[0])
        return 128 + stop.args[1]
    if request.dry_run:
        print(console.as_json(records.record(plan)))
    else:
        print(f"Trained {plan.gan.step:,} steps. See {request.out / 'samples.png'}")
    return 0
