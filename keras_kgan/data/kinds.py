"""The kinds of data, and which of them a model's units stand for."""

import itertools
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from keras_kgan import _checks, _files
from keras_kgan.data.images import is_folder, read_images_like
from keras_kgan.layers import prior
from keras_kgan.reading import DataSettings
from keras_kgan.sampling import pictures
from keras_kgan.sampling.kind import Kind
from keras_kgan.sampling.labelled import ConditionalRanged, ConditionalScaled, Labelled
from keras_kgan.sampling.units import Ranged, Scaled, Units, is_image_shape
from keras_kgan.tables import rows

_SHEET_PIXELS = 2**26
_STAGED_RECIPES = ("mmdgan-pretrained", "mmdgan-staged")
_PLAIN_RECIPES = ("mmdgan-images",)


class Points(Kind):
    name, recipes, suffixes = "points", ("okgan-points",), (".png", ".npy", ".csv")
    settings = ("split", "labels", "value_range", "standardize")

    def read_like(self, source: Any, settings: DataSettings) -> tuple[Any, Units] | None:
        is_file = isinstance(source, str) and rows.is_table(Path(source).expanduser())
        if not (is_file or isinstance(source, pd.DataFrame)) or len(self.shape) != 1:
            return None
        points = rows.read(source, settings).frame.select_dtypes("number").to_numpy(float)
        return points, Scaled(points.shape[1:])

    def fine_tuning(self, settings: DataSettings) -> None:
        return None

    def picture(self, samples: np.ndarray, real: np.ndarray | None = None) -> Any:
        return pictures.scatter(samples, real)

    def write(self, parts: Iterable[np.ndarray], path: Path, names: Iterable[str]) -> None:
        with _files.replacing(path) as partial, partial.open("w") as file:
            print(*(f"x{column}" for column in range(math.prod(self.shape))), sep=",", file=file)
            for points in parts:
                np.savetxt(file, points.reshape(len(points), -1), "%s", ",")


class Pictures(Kind):
    name, recipes = "images", _STAGED_RECIPES
    usual_count, suffixes = 64, (".png", ".npy", ".gif", "")
    settings = ("split", "labels", "value_range", "size", "fit", "alpha")

    def __init__(self, units: Ranged) -> None:
        super().__init__(units)
        self.shape = (*units.shape, 1)[:3]

    def read_like(self, source: Any, settings: DataSettings) -> tuple[Any, Units] | None:
        if not isinstance(source, str) or not is_folder(path := Path(source).expanduser()):
            return None
        return read_images_like(path, self.shape, settings.fit, settings.value_range), Ranged(
            self.shape, 0.0, 255.0, "uint8"
        )

    def fine_tuning(self, settings: DataSettings) -> DataSettings:
        return settings.model_copy(update={"size": settings.size or list(self.shape[:2])})

    def tuning_recipes(self, generator: Any) -> Sequence[str]:
        return _STAGED_RECIPES if prior.parts(generator) else _PLAIN_RECIPES

    def _pixels(self, images: np.ndarray) -> np.ndarray:
        return pictures.as_pixels(images, self.units)

    def picture(self, samples: np.ndarray, real: Any = None) -> Any:
        return pictures.sheet(self._pixels(samples))

    def check_count(self, count: int, path: Path) -> None:
        if path.suffix.lower() == ".png" and count * self.shape[0] * self.shape[1] > _SHEET_PIXELS:
            raise ValueError(f"{count:,} images are too many for a sheet. Write a folder or .npy.")

    def write(self, parts: Iterable[np.ndarray], path: Path, names: Iterable[str]) -> None:
        for pixels, name in zip(
            itertools.chain.from_iterable(map(self._pixels, parts)), names, strict=True
        ):
            pictures.save(pictures.as_image(pixels), path / f"{name}.png")


_KINDS: dict[type[Units], type[Kind]] = {
    Ranged: Points,
    Labelled: Points,
    ConditionalRanged: Points,
    ConditionalScaled: Points,
    Scaled: Points,
    **rows.KINDS,
}


def of(units: Units) -> Kind:
    """The kind of data that these units stand for."""
    if isinstance(units, Ranged) and is_image_shape(units.shape):
        return Pictures(units)
    return _KINDS[type(units)](units)


def units_from(config: dict[str, Any]) -> Units:
    """The inverse of `Units.config`."""
    classes, arguments = {each.kind: each for each in _KINDS}, dict(config)
    return classes[_checks.one_of("kind", arguments.pop("kind"), classes)](**arguments)
