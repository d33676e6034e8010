"""The kinds of data, and which of them a model's units stand for."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf

from keras_kgan import _checks, _files
from keras_kgan.data.images import is_folder, read_images_like
from keras_kgan.layers import prior
from keras_kgan.metrics import detection, judging
from keras_kgan.reading import DataSettings
from keras_kgan.sampling import exhibits, pictures
from keras_kgan.sampling.exhibits import Exhibit, Finding
from keras_kgan.sampling.kind import Kind, Scoring
from keras_kgan.sampling.labelled import ConditionalRanged, ConditionalScaled, Labelled
from keras_kgan.sampling.units import Ranged, Scaled, Units, is_image_shape
from keras_kgan.tables import rows

_SHEET_PIXELS = 2**26
_STAGED_RECIPES = ("mmdgan-pretrained", "drift-images", "mmdgan-staged")
_PLAIN_RECIPES = ("mmdgan-images",)


class _Arrays(Kind):
    """What points and pictures share: the one thing that can be asked for is a label."""

    def description(self) -> dict[str, Any]:
        return {"labels": self.units.labels} if self.units.ways else {}

    def controls(self) -> list[dict[str, Any]]:
        return [{"name": "label", "choices": self.units.choices()}] if self.units.ways else []


class Points(_Arrays):
    name, recipes, suffixes = "points", ("okgan-points",), (".png", ".npy", ".csv")

    def read_like(self, source: Any, settings: DataSettings) -> tuple[Any, Units] | None:
        if not (
            (
                isinstance(source, pd.DataFrame)
                or (isinstance(source, str) and rows.is_table(Path(source)))
            )
            and len(self.shape) == 1
        ):
            return None
        points = rows.read(source, settings).frame.select_dtypes("number").to_numpy(float)
        return points, Scaled(points.shape[1:])

    def fine_tuning(self, settings: DataSettings) -> None:
        return None

    def testable(self, x: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
        # float32 may be too coarse for points before they are centred.
        return [x, y] if self.units.config().get("scale") == 1 else super().testable(x, y)

    def judged(
        self, real: Any, generated: Any, training: Any, options: Scoring
    ) -> tuple[dict[str, Any], list[Finding]]:
        return detection.scores(
            _columns(real), _columns(generated), None if training is None else _columns(training)
        )

    def shown(self, samples: np.ndarray) -> Any:
        return samples.reshape(len(samples), -1)[:, :2].tolist()

    def picture(self, samples: np.ndarray, real: np.ndarray | None = None) -> Any:
        return pictures.scatter(samples, real)

    def beside(self, real: np.ndarray, generated: np.ndarray, shareable: bool) -> list[Exhibit]:
        return [
            Exhibit("The first two columns", pictures.scatter(generated[:2500], real[:2500]), True),
            Exhibit("Each column", exhibits.charts(_columns(real), _columns(generated), shareable)),
        ]

    def pairs(self, samples: np.ndarray, nearest: np.ndarray) -> Exhibit:
        return rows.in_pairs(_columns(samples), _columns(nearest))

    def write(self, parts: Iterable[np.ndarray], path: Path, names: Iterable[str]) -> None:
        with _files.replacing(path) as partial, partial.open("w") as file:
            print(*(f"x{column}" for column in range(math.prod(self.shape))), sep=",", file=file)
            for points in parts:
                np.savetxt(file, points.reshape(len(points), -1), "%s", ",")


def _columns(points: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(points.reshape(len(points), -1)[:, :24]).add_prefix("x")


class Pictures(_Arrays):
    name, recipes, usual_count, suffixes = (
        "images",
        _STAGED_RECIPES + _PLAIN_RECIPES,
        64,
        (".png", ".npy", ".gif", ""),
    )

    downloaded, scored_by = ".png", ("extractor", "dino")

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

    def judged(
        self, real: Any, generated: Any, training: Any, options: Scoring
    ) -> tuple[dict[str, Any], list[Finding]]:
        other = None if training is None else self._pixels(training)
        return judging.of_pictures(
            self._pixels(real), self._pixels(generated), other, options.extractor, options.dino
        )

    def shown(self, samples: np.ndarray) -> Any:
        return [pictures.as_address(pictures.as_image(each)) for each in self._pixels(samples)]

    def picture(self, samples: np.ndarray, real: Any = None) -> Any:
        return pictures.sheet(self._pixels(samples))

    def beside(self, real: np.ndarray, generated: np.ndarray, shareable: bool) -> list[Exhibit]:
        # A sample may be a copy, so even these are private.
        sides = {"Real": real, "Generated": generated}
        return [Exhibit(name, self.picture(side[:64]), True) for name, side in sides.items()]

    def pairs(self, samples: np.ndarray, nearest: np.ndarray) -> Exhibit:
        both = np.concatenate([self._pixels(samples), self._pixels(nearest)])
        return Exhibit(
            "Each sample above its nearest training image", pictures.sheet(both, len(samples)), True
        )

    def check_count(self, count: int, path: Path) -> None:
        if path.suffix.lower() == ".png" and count * self.shape[0] * self.shape[1] > _SHEET_PIXELS:
            raise ValueError(f"{count:,} images are too many for a sheet. Write a folder or .npy.")

    def write(self, parts: Iterable[np.ndarray], path: Path, names: Iterable[str]) -> None:
        for pixels, name in zip(
            itertools.chain.from_iterable(map(self._pixels, parts)), names, strict=True
        ):
            pictures.save(pictures.as_image(pixels), path / f"{name}.png")

    def signatures(self) -> dict[str, Callable[..., dict[str, tf.Tensor]]]:
        def png(outputs: tf.Tensor, latents: tf.Tensor) -> dict[str, tf.Tensor]:
            pixels = tf.cast(tf.round(tf.clip_by_value(outputs + 1, 0, 2) * 127.5), tf.uint8)
            pixels = tf.reshape(pixels, [-1, *self.shape])
            # The suffix makes TF Serving send it as base64.
            return {"png_bytes": tf.map_fn(tf.io.encode_png, pixels, fn_output_signature=tf.string)}

        return {"png": png}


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
