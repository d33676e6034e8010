"""Files: atomic writes, JSON, and where the shipped recipes and presets lie."""

import contextlib
import errno
import json
import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PathLike = str | os.PathLike[str]
PARTIAL = ".partial-"
_UNFINISHED: set[Path] = set()


@contextlib.contextmanager
def named(path: Path) -> Iterator[None]:
    """Makes a fault of the disk name the user's file, and not a temporary one of ours."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOSPC, errno.EDQUOT):
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None


@contextlib.contextmanager
def replacing(path: PathLike, sync: bool = True) -> Iterator[Path]:
    """Yields a name to write to, which becomes `path` once the block has succeeded.

    With `sync` it is on the disk by then, which is slow for thousands of small files.
    """
    path = Path(path)
    # The name keeps its suffix, from which Keras, NumPy and Pillow choose a format.
    partial = path.with_name(f"{PARTIAL}{uuid.uuid4().hex[:8]}-{path.name}")
    with named(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            _UNFINISHED.add(partial)
            partial.touch()
            yield partial
            if sync:
                with partial.open("rb+") as file:
                    os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
            _UNFINISHED.discard(partial)


def remove_unfinished() -> None:
    """For a process that must end at once."""
    for partial in list(_UNFINISHED):
        partial.unlink(missing_ok=True)


def write_json(path: PathLike, content: Any) -> None:
    """Writes `content` atomically."""
    with replacing(path) as partial:
        partial.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


def read_json(path: Path) -> dict[str, Any]:
    """Reads a file that holds one JSON object."""
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not valid JSON: {error}.") from None
    if not isinstance(content, dict):
        raise ValueError(f"{path} must hold a JSON object, but holds a {type(content).__name__}.")
    return content


def shipped(folder: str) -> Path:
    """A folder of the repository: its copy inside a wheel, or itself in a checkout."""
    package = Path(__file__).parent
    copy = package / "_shipped" / folder
    return copy if copy.is_dir() else package.parent / folder
