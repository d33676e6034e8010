"""What a run was asked for, with the checks that need no TensorFlow."""

import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from keras_kgan import _checks, _files, reading
from keras_kgan.reading import DataSettings
from keras_kgan.recipes import schema
from keras_kgan.runs.folder import RunFolder

# A run that goes on may have another length, and its data another place.
_NOT_CHANGES = ("steps=", "data.source=", "data.parent=")


@dataclasses.dataclass
class Request:
    """What `kgan train` was asked for. Its --help describes each field."""

    out: Path
    recipe: str | None = None
    data: str | None = None
    validation: str | None = None
    start: str | None = None
    steps: int | None = None
    minutes: float | None = None
    seed: int | None = None
    settings: Sequence[str] = ()
    devices: int = 1
    checkpoint_seconds: float = 40.0
    dry_run: bool = False
    exact: bool = False
    rules: Sequence[str] = ()
    labels: str | None = None
    subject: str | int | None = None
    order: str | int | None = None
    window: int | None = None
    parent: str | None = None
    epsilon: float | None = None
    delta: float | None = None
    # From Python, data may be in memory. `data` is then only what it is called.
    examples: Any = None
    given_labels: Any = None
    given_parent: Any = None

    def __post_init__(self) -> None:
        _checks.number("--checkpoint-seconds", self.checkpoint_seconds)
        if self.minutes is not None:
            _checks.positive("--minutes", self.minutes)
        if self.epsilon is not None:
            _checks.positive("--epsilon", self.epsilon)
        record = RunFolder(self.out).record()
        if record and self.recipe == record["run"]["request"][0] and not schema.exists(self.recipe):
            # The recipe has been retired since, or its file is gone. The run has all its settings.
            self.recipe = None
        if record and self.data is None and self.recipe is None:
            # With nothing else named, the run goes on as it began.
            self.data = record["data"]["source"]
            if not self.changes():
                self.settings = [*record["run"]["request"][1], *self.settings]
        elif record and self.reading()[0].source is None:
            self.data = record["data"]["source"]
        if record and self.given_parent is None and self.reading()[0].parent is None:
            self.parent = record["data"].get("parent")
        settings, _ = self.reading()
        # A private run that goes on may need no data, and knows only its file's name.
        if self.examples is None and not (record and "privacy" in record):
            reading.located(settings.source)
        for path in (settings.labels_file, settings.parent):
            if isinstance(path, str):
                reading.located(path)

    def _private_base(self) -> dict[str, Any]:
        """The private recipe that the request names or goes on with, if any."""
        path = None if self.recipe in (None, *schema.shipped()) else Path(str(self.recipe))
        named = _files.read_json(path) if path and path.is_file() else {}
        records = named, RunFolder(self.out).record() or {}
        return next((each for each in records if "privacy" in each), {})

    def is_private(self) -> bool:
        return bool(self._private_base() or self.overrides("privacy"))

    def private_recipe(self) -> schema.PrivateRecipe:
        base = self._private_base()
        if self.start is not None or self.recipe in schema.shipped():
            raise ValueError(
                "A private run has its own method, so it takes no recipe and no --from."
            )
        if self.recipe is not None and not base:
            raise ValueError(f'{self.recipe} is no private recipe: a JSON file with "privacy".')
        if self.overrides("data.window="):
            raise ValueError("--epsilon is for a table's rows, so it takes no --window.")
        if not base and not self.overrides("privacy.epsilon", "privacy="):
            raise ValueError("--delta and the `privacy` settings need --epsilon.")
        _checks.format_version(self.recipe, base.get("format_version", 1), schema.FORMAT_VERSION)
        return schema.private(base, self.overrides())

    def reading(self) -> tuple[DataSettings, str | None]:
        """How the data is to be read, and the preset that training starts from."""
        if self.is_private():
            return self.private_recipe().data, None
        own = self.overrides("data")
        if self.recipe is None:
            return schema.data_settings(own), self.start
        named = schema.load(self.recipe, own)
        generator = named.model.get("generator")
        start = generator.get("preset") if isinstance(generator, dict) else None
        return named.data, self.start or start

    def threads(self) -> int:
        """The recipe's `threads`, which must be known before any data is read."""
        return schema.load(self.recipe or "mmdgan-images", self.overrides("threads=")).threads

    def changes(self) -> list[str]:
        """The overrides that make it another run than the recipe's own."""
        return [each for each in self.overrides() if not each.startswith(_NOT_CHANGES)]

    def gives_steps(self) -> bool:
        return bool(self.overrides("steps="))

    def overrides(self, *prefixes: str) -> list[str]:
        """What the request changes in its recipe, as KEY=VALUE: all, or those with a prefix."""
        flags: dict[str, Any] = {"data.source": self.data, "seed": self.seed, "steps": self.steps}
        if self.start is not None:
            if self.rules:
                raise ValueError("--from keeps the rules of its preset, so it takes no --rule.")
            flags["model.generator"] = {"type": "pretrained", "preset": self.start}
        flags["model.generator.rules"] = list(self.rules) or None
        for name in ("labels", "subject", "order", "window", "parent"):
            flags[f"data.{name}"] = getattr(self, name)
        flags |= {"privacy.epsilon": self.epsilon, "privacy.delta": self.delta}
        given = [f"{key}={json.dumps(value)}" for key, value in flags.items() if value is not None]
        return [each for each in (*self.settings, *given) if each.startswith(prefixes or "")]
