"""Fine-tunes a generator of CIFAR-10 on 300 pictures, beside training afresh for as long.

The horses are from the test set, so it has seen others like them. The emoji are new to it.
Run it on an idle machine. Finished runs are not made again.
"""

import numpy as np

import keras_kgan as kgan
from keras_kgan.images import sheets
from keras_kgan.images.scoring import judging
from keras_kgan.modality import plots
from train.benchmarks import common, real_data

COUNT, SCORED, SHOWN = 300, 300, 25
STARTS = {"afresh": [], "fine-tuned": ["--from=mmdgan-cifar10"]}


def main() -> None:
    runs, minutes = common.RUNS.value, common.MINUTES.value
    runs.mkdir(parents=True, exist_ok=True)
    photos, labels = real_data.cifar10(common.CIFAR.value)[2]
    (emoji, _), _, (other_emoji, _) = real_data.emoji_by_family(common.EMOJI.value, 32)
    sets = {
        "horses": np.split(photos[labels == "horse"], [COUNT]),
        "emoji": [emoji[:COUNT], other_emoji],
    }
    figure = plots.figure(5, 5)
    panels = figure.subplots(len(sets), len(STARTS)).flat
    print("| pictures | start | DINO | colour | copying ratio |\n" + "|---" * 5 + "|")
    for name, (training, held_out) in sets.items():
        data = runs / f"{name}-{COUNT}.npy"
        np.save(data, training)
        score = judging.scorer(held_out[:SCORED], None)
        for start, options in STARTS.items():
            run = runs / f"{name}-{COUNT}.{start.replace(' ', '-')}.{minutes:g}"
            common.train("mmdgan-pretrained", run, "--data", data, "--minutes", minutes, *options)
            made = kgan.Sampler.from_preset(run).from_seeds(range(SCORED))
            distances = "{dino_distance:.0f} | {colour_distance:.0f}".format(**score(made))
            copying = kgan.metrics.copying_ratio(made, training, held_out[:SCORED])
            print(f"| {name} | {start} | {distances} | {copying:.2f} |", flush=True)
            panel = next(panels)
            panel.imshow(sheets.sheet(made[:SHOWN]))
            panel.set_title(f"{name}, {start}", fontsize=10)
            panel.set_axis_off()
    common.save(figure, common.OUT.value / "fine-tuning.jpg")


if __name__ == "__main__":
    common.run(main, common.RUNS, common.OUT, required=[common.CIFAR, common.EMOJI], minutes=2)
