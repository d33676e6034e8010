"""How samples are scored, and shown in a report."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from keras_kgan.modality import exhibits
from keras_kgan.modality.examples import Data
from keras_kgan.modality.exhibits import Exhibit
from keras_kgan.reading import DataSettings
from keras_kgan.scoring import copies, detection
from keras_kgan.scoring.findings import Finding

Judgement = tuple[dict[str, Any], list[Finding]]
_COMPARED_COLUMNS = 24


class Score(NamedTuple):
    """How a score is put in words. `real` is what real data gets, if that is known beforehand."""

    label: str
    meaning: str
    better: str = "lower"
    real: str = ""


class Scored(NamedTuple):
    """One evaluation: `n` samples of `seed`, the `real` data and its name, any training data."""

    sampler: Any
    n: int
    seed: int
    generated: Any
    name: str
    training: Data | None
    real: Data


class Scoring(NamedTuple):
    """What the user chose of an evaluation. `dino` is the network's folder."""

    extractor: Any = None
    dino: str | None = None
    target: Any = None


class Judge:
    """Scores any array by its first values. A modality that can do better subclasses it.

    Attributes:
        takes: The fields of `Scoring` that apply.
        described: The words for each of this kind's own scores.
        compared_rows: The most training examples that `judged` wants.
    """

    takes: ClassVar[tuple[str, ...]] = ()
    described: ClassVar[dict[str, Score]] = {}
    compared_rows = 10_000

    def __init__(self, units: Any, options: Scoring) -> None:
        self.units, self.options = units, options
        for name in set(Scoring._fields) - set(self.takes):
            if getattr(options, name) is not None:
                flag = "--inception or --extractor" if name == "extractor" else f"--{name}"
                raise ValueError(f"{flag} is not for {units.modality}.")

    def prepare(self, data: Data, settings: DataSettings) -> None:
        """Gets the training data, or else the held-out data, before anything is scored."""

    def usual_count(self, most: int, real: Data, name: str) -> int:
        """How many samples to score against the data of this name, if `most` would do."""
        return most

    def independent(self, data: Data) -> Data:
        """One example of each subject."""
        return data

    def unseen(self, real: Data, seen: Data) -> Data | None:
        """The held-out examples of subjects that did not train, unless too few are left."""
        return real

    def of_subjects(self, generated: Any, real: Data, seen: Data | None) -> Judgement:
        """What is scored subject by subject. `seen` is the training data, unless `real` is."""
        return {}, []

    def of_parents(self, scored: Scored) -> Judgement:
        """The scores of the subjects' own table, if the generator makes one."""
        return {}, []

    def exact_copies(self, generated: Any, seen: Data, held_out: Data | None) -> dict[str, float]:
        """`seen` is the training data, or else all the data that is at hand."""
        other = None if held_out is None else copies.digests(held_out.parts())
        return copies.scores(copies.digests([generated]), copies.digests(seen.parts()), other)

    def testable(self, x: Any, y: Any) -> list[Any]:
        """What a two-sample test gets for two sets of examples."""
        # float32 may be too coarse for points before they are centred.
        if self.units.config().get("scale") == 1:
            return [x, y]
        return [self.units.comparable(x), self.units.comparable(y)]

    def judged(self, real: Any, generated: Any, training: Any) -> Judgement:
        """The scores that only this kind has, and the samples' faults. `training` may be `None`."""
        other = None if training is None else self._cells(training)
        return detection.scores(self._cells(real), self._cells(generated), other)

    def scorer(self, real: Any) -> Callable[[Any], dict[str, float]]:
        """The function from samples to the few scores that are worth following during training."""
        name = "detection_auc"
        return lambda generated: {name: self.judged(real, generated, None)[0][name]}

    def further_scores(self, scored: Scored) -> dict[str, Any]:
        """Scores that need more than the two sides' examples."""
        return {}

    def compared(self, x: Any, y: Any) -> dict[str, Any]:
        """What `kgan compare` gives beside its test."""
        return {}

    @staticmethod
    def notes(scores: dict[str, Any]) -> list[str]:
        """What this kind's own scores rest on, if any of them are among these."""
        return []

    def mixed(self, real: Any) -> Any:
        """Files and rows are often sorted, so the first ones are no fair picture."""
        return real.take(np.random.default_rng(0).permutation(len(real)), axis=0)

    def exhibits(self, real: Any, generated: Any, shareable: bool) -> list[Exhibit]:
        """Real and generated examples, for a report."""
        charts = exhibits.charts(self._cells(real), self._cells(generated), shareable)
        return [Exhibit("Each column", charts)]

    def pairs(self, samples: Any, nearest: Any) -> Exhibit:
        """Each sample with its nearest training example, for a report."""
        sides = {"sample": self._cells(samples), "nearest": self._cells(nearest)}
        rows = pd.concat({name: side.reset_index(drop=True) for name, side in sides.items()})
        rows = rows.sort_index(level=1, sort_remaining=False).droplevel(1).reset_index(names=" ")
        return Exhibit("Each sample above its nearest training row", rows, True)

    def _cells(self, examples: Any) -> pd.DataFrame:
        """Examples as a table. A judge whose examples are not arrays must override it."""
        values = examples.reshape(len(examples), -1)[:, :_COMPARED_COLUMNS]
        return pd.DataFrame(values).add_prefix("x")
