"""Scores picture recipes after equal time, each through `kgan train --minutes`.

An argument is SET:RECIPE:MINUTES, with any :KEY=VALUE after it, or SET:PRESET for a shipped one or
a run's folder. By default they are those of the docs. A run's samples are compared with as many
held-out pictures. Run it on an idle machine. Finished runs are not made again.
"""

import hashlib
import itertools
import json
from pathlib import Path

import numpy as np
from absl import flags, logging
from sklearn.linear_model import LogisticRegression

import keras_kgan as kgan
from keras_kgan.images import sheets
from keras_kgan.images.scoring import colour, dino
from keras_kgan.modality import plots
from keras_kgan.recipes import schema
from train.benchmarks import classifier, common, real_data

RUNS = [
    *(f"{name}:mmdgan-pretrained:5" for name in ("cifar10", "clothes", "faces", "emoji-64")),
    "cifar10:okgan-pretrained:5",
]
SAMPLES, JUDGED = 500, 2000

_COUNT = flags.DEFINE_integer("count", 300, "How many pictures a side are scored.", 20)
_SPLIT = flags.DEFINE_enum("split", "held-out", ["held-out", "validation"], "What to score on.")
_SEEDS = flags.DEFINE_multi_integer("seed", [0], "A seed for the runs.")
_LABELS = flags.DEFINE_bool("judge-labels", False, "Also judge the labels of clothes and CIFAR-10.")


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


def trained(
    runs: Path, name: str, seed: int, settings: list[str], recipe: str, minutes: str | None = None
) -> tuple[kgan.Sampler, str]:
    """The generator, and a name for its files."""
    if minutes is None:
        return kgan.Sampler.from_preset(recipe), f"{name}.{Path(recipe).name}"
    folder = runs / ".".join([name, recipe, minutes, str(seed), *settings])
    data = "--data", runs / f"{name}.npy", "--labels", runs / f"{name}-labels.npy"
    data = data if data[-1].exists() else data[:2]
    if recipe == "dcgan":
        recipe, settings, data = "paper/dcgan-mnist", dcgan_settings() + settings, data[:2]
    common.train(recipe, folder, *data, "--minutes", minutes, "--seed", seed, settings=settings)
    return kgan.Sampler.from_preset(folder), folder.name


def agreement(sampler: kgan.Sampler, judge: kgan.metrics.Extractor) -> float:
    """How often a classifier of Fashion-MNIST finds the label that was asked for."""
    asked = (sampler.sample(500, n, {"label": name}) for n, name in enumerate(real_data.CLOTHES))
    return np.mean([judge(own)["logits"].argmax(1) == n for n, own in enumerate(asked)])


def dino_agreement(sampler: kgan.Sampler, runs: Path, name: str) -> float:
    """The same under a logistic regression on the DINO features of training pictures."""
    labels, known = np.load(runs / f"{name}-labels.npy")[:JUDGED], runs / f"{name}-judged.npy"
    if not known.exists():
        np.save(known, dino.dino_features(np.load(runs / f"{name}.npy")[:JUDGED]))
    features, kept = np.load(known), JUDGED - SAMPLES
    judge = LogisticRegression(C=30, max_iter=500).fit(features[:kept], labels[:kept])
    logging.info("On real pictures: %.1f%%", 100 * judge.score(features[kept:], labels[kept:]))
    names = sampler.units.labels
    each = SAMPLES // len(names)
    asked = np.concatenate([sampler.sample(each, n, {"label": own}) for n, own in enumerate(names)])
    return judge.score(dino.dino_features(asked), np.repeat(names, each))


def inception_features(pictures: np.ndarray) -> np.ndarray:
    """Inception-v3's logits, less their mean and of length 1. No recipe trains on a relative."""
    logits = kgan.metrics.Inception()(pictures)["logits"]
    centred = logits - logits.mean(axis=1, keepdims=True)
    return centred / np.linalg.norm(centred, axis=1, keepdims=True)


def features(pictures: np.ndarray, runs: Path) -> list[np.ndarray]:
    """Those of the DINO, Inception and colour distances. They are kept beside the runs."""
    known = runs / f"features-{hashlib.sha256(pictures.tobytes()).hexdigest()[:12]}.npz"
    if not known.exists():
        judges = dino.dino_features, inception_features, colour.colour_features
        np.savez(known, *(judge(pictures) for judge in judges))
    return [*np.load(known).values()]


def scores(sampler: kgan.Sampler, name: str) -> list[str]:
    runs, count = common.RUNS.value, _COUNT.value
    training, real = (np.load(runs / f"{name}{end}.npy") for end in ("", f"-{_SPLIT.value}"))
    made, real = sampler.sample(count), np.random.default_rng(0).permutation(real)[:count]
    pairs = [*zip(features(real, runs), features(made, runs), strict=True)]
    cells = [f"{sampler.metadata['step']:,}", *(f"{dino.distance(*pair):.1f}" for pair in pairs)]
    cells.append(f"{kgan.metrics.precision_recall(*pairs[0])[1]:.2f}")
    cells.append(f"{kgan.metrics.copying_ratio(made, training, real):.2f}")
    if not _LABELS.value:
        return cells
    if name == "clothes" and sampler.units.signatures:
        judge = classifier.extractor(common.FASHION.value, runs / "classifier.keras")
        cells.append(f"{agreement(sampler, judge):.1%}")
    elif name == "cifar10":
        cells.append(f"{dino_agreement(sampler, runs, name):.1%}")
    return cells


def main(*names: str) -> None:
    runs = common.RUNS.value
    print("| run | seed | steps | DINO | Inception | colour | recall | copying | labels right |")
    print("|---" * 9 + "|")
    for seed, run in itertools.product(_SEEDS.value, names or RUNS):
        name, *rest = run.split(":")
        if not (runs / f"{name}.npy").exists():
            real_data.write()
        sampler, stem = trained(runs, name, seed, rest[2:], *rest[:2])
        print(f"| {run} | {seed} | {' | '.join(scores(sampler, name))} |", flush=True)
        plots.save(sheets.sheet(sampler.sample(64)), runs / f"{stem}.png")


if __name__ == "__main__":
    common.run(
        main,
        common.RUNS,
        common.CIFAR,
        common.CLIPART,
        common.FACES,
        required=[common.FASHION, common.EMOJI],
    )
