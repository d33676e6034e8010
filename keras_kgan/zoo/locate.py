"""From what a user calls a preset to its folder."""

from pathlib import Path

from keras_kgan._files import PathLike

CONFIG = "preset.json"


def folder(name: PathLike) -> Path:
    """The folder that holds the preset's files."""
    path = Path(name).expanduser()
    for candidate in (path, path / "preset"):
        if (candidate / CONFIG).is_file():
            return candidate
    if (path / "recipe.json").is_file():
        raise ValueError(f"The run in {path} has saved no generator yet.")
    if path.exists():
        raise ValueError(f"{path} is neither a preset nor a run folder: it has no {CONFIG}.")
    raise ValueError(f"There is no preset or run folder {str(name)!r}.")
