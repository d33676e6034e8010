"""Scores picture recipes after equal time, each through `kgan train --minutes`.

A run is SET:RECIPE:MINUTES, or SET:PRESET for a shipped one. Its 500 samples are compared with up
to 1,000 held-out pictures. Run it on an idle machine. Finished runs are not made again.
"""

import json
from pathlib import Path

import numpy as np

import keras_kgan as kgan
from keras_kgan.metrics import dino
from keras_kgan.recipes import schema
from keras_kgan.sampling import pictures
from train.benchmarks import classifier, common, real_data

RUNS = [
    *(f"clothes:drift-images:{minutes}" for minutes in (5, 2, 1)),
    *(f"clothes:{name}:2" for name in ("okgan-staged", "mmdgan-staged", "dcgan")),
    "clothes:mmdgan-fashion-mnist",
    "emoji-32:drift-images:5",
    "emoji-64:drift-emoji",
    "emoji-200:drift-images:1",
    "clipart:drift-images:2",
]
SAMPLES = 500


def dcgan_settings() -> list[str]:
    """The width, batch, averaging and decay of `mmdgan-images`, and the best of three rates."""
    ours = schema.load("mmdgan-images")
    optimizer = ours.generator_optimizer
    optimizer["learning_rate"]["start"] = 1e-3
    settings = {
        "data.size": None,
        "batch_size": ours.batch_size,
        "batches_per_call": ours.batches_per_call,
        "model.width": ours.model["generator"]["width"],
        "model.noise_size": ours.model["generator"]["noise_size"],
        "model.average": ours.model["average"],
        "generator_optimizer": optimizer,
    }
    return [f"{key}={json.dumps(value)}" for key, value in settings.items()]


def trained(runs: Path, name: str, recipe: str, minutes: str | None = None) -> kgan.Sampler:
    if minutes is None:
        return kgan.Sampler.from_preset(recipe)
    folder = runs / f"{name}.{recipe}.{minutes}"
    data = "--data", runs / f"{name}.npy", "--labels", runs / f"{name}-labels.npy"
    recipe, settings = (
        ("paper/dcgan-mnist", dcgan_settings()) if recipe == "dcgan" else (recipe, [])
    )
    common.train(recipe, folder, *data, "--minutes", minutes, settings=settings)
    return kgan.Sampler.from_preset(folder)


def agreement(sampler: kgan.Sampler, judge: kgan.metrics.Extractor) -> float:
    """How often a classifier of Fashion-MNIST finds the label that was asked for."""
    asked = (sampler.sample(500, n, {"label": name}) for n, name in enumerate(real_data.CLOTHES))
    return np.mean([judge(own)["logits"].argmax(1) == n for n, own in enumerate(asked)])


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("names", nargs="*", metavar="RUN", help="by default, those of the docs")
    parser.add_argument("--split", default="held-out", choices=["held-out", "validation"])
    real_data.configure(parser)
    arguments = parser.parse_args()
    runs = arguments.runs
    print(
        "| run | steps | DINO distance | real | copying ratio | labels right |\n" + "|---" * 6 + "|"
    )
    for run in arguments.names or RUNS:
        name, *rest = run.split(":")
        if not (runs / f"{name}.npy").exists():
            real_data.write(arguments)
        sampler = trained(runs, name, *rest)
        training, real = (np.load(runs / f"{name}{end}.npy") for end in ("", f"-{arguments.split}"))
        made, known = sampler.sample(SAMPLES), runs / f"{name}-{arguments.split}-features.npz"
        if not known.exists():
            np.savez(known, *map(dino.dino_features, (real[: dino.COUNT], training[:SAMPLES])))
        target, seen = np.load(known).values()
        distances = (dino.distance(target, each) for each in (dino.dino_features(made), seen))
        cells = [f"{sampler.metadata['step']:,}", *(f"{each:.1f}" for each in distances)]
        cells.append(f"{kgan.metrics.copying_ratio(made, training, real[:SAMPLES]):.2f}")
        if name == "clothes" and sampler.units.ways:
            judge = classifier.extractor(arguments.fashion, runs / "classifier.keras")
            cells.append(f"{agreement(sampler, judge):.1%}")
        print(f"| {run} | {' | '.join(cells)} |", flush=True)
        pictures.save(pictures.sheet(made[:64]), runs / f"{run.replace(':', '.')}.png")


if __name__ == "__main__":
    main()
