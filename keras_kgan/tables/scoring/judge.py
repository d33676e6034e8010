"""How tables are scored, and shown in a report."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

from keras_kgan.modality import exhibits
from keras_kgan.modality.examples import Data
from keras_kgan.modality.exhibits import Exhibit, Grid
from keras_kgan.modality.judge import Judge, Judgement, Score, Scored
from keras_kgan.reading import DataSettings
from keras_kgan.scoring import copies, inputs
from keras_kgan.scoring.findings import SEVERAL
from keras_kgan.tables.io import files
from keras_kgan.tables.scoring import families, histories, scores
from keras_kgan.tables.scoring.people import People, copied_parents, hashes
from keras_kgan.tables.subjects import sharing
from keras_kgan.tables.subjects.units import Histories
from keras_kgan.tables.table import Table

_MANY_HISTORIES, _FEW = 300, 0.1
_SHOWN_ROWS, _SHOWN_OF_HISTORIES = 6, 15
_OF_PARENTS = {
    "held-out": "The parents are scored against held-out ones.",
    "training": "The parents are scored against those that trained. Give others as --parent.",
    None: "The parents are not scored. Give real ones as --parent.",
}


def stored_values_note(counts: dict[str, int]) -> str:
    listed = ", ".join(f"{name} {count:,}" for name, count in counts.items())
    return f"The most real values that the model stores, by column: {listed}."


class TablesJudge(Judge):
    takes, compared_rows = ("target",), 10**6
    described: ClassVar = {
        "history_detection_auc": Score(
            "Detection AUC of histories",
            "How well a classifier tells generated histories from real ones.",
            "nearer 0.5",
        ),
        "parent_detection_auc": Score(
            "Detection AUC of parents",
            "How well a classifier tells generated parents from real ones.",
            "nearer 0.5",
        ),
        "joined_detection_auc": Score(
            "Detection AUC of parents with their rows",
            "The same, when it sees each parent's history too.",
            "nearer 0.5",
        ),
        "utility": Score(
            "Utility, {utility_measure}",
            "How well a model that learned from samples predicts the target in real rows.",
            "higher",
        ),
    }
    _people: People | None = None

    def prepare(self, data: Data, settings: DataSettings) -> None:
        self._people = People(self.units, data.examples.frame, settings.subject is not False)

    def _indexed(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The rows as scores see them: without rare texts, and with their subjects as the index."""
        subjects, frame = self._people and self._people.of(frame), self.units.disclosed(frame)
        return frame.reset_index(drop=True) if subjects is None else frame.set_axis(subjects)

    def usual_count(self, most: int, real: Data, name: str) -> int:
        if not isinstance(self.units, Histories):
            return most
        least = min(real.examples.subject_count, _MANY_HISTORIES)
        return max(round(most / self.units.mean_rows), least)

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
        if len(rows) == data.count:
            return data
        return Data(Table(data.at(rows), self.units), self.units)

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
        """The rows as a report may show them, which `Judge.pairs` asks for too."""
        return self.units.spelled(self.units.disclosed(examples), safe=False).fillna("")

    def testable(self, x: pd.DataFrame, y: pd.DataFrame | Table) -> list[Any]:
        if self._people is not None and isinstance(y, pd.DataFrame):
            x, y = (self.units.disclosed(e.iloc[self._people.independent(e)]) for e in (x, y))
        one = self.units.measured(x)
        other = y.units.measured(y.frame) if isinstance(y, Table) else self.units.measured(y)
        other = other[[files.own_name(name, other) for name in one]].set_axis(one.columns, axis=1)
        both = inputs.weighed(pd.concat([one, other], ignore_index=True))
        return np.split(both.to_numpy(), [len(x)])

    def judged(self, real: Any, generated: Any, training: Any) -> Judgement:
        real, generated = self._indexed(real), self._indexed(generated)
        training = None if training is None else self._indexed(training)
        measured, target = self.units.measured(real), self.options.target
        target = target and files.own_name(target, measured)
        found, findings = scores.judged(self.units, real, generated, training, target)
        gaps = scores.column_gaps(measured, self.units.measured(generated))
        return found | {"column_gaps": gaps}, findings

    def mixed(self, real: pd.DataFrame) -> pd.DataFrame:
        if not isinstance(self.units, Histories):
            return super().mixed(real)
        subjects, order = np.asarray(self.units.subjects_of(real)), self.units.order
        turns = np.random.default_rng(0).permutation(subjects.max() + 1)[subjects]
        return real.iloc[
            np.lexsort([turns if order is None else order.coded(real[order.name]), turns])
        ]

    def exhibits(self, real: Any, generated: Any, shareable: bool) -> list[Exhibit]:
        one, other = (self.units.measured(self._indexed(each)) for each in (real, generated))
        names, of_real, of_samples = scores.associations(one, other)
        by_holder = one.set_axis(sharing.holders(one)) if shareable else one
        rows = _SHOWN_OF_HISTORIES if isinstance(self.units, Histories) else _SHOWN_ROWS
        clocks = {c.name: c.spell_measured for c in self.units.columns if c.dimension == "clock"}
        return [
            Exhibit("Real", self._cells(real[:rows]), True),
            Exhibit("Generated", self.units.spelled(generated[:rows], safe=False).fillna(""), True),
            Exhibit("How columns go together, in real rows", Grid(names, of_real)),
            Exhibit("And in samples", Grid(names, of_samples)),
            Exhibit("Each column", exhibits.charts(by_holder, other, shareable, clocks)),
        ]

    def of_parents(self, scored: Scored) -> Judgement:
        """Without held-out parents, the two tables are compared with those that trained."""
        if not isinstance(self.units, Histories) or (units := self.units.parent) is None:
            return {}, []
        known = [e.examples for e in (scored.real, scored.training) if e and e.examples.parents]
        if not known:
            return {"parents_scored_on": None}, []
        drawn = scored.sampler.parents(scored.n, scored.seed)
        made = Table(scored.generated, self.units, parents=Table(drawn, units))
        real, seen = known[0], scored.training.examples if scored.training else None
        found, findings = families.judged(
            self.units, real, made, None if real is known[-1] else seen
        )
        if seen is not None and known[-1] is seen:
            found |= copied_parents(units, drawn, seen.parents.frame)
        return found | {"parents_scored_on": "training" if real is seen else "held-out"}, findings

    @staticmethod
    def notes(scores: dict[str, Any]) -> list[str]:
        lines = []
        if "broken_rules" in scores:
            shares = scores["broken_rules"] | scores.get("broken_parent_rules", {})
            broken = [f"{rule} ({share:.1%})" for rule, share in shares.items()]
            lines.append(f"Broken rules of the real rows: {'; '.join(broken[:10]) or 'none'}.")
        if "parents_scored_on" in scores:
            lines.append(_OF_PARENTS[scores["parents_scored_on"]])
        if replaced := scores.get("replaced_shares"):
            listed = ", ".join(f"{name} {share:.1%}" for name, share in replaced.items())
            lines.append(f"Rare texts have stand-ins, and are scored as one value: {listed}.")
        if "stored_values" in scores:
            lines.append(stored_values_note(scores["stored_values"]))
        return lines
