"""Whether a boosted classifier tells two tables apart, and whether it learns as much from each."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np
import pandas as pd
import threadpoolctl

from keras_kgan.scoring.findings import Finding

MOST_ROWS, _MOST_WORDS = 10_000, 250
# Folds learn from each other's rows, so their mean AUC varies more than one AUC of as many rows.
_FOLDS_VARIANCE = 1.5

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _on_one_thread(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """OpenMP's threads spin while they wait for each other, which on a busy machine takes ages."""

    @functools.wraps(function)
    def limited(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        # It is slow to import, and only what is loaded can be limited.
        import sklearn.ensemble  # noqa: F401

        with threadpoolctl.threadpool_limits(1, "openmp"):
            return function(*args, **kwargs)

    return limited


def _matrix(frames: list[pd.DataFrame]) -> tuple[list[np.ndarray], list[bool]]:
    """Each frame as numbers, and which columns are categories."""
    pooled, columns, categorical = pd.concat(frames, ignore_index=True), [], []
    for _, column in pooled.items():
        categorical.append(column.dtype.kind not in "iufmM")
        if categorical[-1]:
            common = pd.Index(column.value_counts().index[:_MOST_WORDS], dtype=object)
            values = np.where(column.isna(), np.nan, common.get_indexer(column) % (_MOST_WORDS + 1))
        else:
            values = column.rank(method="dense") if column.dtype.kind in "mM" else column
        columns.append(np.asarray(values, float) if column.count() else np.zeros(len(column)))
    ends = np.cumsum([len(each) for each in frames])[:-1]
    return np.split(np.stack(columns, 1), ends), categorical


def _model(name: str, categorical: list[bool], rows: np.ndarray, answers: np.ndarray) -> Any:
    from sklearn import ensemble  # It is slow to import.

    leaf = int(np.clip(len(rows) // 25, 2, 20))
    booster = getattr(ensemble, f"HistGradientBoosting{name}")
    model = booster(categorical_features=categorical, min_samples_leaf=leaf, random_state=0)
    # It cannot bin a column that has no value.
    return model.fit(np.where(np.isnan(rows).all(0), 0, rows), answers)


def independent_rows(frame: pd.DataFrame | pd.Series) -> int:
    """How many subjects a frame has. Rows with one index are one subject's."""
    return frame.index.nunique()


@_on_one_thread
def auc(real: pd.DataFrame, other: pd.DataFrame) -> tuple[float, dict[str, float]]:
    """The mean AUC over three folds, and what it loses when each telling column is shuffled.

    Rows with one index lie in one fold, or the classifier would only have to know their subject.
    """
    from sklearn.metrics import roc_auc_score

    count, random = min(len(real), len(other), MOST_ROWS), np.random.default_rng(0)
    chosen = [each.iloc[random.permutation(len(each))[:count]] for each in (real, other)]
    sides, categorical = _matrix(chosen)
    rows, labels = np.vstack(sides), np.repeat([0, 1], count)
    folds = np.concatenate([pd.factorize(each.index)[0] % 3 for each in chosen])
    aucs = []
    for fold in range(3):
        judge = _model("Classifier", categorical, rows[folds != fold], labels[folds != fold])
        tested, truth = rows[folds == fold], labels[folds == fold]
        aucs.append(roc_auc_score(truth, judge.decision_function(tested)))
    losses = {}
    is_told = np.mean(aucs) > max(0.55, chance(min(map(independent_rows, chosen))))
    for place, name in enumerate(real.columns if is_told else []):
        shuffled = tested.copy()
        random.shuffle(shuffled[:, place])
        loss = round(aucs[-1] - roc_auc_score(truth, judge.decision_function(shuffled)), 4)
        losses[str(name)] = float(loss)
    worst = sorted(losses, key=losses.__getitem__, reverse=True)[:5]
    return float(np.mean(aucs)), {name: losses[name] for name in worst if losses[name] > 0.01}


def scores(
    real: pd.DataFrame,
    made: pd.DataFrame,
    other: pd.DataFrame | None,
    told: str = "samples from real rows",
) -> tuple[dict[str, Any], list[Finding]]:
    """The AUC of the samples, and that of `other` real rows or else of half of `real`."""
    if min(map(independent_rows, (real, made, real if other is None else other))) < 12:
        return {}, []
    found, telling = auc(real, made)
    floor = (auc(*halves(real)) if other is None else auc(real, other))[0]
    figures = {"detection_auc": found, "real_detection_auc": floor, "telling_columns": telling}
    if found <= max(0.55, chance(min(map(independent_rows, (real, made))) / _FOLDS_VARIANCE)):
        return figures, []
    by = f", most by {', '.join(list(telling)[:3])}" if telling else ""
    text = f"a classifier tells {told} with an AUC of {found:.2f}{by}"
    return figures, [Finding((found - 0.51) / 0.3, text)]


def halves(frame: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Every second subject's rows, and the others'."""
    is_odd = pd.factorize(frame.index)[0] % 2 == 1
    return frame[~is_odd], frame[is_odd]


def chance(count: float) -> float:
    """The AUC that two real samples of this size seldom pass."""
    return 0.5 + 3 / np.sqrt(6 * min(count, MOST_ROWS))


@_on_one_thread
def utility(learned: pd.DataFrame, tested: pd.DataFrame, target: Any, as_classes: bool) -> float:
    """How well a model of `target` that learns from one table does on the other: an AUC, or R²."""
    from sklearn.metrics import r2_score, roc_auc_score

    frames = [each[each[target].notna()][:MOST_ROWS] for each in (learned, tested)]
    if min(map(len, frames)) < 2 or learned.shape[1] < 2:
        raise ValueError(f"There is too little to predict the target {target!r} from.")
    (seen, unseen), categorical = _matrix([each.drop(columns=target) for each in frames])
    answers, truth = (each[:, 0] for each in _matrix([each[[target]] for each in frames])[0])
    if not as_classes:
        regressor = _model("Regressor", categorical, seen, answers)
        return float(r2_score(truth, regressor.predict(unseen)))
    classes, counts = np.unique(truth, return_counts=True)
    if len(classes) < 2:
        raise ValueError(f"The target {target!r} has one value only.")

    def against_the_rest(label: float) -> float:
        if len(set(answers == label)) < 2:
            return 0.5
        classifier = _model("Classifier", categorical, seen, answers == label)
        return roc_auc_score(truth == label, classifier.decision_function(unseen))

    commonest = classes[np.argsort(-counts)][: 1 if len(classes) == 2 else 10]
    return float(np.mean([against_the_rest(label) for label in commonest]))
