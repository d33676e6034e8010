"""From what the command line calls DATA to examples."""

import dataclasses
import hashlib
import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from keras_kgan import _checks
from keras_kgan.data import read_array, read_tfds, stream
from keras_kgan.data.intake import check_units
from keras_kgan.data.mixtures import MIXTURES
from keras_kgan.data.tfds import squared
from keras_kgan.sampling import units
from keras_kgan.training.recipe import DataSettings

_IN_MEMORY_BYTES = 2**30


@dataclasses.dataclass
class Data:
    """Examples in the user's units, and the way from those to the networks'."""

    examples: Any
    units: units.Units

    @property
    def count(self) -> int:
        return len(self.examples)

    @property
    def kind(self) -> str:
        return "images" if units.holds_images(self.units) else "points"

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of an example as the networks see it."""
        return (*self.units.shape, 1)[:3] if self.kind == "images" else self.units.shape

    def summary(self) -> str:
        return f"{self.count:,} {self.kind} of shape {'×'.join(map(str, self.shape))}"

    def batches(self, size: int, seed: int, start: int) -> tf.data.Dataset:
        streamed = isinstance(self.examples, tf.data.Dataset)
        return (stream.shuffled_batches if streamed else stream.batches)(
            self.examples, size, seed, start
        )

    def some(self, most: int) -> np.ndarray:
        """Up to `most` examples, always the same ones."""
        if isinstance(self.examples, tf.data.Dataset):
            return next(iter(self.examples.batch(most))).numpy()
        if self.count <= most:
            return self.examples[np.arange(self.count)]
        return self.examples[np.sort(np.random.default_rng(0).choice(self.count, most, False))]

    def parts(self) -> Iterator[np.ndarray]:
        """All the examples in order, a few megabytes at a time."""
        rows = max(1, 2**22 // math.prod(self.shape))
        if isinstance(self.examples, tf.data.Dataset):
            return self.examples.batch(rows).as_numpy_iterator()
        return (self.examples[start : start + rows] for start in range(0, self.count, rows))

    def fingerprint(self) -> str:
        """A digest of all the examples, or of the first ones of a stream."""
        streamed = isinstance(self.examples, tf.data.Dataset)
        digest = hashlib.sha256(f"{self.count} {self.shape}".encode())
        for part in itertools.islice(self.parts(), 1 if streamed else None):
            digest.update(part.tobytes())
        return digest.hexdigest()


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
    return _from_array(read_array(path, key), settings)


def load_like(source: str, settings: DataSettings, model_units: units.Units) -> Data:
    """Other data, read as a model's own was and in that model's units."""
    data = load(settings.model_copy(update={"source": source}))
    if data.shape != Data(None, model_units).shape:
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
