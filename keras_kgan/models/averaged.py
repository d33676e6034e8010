"""A generator in training: its moving average, its samples and its files."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from keras_kgan import _checks, _files, noise, replicas
from keras_kgan._config import Composite, serialize
from keras_kgan.networks import inspection
from keras_kgan.sampler import Sampler
from keras_kgan.sampling.generation import Recalibration, many_outputs
from keras_kgan.sampling.units import Units

FORMAT_VERSION = 1


class _Snapshot:
    """A copy of the generator to sample from. Keras saves nothing inside a plain object."""

    def __init__(self, generator: keras.Model) -> None:
        self.generator = inspection.copy(generator)
        self.recalibrate = Recalibration(self.generator)
        self.sampler: Sampler | None = None


class AveragedModel(Composite, keras.Model):
    """The part of `GAN` that holds the generator. `GAN` documents the arguments."""

    def __init__(
        self,
        generator: keras.Model,
        *,
        average: float,
        value_range: Sequence[float] | None,
        seed: int,
        **kwargs: Any,
    ) -> None:
        # Batches stay float32 under a mixed policy; each network casts for itself.
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.noise_size = inspection.noise_size(generator)
        self.example_shape = inspection.example_shape(generator)
        if not generator.trainable_weights:
            raise ValueError("The generator has no trainable weights.")
        try:
            generator.get_config()
        except NotImplementedError as error:
            raise ValueError(
                f"Samples come from a copy of the generator, which needs its `get_config`: {error}"
            ) from None
        self.generator = generator
        self.average = _checks.number("average", average, 0, 1 - 1e-6)
        self.value_range = _checked_range(value_range)
        self.seed = _checks.seed(seed)
        self._units: Units | None = None
        self._snapshot: _Snapshot | None = None
        self._steps, self._batches = (
            self.add_weight(
                name=name, shape=(), dtype="int64", initializer="zeros", trainable=False
            )
            for name in ("steps", "batches")
        )
        self._averages = [
            self.add_weight(
                name="average",
                shape=weight.shape,
                dtype=weight.dtype,
                initializer="zeros",
                trainable=False,
            )
            for weight in generator.weights
        ]
        self.built = True

    @property
    def step(self) -> int:
        """How many steps are done. A step is one round of critic and generator updates."""
        return int(self._steps.numpy())

    def call(self, latents: tf.Tensor, training: bool = False) -> tf.Tensor:
        """The generator's output as it stands: not averaged, and in the networks' units."""
        return self.generator(latents, training=training)

    def sample(self, n: int, seed: int = 0) -> Any:
        """`n` samples of the averaged generator, in the data's own units."""
        return self._live_sampler().sample(n, seed)

    def sampler(self) -> Sampler:
        """A copy of the averaged generator, which further training leaves as it is."""
        generator = inspection.copy(self.generator)
        generator.set_weights(self._current_snapshot().generator.get_weights())
        metadata = {"method": type(self).__name__, "step": self.step}
        return Sampler(generator, self._units_for(generator), metadata)

    def export(self, filepath: _files.PathLike) -> Path:
        """Writes the averaged generator as a SavedModel, `filepath/<integer>/`."""
        return self.sampler().export(filepath)

    def _live_sampler(self) -> Sampler:
        """A sampler that is cheap to get again, and that the next such call changes."""
        snapshot = self._current_snapshot()
        sampler = Sampler(snapshot.generator, self._units_for(snapshot.generator))
        if snapshot.sampler is None or snapshot.sampler.units.config() != sampler.units.config():
            snapshot.sampler = sampler
        return snapshot.sampler

    def _units_for(self, generator: keras.Model) -> Units | None:
        return self._units and self._units.calibrated(lambda: many_outputs(generator))

    def _current_snapshot(self) -> _Snapshot:
        if self._snapshot is None:
            self._snapshot = _Snapshot(self.generator)
        trained = self.step > 0
        copies = zip(
            self._snapshot.generator.weights, self.generator.weights, self._averages, strict=True
        )
        for copy, weight, average in copies:
            copy.assign((average if trained and weight.trainable else weight).numpy())
        self._snapshot.recalibrate()
        return self._snapshot

    def _latents(self, seed: tf.Tensor, rows: int) -> tf.Tensor:
        """This replica's rows of the global batch's noise."""
        seeds = noise.split(seed, rows * replicas.count())
        return noise.normal(replicas.share(seeds), self.noise_size)

    def _update_average(self, step: tf.Tensor) -> None:
        # The average starts short, so that it soon forgets the untrained weights.
        done = tf.cast(step, tf.float32)
        decay = tf.minimum(self.average, done / (done + 9))
        for weight, average in zip(self.generator.weights, self._averages, strict=True):
            if keras.backend.is_float_dtype(weight.dtype):
                kept = tf.cast(decay, weight.dtype)
                average.assign(weight.value + kept * (average.value - weight.value))

    def _check_takes_examples(self, network: keras.layers.Layer, role: str) -> Any:
        """Builds `network` on the generator's outputs, and returns its symbolic output."""
        try:
            return network(keras.KerasTensor((None, *self.example_shape)))
        except (ValueError, TypeError) as error:
            raise ValueError(
                f"The {role} must be a Keras model that takes what the generator makes, examples "
                f"of shape {self.example_shape}: {error}"
            ) from error

    def save(self, filepath: _files.PathLike, overwrite: bool = True, **kwargs: Any) -> None:
        """Saves as `keras.Model.save` does, but never leaves half a file."""
        if str(filepath).endswith((".h5", ".hdf5")):
            raise ValueError(f"A GAN is saved as a .keras file, not as {filepath}.")
        local = str(filepath).endswith(".keras") and "://" not in str(filepath)
        if not (local and overwrite):
            super().save(filepath, overwrite, **kwargs)
            return
        with _files.replacing(filepath) as partial:
            super().save(partial, **kwargs)

    def save_own_variables(self, store: Any) -> None:
        # The units go with the weights, so that `load_weights` alone gives right samples.
        super().save_own_variables(store)
        units = None if self._units is None else self._units.config()
        store["units"] = np.frombuffer(json.dumps(units).encode(), np.uint8)

    def load_own_variables(self, store: Any) -> None:
        names = set(store.keys())
        super().load_own_variables({name: store[name] for name in names - {"units"}})
        units = json.loads(np.asarray(store["units"]).tobytes())
        self._units = None if units is None else Units.from_config(units)

    def get_config(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "name": self.name,
            "average": self.average,
            "value_range": self.value_range and list(self.value_range),
            "seed": self.seed,
        } | serialize({"generator": self.generator})

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        config = dict(config)
        _checks.format_version("This model", config.pop("format_version", None), FORMAT_VERSION)
        return super().from_config(config)


def _checked_range(value_range: Any) -> tuple[float, float] | None:
    if value_range is None:
        return None
    if np.shape(value_range) == (2,):
        low, high = (_checks.number("value_range", end, -math.inf) for end in value_range)
        if low < high:
            return low, high
    raise ValueError(f"`value_range` must be (low, high) with low < high, but is {value_range!r}.")
