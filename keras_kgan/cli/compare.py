"""Test whether two data sets come from one distribution."""

import argparse

from keras_kgan.cli import console


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs=2, metavar="DATA", help="as for `kgan train --data`")
    parser.add_argument("--n", type=int, help="the most examples a side (default: 10,000)")
    console.add_settings(parser, "data.size=32")
    console.add_scoring(parser)


def run(arguments: argparse.Namespace) -> None:
    console.start_tensorflow(None, *arguments.data)
    from keras_kgan.reports import evaluation, verdict

    a = arguments
    first, second = a.data
    scores = evaluation.compare(first, second, a.n, a.seed, a.settings, a.inception, a.extractor)
    if arguments.json:
        console.print_json(scores)
    else:
        print(verdict.text(scores))
