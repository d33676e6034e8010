"""Write a SavedModel for TF Serving as the next version in a folder, or ONNX or LiteRT."""

import argparse
from pathlib import Path

from keras_kgan.cli import console
from keras_kgan.serving import versions


def configure(parser: argparse.ArgumentParser) -> None:
    console.add_model(parser)
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="gets DIR/<integer>/"
    )
    parser.add_argument(
        "--format", choices=["saved_model", *versions.PORTABLE_FILES], default="saved_model"
    )
    console.add_force(parser)


def run(arguments: argparse.Namespace) -> None:
    # A SavedModel is a new version, and replaces nothing.
    if name := versions.PORTABLE_FILES.get(arguments.format):
        console.spare(
            arguments, arguments.out / name, arguments.out / versions.PORTABLE_DESCRIPTION
        )
    console.start_tensorflow(arguments.model)
    from keras_kgan.sampler import Sampler

    print(Sampler.from_preset(arguments.model).export(arguments.out, arguments.format))
