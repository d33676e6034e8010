"""How signals are scored, and shown in a report."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from keras_kgan.modality.examples import Data
from keras_kgan.modality.exhibits import Exhibit
from keras_kgan.modality.judge import Judge, Judgement, Score, Scored
from keras_kgan.scoring import detection, inputs, scarcity
from keras_kgan.scoring.findings import Finding
from keras_kgan.signals import discriminative, plots, summaries
from keras_kgan.signals.windows import Series

_MOST_VALUES, _LEAST_TESTED, _LEAST_COUNT = 2**23, 50, 500
_MOST_GROUPED, _TOLD = 2000, "samples from real signals"


def _standardised(*sides: pd.DataFrame) -> list[np.ndarray]:
    pooled = inputs.weighed(pd.concat(sides, ignore_index=True)).to_numpy()
    return np.split(pooled, [len(sides[0])])


def _scarce_kind(real: pd.DataFrame, made: pd.DataFrame) -> list[Finding]:
    """A kind that samples lack hardly moves the AUC. It is named by what most sets it apart."""
    real, made = (
        each.sample(min(len(each), _MOST_GROUPED), random_state=0) for each in (real, made)
    )
    if (group := scarcity.scarcest(*_standardised(real, made))) is None:
        return []
    ranks = real.rank(pct=True).iloc[group.members].mean() - 0.5
    trait = ranks.abs().idxmax()
    side = "high" if ranks[trait] > 0 else "low"
    return [group.finding(f"one kind of signal, in which {trait} is {side},")]


class SignalsJudge(Judge):
    described: ClassVar = {
        "discriminative_score": Score(
            "Discriminative score",
            "How far a small recurrent network gets from a guess. It is the published, weak judge.",
            real="about 0",
        ),
    }

    def usual_count(self, most: int, real: Data, name: str) -> int:
        return min(most, max(_MOST_VALUES // int(np.prod(real.shape)), _LEAST_COUNT))

    def independent(self, data: Data) -> Data:
        return data.without_overlaps() if isinstance(data, Series) else data

    def _cells(self, examples: np.ndarray) -> pd.DataFrame:
        return summaries.of(examples.reshape(-1, *self.units.shape), self.units.names)

    def _real_cells(self, examples: np.ndarray) -> pd.DataFrame:
        return self._cells(summaries.without_overlaps(examples.reshape(-1, *self.units.shape)))

    def testable(self, x: Any, y: Any) -> list[Any]:
        return _standardised(self._real_cells(x), self._real_cells(y))

    def judged(self, real: Any, generated: Any, training: Any) -> Judgement:
        """A later stretch of a series often differs from the one that trained, as prices do. No
        generator could know that, so the samples are then held to the training data.
        """
        made, reference = self._cells(generated), self._real_cells(real)
        seen = None if training is None else self._real_cells(training)
        scores, findings = detection.scores(reference, made, seen, _TOLD)
        drift = scores.get("real_detection_auc")
        if seen is not None:
            count = min(len(reference), len(seen))
            if drift is None or drift > max(0.55, detection.chance(count)):
                reference = seen
                scores, findings = detection.scores(reference, made, None, _TOLD)
        findings += _scarce_kind(reference, made) if scores else []
        if reference is seen and drift is not None:
            scores["held_out_auc"] = drift
        return scores, findings

    def scorer(self, real: Any) -> Callable[[Any], dict[str, float]]:
        cells = self._real_cells(real)
        return lambda generated: {"detection_auc": detection.auc(cells, self._cells(generated))[0]}

    def further_scores(self, scored: Scored) -> dict[str, Any]:
        """As published, it takes windows that overlap, and those that trained if they are known."""
        data = scored.training or scored.real
        real = Data.some(data, scored.n).reshape(-1, *self.units.shape)
        if min(len(real), scored.n) < _LEAST_TESTED:
            return {}
        return {"discriminative_score": discriminative.score(real, scored.generated, scored.seed)}

    @staticmethod
    def notes(scores: dict[str, Any]) -> list[str]:
        lines = []
        if "held_out_auc" in scores:
            lines.append(
                "The classifier tells even the training signals from the held-out ones, with an "
                f"AUC of {scores['held_out_auc']:.2f}. So the detection AUC is against the "
                "training signals, and the held-out ones serve to check for copying."
            )
        if "discriminative_score" in scores:
            lines.append("The discriminative score rewards copying, so go by the detection AUC.")
        return lines

    def exhibits(self, real: Any, generated: Any, shareable: bool) -> list[Exhibit]:
        names, real = self.units.names, real.reshape(-1, *self.units.shape)
        spectra = plots.spectra_and_autocorrelations(names, real, generated)
        lines = plots.lines(names, generated, None if shareable else real)
        title = "Generated signals" if shareable else "Real and generated signals"
        return [
            Exhibit(title, lines, not shareable),
            Exhibit("Spectra and autocorrelations", spectra),
        ]

    def pairs(self, samples: Any, nearest: Any) -> Exhibit:
        nearest = nearest.reshape(-1, *self.units.shape)[: plots.SHOWN]
        plot = plots.lines(self.units.names, samples, nearest)
        return Exhibit(
            "The samples nearest in shape to training signals, each in its colour", plot, True
        )
