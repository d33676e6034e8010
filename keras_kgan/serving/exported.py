"""Opening an export."""

from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from keras_kgan import _checks, _files
from keras_kgan.core.sampling import generation
from keras_kgan.core.sampling.codecs import Codec
from keras_kgan.core.sampling.seeded import SeededSource
from keras_kgan.serving import limits, versions
from keras_kgan.serving.export import DESCRIPTION, FORMAT_VERSION


class ExportedSampler(SeededSource):
    """Samples from one version of an export: the one named, or else the newest."""

    def __init__(self, path: Path) -> None:
        whole = versions.whole(path)
        if not whole:
            raise ValueError(f"{path} is not an export: it has no saved_model.pb.")
        self.path = path = whole[0]
        if not (path / DESCRIPTION).is_file():
            raise ValueError(f"{path} was not written by `kgan export`: it has no {DESCRIPTION}.")
        self.description = _files.read_json(self.path / DESCRIPTION)
        version = self.description.get("format_version")
        _checks.format_version(f"The export {self.path}", version, FORMAT_VERSION)
        try:
            self.units = Codec.from_config(self.description["units"])
            self._module = tf.saved_model.load(str(self.path))
            saved = SavedModel.FromString((self.path / "saved_model.pb").read_bytes())
        except (OSError, tf.errors.OpError, RuntimeError, LookupError, TypeError) as error:
            raise ValueError(f"The export {self.path} is damaged: {error}") from error
        self.signatures = self._module.signatures
        self.signature_definitions = dict(saved.meta_graphs[0].signature_def)
        self._generate = lambda seeds: self.signatures["serving_default"](seeds=seeds)
        self._generate_given = lambda seeds, given: self._module.given(seeds, given)
        self._between = getattr(self._module, "between", self._through_latents)
        self._truncated_between = getattr(self._module, "truncated_between", None)
        self._between_of_length = getattr(self._module, "between_of_length", None)

    def _rows_at_once(self) -> int:
        return min(super()._rows_at_once(), limits.rows_in_a_batch(self.units))

    def _through_latents(
        self, first: np.ndarray, second: np.ndarray, shares: np.ndarray, given: np.ndarray
    ) -> dict[str, tf.Tensor]:
        """For an export that has only its signatures."""
        one, other = (self.signatures["latents"](seeds=each)["latents"] for each in (first, second))
        latents = generation.on_the_arc(one, other, shares[:, None])
        return self.signatures["from_latents"](latents=latents)

    def inputs(self, signature: str) -> dict[str, tf.TensorSpec]:
        return self.signatures[signature].structured_input_signature[1]

    def run(self, signature: str, inputs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """A signature's outputs for one or more rows of its inputs."""
        function = self.signatures[signature]

        def call(*chunks: np.ndarray) -> dict[str, tf.Tensor]:
            return function(**dict(zip(inputs, map(tf.constant, chunks), strict=True)))

        return self._in_chunks(call, *inputs.values())
