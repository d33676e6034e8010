"""Write a SavedModel for TF Serving, as the next version in a folder."""

import argparse
from pathlib import Path

from keras_kgan.cli import console


def configure(parser: argparse.ArgumentParser) -> None:
    console.add_model(parser)
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="gets DIR/<integer>/"
    )


def run(arguments: argparse.Namespace) -> None:
    console.start_tensorflow(arguments.model)
    from keras_kgan.sampler import Sampler

    print(Sampler.from_preset(arguments.model).export(arguments.out))
