"""Scores generators of Fashion-MNIST in the features of a small classifier."""

from pathlib import Path

import keras
import numpy as np

import keras_kgan as kgan
from keras_kgan.sampling import pictures
from train.benchmarks import common, real_data


def extractor(folder: Path, path: Path) -> kgan.metrics.Extractor:
    """The classifier at `path`, trained first on the IDX files in `folder` if it is not there."""
    if not path.exists():
        keras.utils.set_random_seed(0)
        images = keras.Input((28, 28, 1))
        x = keras.layers.Rescaling(1 / 127.5, -1)(images)
        for channels in (16, 32):
            x = keras.layers.MaxPooling2D()(keras.layers.Conv2D(channels, 3, activation="relu")(x))
        features = keras.layers.Dense(128, "relu")(keras.layers.Flatten()(x))
        logits = keras.layers.Dense(10)(features)
        model = keras.Model(images, logits)
        model.compile(
            keras.optimizers.Adam(kgan.models.Ramp(3e-3, 1e-5, steps=2400)),
            keras.losses.SparseCategoricalCrossentropy(from_logits=True),
            metrics=["accuracy"],
            jit_compile=False,
        )
        training, test = (real_data.labelled_fashion(folder, part) for part in ("train", "t10k"))
        model.fit(*training, batch_size=125, epochs=5, verbose=0)
        accuracy = model.evaluate(*test, batch_size=500, verbose=0)[1]
        print(f"The classifier's test accuracy is {accuracy:.1%}.")
        path.parent.mkdir(parents=True, exist_ok=True)
        keras.Model(images, {"features": features, "logits": logits}).save(path)
    return kgan.metrics.Extractor(path)


class Scorer:
    """Compares seeds 0 to 9,999 with the test images. The classifier is kept in `runs`."""

    def __init__(self, folder: Path, runs: Path) -> None:
        self.extractor = extractor(folder, runs / "classifier.keras")
        self.real = self.extractor(real_data.fashion(folder, "t10k"))["features"]

    def __call__(self, sampler: kgan.Sampler) -> tuple[float, str]:
        """The Fréchet distance, and the range of the classes' shares."""
        made = self.extractor(pictures.as_pixels(sampler.from_seeds(range(10_000)), sampler.units))
        shares = np.bincount(made["logits"].argmax(axis=1), minlength=10) / 100
        distance = kgan.metrics.frechet_distance(self.real, made["features"])
        return distance, f"{shares.min():.1f} to {shares.max():.1f}%"


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("sources", nargs="+", help="presets or runs")
    parser.add_argument("--fashion", type=Path, required=True, help="the four IDX files' folder")
    arguments = parser.parse_args()
    score = Scorer(arguments.fashion, arguments.runs)
    for source in arguments.sources:
        distance, shares = score(kgan.Sampler.from_preset(source))
        print(f"{source}: Fréchet distance {distance:.2f}, classes' shares {shares}")


if __name__ == "__main__":
    main()
