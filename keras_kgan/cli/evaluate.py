"""Score a generator against data."""

import argparse
from pathlib import Path

from keras_kgan.cli import console
from keras_kgan.runs.folder import RunFolder


def configure(parser: argparse.ArgumentParser) -> None:
    console.add_model(parser)
    add = parser.add_argument
    add("--data", help="held-out data (default: the data that it trained on)")
    add("--parent", metavar="FILE", help="the parents of the held-out subjects")
    add("--n", type=int, help="samples (default: 10,000; 50,000 for a 2D mixture)")
    add("--report", type=Path, metavar="FILE.html", help="default: report.html in a run folder")
    add("--target", metavar="COLUMN", help="test a model of it that learns from samples")
    add("--shareable", action="store_true", help="no real row, picture or rare value in the report")
    add("--dino", type=Path, metavar="DIR", help="DINOv2's files, in place of the hub's")
    console.add_force(parser)
    console.add_scoring(parser)


def run(args: argparse.Namespace) -> None:
    report, folder = args.report, RunFolder(Path(args.model))
    if report and not (folder.record() and report.resolve() == folder.report.resolve()):
        console.spare(args, report)
    console.start_tensorflow(args.model, args.data, args.parent)
    from keras_kgan.reports import evaluation, verdict

    options = {
        name: getattr(args, name) for name in ("n", "seed", "parent", "report", "shareable", "dino")
    }
    extractor = evaluation.named_extractor(args.inception, args.extractor)
    scores = evaluation.evaluate(args.model, args.data, args.target, extractor=extractor, **options)
    print(console.as_json(scores) if args.json else verdict.text(scores))
