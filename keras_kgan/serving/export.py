"""The export format: a SavedModel that needs TensorFlow alone, laid out for TF Serving."""

import errno
import tempfile
from collections.abc import Callable
from pathlib import Path

import keras
import tensorflow as tf

from keras_kgan import _files, noise
from keras_kgan.data import kinds
from keras_kgan.sampling import generation, inspection
from keras_kgan.sampling.units import Units
from keras_kgan.serving import warmup
from keras_kgan.serving.versions import versions

FORMAT_VERSION = 1
DESCRIPTION = "assets.extra/kgan.json"


def _signatures(generator: keras.Model, units: Units) -> dict[str, Callable]:
    size = inspection.noise_size(generator)

    def from_seeds(finish: Callable) -> Callable:
        return tf.function(
            lambda seeds: finish(generation.outputs(generator, noise.normal(seeds, size))),
            autograph=False,
        ).get_concrete_function(tf.TensorSpec([None], tf.int64, "seeds"))

    def from_latents(finish: Callable) -> Callable:
        return tf.function(
            lambda latents: finish(generation.outputs(generator, latents)), autograph=False
        ).get_concrete_function(tf.TensorSpec([None, size], tf.float32, "latents"))

    signatures = {
        "serving_default": from_seeds(units.decode),
        "from_latents": from_latents(units.decode),
        "latents": tf.function(
            lambda seeds: {"latents": noise.normal(seeds, size)}, autograph=False
        ).get_concrete_function(tf.TensorSpec([None], tf.int64, "seeds")),
    }
    for name, finish in kinds.of(units).signatures().items():
        signatures |= {name: from_seeds(finish), f"{name}_from_latents": from_latents(finish)}
    return signatures


def write(folder: Path, generator: keras.Model, units: Units) -> Path:
    """Adds a version. It is written aside and renamed, so a server never sees half of one."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file. An export is a folder of numbered versions.")
    # Keras's ExportArchive would store the weights twice under a strategy.
    module = tf.Module()
    module.weights = [variable.value for variable in generator.variables]
    signatures = _signatures(generator, units)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=_files.PARTIAL, dir=folder) as aside:
        draft = Path(aside, "model")
        tf.saved_model.save(module, str(draft), signatures)
        description = {"format_version": FORMAT_VERSION, "units": units.config()}
        _files.write_json(draft / DESCRIPTION, description | kinds.of(units).description())
        warmup.write(draft / warmup.PATH, signatures)
        while True:
            try:
                return draft.rename(folder / str(max(versions(folder), default=0) + 1))
            except OSError as error:
                # Another export took this number first.
                if error.errno not in (errno.EEXIST, errno.ENOTEMPTY):
                    raise
