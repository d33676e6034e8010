"""Scores a generator against data, or two data sets against each other."""

import html
import itertools
import math
import os
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keras_kgan import _checks, _files, metrics, modalities, progress, reading, sources
from keras_kgan._files import PathLike
from keras_kgan.core.sampling.codecs import Codec
from keras_kgan.modality import exhibits
from keras_kgan.modality.examples import Data
from keras_kgan.modality.exhibits import Exhibit
from keras_kgan.modality.judge import Judge, Scored, Scoring
from keras_kgan.reading import DataSettings
from keras_kgan.recipes import schema
from keras_kgan.reports import page, verdict
from keras_kgan.runs.folder import RunFolder
from keras_kgan.sampler import Sampler
from keras_kgan.scoring import inputs, nearness, neighbours
from keras_kgan.training import earlier_readings, records

_TEST_ROWS, _SHOWN_PAIRS = 2000, 12
_COMPARED_ROWS = 10_000
# Pixels are compared in full, so large images are taken in smaller numbers.
_MAX_VALUES = 2**28


def _rows(most: int, data: Data) -> int:
    return max(min(most, _MAX_VALUES // math.prod(data.shape)), 10)


def _training_settings(record: dict[str, Any] | None, sampler: Sampler) -> DataSettings:
    """How the model's data was read. Only a run folder knows where a file of it lies."""
    if record:
        return schema.data_settings([], record["data"])
    settings = schema.data_settings([], sampler.metadata.get("recipe", {}).get("data"))
    source = settings.source if reading.is_named(settings.source) else None
    return settings.model_copy(update={"source": source})


def _trained_on(record: dict[str, Any], data: Data) -> bool:
    cells = modalities.of(data.units).cells_digest(data.examples)
    return records.have_same_data(record["run"], data.fingerprint(), cells)


def _training_data(record: Any, settings: DataSettings, units: Codec) -> Data | None:
    """The data that the model trained on, unless it is gone or has changed."""
    try:
        seen = sources.load_to_tune(settings.source, settings, units) if settings.source else None
        # A private run keeps no digest of its data.
        if seen is None or reading.is_named(settings.source) or "privacy" in record:
            return seen
        with warnings.catch_warnings(action="ignore"):  # Training has told of rows with no parent.
            seen = modalities.of(units).with_parents(seen, settings)
        seen = earlier_readings.matching(seen, settings, units, record["run"]["data_fingerprint"])
        # A run that began from a preset read its data in the preset's units, and any other afresh.
        if _trained_on(record, seen):
            return seen
        if _trained_on(record, sources.load(settings, units=units).in_units(units)):
            return seen
    except (ValueError, OSError):
        pass
    return None


def _spare_private_runs(report: Path) -> None:
    for folder in report.resolve().parents:
        if RunFolder(folder).is_private():
            raise ValueError(
                f"A report is made from real rows, and {folder} is a private run, which holds only "
                "what its guarantee covers. Write the report elsewhere."
            )


def named_extractor(inception: Path | None, extractor: Path | None) -> metrics.Extractor | None:
    if inception is not None:
        return metrics.Inception(inception)
    return None if extractor is None else metrics.Extractor(extractor)


def _test(x: np.ndarray, y: np.ndarray, seed: int) -> dict[str, Any]:
    statistic, p_value = metrics.two_sample_test(x, y, seed=seed)
    return {"squared_mmd": statistic, "p_value": p_value, "test_rows": [len(x), len(y)]}


class Scores(dict):
    """The keys of `kgan evaluate --json`. It shows itself as a report in a notebook."""

    html: Callable[[], str]

    def _repr_html_(self) -> str:
        style = "width:100%;height:40rem;border:0"
        return f'<iframe srcdoc="{html.escape(self.html())}" style="{style}"></iframe>'


def _nearness(made: np.ndarray, held_out: np.ndarray, seen: Data) -> dict[str, Any]:
    """The share of samples nearer to training examples than to as many held-out ones.

    `held_out_ratio` is the copying ratio with the training and the held-out data swapped.
    """
    size = min(len(held_out), seen.count)
    order = np.random.default_rng(0).permutation(seen.count)[: min(seen.count // size, 4) * size]
    sets = (seen.units.comparable(seen.at(np.sort(rows))) for rows in order.reshape(-1, size))
    first = next(sets)
    to_held_out = (neighbours.nearest(each, [held_out[:size]])[0] for each in (made, first))
    found = nearness.share_nearer(made, held_out[:size], itertools.chain([first], sets))
    return found | {"held_out_ratio": float(np.nan_to_num(neighbours.ratio(*to_held_out), nan=1))}


def _copying(generated: Any, data: Data, seen: Data, judge: Judge) -> tuple[dict, Exhibit]:
    """The scores of near copies, and the samples that lie nearest to training examples."""
    units, rows, unseen = data.units, _rows(_TEST_ROWS, data), judge.unseen(data, seen)
    held_out = units.comparable(judge.independent(unseen or data).some(rows))
    made = units.comparable(generated[:rows])
    parts = (units.comparable(part) for part in seen.parts())
    distances, numbers = neighbours.nearest(np.concatenate([made, held_out]), parts)
    ratio = nearness.ratio(distances[: len(made)], numbers[: len(made)], distances[len(made) :])
    # One sample for each training example, or a blank one would fill the sheet.
    order = np.argsort(distances[: len(made)])
    chosen = order[np.sort(np.unique(numbers[order], return_index=True)[1])[:_SHOWN_PAIRS]]
    closest = judge.pairs(generated.take(chosen, axis=0), seen.at(numbers[chosen]))
    if math.isnan(ratio["copying_ratio"]):
        return {"on_training_data": True}, closest
    if unseen is None:
        return {}, closest
    return ratio | _nearness(made, held_out, judge.independent(seen)), closest


@progress.shown("Reading the model and the data")
def evaluate(
    sampler: Sampler | PathLike,
    data: Any = None,
    target: str | None = None,
    *,
    training: Any = None,
    parent: Any = None,
    n: int | None = None,
    seed: int = 0,
    report: PathLike | None = None,
    shareable: bool = False,
    extractor: metrics.Extractor | None = None,
    dino: PathLike | None = None,
) -> Scores:
    """Scores a generator as `kgan evaluate` does. `scores["verdict"]` is the plain answer.

    Args:
        sampler: A `Sampler`, a run folder, or anything else that `Sampler.from_preset` takes.
        data: Held-out data, in any form that `kgan.train` takes. By default, the training data.
        target: A table's column, for a model that learns from samples and is tested on `data`.
        training: The training data, to look for copies. A run folder and `kgan.train` know it.
        parent: For a generator of parents, those of the held-out subjects.
        n: How many samples or subjects. The default is 10,000, or 50,000 for a 2D mixture.
        seed: Fixes the samples.
        report: An .html file to write. A run folder gets report.html.
        shareable: Whether to leave every real row, picture and rare value out of it.
        extractor: For pictures, a network in place of the random features.
        dino: For pictures, a folder with DINOv2's `model.safetensors`, in place of the hub's.

    Example:
    >>> kgan.evaluate("okgan-ring", "ring", n=500)["modes"]
    8
    """
    if report is not None and Path(report).suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"--report must end in .html, but is {report}.")
    name, record = "The generator", None
    if not isinstance(sampler, Sampler):
        name, sampler = os.fspath(sampler), Sampler.from_preset(sampler)
        record = RunFolder(Path(name)).record()
    settings, units = _training_settings(record, sampler), sampler.units
    is_private = "privacy" in sampler.metadata
    if report is not None:
        _spare_private_runs(Path(report))
    data, training = (os.fspath(x) if isinstance(x, os.PathLike) else x for x in (data, training))
    options = Scoring(extractor, None if dino is None else os.fspath(dino), target)
    judge = modalities.of(units).judge(units, options)
    if training is not None:
        seen: Data | None = sources.load_like(training, settings, units)
    else:
        seen = sampler.training_data or _training_data(record, settings, units)
    source = settings.source if data is None else data
    if source is None and seen is None:
        raise ValueError("This model does not know where its data is. Name some with --data.")
    real = seen if data is None and seen else sources.load_like(source, settings, units)
    if parent is not None:
        real = modalities.of(units).with_parents(real, settings, parent)
    label = source if isinstance(source, str) else "the data"
    judge.prepare(seen or real, settings)
    usual = judge.usual_count(_rows(_COMPARED_ROWS, real), real, label)
    n = usual if n is None else _checks.whole("--n", n, 10, inputs.MAX_ROWS)
    progress.now(f"Drawing {n:,} samples")
    generated = sampler.sample(n, seed)
    held_out = real.some(max(len(generated), n))

    is_training_data = real is seen or reading.absolute(label) == settings.source
    scores = Scores(data=label, samples=n, on_training_data=is_training_data)
    progress.now("Checking for copies")
    closest, other = [], None
    if seen is not None:
        copying, exhibit = _copying(generated, real, seen, judge)
        closest = [exhibit]
        scores |= {} if is_training_data else copying
        # `_copying` may have found that the data is the training data under another name.
        other = None if scores["on_training_data"] else seen.some(judge.compared_rows)
    scores |= judge.exact_copies(generated, seen or real, None if other is None else real)
    progress.now("Telling samples from real examples")
    own, findings = judge.judged(held_out, generated, other)
    whole, faults = judge.of_subjects(generated, real, None if other is None else seen)
    scored = Scored(sampler, n, seed, generated, label, seen, real)
    of_parents, their_faults = judge.of_parents(scored)
    progress.now("Testing the samples against real examples")
    rows, findings = _rows(_TEST_ROWS, real), findings + faults + their_faults
    x, y = judge.testable(real.some(rows), generated[:rows])
    scores |= own | whole | of_parents | _test(x, y, seed)
    scores |= judge.further_scores(scored)
    if is_private:
        scores["privacy"] = sampler.metadata["privacy"]
    scores |= verdict.of(scores, findings, shareable)

    def page_text() -> str:
        progress.now("Writing the report")
        mixed = judge.mixed(held_out)
        title = f"{Path(name).name} beside {Path(label).name}"
        shown = judge.exhibits(mixed, generated, shareable) + exhibits.of_findings(findings)
        return page.text(title, scores, shown + closest, shareable)

    scores.html = page_text
    if report := report or (RunFolder(Path(name)).report if record and not is_private else None):
        with _files.replacing(report) as partial:
            partial.write_text(page_text(), encoding="utf-8")
        scores["report"] = str(report)
    return scores


def compare(
    data: Sequence[str], n: int | None, seed: int, settings: Sequence[str], *networks: Path | None
) -> dict[str, Any]:
    """The two-sample test between two data sets, on up to `n` examples of each.

    `networks` are as for `named_extractor`.
    """
    first, second = data
    chosen = schema.data_settings(settings, {"source": first, "standardize": False})
    one = sources.load(chosen)
    modality = modalities.of(one.units)
    own = modality.read_to_compare(second, chosen)
    other = own or sources.load_like(second, chosen, one.units)
    judge = modality.judge(one.units, Scoring(named_extractor(*networks)))
    n = _rows(_COMPARED_ROWS, one) if n is None else _checks.whole("--n", n, 2)
    x, y = one.some(n), other.some(n)
    sides = judge.testable(x, y if own is None else type(own.examples)(y, own.units))
    # Permutations go by position, so the sides are sorted, or their order would change the result.
    left, right = sorted(sides, key=lambda side: (len(side), np.sort(side[0], None).tolist()))
    return _test(left, right, seed) | {"test_rows": [len(x), len(y)]} | judge.compared(x, y)
