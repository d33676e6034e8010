"""The image recipes beside a DCGAN, after equal time on Fashion-MNIST.

Each is scored on 10,000 samples against the test images, in a classifier's features.
"""

import json
from pathlib import Path

import numpy as np

import keras_kgan as kgan
from keras_kgan.recipes import schema
from keras_kgan.sampling import pictures
from train.benchmarks import classifier, common

RATES = (2e-4, 1e-3, 3e-3)


def dcgan_settings(rate: float) -> list[str]:
    """Our recipes' width, batch, averaging and decay, so that only the method differs."""
    ours = schema.load("mmdgan-images")
    optimizer = ours.generator_optimizer
    optimizer["learning_rate"]["start"] = rate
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


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--fashion", type=Path, required=True, help="the four IDX files' folder")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--trial-steps", type=int, default=1200, help="for each of DCGAN's rates")
    arguments = parser.parse_args()
    data = ["--data", arguments.fashion / "train-images-idx3-ubyte.gz"]
    score = classifier.Scorer(arguments.fashion, arguments.runs)

    def scored(
        title: str, name: str, length: list, settings: list[str]
    ) -> tuple[float, np.ndarray]:
        folder = arguments.runs / title.lower().replace(" ", "-")
        sampler = kgan.Sampler.from_preset(
            common.train(name, folder, *data, *length, settings=settings)
        )
        (distance, shares), last = score(sampler), common.stats(folder)[-1]
        cells = f"{last['step']:,} | {last['seconds']:.0f} | {distance:.2f}"
        print(f"| {title} | {cells} | {shares} |", flush=True)
        return distance, pictures.as_pixels(sampler.from_seeds(range(64)), sampler.units)

    def trial(rate: float) -> float:
        length = ["--steps", arguments.trial_steps]
        return scored(f"trial at {rate}", "paper/dcgan-mnist", length, dcgan_settings(rate))[0]

    print("| run | steps | seconds | Fréchet distance | classes' shares |\n" + "|---" * 5 + "|")
    systems = {
        "MMD GAN": ("mmdgan-images", []),
        "OKGAN": ("okgan-images", []),
        "DCGAN": ("paper/dcgan-mnist", dcgan_settings(min(RATES, key=trial))),
    }
    figure = pictures.figure(9.6, 3.5)
    for panel, (title, (name, settings)) in zip(
        figure.subplots(1, 3), systems.items(), strict=True
    ):
        _, images = scored(title, name, ["--minutes", arguments.minutes], settings)
        panel.imshow(pictures.sheet(images), cmap="gray", vmin=0, vmax=255)
        panel.set_title(title)
        panel.set_axis_off()
    common.save(figure, arguments.out / "clothes.png")


if __name__ == "__main__":
    main()
