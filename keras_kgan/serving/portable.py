"""A generator as ONNX or LiteRT. It takes noise, since seeds need 64-bit arithmetic."""

import contextlib
import importlib.util
import io
from pathlib import Path
from typing import Any, TypeAlias

import keras
import tensorflow as tf

from keras_kgan import _files, modalities
from keras_kgan.core.sampling import generation
from keras_kgan.core.sampling.codecs import Codec
from keras_kgan.core.sampling.labelled import ANY
from keras_kgan.serving.versions import PORTABLE_DESCRIPTION, PORTABLE_FILES

Function: TypeAlias = tf.types.experimental.PolymorphicFunction


def _function(generator: keras.Model, units: Codec) -> tuple[Function, list[tf.TensorSpec]]:
    specs = [tf.TensorSpec([None, generation.latent_size(generator, units)], tf.float32, "latents")]
    if units.condition_size:
        specs.append(tf.TensorSpec([None], tf.int32, "label"))

    def samples(latents: tf.Tensor, label: tf.Tensor | None = None) -> dict[str, tf.Tensor]:
        given = None if label is None else _checked(label, units)[:, None]
        return generation.samples(generator, units, latents, given)

    return tf.function(samples, specs, autograph=False), specs


def _checked(label: tf.Tensor, units: Any) -> tf.Tensor:
    """These labels' numbers. One that the generator lacks makes the runtime fail.

    Neither format can assert, but both refuse an index past the end of a table.
    """
    allowed = tf.constant([ANY, *map(units.labels.index, units.choices())])
    same = tf.cast(label[:, None] == allowed, tf.int32)
    places = tf.reduce_sum(same * tf.range(allowed.shape[0]), axis=1)
    return tf.gather(allowed, places + allowed.shape[0] * (1 - tf.reduce_sum(same, axis=1)))


def write(folder: Path, generator: keras.Model, units: Codec, form: str) -> Path:
    """Writes the model and a `kgan.json` beside it, and returns the model's path."""
    modality = modalities.of(units)
    if not modality.is_portable or (form == "litert" and getattr(units, "dtype", "") == "float64"):
        reason = "This generator's samples need text or 64-bit numbers"
        raise ValueError(f"{reason}, so it cannot be {form}. Use saved_model.")
    if form == "onnx" and importlib.util.find_spec("tf2onnx") is None:
        raise ValueError('ONNX needs the `onnx` extra. In the checkout: pip install ".[onnx]"')
    function, specs = _function(generator, units)
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            content = (_onnx if form == "onnx" else _litert)(function, specs)
    except Exception as error:  # The converters' errors have no common class.
        reason = str(error)[:300]
        raise ValueError(f"This generator cannot be written as {form}: {reason}") from error
    with _files.replacing(folder / PORTABLE_FILES[form]) as partial:
        partial.write_bytes(content)
    about = {"format_version": 1, "noise_size": specs[0].shape[1], "units": units.config()}
    _files.write_json(folder / PORTABLE_DESCRIPTION, about | modality.export_description())
    return folder / PORTABLE_FILES[form]


def _onnx(function: Function, specs: list[tf.TensorSpec]) -> bytes:
    import onnx
    import tf2onnx

    model, _ = tf2onnx.convert.from_function(function, specs, opset=17)
    known = {each.name for each in onnx.defs.get_all_schemas()}
    if lacking := {node.op_type for node in model.graph.node} - known:
        raise ValueError(f"ONNX has no {', '.join(sorted(lacking))}.")
    return model.SerializeToString()


def _litert(function: Function, specs: list[tf.TensorSpec]) -> bytes:
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    frozen = convert_variables_to_constants_v2(function.get_concrete_function())
    # A custom gradient, such as SiLU's, cannot be saved once it is frozen. The converter would then
    # drop the signature without a word.
    for operation in frozen.graph.get_operations():
        operation._clear_attr("_gradient_op_type")  # noqa: SLF001
    # A function that a module owns gets a signature, with the inputs' names.
    module = tf.Module()
    module.samples = tf.function(
        lambda *inputs: {"samples": frozen(*inputs)[0]}, specs, autograph=False
    )
    concrete = module.samples.get_concrete_function()
    return tf.lite.TFLiteConverter.from_concrete_functions([concrete], module).convert()
