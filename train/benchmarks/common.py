"""What the figures' scripts share. Finished runs are not trained again."""

import argparse
import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image


def parser(description: str | None) -> argparse.ArgumentParser:
    found = argparse.ArgumentParser(description=description)
    found.add_argument("--runs", type=Path, default=Path("runs/figures"), help="for run folders")
    found.add_argument("--out", type=Path, default=Path("docs/figures"), help="for the pictures")
    return found


def stats(run: Path) -> list[dict[str, float]]:
    return [json.loads(line) for line in (run / "stats.jsonl").read_text().splitlines()]


def _is_finished(run: Path) -> bool:
    paths = run / "recipe.json", run / "preset/preset.json"
    if not all(path.exists() for path in paths):
        return False
    recipe, preset = (json.loads(path.read_text()) for path in paths)
    return preset["metadata"]["step"] == recipe["steps"]


def kgan(*words: object) -> None:
    """Runs the command line as a user would."""
    command = [sys.executable, "-m", "keras_kgan", *map(str, words)]
    subprocess.run(command, check=True, stdout=sys.stderr)


def train(recipe: str, run: Path, *arguments: object, settings: Sequence[str] = ()) -> Path:
    if not _is_finished(run):
        kgan("train", recipe, "--out", run, *arguments, *(f"--set={each}" for each in settings))
    return run


def save(figure: Figure, path: Path) -> None:
    """Writes a figure as a JPEG or with a palette, which keeps the repository small."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".jpg":
        figure.savefig(path, dpi=90, pil_kwargs={"quality": 88, "optimize": True})
    else:
        figure.savefig(path, dpi=90)
        Image.open(path).convert("RGB").quantize(64).save(path, optimize=True)
    print(f"Wrote {path}", file=sys.stderr)
