"""How time and memory grow with the batch, the budget and the data. Each row is a new process."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from train.benchmarks import common

# A series' steps, its window and its channels.
SERIES = (10**5, 100, 5), (10**5, 1000, 5), (10**5, 100, 50), (10**6, 100, 5), (10**7, 100, 5)
MMD = """
import resource, sys, time
import numpy as np
import keras_kgan as kgan
x, y = np.random.default_rng(0).normal(size=(2, int(sys.argv[1]), 16)).astype("float32")
before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
kgan.metrics.squared_mmd(x, y)
grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
print(f"| {len(x):,} | {time.perf_counter() - start:.1f} | {grown / 1024:.0f} |")
"""


def measure(title: str, folder: Path, recipe: str, steps: int, *settings: str) -> None:
    """Runs `kgan train` in five calls, and prints its row."""
    run = Path(tempfile.mkdtemp(dir=folder))
    command = [sys.executable, "-m", "keras_kgan", "train", recipe, "--out", str(run)]
    own = [f"steps={steps}", f"batches_per_call={steps // 5}", *settings]
    start, log = time.monotonic(), run / "stats.jsonl"
    process = subprocess.Popen(command + [f"--set={each}" for each in own], stderr=subprocess.PIPE)
    while not (log.exists() and log.stat().st_size):
        if process.poll() is not None:
            sys.exit(process.stderr.read().decode())
        time.sleep(0.05)
    first_call = time.monotonic() - start
    peak = os.wait4(process.pid, 0)[2].ru_maxrss / 1024
    step = np.median(np.diff([row["seconds"] for row in common.stats(run)])) / (steps // 5)
    first_step = first_call - step * (steps // 5 - 1)
    print(f"| {title} | {1000 * step:.3g} | {first_step:.0f} | {peak:,.0f} |", flush=True)


def pictures(folder: Path, count: int) -> str:
    """A setting for a folder of 64×64 PNG files. Links to 100 files save writing them all."""
    place = folder / f"pictures-{count}"
    place.mkdir()
    for index in range(count):
        if index < 100:
            pixels = np.random.default_rng(index).integers(0, 256, (64, 64, 3), np.uint8)
            Image.fromarray(pixels).save(place / f"{index}.png")
        else:
            (place / f"{index}.png").hardlink_to(place / f"{index % 100}.png")
    return f"data.source={json.dumps(str(place))}"


def signals(folder: Path) -> None:
    """One long series of random walks, at one size. Nearly all the steps are the GAN's."""
    for steps, window, channels in SERIES:
        walks = np.random.default_rng(0).normal(size=(steps, channels)).cumsum(0)
        np.save(path := folder / "series.npy", walks.astype(np.float32))
        data = f"data.source={json.dumps(str(path))}", f"data.window={window}"
        title = f"{steps:,} steps of {channels} channels, in windows of {window:,}"
        settings = "size=full-long", "model.first_stage.share=0.2"
        measure(title, folder, "mmdgan-signals", 25, *data, *settings)


def points_and_pictures(folder: Path) -> None:
    measure("`okgan-grid`: batch 256, budget 1,024", folder, "okgan-grid", 2500)
    measure("batch 2,560", folder, "okgan-grid", 500, "batch_size=2560")
    measure("budget 10,240", folder, "okgan-grid", 500, "model.critic.budget=10240")
    sources = []
    for count in (60_000, 600_000):
        images = np.random.default_rng(0).integers(0, 256, (count, 28, 28), np.uint8)
        np.save(folder / f"{count}.npy", images)
        sources.append(f"data.source={json.dumps(str(folder / f'{count}.npy'))}")
    del images
    name = "mmdgan-images"
    measure(f"`{name}`: 60,000 of 28×28 in a .npy", folder, name, 100, sources[0])
    measure("ten times the batch", folder, name, 15, sources[0], "batch_size=640")
    measure("600,000 images", folder, name, 100, sources[1])
    for count in (10_000, 100_000):
        measure(f"{count:,} PNG files of 64×64", folder, name, 25, pictures(folder, count))
    print("\n| rows a side | seconds | MiB above start-up |\n|---|---|---|", flush=True)
    for rows in (5000, 50_000, 100_000):
        subprocess.run([sys.executable, "-c", MMD, str(rows)], check=True)


PARTS = {"signals": signals, "others": points_and_pictures}


def main(*names: str) -> None:
    print("| run | ms a step | seconds to the first step | peak MiB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in names or PARTS:
            PARTS[name](Path(scratch))


if __name__ == "__main__":
    common.run(main, choices=PARTS)
