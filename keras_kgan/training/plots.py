"""The pictures that a run keeps up to date."""

from pathlib import Path
from typing import Any

from keras_kgan.sampler import Sampler
from keras_kgan.sampling import histograms, pictures
from keras_kgan.sampling.tabular import Tabular
from keras_kgan.sampling.units import Ranged, holds_images


def of_samples(sampler: Sampler, samples: Any, real: Any = None) -> Any:
    """A sheet of images, a scatter plot of points, or the distributions of a table's columns."""
    if isinstance(sampler.units, Tabular):
        return histograms.of_columns(samples, real)
    if holds_images(sampler.units):
        assert isinstance(sampler.units, Ranged)
        return pictures.sheet(pictures.as_pixels(samples, sampler.units))
    return pictures.scatter(samples, real)


def usual_count(sampler: Sampler) -> int:
    """How many samples make a good picture."""
    return 64 if holds_images(sampler.units) else 2500


def save_curves(rows: list[dict[str, float]], path: Path) -> None:
    """One panel for each loss in the log."""
    names = [name for name in ("loss", "critic_loss", "val_loss") if any(name in r for r in rows)]
    plot = pictures.figure(4.5 * len(names), 3.2)
    for axes, name in zip(plot.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        axes.plot(*zip(*((row["step"], row[name]) for row in rows if name in row), strict=True))
        axes.set(title=name, xlabel="step")
    pictures.save(plot, path)
