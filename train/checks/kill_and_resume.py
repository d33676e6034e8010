"""Kills `kgan train` at seeded random moments, and checks that it ends as if it never was.

Each model's run is killed again and again, and goes on each time with the same command. It saves
after every call, so some kills land in the middle of a save.
The arguments are recipes, by default all that it has settings for.
"""

import random
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import h5py
import numpy as np
from absl import app, flags, logging

_CALL = 2
_FEW_MAPS = "stages=0", "network_side=8", "transformer_stages=0"
_SETTINGS = {
    "mmdgan-images": ["model.loss.encoder.width=4", 'model.schedule={"type": "Alternating"}'],
    "okgan-images": ["model.critic.encoder.width=4", "model.critic.budget=40"],
    "mmdgan-pretrained": [f"model.loss.encoder.{each}" for each in _FEW_MAPS],
    "okgan-pretrained": [f"model.encoder.{each}" for each in _FEW_MAPS],
    "columnwise-table": [],
}

_KILLS = flags.DEFINE_integer("kills", 20, "The kills of each model's run.", lower_bound=0)
_SEED = flags.DEFINE_integer("seed", 0, "Fixes the moments of the kills.")


def state(run: Path) -> dict[str, bytes]:
    """The log's rows without their times, every array of the newest checkpoint, and the preset."""
    arrays = {}

    def keep(name: str, item: object) -> None:
        if isinstance(item, h5py.Dataset):
            arrays[name] = np.asarray(item).tobytes()

    with zipfile.ZipFile(max(run.glob("checkpoints/0*.keras"))) as archive:
        h5py.File(archive.open("model.weights.h5")).visititems(keep)
    rows = [line.split(b",") for line in (run / "stats.jsonl").read_bytes().splitlines()]
    log = {
        f"row {number} of the log": b"".join(cell for cell in row if b"seconds" not in cell)
        for number, row in enumerate(rows, 1)
    }
    return log | arrays | {"preset": next(run.glob("preset/*.npz")).read_bytes()}


def rows_logged(run: Path) -> int:
    path = run / "stats.jsonl"
    return path.read_bytes().count(b"\n") if path.exists() else 0


def survives(recipe: str, kills: int, chance: random.Random, folder: Path) -> bool:
    settings = ["model.generator.width=4", "batch_size=8", f"batches_per_call={_CALL}"]
    data = folder / ("data.csv" if recipe.endswith("table") else "data.npy")
    command = [sys.executable, "-m", "keras_kgan", "train", recipe, "--data", str(data)]
    command += ["--steps", str(_CALL * (4 * kills + 2))]
    command += [word for setting in settings + _SETTINGS[recipe] for word in ("--set", setting)]
    whole, broken = folder / f"{recipe}-whole", folder / f"{recipe}-broken"
    subprocess.run([*command, "--out", whole], check=True, capture_output=True)
    for kill in range(kills):
        furthest = rows_logged(broken)
        with subprocess.Popen(
            [*command, "--out", broken, "--checkpoint-seconds", "0"], stderr=subprocess.PIPE
        ) as process:
            # One kill in five comes during start-up; the others once the run is on new ground.
            early = kill % 5 == 4
            while not early and rows_logged(broken) <= furthest and process.poll() is None:
                time.sleep(0.01)
            # On a fast machine the run must not reach its end before the last kill.
            moment = time.monotonic() + chance.uniform(0, 8 if early else 1.5)
            while time.monotonic() < moment and rows_logged(broken) < furthest + 4:
                time.sleep(0.005)
            process.kill()
        if process.returncode >= 0:
            print(f"{recipe}: the run ended with {process.returncode} before kill {kill + 1}")
            return False
        writing = [path.name.split("-", 2)[2] for path in broken.rglob(".partial-*")]
        logging.info(
            "%s: kill %d at row %d, writing %s", recipe, kill + 1, rows_logged(broken), writing
        )
    resumed_from = max((path.name for path in broken.glob("checkpoints/0*.keras")), default=None)
    subprocess.run([*command, "--out", broken], check=True, capture_output=True)
    expected, found = state(whole), state(broken)
    differing = [name for name in expected | found if expected.get(name) != found.get(name)]
    verdict = "DIFFER" if differing else "are the same"
    print(f"{recipe}: weights, optimisers, log and preset {verdict}")
    if differing:
        print(f"It last went on from {resumed_from}. Of {len(expected)} parts, these differ:")
        print(*differing, sep="\n")
    return not differing


def main(argv: list[str]) -> None:
    if unknown := [each for each in argv[1:] if each not in _SETTINGS]:
        raise app.UsageError(f"Got {', '.join(unknown)}. Choose from {', '.join(_SETTINGS)}.")
    chance = random.Random(_SEED.value)
    with tempfile.TemporaryDirectory() as folder:
        images = np.random.default_rng(0).integers(0, 256, (50, 8, 8, 3), np.uint8)
        np.save(Path(folder, "data.npy"), images)
        rows = (f"{'ab'[size % 2]},{size},{weight}" for size, weight in images[:, 0, :2, 0])
        Path(folder, "data.csv").write_text("\n".join(["kind,size,weight", *rows]))
        results = [
            survives(recipe, _KILLS.value, chance, Path(folder)) for recipe in argv[1:] or _SETTINGS
        ]
    sys.exit(not all(results))


if __name__ == "__main__":
    app.run(main)
