"""Fine-tunes a generator of Fashion-MNIST on 300 images, beside training from scratch.

The bags are from the test set, so it has seen others like them. The digits are new to it.
"""

from pathlib import Path

import numpy as np

import keras_kgan as kgan
from keras_kgan.metrics.extractors import RandomFeatures
from keras_kgan.sampling import pictures
from train.benchmarks import common, real_data

BAG, COUNT, STEPS = 8, 300, (200, 1000)
STARTS = {
    "from scratch": ["--set=model.generator.width=32"],  # As wide as the preset.
    "fine-tuned": ["--from=mmdgan-fashion-mnist"],
}


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--fashion", type=Path, required=True, help="the four IDX files' folder")
    arguments = parser.parse_args()
    arguments.runs.mkdir(parents=True, exist_ok=True)
    clothes, labels = real_data.labelled_fashion(arguments.fashion, "t10k")
    sets = {"bags": clothes[labels == BAG], "digits": real_data.digits()[:1000]}
    extractor, figure = RandomFeatures(), pictures.figure(8, 4.4)
    cases = [(steps, start) for steps in STEPS for start in STARTS]
    for panels, (name, images) in zip(figure.subplots(2, len(cases)), sets.items(), strict=True):
        data = arguments.runs / f"{name}.npy"
        np.save(data, images[:COUNT])
        real = extractor(images[COUNT:])["features"]
        for panel, (steps, start) in zip(panels, cases, strict=True):
            run = arguments.runs / f"{name}-{steps}-{start.replace(' ', '-')}"
            common.train("mmdgan-images", run, "--data", data, "--steps", steps, *STARTS[start])
            made = kgan.Sampler.from_preset(run).from_seeds(range(2000))
            distance = kgan.metrics.frechet_distance(real, extractor(made)["features"])
            print(f"{name}, {steps:,} steps, {start}: {distance:.2f}", flush=True)
            panel.imshow(pictures.sheet(made[:16]), cmap="gray", vmin=0, vmax=255)
            panel.set_title(f"{start}, {steps:,} steps", fontsize=9)
            panel.set_axis_off()
    common.save(figure, arguments.out / "fine-tuning.png")


if __name__ == "__main__":
    main()
