"""Pictures in a folder or a zip file."""

import collections
import concurrent.futures
import contextlib
import copy
import functools
import io
import itertools
import math
import os
import shutil
import statistics
import tempfile
import threading
import warnings
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import IO, Any

import natsort
import numpy as np
from PIL import Image

from keras_kgan import _checks, reading
from keras_kgan._files import PathLike
from keras_kgan.core.feeding.intake import LazyArray
from keras_kgan.images import decoding, folder_labels

MAX_FILES = 5_000_000
_MAX_FILE_BYTES = 2**28
_USUAL_SIZE = 64
# Pillow cannot read the last few. They are listed so that the user hears of them.
_SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".avif"}
_SUFFIXES |= {".ppm", ".pgm", ".pbm", ".heic", ".heif", ".svg", ".cr2", ".nef", ".dng"}
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)

Opener = Callable[[str], IO[bytes]]


class Images(LazyArray):
    """Pictures that `fit` takes. They lie in a temporary file, and are indexed as an array is.

    Attributes:
        shape: (count, height, width, channels).
        labels: Each picture's label, or `None` if they have none.
        names: Each picture's file, in the order in which a person counts: 1, 2, 10.
        aspect: The files' median width over their height, if they are files.
    """

    def __init__(self, file: IO[bytes], shape: tuple[int, ...], dtype: Any = np.uint8) -> None:
        self.dtype = np.dtype(dtype)
        self._file, self.shape, self._lock = file, shape, threading.Lock()
        self.names: list[str] = []
        self.aspect: float | None = None
        self._places: Sequence[int] = range(shape[0])
        # Copies share the lock, so the file is closed after the last of them.
        weakref.finalize(self._lock, file.close)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> np.ndarray:
        every = range(len(self))
        rows = np.asarray(every[index] if isinstance(index, slice) else index)
        images = np.empty((rows.size, *self.shape[1:]), self.dtype)
        # A memory map would be simpler, but every page that it touched would stay resident.
        with self._lock:
            for image, row in zip(images, rows.flat, strict=True):
                self._file.seek(self._places[every[row]] * image.nbytes)
                self._file.readinto(image)  # type: ignore[attr-defined]
        return images.reshape(*rows.shape, *self.shape[1:])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)

    def reordered(self, rows: np.ndarray) -> "Images":
        """The same pictures and names in this order, without labels."""
        twin = copy.copy(self)
        twin.names, twin.labels = [self.names[row] for row in rows], None
        twin._places = rows.tolist()  # noqa: SLF001
        return twin


def read_images(
    path: PathLike,
    size: int | Sequence[int] | None = None,
    alpha: str = "white",
    fit: str = "crop",
    value_range: Sequence[float] | None = None,
    labels: bool = True,
) -> Images:
    """Decodes each picture once, upright and in sRGB. Damaged files are skipped with a warning.

    The images are grey if all the files are, and otherwise in colour.

    Args:
        path: A folder, with any sub-folders, or a zip file.
        size: A side, or a height and a width, up to 256. By default they get the files' median
            size and shape, shrunk if need be to as many pixels as 64×64.
        alpha: `"white"` puts transparent pictures on white, and `"keep"` gives four channels.
        fit: `"crop"` keeps the middle of a picture of another shape, and `"pad"` all of it.
        value_range: Black and white in pictures of more than 8 bits. By default each is judged
            alone.
        labels: Whether to take labels from sub-folders or StyleGAN's dataset.json.

    Example:
    >>> import os, PIL.Image
    >>> os.mkdir("photos")
    >>> for name in "ab":
    ...     PIL.Image.new("RGB", (400, 300), "red").save(f"photos/{name}.jpg")
    >>> kgan.data.read_images("photos", size=32).shape
    (2, 32, 32, 3)
    """
    _checks.one_of("alpha", alpha, ["white", "keep"])
    _checks.one_of("fit", fit, ["crop", "pad"])
    sides = None if size is None else reading.sides(size)
    path = Path(path).expanduser()
    return _read(path, lambda headers: _shape(headers, sides, alpha), fit, value_range, labels)


def is_folder(path: Path) -> bool:
    """Whether `read_images` is the reader for `path`."""
    return path.is_dir() or path.suffix.lower() == ".zip"


def read_images_like(
    path: Path, shape: tuple[int, ...], fit: str, value_range: Any, labels: bool
) -> Images:
    """Pictures brought to a model's (height, width, channels)."""
    return _read(path, lambda headers: shape, fit, value_range, labels)


def _read(
    path: Path, choose: Callable[..., tuple[int, ...]], fit: str, value_range: Any, labels: bool
) -> Images:
    """`choose` gives the pictures' shape from their headers."""
    # Pillow warns of an attack at half the size that it refuses, and scans are that large.
    large = warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning)
    with _listed(path) as (names, opener), large:
        if not 0 < len(names) <= MAX_FILES:
            raise ValueError(f"{path} has {len(names):,} pictures, and needs 2 to {MAX_FILES:,}.")
        skipped: dict[str, str] = {}
        headers = collections.Counter(_each(decoding.header, names, opener, {}))
        headers = headers or collections.Counter([decoding.Header(4, 4, True)])
        shape = choose(headers)
        decode = functools.partial(decoding.pixels, shape=shape, fit=fit, value_range=value_range)
        images = on_disk(_each(decode, names, opener, skipped), (len(names), *shape))
        kept = [name for name in names if name not in skipped]
        images.labels = folder_labels.of(kept, opener) if labels else None
    images.names = kept
    images.aspect = statistics.median_low(each.width / each.height for each in headers.elements())
    images.shape = (len(kept), *shape)
    listed = ", ".join(list(skipped.values())[:20]) + ", ..." * (len(skipped) > 20)
    if len(images) < 2:
        unread = f" These are not: {listed}" if skipped else ""
        raise ValueError(f"{path} has {len(images)} readable pictures, and needs 2.{unread}")
    if skipped:
        count = f"{len(skipped):,} of {len(names):,}"
        warnings.warn(f"Skipped {count} files that cannot be read: {listed}", stacklevel=2)
    return images


