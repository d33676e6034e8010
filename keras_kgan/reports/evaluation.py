"""Scores a generator against data, or two data sets against each other."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keras_kgan import _checks, metrics, reading
from keras_kgan.data import sources
from keras_kgan.data.examples import Data
from keras_kgan.data.mixtures import MIXTURES
from keras_kgan.metrics import neighbours
from keras_kgan.reading import DataSettings
from keras_kgan.recipes import schema
from keras_kgan.reports import page
from keras_kgan.sampler import Sampler
from keras_kgan.sampling.units import Units
from keras_kgan.training.run_folder import RunFolder

_TEST_ROWS = 2000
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
    return (
        settings
        if reading.is_named(settings.source)
        else settings.model_copy(update={"source": None})
    )


def _training_data(record: Any, settings: DataSettings, units: Units) -> Data | None:
    """The data that the model trained on, unless it is gone or has changed."""
    source = settings.source
    if source is None or not (reading.is_named(source) or Path(source).exists()):
        return None
    seen = sources.load_like(source, settings, units)
    if reading.is_named(source):
        return seen
    digest = record["run"]["data_fingerprint"]
    # A run that began from a preset read its data in the first way, and any other in the second.
    same = seen.fingerprint() == digest or sources.load(settings).fingerprint() == digest
    return seen if same else None


def _extractor(inception: Path | None, extractor: Path | None) -> metrics.Extractor | None:
    if inception is not None:
        return metrics.Inception(inception)
    return None if extractor is None else metrics.Extractor(extractor)


def _test(x: np.ndarray, y: np.ndarray, seed: int) -> dict[str, Any]:
    result = metrics.two_sample_test(x, y, seed=seed)
    return {
        "squared_mmd": result.statistic,
        "p_value": result.pvalue,
        "test_rows": [len(x), len(y)],
    }


def evaluate(
    model: str,
    source: str | None = None,
    n: int | None = None,
    seed: int = 0,
    inception: Path | None = None,
    extractor: Path | None = None,
    report_path: Path | None = None,
) -> dict[str, Any]:
    """Scores `n` samples against `source`, or else against the data that the model trained on."""
    if report_path is not None and report_path.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"--report must end in .html, but is {report_path}.")
    sampler, record = Sampler.from_preset(model), RunFolder(Path(model)).record()
    settings, units = _training_settings(record, sampler), sampler.units
    source = source or settings.source
    if source is None:
        raise ValueError("This model does not know where its data is. Name some with --data.")
    data = sources.load_like(source, settings, units)
    network = _extractor(inception, extractor)
    usual = 50_000 if source in MIXTURES else _rows(10_000, data)
    n = usual if n is None else _checks.whole("--n", n, 10, metrics.inputs.MAX_ROWS)
    generated, real = sampler.sample(n, seed), data.some(n)
    scores: dict[str, Any] = {"data": source, "samples": n}
    if source in MIXTURES:
        scores |= metrics.mode_coverage(generated, MIXTURES[source]())
    scores |= data.kind.scores(real, generated, network)
    rows = _rows(_TEST_ROWS, data)
    held_out, made = units.comparable(data.some(rows)), units.comparable(generated[:rows])
    scores |= _test(held_out, made, seed)

    scores["on_training_data"] = reading.absolute(source) == settings.source
    closest, seen = None, _training_data(record, settings, units)
    if seen is not None:
        parts = (units.comparable(part) for part in seen.parts())
        distances, numbers = neighbours.nearest(np.concatenate([made, held_out]), parts)
        ratio = neighbours.ratio(distances[: len(made)], distances[len(made) :])
        scores["on_training_data"] |= math.isnan(ratio)
        if not scores["on_training_data"]:
            scores["copying_ratio"] = ratio
        # One sample for each training example, or a blank one would fill the sheet.
        order = np.argsort(distances[: len(made)])
        firsts = np.sort(np.unique(numbers[order], return_index=True)[1])
        chosen = order[firsts[: page.SHOWN_PAIRS]]
        closest = generated.take(chosen, axis=0), seen.at(numbers[chosen])
    if report_path is None and record:
        report_path = Path(model, "report.html")
    if report_path is not None:
        page.write(report_path, model, scores, data.kind, (real, generated), closest)
        scores["report"] = str(report_path)
    return scores


def compare(
    first: str,
    second: str,
    n: int | None = None,
    seed: int = 0,
    settings: Sequence[str] = (),
    inception: Path | None = None,
    extractor: Path | None = None,
) -> dict[str, Any]:
    """The two-sample test between two data sets, on up to `n` examples of each."""
    chosen = schema.data_settings(settings, {"source": first, "standardize": False})
    one = sources.load(chosen)
    other = sources.load_like(second, chosen, one.units)
    network = _extractor(inception, extractor)
    n = _rows(_COMPARED_ROWS, one) if n is None else _checks.whole("--n", n, 2)
    x, y = one.some(n), other.some(n)
    scores = _test(one.kind.testable(x), one.kind.testable(y), seed)
    return scores if network is None else scores | one.kind.scores(x, y, network)
