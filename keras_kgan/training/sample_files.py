"""Samples in the file format that a name asks for."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keras_kgan import _checks, _files
from keras_kgan.sampler import Sampler
from keras_kgan.sampling import pictures
from keras_kgan.sampling.tabular import Tabular
from keras_kgan.sampling.units import Ranged, holds_images, kind_of_samples
from keras_kgan.serving import exported
from keras_kgan.training import plots

_SHEET_PIXELS = 2**26
_SUFFIXES = {
    "images": (".png", ".npy", ""),
    "points": (".png", ".npy", ".csv"),
    "table": (".csv", ".png"),
}


def open_model(name: str) -> Any:
    """A `Sampler`, or its like for an export."""
    if exported.is_export(Path(name)):
        return exported.ExportedSampler(Path(name))
    return Sampler.from_preset(name)


def _spare_training_data(model: str, out: Path) -> None:
    stored = Path(model, "recipe.json")
    source = _files.read_json(stored).get("data", {}).get("source") if stored.is_file() else None
    if (
        source
        and Path(source).is_absolute()
        and out.resolve().is_relative_to(Path(source).resolve())
    ):
        raise ValueError(f"--out {out} would change this run's training data. Choose another name.")


def write(model: str, out: Path, n: int | None, seed: int, seeds: Sequence[int] | None) -> int:
    """Writes samples for `seeds`, or `n` from `seed`, and returns how many."""
    suffix = "" if out.is_dir() else out.suffix.lower()
    if suffix not in (".png", ".npy", ".csv", ""):
        raise ValueError(f"--out must end in .png, .npy or .csv, or be a folder, but is {out}.")
    _spare_training_data(model, out)
    sampler = open_model(model)
    images = holds_images(sampler.units)
    right = _SUFFIXES[kind_of_samples(sampler.units)]
    if suffix not in right:
        choices = ", ".join(each or "a folder" for each in right)
        raise ValueError(f"This model's samples cannot be written to {out}. Use one of {choices}.")
    count = (
        len(seeds)
        if seeds
        else _checks.whole("--n", plots.usual_count(sampler) if n is None else n)
    )
    if images and suffix == ".png" and count * np.prod(sampler.units.shape[:2]) > _SHEET_PIXELS:
        raise ValueError(f"{count:,} images are too many for one sheet. Write to a folder or .npy.")
    samples = sampler.from_seeds(seeds) if seeds else sampler.sample(count, seed)
    if suffix == ".png":
        pictures.save(plots.of_samples(sampler, samples), out)
    elif suffix == "":
        names = [f"seed-{each}" for each in seeds] if seeds else [f"{i:06d}" for i in range(count)]
        _write_folder(samples, sampler.units, [out / f"{name}.png" for name in names])
    else:
        with _files.replacing(out) as partial, partial.open("wb") as file:
            if suffix == ".npy":
                np.save(file, samples)
            elif isinstance(sampler.units, Tabular):
                sampler.units.write_csv(samples, file)
            else:
                rows = samples.reshape(count, -1)
                header = ",".join(f"x{column}" for column in range(rows.shape[1]))
                np.savetxt(file, rows, "%s", ",", header=header, comments="")
    return count


def _write_folder(images: np.ndarray, units: Ranged, paths: list[Path]) -> None:
    for pixels, path in zip(pictures.as_pixels(images, units), paths, strict=True):
        pictures.save(pictures.as_image(pixels), path)
