"""How each kind of data is scored, and shown in a report."""

from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from keras_kgan.data import Table, kinds
from keras_kgan.data.examples import Data
from keras_kgan.metrics import copies, detection, inputs, judging
from keras_kgan.metrics.findings import SEVERAL, Finding
from keras_kgan.reading import DataSettings
from keras_kgan.reports import exhibits
from keras_kgan.reports.exhibits import Exhibit, Grid
from keras_kgan.sampling import pictures
from keras_kgan.sampling.units import Units
from keras_kgan.tables.io import files
from keras_kgan.tables.scoring import histories, scores
from keras_kgan.tables.scoring.people import People, hashes
from keras_kgan.tables.subjects import sharing
from keras_kgan.tables.subjects.units import Histories

Judgement = tuple[dict[str, Any], list[Finding]]
_MANY_HISTORIES, _FEW = 300, 0.1


class Scoring(NamedTuple):
    """What the user chose of an evaluation. `dino` is the network's folder."""

    extractor: Any = None
    dino: str | None = None
    target: Any = None


class Judge:
    """The judge of points, and the base of the others.

    Attributes:
        takes: The fields of `Scoring` that apply.
        compared_rows: The most training examples that `judged` wants.
    """

    takes: ClassVar[tuple[str, ...]] = ()
    compared_rows = 10_000

    def __init__(self, units: Any, options: Scoring) -> None:
        self.units, self.options = units, options
        for name in set(Scoring._fields) - set(self.takes):
            if getattr(options, name) is not None:
                flag = "--inception or --extractor" if name == "extractor" else f"--{name}"
                raise ValueError(f"{flag} is not for {kinds.of(units).name}.")

    def meet(self, data: Data, settings: DataSettings) -> None:
        """Shows it the model's own data, or else the held-out data, before anything is scored."""

    def usual_count(self, most: int, real: Data) -> int:
        """How many samples to score, if `most` examples would do."""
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

    def beside(self, real: Any, generated: Any, shareable: bool) -> list[Exhibit]:
        """Real and generated examples, for a report."""
        charts = exhibits.charts(self._cells(real), self._cells(generated), shareable)
        plot = pictures.scatter(generated[:2500], real[:2500])
        return [Exhibit("The first two columns", plot, True), Exhibit("Each column", charts)]

    def pairs(self, samples: Any, nearest: Any) -> Exhibit:
        """Each sample with its nearest training example, for a report."""
        sides = {"sample": samples, "nearest": nearest}
        rows = pd.concat(
            {name: self._cells(side).reset_index(drop=True) for name, side in sides.items()}
        )
        rows = rows.sort_index(level=1, sort_remaining=False).droplevel(1).reset_index(names=" ")
        return Exhibit("Each sample above its nearest training row", rows, True)

    def _cells(self, examples: Any) -> pd.DataFrame:
        return pd.DataFrame(examples.reshape(len(examples), -1)[:, :24]).add_prefix("x")


class _OfPictures(Judge):
    takes = ("extractor", "dino")

    def _pixels(self, images: np.ndarray) -> np.ndarray:
        return pictures.as_pixels(images, self.units)

    def judged(self, real: Any, generated: Any, training: Any) -> Judgement:
        other, (extractor, dino, _) = (
            None if training is None else self._pixels(training),
            self.options,
        )
        return judging.of_pictures(
            self._pixels(real), self._pixels(generated), other, extractor, dino
        )

    def beside(self, real: Any, generated: Any, shareable: bool) -> list[Exhibit]:
        # A sample may be a copy, so even these are private.
        sides = {"Real": real[:64], "Generated": generated[:64]}
        return [Exhibit(name, pictures.sheet(self._pixels(sides[name])), True) for name in sides]

    def pairs(self, samples: Any, nearest: Any) -> Exhibit:
        sheet = pictures.sheet(
            np.concatenate([*map(self._pixels, (samples, nearest))]), len(samples)
        )
        return Exhibit("Each sample above its nearest training image", sheet, True)


