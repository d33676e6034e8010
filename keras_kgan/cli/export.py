"""Write a SavedModel for TF Serving as the next version in a folder, or ONNX or LiteRT."""

import argparse
from pathlib import Path

from keras_kgan.cli import console


def configure(parser: argparse.ArgumentParser) -> None:
    console.add_model(parser)
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="gets DIR/<integer>/"
    )
    parser.add_argument(
        "--format", choices=["saved_model", "onnx", "litert"], default="saved_model"
    )


def run(arguments: argparse.Namespace) -> None:
    console.start_tensorflow(arguments.model)
    from keras_kgan.sampler import Sampler

    print(Sampler.from_preset(arguments.model).export(arguments.out, arguments.format))
