"""What a model adds to Keras's saving: whole files, its units, and its layers' random states."""

import contextlib
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import keras
import numpy as np

from keras_kgan import _files
from keras_kgan.data import kinds
from keras_kgan.layers.lipschitz import all_layers

if TYPE_CHECKING:
    from keras_kgan.models.base import GAN

_UNITS, _RANDOM = "units", "random"


@contextlib.contextmanager
def destination(filepath: _files.PathLike, overwrite: bool) -> Iterator[_files.PathLike]:
    """Where Keras should write. A local file is written aside, and then takes its place."""
    name = str(filepath)
    if name.endswith((".h5", ".hdf5")):
        raise ValueError(f"A GAN is saved as a .keras file, not as {filepath}.")
    if overwrite and name.endswith(".keras") and "://" not in name:
        with _files.replacing(filepath) as partial:
            yield partial
    else:
        yield filepath


def write_state(model: "GAN", store: Any) -> None:
    """Stores the units with the weights, so that `load_weights` alone gives right samples."""
    if states := _random_states(model):
        store[_RANDOM] = np.stack([each.numpy() for each in states])
    config = model.units and model.units.config()
    store[_UNITS] = np.frombuffer(json.dumps(config).encode(), np.uint8)


def keras_part(store: Any) -> dict[str, Any]:
    """The entries that Keras itself wrote."""
    return {name: store[name] for name in set(store.keys()) - {_UNITS, _RANDOM}}


def read_state(model: "GAN", store: Any) -> None:
    """The inverse of `write_state`."""
    if _RANDOM in set(store.keys()):
        for state, value in zip(_random_states(model), store[_RANDOM], strict=False):
            state.assign(value)
    config = json.loads(np.asarray(store[_UNITS]).tobytes())
    if model.units is None or json.dumps(model.units.config()) != json.dumps(config):
        model.units = config and kinds.units_from(config)


def _random_states(model: keras.Model) -> list[keras.Variable]:
    """The states of layers that draw their own numbers, such as Dropout. Keras leaves them out."""
    layers = (each for each in all_layers(model) if getattr(each, "seed_generator", None))
    return [each.seed_generator.state for each in layers]
