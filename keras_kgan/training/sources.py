"""From what the command line calls DATA to examples."""

import contextlib
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from keras_kgan import _checks
from keras_kgan.data import read_array, read_images, read_table, read_tfds
from keras_kgan.data.images import read_images_like
from keras_kgan.data.intake import check_units
from keras_kgan.data.mixtures import MIXTURES
from keras_kgan.data.tables import read_like
from keras_kgan.data.tfds import squared
from keras_kgan.sampling import units
from keras_kgan.sampling.tabular import Tabular
from keras_kgan.training.examples import Data
from keras_kgan.training.recipe import DataSettings

_IN_MEMORY_BYTES = 2**30
_TABLES = (".csv", ".tsv", ".tab", ".txt")
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers", ".parquet")


def _from_array(array: np.ndarray, settings: DataSettings) -> Data:
    shape = array.shape[1:]
    if len(array) < 2:
        raise ValueError(f"{settings.source} holds one example, and at least 2 are needed.")
    if len(shape) == 3 and shape[0] in (1, 3) and shape[2] > 4:
        raise ValueError(
            f"{settings.source} has its channels first, {shape}. Save it with them last: "
            "array.transpose(0, 2, 3, 1)."
        )
    images = units.is_image_shape(shape)
    if not images and settings.value_range is None:
        return Data(
            array, units.Scaled.fitted(array) if settings.standardize else units.Scaled(shape)
        )
    if images and settings.size and shape[:2] != (settings.size, settings.size):
        array = _resized(array, settings.size)
    try:
        found = units.infer(array, settings.value_range, images)
    except ValueError as error:
        raise ValueError(f"{error} Here that is --set data.value_range=[LOW,HIGH].") from None
    check_units(array, found)
    return Data(array, found)


def _resized(array: np.ndarray, size: int) -> np.ndarray:
    images = array.reshape(*array.shape[:3], -1)
    resized = np.empty((len(images), size, size, images.shape[-1]), array.dtype)
    for start in range(0, len(images), 1024):
        part = squared(images[start : start + 1024], size).numpy()
        resized[start : start + 1024] = part if array.dtype.kind == "f" else part.round()
    return resized


def _from_tfds(name: str, settings: DataSettings) -> Data:
    name, _, split = name.partition("@")
    images = read_tfds(name, split or settings.split, settings.size)
    shape = tuple(images.element_spec.shape)
    streamed = len(images) * math.prod(shape) > _IN_MEMORY_BYTES
    head = next(iter(images.batch(1024 if streamed else len(images)))).numpy()
    found = units.infer(head, settings.value_range, images=True)
    check_units(head, found)
    return Data(images if streamed else head, found)


def load(settings: DataSettings) -> Data:
    """Reads `settings.source`."""
    source = settings.source
    if source is None:
        raise ValueError("There is no data. Name it with --data.")
    if source in MIXTURES:
        return _from_array(MIXTURES[source]().points(), settings)
    if source.startswith("tfds:"):
        return _from_tfds(source.removeprefix("tfds:"), settings)
    path, key = Path(source).expanduser(), None
    if not path.exists() and ".npz:" in source.lower():
        name, key = source.rsplit(":", 1)
        path = Path(name).expanduser()
    if not path.exists():
        bare = "." not in source and "/" not in source
        hint = f" {_checks.suggestion(source, [*MIXTURES, 'tfds:NAME'])}" if bare else ""
        raise ValueError(f"There is no file or folder {source!r}.{hint}")
    if path.is_dir() or path.suffix.lower() == ".zip":
        images = read_images(path, settings.size, settings.alpha)
        return Data(images, units.Ranged(images.shape[1:], 0.0, 255.0, "uint8"))
    if path.suffix.lower() in _WORKBOOKS:
        raise ValueError(f"{path} cannot be read as it is. Save it as CSV.")
    if path.suffix.lower() in _TABLES:
        with _as_settings():
            table = read_table(path, settings.columns, **_spelling(settings))
        return Data(table, table.units)
    return _from_array(read_array(path, key), settings)


def _spelling(settings: DataSettings) -> dict[str, Any]:
    return settings.model_dump(include={"decimal", "day_first", "encoding"})


@contextlib.contextmanager
def _as_settings() -> Iterator[None]:
    """Tells a user of the command line how to give the argument that a reader asks for."""
    try:
        yield
    except ValueError as error:
        named = re.search("`(columns|decimal|day_first|encoding)`", str(error))
        if named is None:
            raise
        key = named[1] + (".NAME=KIND" if named[1] == "columns" else "=VALUE")
        raise ValueError(f"{error} Here that is --set data.{key}.") from None


def load_like(source: str, settings: DataSettings, model_units: units.Units) -> Data:
    """Other data, read as a model's own was and in that model's units."""
    path, shape = Path(source).expanduser(), Data(None, model_units).shape
    if isinstance(model_units, Tabular):
        if path.suffix.lower() not in _TABLES:
            raise ValueError(f"The model is of a table, but {source} is no CSV file.")
        with _as_settings():
            return Data(read_like(path, model_units, **_spelling(settings)), model_units)
    if units.holds_images(model_units) and (path.is_dir() or path.suffix.lower() == ".zip"):
        data = Data(read_images_like(path, shape), units.Ranged(shape, 0.0, 255.0, "uint8"))
    elif path.suffix.lower() in _TABLES and len(shape) == 1:
        points = load(settings.model_copy(update={"source": source})).examples.frame
        data = _from_array(points.select_dtypes("number").to_numpy(float), settings)
    else:
        data = load(settings.model_copy(update={"source": source}))
    if data.shape != shape or data.kind == "table":
        raise ValueError(
            f"{source} has examples of shape {data.units.shape}, but the model's have the shape "
            f"{model_units.shape}."
        )
    check_units(data.some(1024), model_units)
    return Data(data.examples, model_units)


def is_named(source: str | None) -> bool:
    """Whether `source` is a data set's name, and not a path."""
    return source is not None and (source in MIXTURES or source.startswith("tfds:"))


def absolute(source: str | None) -> str | None:
    """`source` as it can be found from any folder."""
    if source is None or is_named(source):
        return source
    return str(Path(source).expanduser().absolute())
