"""Score a generator against data."""

import argparse
from pathlib import Path

from keras_kgan.cli import console


def configure(parser: argparse.ArgumentParser) -> None:
    console.add_model(parser)
    parser.add_argument("--data", help="held-out data (default: the data that it trained on)")
    parser.add_argument("--n", type=int, help="samples (default: 10,000; 50,000 for a 2D mixture)")
    parser.add_argument(
        "--report", type=Path, metavar="FILE.html", help="default: report.html in a run folder"
    )
    console.add_scoring(parser)


def run(arguments: argparse.Namespace) -> None:
    console.start_tensorflow(arguments.model, arguments.data)
    from keras_kgan.reports import evaluation, verdict

    a = arguments
    scores = evaluation.evaluate(a.model, a.data, a.n, a.seed, a.inception, a.extractor, a.report)
    if arguments.json:
        console.print_json(scores)
    else:
        print(verdict.text(scores))
