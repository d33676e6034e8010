"""The export format: a SavedModel that needs TensorFlow alone, laid out for TF Serving."""

import errno
import functools
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import keras
import tensorflow as tf

from keras_kgan import _files, modalities, noise
from keras_kgan.core.sampling import generation
from keras_kgan.core.sampling.codecs import Codec
from keras_kgan.core.sampling.seeded import MAX_TRUNCATION
from keras_kgan.serving import limits, warmup
from keras_kgan.serving.versions import versions

FORMAT_VERSION = 5
DESCRIPTION = "assets.extra/kgan.json"


def _within_limit(inputs: Sequence[tf.Tensor], most: int) -> list[tf.Tensor]:
    """The inputs, behind a check that fails before anything is computed from too many rows."""
    message = f"The batch is past this export's limit of {most:,} rows."
    with tf.control_dependencies([tf.Assert(tf.shape(inputs[0])[0] <= most, [message])]):
        return [tf.identity(each) for each in inputs]


def _writable_as_json(output: tf.Tensor) -> tf.Tensor:
    """TF Serving's REST interface has no way to write uint16."""
    return tf.cast(output, tf.int32) if output.dtype == tf.uint16 else output


def _signatures(generator: keras.Model, units: Codec, module: tf.Module) -> dict[str, Callable]:
    size = generation.latent_size(generator, units)
    seeds = tf.TensorSpec([None], tf.int64, "seeds")
    latents = tf.TensorSpec([None, size], tf.float32, "latents")
    texts = tf.TensorSpec([None], tf.string, "where")

    def traced(function: Callable, *specs: tf.TensorSpec) -> Callable:
        @functools.wraps(function)
        def signature(*inputs: tf.Tensor) -> dict[str, tf.Tensor]:
            outputs = function(*_within_limit(inputs, limits.rows_in_a_batch(units)))
            return tf.nest.map_structure(_writable_as_json, outputs)

        return tf.function(signature, autograph=False).get_concrete_function(*specs)

    # All the signatures call one trace of the generator.
    generate = tf.function(lambda inputs: generation.outputs(generator, inputs), autograph=False)

    def pair(finish: Callable) -> tuple[Callable, Callable]:
        def made(noises: tf.Tensor, given: tf.Tensor | None = None) -> dict[str, tf.Tensor]:
            return finish(generate(units.inputs(noises, given)), noises)

        return made, lambda seeds, given=None: made(noise.normal(seeds, size), given)

    def signatures_of(finish: Callable, name: str) -> dict[str, Callable]:
        from_latents, from_seeds = pair(finish)
        prefix = f"{name}_" if name else ""

        def conditional(key: str) -> Callable:
            return lambda seeds, where: from_seeds(seeds, units.conditions_in_graph(where, key))

        def truncated(seeds: tf.Tensor, psi: tf.Tensor, *where: tf.Tensor) -> Any:
            given = units.conditions_in_graph(where[0], "where") if where else None
            psi = tf.clip_by_value(psi, 0, MAX_TRUNCATION)
            noises = generation.truncated(generator, units, noise.normal(seeds, size), psi)
            return from_latents(noises, given)

        inputs = [seeds, tf.TensorSpec([None], name="truncation")]
        inputs += [texts] if units.signatures else []
        own = {f"{prefix}truncated": traced(truncated, *inputs)} if units.has_smooth_latents else {}
        return (
            own
            | {
                name or "serving_default": traced(lambda seeds: from_seeds(seeds), seeds),
                f"{prefix}from_latents": traced(lambda latents: from_latents(latents), latents),
            }
            | {prefix + key: traced(conditional(key), seeds, texts) for key in units.signatures}
        )

    signatures = {"latents": traced(lambda seeds: {"latents": noise.normal(seeds, size)}, seeds)}
    for name, finish in {"": units.decode, **modalities.of(units).export_outputs()}.items():
        signatures |= signatures_of(finish, name)
    module.between = generation.between(generator, units, generate)
    if units.has_smooth_latents:
        module.truncated_between = generation.between(generator, units, generate, "truncation")
    if units.has_any_length:
        module.between_of_length = generation.between(generator, units, option="length")
    if units.signatures:
        given = tf.TensorSpec([None, units.condition_size], tf.float64)
        module.given = tf.function(pair(units.decode)[1], [seeds, given], autograph=False)
    return signatures


def write(folder: Path, generator: keras.Model, units: Codec, privacy: Any = None) -> Path:
    """Adds a version. It is written aside and renamed, so a server never sees half of one.

    `privacy` is a private generator's guarantee.
    """
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file. An export is a folder of numbered versions.")
    # Keras's ExportArchive would store the weights twice under a strategy.
    module = tf.Module()
    module.weights = [variable.value for variable in generator.variables]
    signatures = _signatures(generator, units, module)
    folder.mkdir(parents=True, exist_ok=True)
    with _files.named(folder), TemporaryDirectory(prefix=_files.PARTIAL, dir=folder) as aside:
        draft = Path(aside, "model")
        try:
            options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
            tf.saved_model.save(module, str(draft), signatures, options)
            warmup.write(draft / warmup.PATH, signatures)
        except (tf.errors.ResourceExhaustedError, tf.errors.PermissionDeniedError) as error:
            full = isinstance(error, tf.errors.ResourceExhaustedError)
            code = errno.ENOSPC if full else errno.EACCES
            raise OSError(code, os.strerror(code), str(folder)) from None
        description = {"format_version": FORMAT_VERSION, "units": units.config()}
        description |= {"privacy": privacy} if privacy else {}
        description |= modalities.of(units).export_description()
        _files.write_json(draft / DESCRIPTION, description)
        while True:
            try:
                return draft.rename(folder / str(max(versions(folder), default=0) + 1))
            except OSError as error:
                # Another export took this number first.
                if error.errno not in (errno.EEXIST, errno.ENOTEMPTY):
                    raise
