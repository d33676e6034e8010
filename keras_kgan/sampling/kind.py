"""What each kind of data answers for itself: how it is read, drawn, written and scored."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import tensorflow as tf

from keras_kgan.reading import DataSettings
from keras_kgan.sampling.exhibits import Exhibit, Finding
from keras_kgan.sampling.units import Units


class Scoring(NamedTuple):
    """What the user chose of an evaluation. `dino` is the network's folder."""

    extractor: Any = None
    dino: str | None = None
    target: Any = None


class Kind:
    """Pictures, points or rows, in a model's units. `data/kinds.py` chooses the subclass.

    Attributes:
        name: What its examples are called.
        recipes: When none is named, it gets the first of these that has all the user's settings.
        keeps_units: Whether a run that goes on reads its data as it did before, and not afresh.
        usual_count: How many samples make a good picture.
        suffixes: The files that its samples can be written to. The empty one is a folder.
        downloaded: The one that the page saves.
        is_portable: Whether its samples are plain arrays, which ONNX and LiteRT can give.
        scored_by: The fields of `Scoring` that it takes.
        compared_rows: The most training examples that `judged` wants.
        shape: The shape of an example as the networks see it.
    """

    name: ClassVar[str]
    recipes: ClassVar[tuple[str, ...]]
    keeps_units: ClassVar[bool] = False
    usual_count: ClassVar[int] = 2500
    suffixes: ClassVar[tuple[str, ...]]
    downloaded: ClassVar[str] = ".csv"
    is_portable: ClassVar[bool] = True
    scored_by: ClassVar[tuple[str, ...]] = ()
    compared_rows: ClassVar[int] = 10_000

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

    def testable(self, x: Any, y: Any) -> list[Any]:
        """What a two-sample test gets for two sets of examples."""
        return [self.units.comparable(x), self.units.comparable(y)]

    def judged(
        self, real: Any, generated: Any, training: Any, options: Scoring
    ) -> tuple[dict[str, Any], list[Finding]]:
        """The scores that only this kind has, and the samples' faults. `training` may be `None`."""
        raise NotImplementedError

    def check(self, options: Scoring) -> None:
        """Refuses what is for another kind."""
        for name in {"extractor", "dino", "target"} - set(self.scored_by):
            if getattr(options, name) is not None:
                flag = "--inception or --extractor" if name == "extractor" else f"--{name}"
                raise ValueError(f"{flag} is not for {self.name}.")

    def picture(self, samples: Any, real: Any = None) -> Any:
        """A sheet or a plot."""
        raise NotImplementedError

    def beside(self, real: Any, generated: Any, shareable: bool) -> list[Exhibit]:
        """Real and generated examples, for a report."""
        raise NotImplementedError

    def pairs(self, samples: Any, nearest: Any) -> Exhibit:
        """Each sample with its nearest training example, for a report."""
        raise NotImplementedError

    def shown(self, samples: Any) -> Any:
        """Samples as JSON values, for the page."""
        raise NotImplementedError

    def controls(self) -> list[dict[str, Any]]:
        """What can be asked for on the page: a `name`, with its `choices` or a `hint`."""
        return []

    def check_count(self, count: int, path: Path) -> None:
        """Refuses more samples than such a file holds."""

    def write(self, parts: Iterable[Any], path: Path, names: Iterable[str]) -> None:
        """Writes a file that is neither a picture nor an array. `names` are the samples'."""
        raise NotImplementedError

    def signatures(self) -> dict[str, Callable[..., dict[str, tf.Tensor]]]:
        """Further ways for an export to finish a generator's outputs, as `Units.decode` does."""
        return {}

    def description(self) -> dict[str, Any]:
        """What an export says of itself beside its units."""
        return {}
