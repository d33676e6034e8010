"""The run folder: its recipe, its log and its checkpoints."""

import importlib.metadata
import json
import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import filelock
import pydantic

from keras_kgan import _checks, _files
from keras_kgan.recipes.schema import FORMAT_VERSION

_LOCK = ".lock"
_KEPT_CHECKPOINTS = 2
_ROW = pydantic.TypeAdapter(dict[str, int | float])
_LITTER = (_LOCK, ".DS_Store", "Thumbs.db")


def library_versions() -> dict[str, str]:
    """What a run's record says of the software that made it."""
    import tensorflow as tf

    own = {name: importlib.metadata.version(name) for name in ("keras-kgan", "keras", "numpy")}
    return own | {"tensorflow": tf.__version__}


class RunFolder:
    """One run's files. Whenever the process dies, what is there is enough to go on from."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.preset, self.report = path / "preset", path / "report.html"
        self.sheets = path / "samples"
        self._recipe = path / "recipe.json"
        self._stats = path / "stats.jsonl"
        self._measurements = path / "measurements.json"
        self._checkpoints = path / "checkpoints"
        self._lock = filelock.FileLock(path / _LOCK, blocking=False)

    def record(self) -> dict[str, Any] | None:
        """The content of recipe.json, if this is a run folder."""
        content = _files.read_json(self._recipe) if self._recipe.is_file() else {}
        if "run" not in content:
            return None
        _checks.format_version(self._recipe, content.get("format_version"), FORMAT_VERSION)
        return content

    def units(self) -> dict[str, Any] | None:
        """The units of the run's generator, once it has saved one."""
        config = self.preset / "preset.json"
        try:
            return _files.read_json(config).get("units") if config.is_file() else None
        except ValueError:
            if not any(map(_is_whole, self._saved())):
                raise
        warnings.warn(f"{config} is damaged. It is made again from a checkpoint.", stacklevel=1)
        return None

    def stored(self) -> dict[str, Any] | None:
        """The recipe of the run that is here, or `None` if the folder is free. Writes nothing."""
        if not self.path.exists():
            return None
        if not self.path.is_dir():
            raise ValueError(f"--out {self.path} is a file. A run needs a folder.")
        if content := self.record():
            return content
        for entry in self.path.iterdir():
            if entry.name not in _LITTER and not entry.name.startswith(_files.PARTIAL):
                raise ValueError(
                    f"{self.path} is not a run folder, and holds other files, such as "
                    f"{entry.name}. Choose a new or empty folder for --out."
                )
        return None

    def check_still_free(self) -> None:
        """Call it after `claim`: a whole run may have come and gone since the folder was free."""
        if self.stored() is not None:
            raise ValueError(f"Another process has begun a run in {self.path}.")

    def is_private(self) -> bool:
        return self._measurements.is_file() and "privacy" in (self.record() or {})

    def claim(self) -> None:
        """Takes the folder for this process, and clears what a killed one left half written."""
        try:
            with _files.named(self.path):
                self.path.mkdir(parents=True, exist_ok=True)
                self._lock.acquire()
        except filelock.Timeout:
            raise ValueError(f"Another process is training in {self.path}.") from None
        for folder in (self.path, self.preset, self.sheets, self._checkpoints):
            for partial in folder.glob(f"{_files.PARTIAL}*"):
                if partial.is_file():
                    partial.unlink()

    def release(self) -> None:
        self._lock.release()

    def write_recipe(self, content: dict[str, Any]) -> None:
        _files.write_json(self._recipe, content)

    def measurements(self) -> dict[str, Any]:
        """What a private run has measured so far."""
        if self._measurements.exists():
            return _files.read_json(self._measurements)
        if self.units() is not None:
            raise ValueError(
                f"{self._measurements} is gone. Going on would measure again, and so spend the "
                "budget twice. The preset is left as it is."
            )
        return {}

    def write_measurements(self, content: dict[str, Any]) -> None:
        with _files.replacing(self._measurements) as partial:
            partial.write_text(json.dumps(content), encoding="utf-8")

    def stats(self) -> list[dict[str, float]]:
        """The log's rows. A last row without its line end was cut off, and does not count."""
        text = self._stats.read_text(errors="replace") if self._stats.exists() else ""
        rows = []
        for number, line in enumerate(text.split("\n")[:-1], 1):
            try:
                rows.append(_ROW.validate_json(line))
            except ValueError:
                message = f"Line {number} of {self._stats} is damaged, and left out."
                warnings.warn(message, stacklevel=1)
        return [row for row in rows if {"step", "batches", "seconds"} <= set(row)]

    def log(self, row: dict[str, float]) -> None:
        with self._stats.open("a") as file:
            file.write(json.dumps(row) + "\n")

    def rewind_log(self, batches: int) -> None:
        """Drops the rows that come after a checkpoint, since they will be written again."""
        rows = [json.dumps(row) + "\n" for row in self.stats() if row["batches"] <= batches]
        with _files.replacing(self._stats) as partial:
            partial.write_text("".join(rows))

    def _saved(self) -> list[Path]:
        return sorted(self._checkpoints.glob("[0-9]*.keras"))

    def save_checkpoint(self, model: Any, batches: int) -> None:
        model.save(self._checkpoints / f"{batches:012d}.keras")
        for old in self._saved()[:-_KEPT_CHECKPOINTS]:
            old.unlink()

    def newest_checkpoint(self, say: Callable[[str], None]) -> Path | None:
        """The newest checkpoint that is whole. Damaged ones after it are set aside."""
        saved = self._saved()
        whole = next((path for path in reversed(saved) if _is_whole(path)), None)
        if not saved and self.units() is not None:
            raise ValueError(
                f"{self.path} has a trained preset and no checkpoints, so training would start "
                f"afresh and replace it. To train it further, use --from {self.path} with another "
                "--out."
            )
        if saved and whole is None:
            raise ValueError(
                f"Every checkpoint in {self._checkpoints} is damaged. Restore one from a backup, "
                "or train into another folder. The preset is left as it is."
            )
        for path in saved[saved.index(whole) + 1 :] if whole else []:
            say(f"The checkpoint {path} is damaged. Going on from the one before it.")
            path.replace(path.with_suffix(".damaged"))
        return whole


def _is_whole(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None and "model.weights.h5" in archive.namelist()
    except (zipfile.BadZipFile, OSError, EOFError, NotImplementedError, ValueError):
        return False
