"""From what the command line calls DATA, or from data in memory, to examples."""

from typing import Any

from keras_kgan import _checks, label_files, modalities, reading
from keras_kgan.core.feeding import intake, labelling
from keras_kgan.core.sampling.codecs import Codec
from keras_kgan.modality import arrays
from keras_kgan.modality.examples import Data
from keras_kgan.reading import DataSettings

_CHECKED_EXAMPLES = 1024


def load(settings: DataSettings, examples: Any = None, units: Codec | None = None) -> Data:
    """Reads `settings.source`, unless the examples are given.

    A plain array is of the same kind as any `units`, if it can be.
    """
    return _labelled(_load(settings, examples, units), settings)


def _load(settings: DataSettings, examples: Any, units: Codec | None) -> Data:
    """Offers the source to each modality, and then the array that it holds."""
    candidates = modalities.ALL if settings.kind is None else [modalities.named(settings.kind)]
    place = reading.located(settings.source) if examples is None else None
    source = settings.source if place else examples
    if data := next(filter(None, (each.read(source, settings) for each in candidates)), None):
        return data
    if place and reading.is_named(settings.source):
        raise ValueError(f"{settings.source} cannot be read as {settings.kind}.")
    array, labels = (arrays.read_array(*place), None) if place else intake.gathered(examples, None)
    if not place:  # `read_array` has checked a file's, which takes a pass over all of it.
        _checks.array(array, "The data")
    if len(array) < 2:
        raise ValueError(f"{settings.source} holds one example, and at least 2 are needed.")
    array = array[:, None] if array.ndim == 1 else array
    if units is not None:
        known = settings.model_copy(update={"kind": units.modality})
        data = modalities.named(units.modality).of_array(array, known)
    data = data or next(filter(None, (each.of_array(array, settings) for each in candidates)), None)
    if data is None:
        raise ValueError(f"An array of shape {array.shape} cannot be read as {settings.kind}.")
    data.labels = None if labels is None else labelling.as_texts(labels, data.count)
    return data


def _labelled(data: Data, settings: DataSettings) -> Data:
    if settings.labels_file is not None:
        path, names = reading.located(settings.labels_file)[0], getattr(data.examples, "names", ())
        data.labels = label_files.read(path, data.count, names, settings.encoding)
    elif settings.labels is False:
        data.labels = None
    return data


def load_to_tune(source: Any, settings: DataSettings, units: Codec) -> Data:
    """Data to train a model further on, with its labels."""
    return _labelled(load_like(source, settings, units), settings)


def load_like(source: Any, settings: DataSettings, units: Codec) -> Data:
    """Other data, read as a model's own was and in that model's units."""
    name, given = (source, None) if isinstance(source, str) else ("The data", source)
    data = modalities.of(units).read_like(source, settings)
    data = data or _load(settings.model_copy(update={"source": name}), given, units)
    if data.shape != units.network_shape:
        raise ValueError(
            f"{name} has examples of shape {data.units.shape}, but the model's have the shape "
            f"{units.shape}."
        )
    units.check(data.some(_CHECKED_EXAMPLES))
    return type(data)(data.examples, units, data.labels)
