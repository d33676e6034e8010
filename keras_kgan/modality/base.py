"""All that is particular to a kind of data: how it is read, shown, written, scored and served."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import tensorflow as tf

from keras_kgan.core.sampling.seeded import Collect
from keras_kgan.modality import plots
from keras_kgan.modality.examples import Data
from keras_kgan.modality.judge import Judge
from keras_kgan.reading import DataSettings

_NO_FILLING = "Only a table's default recipe, `columnwise-table`, can fill cells."
NO_PARENTS = "This generator makes no parents: it was trained without a parent table."


class Modality:
    """A kind of data, in one model's units. `modalities.py` lists the subclasses.

    A new one needs only a `name`, its `recipes`, `read` or `of_array`, and `picture`.

    Attributes:
        name: What its examples are called. Its codecs store this as their `modality`.
        recipes: When none is named, it gets the first of these. Any second needs no download.
        settings: The keys of `data` that apply to it.
        judge: What scores its samples.
        counted: What `n` counts, in words.
        usual_count: How many samples make a good picture.
        real_count: How many real examples it shows beside them, if not as many.
        suffixes: The files that its samples can be written to. The empty one is a folder.
        keeps_units: Whether a run that goes on reads its data as it did before, and not afresh.
        saving_seconds: If a sampler is slow to trace and training leaves a core free, it is traced
            meanwhile. This is then an estimate of what a save takes, and otherwise `None`.
        view: The JavaScript module that draws what `shown` gives, on the page.
        downloads: The kinds of file that the page saves, with the usual one first.
        is_portable: Whether samples are plain arrays, which ONNX and LiteRT can give.
        collect: What makes samples of an export's outputs, if the codec's own way is not wanted.
        has_parents: Whether `parents` gives any.
    """

    name: ClassVar[str]
    recipes: ClassVar[tuple[str, ...]]
    settings: ClassVar[tuple[str, ...]] = ()
    judge: ClassVar[type[Judge]] = Judge
    counted = "samples"
    usual_count: int = 2500
    real_count: int | None = None
    suffixes: ClassVar[tuple[str, ...]] = (".png", ".npy")
    keeps_units: ClassVar[bool] = False
    saving_seconds: float | None = None
    view = Path(__file__).with_name("view.js")
    downloads: tuple[str, ...] = (".npy",)
    is_portable = True
    collect: Collect | None = None
    has_parents = False

    def __init__(self, units: Any) -> None:
        self.units = units

    @classmethod
    def for_units(cls, units: Any) -> Self:
        return cls(units)

    # Reading.

    @classmethod
    def read(cls, source: Any, settings: DataSettings) -> Data | None:
        """The data in a file, under a name or in an object, if this modality can read it."""
        return None

    @classmethod
    def of_array(cls, array: np.ndarray, settings: DataSettings) -> Data | None:
        """The data in a plain array, if it can be of this kind."""
        return None

    def read_like(self, source: Any, settings: DataSettings) -> Data | None:
        """Examples read in this model's shape, or `None` to read them in the usual way."""
        return None

    def read_to_compare(self, source: Any, settings: DataSettings) -> Data | None:
        """Examples with units of their own to compare with, or `None` to use this model's."""
        return None

    def with_parents(self, data: Data, settings: DataSettings, given: Any = None) -> Data:
        """The data with its subjects' own table, if one is given or named."""
        has_parents = given is not None or settings.parent is not None
        if has_parents or settings.names_subject or settings.order is not None:
            raise ValueError("A subject, an order and a parent are for tables.")
        return data

    def fine_tuning(self, settings: DataSettings) -> DataSettings | None:
        """How to read data like this model's to train it further, or `None` for afresh."""
        return settings

    def tuned_units(self, settings: DataSettings) -> Any:
        """The units in which this model is trained further, on data that is read in this way."""
        return self.units

    def tuning_recipes(self, generator: Any) -> Sequence[str]:
        """The `recipes` that can train this model further."""
        return self.recipes

    def summary(self, count: int) -> str:
        return f"{count:,} {self.name} of shape {'×'.join(map(str, self.units.network_shape))}"

    def effective_count(self, data: Data) -> int:
        """How many independent examples the data is worth, which a recipe's size is chosen for."""
        return data.count

    def notice(self) -> list[str]:
        """What else was found in the data."""
        return []

    def remarks(self, data: Data, settings: DataSettings) -> list[str]:
        """What the user should know of these examples, before training on them."""
        return []

    def cells_digest(self, examples: Any) -> str | None:
        """A digest of the exact examples, if training sees them only binned."""
        return None

    # Samples.

    def picture(self, samples: Any, real: Any = None) -> Any:
        """A Pillow image or a Matplotlib figure of some samples."""
        raise NotImplementedError

    def check_count(self, count: int, path: Path) -> None:
        """Refuses more samples than such a file holds."""

    def write(self, parts: Iterable[Any], path: Path, names: Iterable[str]) -> None:
        """Writes a file that is neither .png nor .npy. `names` are the samples'."""
        raise NotImplementedError

    def stored_values(self) -> str | None:
        """What the model holds of its data's real values, in words."""
        return None

    def parents(self) -> "Modality":
        """What collects and writes the subjects' own table."""
        raise ValueError(NO_PARENTS)

    def fill(self, model: Any, frame: Any, seed: int) -> Any:
        """A copy of a table whose empty cells are drawn by `model`."""
        raise ValueError(_NO_FILLING)

    def fill_file(
        self, model: Any, path: Path, out: Path, seed: int, settings: DataSettings
    ) -> int:
        """The same from file to file. Returns how many cells were empty."""
        raise ValueError(_NO_FILLING)

    # Exports and the page.

    def shown(self, samples: Any) -> Any:
        """Samples as the JSON values that `view` draws."""
        return [plots.as_address(self.picture(each[None])) for each in samples]

    def shown_for(self, model: Any, seeds: Sequence[int], where: Any) -> Any:
        """What `shown` gives for a model's samples of these seeds."""
        return self.shown(model.from_seeds(seeds, where))

    def controls(self) -> list[dict[str, Any]]:
        """What can be asked for on the page: a `name`, with its `choices` or a `hint`."""
        return [{"name": "label", "choices": self.units.choices()}] if self.units.signatures else []

    def export_outputs(self) -> dict[str, Callable[..., dict[str, tf.Tensor]]]:
        """Further ways for an export to finish a generator's outputs, as `Codec.decode` does."""
        return {}

    def export_description(self) -> dict[str, Any]:
        """What an export says of itself beside its units."""
        return {"labels": self.units.labels} if self.units.signatures else {}