class _OfTables(Judge):
    takes, compared_rows = ("target",), 10**6
    _people: People | None = None

    def meet(self, data: Data, settings: DataSettings) -> None:
        self._people = People(self.units, data.examples.frame, settings.subject is not False)

    def _indexed(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The rows as scores see them: without rare texts, and with their subjects as the index."""
        subjects, frame = self._people and self._people.of(frame), self.units.disclosed(frame)
        return frame.reset_index(drop=True) if subjects is None else frame.set_axis(subjects)

    def usual_count(self, most: int, real: Data) -> int:
        if not isinstance(self.units, Histories):
            return most
        return max(
            round(most / self.units.mean_rows), min(real.examples.subject_count, _MANY_HISTORIES)
        )

    def _measured(self, frame: pd.DataFrame) -> pd.DataFrame:
        return self.units.measured(self.units.disclosed(frame))

    def exact_copies(self, generated: Any, seen: Data, held_out: Data | None) -> dict[str, float]:
        training = self._measured(seen.examples.frame)
        records = sharing.repeated_records([training[name] for name in training])
        # Rows that are equal by chance leave many that stand alone. Those of a bad join do not.
        if held_out is None and records is not None and np.mean(np.bincount(records) == 1) < _FEW:
            training = training[~pd.Series(records).duplicated().to_numpy()]
        other = None if held_out is None else hashes(self._measured(held_out.examples.frame))
        return copies.scores(hashes(self._measured(generated)), hashes(training), other)

    def _with_rows(self, data: Data, rows: np.ndarray) -> Data:
        return (
            data if len(rows) == data.count else Data(Table(data.at(rows), self.units), self.units)
        )

    def independent(self, data: Data) -> Data:
        assert self._people is not None
        return self._with_rows(data, self._people.independent(data.examples.frame))

    def unseen(self, real: Data, seen: Data) -> Data | None:
        assert self._people is not None
        is_known = self._people.is_known(real.examples.frame, seen.examples.frame)
        if not is_known.any():
            return real
        others = self._with_rows(real, np.flatnonzero(~is_known))
        return others if others.count and self.independent(others).count >= SEVERAL else None

    def of_subjects(self, generated: Any, real: Data, seen: Data | None) -> Judgement:
        assert self._people is not None
        found: dict[str, Any] = {"stored_values": self.units.stored_values()}
        held_out, training = real.examples.frame, seen and seen.examples.frame
        found["replaced_shares"] = self.units.replaced_shares(held_out)
        if seen is not None:
            if shared := float(self._people.is_known(held_out, training).mean()):
                found["shared_subjects"] = shared
            found |= self._people.copied(generated, training)
            if (unseen := self.unseen(real, seen)) is not None:
                found |= self._people.membership(generated, unseen.examples.frame, training)
        faults = scores.of_stand_ins(self.units, found["replaced_shares"])
        if not isinstance(self.units, Histories):
            return found, faults
        other = None if seen is None else self._lines(training)
        own, findings = histories.judged(self._lines(held_out), self._lines(generated), other)
        return found | own, faults + findings

    def _lines(self, frame: pd.DataFrame) -> pd.DataFrame:
        order = self.units.order and self.units.order.name
        return histories.lines(self._measured(frame), self.units.subjects_of(frame), order)

    def _cells(self, examples: pd.DataFrame) -> pd.DataFrame:
        return self.units.spelled(self.units.disclosed(examples), safe=False).fillna("")

    def testable(self, x: pd.DataFrame, y: pd.DataFrame | Table) -> list[Any]:
        if self._people is not None and isinstance(y, pd.DataFrame):
            x, y = (self.units.disclosed(e.iloc[self._people.independent(e)]) for e in (x, y))
        one = self.units.measured(x)
        other = y.units.measured(y.frame) if isinstance(y, Table) else self.units.measured(y)
        other = other[[files.own_name(name, other) for name in one]].set_axis(one.columns, axis=1)
        return np.split(
            inputs.weighed(pd.concat([one, other], ignore_index=True)).to_numpy(), [len(x)]
        )

    def judged(self, real: Any, generated: Any, training: Any) -> Judgement:
        real, generated = self._indexed(real), self._indexed(generated)
        training = None if training is None else self._indexed(training)
        measured, target = self.units.measured(real), self.options.target
        target = target and files.own_name(target, measured)
        found, findings = scores.judged(self.units, real, generated, training, target)
        gaps = scores.column_gaps(measured, self.units.measured(generated))
        return found | {"column_gaps": gaps}, findings

    def beside(self, real: Any, generated: Any, shareable: bool) -> list[Exhibit]:
        one, other = (self.units.measured(self._indexed(each)) for each in (real, generated))
        names, of_real, of_samples = scores.associations(one, other)
        return [
            Exhibit("Real", self._cells(real[:6]), True),
            Exhibit("Generated", self.units.spelled(generated[:6], safe=False).fillna(""), True),
            Exhibit("How columns go together, in real rows", Grid(names, of_real)),
            Exhibit("And in samples", Grid(names, of_samples)),
            Exhibit(
                "Each column",
                exhibits.charts(
                    one.set_axis(sharing.holders(one)) if shareable else one, other, shareable
                ),
            ),
        ]


def of(units: Units, options: Scoring) -> Judge:
    """The judge for a model with these units. It refuses options that are for another kind."""
    judges = {"points": Judge, "images": _OfPictures, "table": _OfTables}
    return judges[kinds.of(units).name](units, options)