def on_disk(parts: Iterable[Any], shape: tuple[int, ...], dtype: Any = np.uint8) -> Images:
    """Writes these pictures, or batches of them, to a temporary file if it has room for `shape`."""
    folder = tempfile.gettempdir()
    needed, free = math.prod(shape) * np.dtype(dtype).itemsize, shutil.disk_usage(folder).free
    if needed > free:
        raise ValueError(
            f"The decoded pictures need {needed / 1e9:.1f} GB in {folder}, which has "
            f"{free / 1e9:.1f} GB free. Choose a smaller `size`, or set TMPDIR."
        )
    file = tempfile.TemporaryFile()  # noqa: SIM115
    images = Images(file, shape, dtype)
    file.writelines(parts)
    return images


def _is_picture(name: str) -> bool:
    path = PurePosixPath(name)
    hidden = any(part.startswith(".") or part == "__MACOSX" for part in path.parts)
    return path.suffix.lower() in _SUFFIXES and not hidden


def _walk(root: Path) -> Iterator[str]:
    visited = set()
    for folder, inner, names in os.walk(root, followlinks=True):
        # A run folder among the pictures has sheets of samples, which are not data.
        if (real := os.path.realpath(folder)) in visited or "stats.jsonl" in names:
            inner.clear()
            continue
        visited.add(real)
        inner.sort()
        above = Path(folder).relative_to(root).as_posix()
        yield from (f"{above}/{name}".removeprefix("./") for name in names)


def _in_order(names: Iterable[str]) -> list[str]:
    """The pictures among these, as a file manager lists them: 1, 2, 10, and a, B, c."""
    how = natsort.ns.PATH | natsort.ns.IGNORECASE
    return natsort.natsorted(sorted(filter(_is_picture, names)), alg=how)


@contextlib.contextmanager
def _listed(path: Path) -> Iterator[tuple[list[str], Opener]]:
    """The pictures' names in a fixed order, and the way to open one."""
    if path.is_dir():
        yield _in_order(_walk(path)), lambda name: (path / name).open("rb")
        return
    try:
        archive = zipfile.ZipFile(path)
    except zipfile.BadZipFile:
        raise ValueError(f"{path} is neither a folder nor a whole zip file.") from None

    def opener(name: str) -> IO[bytes]:
        if archive.getinfo(name).file_size > _MAX_FILE_BYTES:
            raise ValueError(f"it is past the limit of {_MAX_FILE_BYTES >> 20} MiB")
        return io.BytesIO(archive.read(name))

    with archive:
        yield _in_order(archive.namelist()), opener


def _each(
    function: Callable[[IO[bytes]], Any], names: list[str], opener: Opener, skipped: dict[str, str]
) -> Iterator[Any]:
    """`function` of each file in order, on several threads. Files that fail go to `skipped`."""

    def attempt(name: str) -> Any:
        try:
            with opener(name) as file:
                return function(file)
        except Image.UnidentifiedImageError:
            return f"{name} (not a format that can be read)"
        except (*_DAMAGE, Image.DecompressionBombError) as error:
            return f"{name} ({error})"

    workers = min(os.cpu_count() or 1, 8)
    with concurrent.futures.ThreadPoolExecutor(workers) as pool:
        # The pool would take all the names at once, and hold a future for each.
        for start in range(0, len(names), 32 * workers):
            parts = [names[i : i + 32] for i in range(start, start + 32 * workers, 32)]
            results = pool.map(lambda part: [attempt(name) for name in part], parts)
            outcomes = zip(itertools.chain(*parts), itertools.chain(*results), strict=True)
            for name, result in outcomes:
                if isinstance(result, str):
                    skipped[name] = result
                else:
                    yield result


def _shape(
    headers: collections.Counter[decoding.Header], size: tuple[int, int] | None, alpha: str
) -> tuple[int, ...]:
    channels = 4 if alpha == "keep" else 1 if all(header.grey for header in headers) else 3
    if size is not None:
        return *size, channels
    aspect = statistics.median_low(each.width / each.height for each in headers.elements())
    area = statistics.median_low(each.width * each.height for each in headers.elements())
    return *sides_for(min(area, _USUAL_SIZE**2), aspect), channels


def sides_for(area: float, aspect: float) -> tuple[int, int]:
    """The height and the width of a picture with about so many pixels, within the limits."""
    sides = np.sqrt([area / aspect, area * aspect])
    height, width = (sides * min(1, reading.MAX_SIDE / sides.max())).round().clip(reading.MIN_SIDE)
    return int(height), int(width)
