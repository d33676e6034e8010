"""From what a user calls a preset to its folder."""

import os
from pathlib import Path

from keras_kgan import _checks
from keras_kgan._files import PathLike
from keras_kgan.zoo import archive, catalog, download, hub

# Presets that are no longer shipped, and their successors, where they have one.
RETIRED = {
    "drift-emoji": None,
    "drift-fashion-mnist": "mmdgan-fashion-mnist",
    "drift-mnist-5k": "mmdgan-mnist-5k",
    "mmdgan-emoji": None,
    "mmdgan-fashion-mnist-labelled": "mmdgan-fashion-mnist",
    "mmdgan-penguins": "columnwise-penguins",
}


def folder(name: PathLike, sha256: str | None = None) -> Path:
    """The folder that holds the preset's files. A local preset comes before one of that name."""
    text = os.fspath(name)
    path = Path(text).expanduser()
    if "://" in text or _holding(path) or path.is_file():
        return _at(text, sha256)
    entries = catalog.shipped()
    if text not in entries and not path.exists():
        entries = catalog.further() | entries
    if text in entries:
        return _at(entries[text].url, sha256 or entries[text].sha256)
    if path.exists():
        return _at(text, sha256)
    if text in RETIRED:
        advice = f"Use {RETIRED[text]!r}." if RETIRED[text] else "`kgan list` shows the others."
        raise ValueError(f"The preset {text!r} is retired. {advice}")
    hint = "" if os.sep in text else f" {_checks.suggestion(text, entries)}"
    raise ValueError(f"There is no preset or run folder {text!r}.{hint}")


def _holding(path: Path) -> Path | None:
    """`path` if it is a preset's folder, or the preset in a run folder."""
    folders = path, path / "preset"
    return next((each for each in folders if (each / archive.CONFIG).is_file()), None)


def _at(place: str, sha256: str | None) -> Path:
    path = Path(place).expanduser()
    if download.is_url(place):
        url, _, given = place.partition("#sha256=")
        return archive.unpacked(url, sha256 or given or None)
    if "://" not in place and path.is_file():
        return archive.unpacked(str(path), sha256)
    if sha256 is not None:
        raise ValueError(f"`sha256` checks an archive, and {place} is none.")
    if "://" in place:
        return hub.folder(place)
    if found := _holding(path):
        return found
    if (path / "recipe.json").is_file():
        raise ValueError(f"The run in {path} has saved no generator yet.")
    raise ValueError(f"{path} is neither a preset nor a run folder: it has no {archive.CONFIG}.")
