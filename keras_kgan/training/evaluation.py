"""Scores a generator against data, or two data sets against each other."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keras_kgan import _checks, _files, metrics
from keras_kgan.data.mixtures import MIXTURES
from keras_kgan.metrics import neighbours
from keras_kgan.metrics.columns import column_gaps
from keras_kgan.sampler import Sampler
from keras_kgan.sampling import pictures
from keras_kgan.sampling.units import Ranged, Units
from keras_kgan.training import recipe, report, sources
from keras_kgan.training.examples import Data

_TEST_ROWS = 2000
_COMPARED_ROWS = 10_000
# Pixels are compared in full, so large images are taken in smaller numbers.
_MAX_VALUES = 2**28


def _rows(most: int, data: Data) -> int:
    return max(min(most, _MAX_VALUES // math.prod(data.shape)), 10)


def _training_settings(model: str, sampler: Sampler) -> recipe.DataSettings:
    """How the model's data was read. Only a run folder knows where a file of it lies."""
    stored = Path(model, "recipe.json")
    if stored.is_file():
        return recipe.data_settings([], _files.read_json(stored)["data"])
    settings = recipe.data_settings([], sampler.metadata.get("recipe", {}).get("data"))
    return (
        settings
        if sources.is_named(settings.source)
        else settings.model_copy(update={"source": None})
    )


def _training_data(model: str, settings: recipe.DataSettings, units: Units) -> Data | None:
    """The data that the model trained on, unless it is gone or has changed."""
    source = settings.source
    if source is None or not (sources.is_named(source) or Path(source).exists()):
        return None
    seen = sources.load_like(source, settings, units)
    if sources.is_named(source):
        return seen
    digest = _files.read_json(Path(model, "recipe.json"))["run"]["data_fingerprint"]
    # A run that began from a preset read its data in the first way, and any other in the second.
    same = seen.fingerprint() == digest or sources.load(settings).fingerprint() == digest
    return seen if same else None


def _extractor(inception: Path | None, extractor: Path | None) -> metrics.Extractor | None:
    if inception is not None:
        return metrics.Inception(inception)
    return None if extractor is None else metrics.Extractor(extractor)


def _image_scores(real: Any, other: Any, units: Any, extractor: Any) -> dict[str, Any]:
    assert isinstance(units, Ranged)
    real, other = (pictures.as_pixels(side, units) for side in (real, other))
    return metrics.image_scores(real, other, extractor)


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
    sampler = Sampler.from_preset(model)
    settings, units = _training_settings(model, sampler), sampler.units
    source = source or settings.source
    if source is None:
        raise ValueError("This model does not know where its data is. Name some with --data.")
    data = sources.load_like(source, settings, units)
    network = _extractor(inception, extractor)
    if network is not None and data.kind != "images":
        raise ValueError(f"--inception and --extractor are for images, not {data.kind}.")
    usual = 50_000 if source in MIXTURES else _rows(10_000, data)
    n = usual if n is None else _checks.whole("--n", n, 10, metrics.inputs.MAX_ROWS)
    generated, real = sampler.sample(n, seed), data.some(n)
    scores: dict[str, Any] = {"data": source, "samples": n}
    if source in MIXTURES:
        scores |= metrics.mode_coverage(generated, MIXTURES[source]())
    if data.kind == "images":
        scores |= _image_scores(real, generated, units, network)
    if data.kind == "table":
        scores["column_gaps"] = column_gaps(real, generated)
    rows = _rows(_TEST_ROWS, data)
    held_out, made = units.comparable(data.some(rows)), units.comparable(generated[:rows])
    scores |= _test(held_out, made, seed)

    scores["on_training_data"] = sources.absolute(source) == settings.source
    closest, seen = None, _training_data(model, settings, units)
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
        chosen = order[firsts[: report.SHOWN_PAIRS]]
        samples = (
            generated.iloc[chosen].reset_index() if data.kind == "table" else generated[chosen]
        )
        closest = samples, seen.at(numbers[chosen])
    if report_path is None and Path(model, "recipe.json").is_file():
        report_path = Path(model, "report.html")
    if report_path is not None:
        report.write(report_path, model, scores, units, (real, generated), closest)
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
    reading = recipe.data_settings(settings, {"source": first, "standardize": False})
    one = sources.load(reading)
    other = sources.load_like(second, reading, one.units)
    network = _extractor(inception, extractor)
    n = _rows(_COMPARED_ROWS, one) if n is None else _checks.whole("--n", n, 2)
    x, y = one.some(n), other.some(n)
    # Points are passed as they are, since float32 may be too coarse for them before centring.
    sides = [side if one.kind == "points" else one.units.comparable(side) for side in (x, y)]
    scores = _test(sides[0], sides[1], seed)
    if network is not None:
        if one.kind != "images":
            raise ValueError(f"--inception and --extractor are for images, not {one.kind}.")
        scores |= _image_scores(x, y, one.units, network)
    return scores
