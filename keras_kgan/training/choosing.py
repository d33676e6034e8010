"""Reads a request's data, and finds the recipes that suit it."""

from collections.abc import Sequence
from typing import Any

from keras_kgan import modalities, sources
from keras_kgan.core.feeding import labelling
from keras_kgan.core.sampling.codecs import Codec
from keras_kgan.modality.base import Modality
from keras_kgan.modality.examples import Data
from keras_kgan.recipes import schema
from keras_kgan.runs.request import Request
from keras_kgan.sampler import Sampler


def data_and_recipes(
    request: Request, units: Codec | None, same: dict[str, Any] | None
) -> tuple[Data, Sequence[str]]:
    """The request's data, and the recipes that suit it. `units` are those of the run so far.

    `same` is the record of the run, if the request repeats it. With --from, pictures and tables
    are read as the pretrained generator makes them.
    """
    settings, start = request.reading()
    if same is not None:
        places = settings.model_dump(include={"source", "parent"})
        settings = schema.data_settings([], same["data"] | places)
        start = start or (same["model"].get("generator") or {}).get("preset")
    source = settings.source if request.examples is None else request.examples
    if units is not None and modalities.of(units).keeps_units:
        data = sources.load_like(source, settings, units)
        return modalities.of(units).with_parents(data, settings, request.given_parent), ()
    # A run goes on in the shape that it began with, whatever the default has become.
    settings = (units and modalities.of(units).fine_tuning(settings)) or settings
    sampler = None if start is None else Sampler.from_preset(start)
    if sampler and "privacy" in sampler.metadata:
        raise ValueError("A private generator cannot be trained further on real rows with --from.")
    begun, units = units, sampler.units if sampler else None
    like = units and modalities.of(units).fine_tuning(settings)
    if sampler and units and like:
        data = sources.load_to_tune(source, like, modalities.of(units).tuned_units(like))
        recipes = modalities.of(units).tuning_recipes(sampler.generator)
    else:
        data = sources.load(settings, request.examples, begun)
        recipes = modalities.of(data.units).recipes
    modality = modalities.of(data.units)
    if same is None:
        _check_settings(request, modality)
    if request.given_labels is not None:
        data.labels = labelling.as_texts(request.given_labels, data.count)
    if data.labels is not None and "labels" not in modality.settings:
        raise ValueError(
            f"The data is read as {modality.name}, so it takes no `labels`. In a table, make them "
            "one of its columns, and ask for one with `where`."
        )
    return modality.with_parents(data, settings, request.given_parent), recipes


def _check_settings(request: Request, modality: Modality) -> None:
    """Refuses a `data` setting that this kind of data would ignore."""
    own = schema.data_settings(request.settings).model_dump(exclude_defaults=True)
    if unfit := sorted(own.keys() - {"source", "kind", *modality.settings}):
        raise ValueError(f"The data is read as {modality.name}, so it takes no `data.{unfit[0]}`.")
