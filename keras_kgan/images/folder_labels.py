"""The labels of pictures in a folder or a zip file."""

import json
import posixpath
import reprlib
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import IO

import numpy as np
import pydantic

_SPLITS = {"train", "training", "val", "valid", "validation", "dev", "eval", "test", "testing"}
_NONE = "(none)"
_PAIRS = pydantic.TypeAdapter(list[tuple[str, str | int]])
_OR_IGNORE = "Mend it, or train without labels, with --set data.labels=false."


def of(names: list[str], opener: Callable[[str], IO[bytes]]) -> np.ndarray | None:
    """Those in StyleGAN's dataset.json, or else the sub-folders but for `train` and `val`."""
    names = [name.lstrip("/") for name in names]
    if (listed := _listed(names, opener)) is not None:
        return _if_several([listed.get(name, _NONE) for name in names])
    folders = first_folders(names)
    if folders is None or not {each.lower() for each in folders} <= {*_SPLITS, _NONE}:
        return folders
    pairs = zip(names, folders, strict=True)
    return first_folders([f"/{name}".replace(f"/{split}/", "/", 1) for name, split in pairs])


def first_folders(names: list[str]) -> np.ndarray | None:
    """The first sub-folder in which the names differ. A stray picture above them has none."""
    names = [name.lstrip("/") for name in names]
    depth, paths = len(_root(names).parts), (PurePosixPath(name).parts for name in names)
    return _if_several([parts[depth] if len(parts) > depth + 1 else _NONE for parts in paths])


def _root(names: list[str]) -> PurePosixPath:
    return PurePosixPath(posixpath.commonpath([*map(posixpath.dirname, names or [""])]))


def _if_several(labels: list[str]) -> np.ndarray | None:
    return np.array(labels) if len(set(labels)) > 1 else None


def _listed(names: list[str], opener: Callable[[str], IO[bytes]]) -> dict[str, str] | None:
    """Each name's label, if a dataset.json beside or above the pictures has the key `labels`."""
    root = _root(names)
    for folder in (root, *root.parents):
        path = str(folder / "dataset.json")
        try:
            with opener(path) as file:
                content = json.load(file)
        except (OSError, KeyError):  # There is none.
            continue
        except ValueError as error:
            raise ValueError(f"{path} is not valid JSON: {error}. {_OR_IGNORE}") from None
        pairs = content.get("labels", {}) if isinstance(content, dict) else {}
        if isinstance(pairs, dict):  # It is another tool's.
            continue
        try:
            checked = _PAIRS.validate_python(pairs or [])
        except pydantic.ValidationError as error:
            raise ValueError(
                f"In {path}, `labels` must be pairs of a file's name and a whole number or a text, "
                f"but has {reprlib.repr(error.errors()[0]['input'])}. {_OR_IGNORE}"
            ) from None
        listed = {str(folder / name.replace("\\", "/")): str(label) for name, label in checked}
        if listed and listed.keys().isdisjoint(names):
            raise ValueError(
                f"{path} names none of the pictures: it has {checked[0][0]}, and the first picture "
                f"is {names[0]}. {_OR_IGNORE}"
            )
        return listed
    return None
