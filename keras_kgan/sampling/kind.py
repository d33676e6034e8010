"""What each kind of data answers for itself: how it is read, drawn and written.

Scoring is in `reports/judges.py`, and serving in `serving/presenters.py`.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar

from keras_kgan.reading import DataSettings
from keras_kgan.sampling.units import Units


class Kind:
    """Pictures, points or rows, in a model's units. `data/kinds.py` chooses the subclass.

    Attributes:
        name: What its examples are called.
        counted: What `n` counts, in words.
        recipes: When none is named, it gets the first of these. Any second needs no download.
        settings: The keys of `data` that apply to it.
        keeps_units: Whether a run that goes on reads its data as it did before, and not afresh.
        saving_seconds: If a sampler is slow to trace and training leaves a core free, it is traced
            meanwhile. This is then an estimate of what a save takes, and otherwise `None`.
        usual_count: How many samples make a good picture.
        suffixes: The files that its samples can be written to. The empty one is a folder.
        shape: The shape of an example as the networks see it.
    """

    name: ClassVar[str]
    counted = "samples"
    recipes: ClassVar[tuple[str, ...]]
    settings: ClassVar[tuple[str, ...]]
    keeps_units: ClassVar[bool] = False
    saving_seconds: float | None = None
    usual_count: int = 2500
    suffixes: ClassVar[tuple[str, ...]]

    def __init__(self, units: Any) -> None:
        self.units = units
        self.shape: tuple[int, ...] = units.shape

    def read_like(self, source: Any, settings: DataSettings) -> tuple[Any, Units] | None:
        """Examples in the model's shape and their own units, unless they are read as any are."""
        return None

    def fine_tuning(self, settings: DataSettings) -> DataSettings | None:
        """How to read data like this model's to train it further, or `None` for afresh."""
        return settings

    def tuning_recipes(self, generator: Any) -> Sequence[str]:
        """The `recipes` that can train this model further."""
        return self.recipes

    def in_units(self, examples: Any) -> Any:
        """Examples that were read in other units, for training in these."""
        return examples

    def read_beside(self, source: Any, settings: DataSettings) -> Any:
        """Examples to compare with these, unless they are read in the same units."""
        return None

    def summary(self, count: int) -> str:
        return f"{count:,} {self.name} of shape {'×'.join(map(str, self.shape))}"

    def notice(self, examples: Any) -> list[str]:
        """What else was found in the data."""
        return []

    def packed(self, examples: Any) -> Any:
        """The array that training reads."""
        return examples

    def as_bytes(self, examples: Any) -> bytes:
        return examples.tobytes()

    def cells_digest(self, examples: Any) -> str | None:
        """A digest of the examples as they are, if training reads them only roughly."""
        return None

    def beside_examples(self, examples: Any) -> bytes:
        """What else training reads, as bytes for a digest."""
        return b""

    def picture(self, samples: Any, real: Any = None) -> Any:
        """A sheet or a plot."""
        raise NotImplementedError

    def check_count(self, count: int, path: Path) -> None:
        """Refuses more samples than such a file holds."""

    def write(self, parts: Iterable[Any], path: Path, names: Iterable[str]) -> None:
        """Writes a file that is neither a picture nor an array. `names` are the samples'."""
        raise NotImplementedError
