"""Arrays of examples in IDX, .npy and .npz files."""

import gzip
import math
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from keras_kgan import _checks
from keras_kgan._files import PathLike
from keras_kgan.core.sampling import codecs
from keras_kgan.reading import DataSettings

MAX_BYTES = 16 * 2**30
_IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
_USUAL_KEYS = ("x_train", "train_images", "images", "samples", "data", "x")


def read_array(path: PathLike, key: str | None = None) -> np.ndarray:
    """Reads an array with one example a row. A .npy file is mapped, not loaded.

    Args:
        path: A .npy or .npz file, or an IDX file such as MNIST's, gzipped or not.
        key: Which array of an .npz file. It is needed only if there are several, and none has a
            usual name such as `x_train`.

    Example:
    >>> np.save("points.npy", np.zeros((100, 2)))
    >>> kgan.data.read_array("points.npy").shape
    (100, 2)
    """
    path = Path(path)
    try:
        if path.suffix.lower() not in (".npy", ".npz"):
            array = _read_idx(path)
        else:
            loaded = _load(path)
            array = loaded if isinstance(loaded, np.ndarray) else _member(loaded, key, path)
    except (EOFError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path} is damaged or cut short: {error}.") from None
    _checks.array(array, str(path))
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    return array[:, None] if array.ndim == 1 else array


def range_codec(array: np.ndarray, settings: DataSettings, modality: str) -> codecs.Codec:
    """The codec of an array with values in `data.value_range`, or in a usual range of pixels."""
    try:
        found = codecs.infer(array, settings.value_range, images=True)
    except ValueError as error:
        raise ValueError(f"{error} Here that is --set data.value_range=[LOW,HIGH].") from None
    found.modality = modality
    found.check(array)
    return found


def read_label_array(path: Path) -> Any:
    """The labels in an IDX or .npy file."""
    try:
        return _load(path) if path.suffix.lower() == ".npy" else _read_idx(path, True)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path} is damaged or cut short: {error}.") from None


def _load(path: Path) -> np.ndarray | np.lib.npyio.NpzFile:
    try:
        return np.load(path, mmap_mode="r", allow_pickle=False)
    except ValueError:
        raise ValueError(
            f"{path} is not a NumPy file of plain numbers: it is cut short, of another format, or "
            "holds Python objects."
        ) from None


def _member(archive: np.lib.npyio.NpzFile, key: str | None, path: Path) -> np.ndarray:
    with archive:
        names = archive.files
        usual = [name for wanted in _USUAL_KEYS for name in names if name.lower() == wanted]
        key = key or next(iter(names if len(names) == 1 else usual), None)
        if key not in names:
            raise ValueError(f"{path} holds the arrays {names}. Name one, as {path}:NAME.")
        assert archive.zip is not None
        _check_size(archive.zip.getinfo(f"{key}.npy").file_size, path)
        return archive[key]


def _check_size(size: int, path: Path) -> None:
    if size > MAX_BYTES:
        raise ValueError(
            f"{path} unpacks to {size / 2**30:,.0f} GiB, and the limit is {MAX_BYTES // 2**30}. "
            "Save it as .npy, which is read from disk as needed."
        )


def _read_idx(path: Path, of_labels: bool = False) -> np.ndarray:
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        magic = file.read(4)
        if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in _IDX_TYPES or not magic[3]:
            raise ValueError(f"{path} is not an IDX, .npy or .npz file.")
        if magic[3] == 1 and not of_labels:
            raise ValueError(f"{path} holds one number an example, like labels. Give the images.")
        shape = [int.from_bytes(file.read(4)) for _ in range(magic[3])]
        dtype = np.dtype(_IDX_TYPES[magic[2]])
        size = math.prod(shape) * dtype.itemsize
        _check_size(size, path)
        content = file.read(size)
    if len(content) < size:
        raise EOFError(f"it has {len(content):,} of {size:,} bytes")
    return np.frombuffer(content, dtype).reshape(shape)
