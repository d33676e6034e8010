"""Write samples as a picture, an array, a table or a folder of images."""

import argparse
import re
from pathlib import Path

from keras_kgan.cli import console


def _seeds(text: str) -> list[int]:
    seeds: list[int] = []
    for part in text.split(","):
        found = re.fullmatch(r"\s*(-?\d+)\s*(?:-\s*(-?\d+)\s*)?", part)
        first, last = (int(found[1]), int(found[2] or found[1])) if found else (0, -1)
        if not 0 <= last - first < 10**7:
            raise argparse.ArgumentTypeError(
                f"{part!r} is neither a seed nor a rising range of up to ten million, like 0-63"
            )
        seeds += range(first, last + 1)
    return seeds


def configure(parser: argparse.ArgumentParser) -> None:
    console.add_model(parser, ", or an export")
    add = parser.add_argument
    formats = ".png, .npy, .csv, .parquet, .xlsx, .gif, or a folder"
    add("--out", type=Path, required=True, metavar="FILE", help=formats)
    add("--parent-out", type=Path, metavar="FILE", help="a second table, for the subjects' parents")
    add("--n", type=int, help="how many samples or subjects (default: 64 to 2,500)")
    about = 'what samples must have, also as "price>5000"'
    console.add_repeatable(parser, "--where", about, metavar="COLUMN=VALUE")
    about = "for pictures: below 1, samples are more usual and less varied (default: 1)"
    add("--truncation", type=float, default=1.0, metavar="T", help=about)
    add("--length", type=int, metavar="L", help="for signals: time steps (default: as in training)")
    console.add_force(parser)
    seeds = parser.add_mutually_exclusive_group()
    seeds.add_argument("--seed", type=int, default=0, help="one seed for all the samples")
    seeds.add_argument("--seeds", type=_seeds, help="a seed for each sample, such as 0-63,99")


def run(args: argparse.Namespace) -> None:
    if args.seeds is not None and args.n is not None:
        raise ValueError("--seeds already says how many samples there are. Leave out --n.")
    if args.parent_out and args.parent_out.resolve() == args.out.resolve():
        raise ValueError("--parent-out would replace --out. Choose another name.")
    console.spare(args, args.out, args.parent_out)
    source = console.open_model(args.model).truncated(args.truncation).of_length(args.length)
    from keras_kgan import modalities
    from keras_kgan.modality import sample_files

    modality, request = modalities.of(source.units), (args.seed, args.seeds, args.where)
    if args.parent_out:
        parents, n = modality.parents(), modality.usual_count if args.n is None else args.n
        modality.check_count(1, args.out)
        sample_files.write(source, parents, args.parent_out, n, *request)
    count = sample_files.write(source, modality, args.out, args.n, *request)
    others = f", and their parents to {args.parent_out}" if args.parent_out else ""
    print(f"Wrote {count:,} {modality.counted} to {args.out}{others}")
