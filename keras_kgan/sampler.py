"""What a user keeps of a trained GAN."""

from pathlib import Path
from typing import Any

import keras
import numpy as np

# `layers` and `networks` register what presets hold, which the command line has not yet done.
from keras_kgan import _checks, layers, modalities, networks, noise, sources  # noqa: F401
from keras_kgan._files import PathLike
from keras_kgan.core.models.base import GenerativeModel
from keras_kgan.core.sampling import projection
from keras_kgan.core.sampling.codecs import Codec
from keras_kgan.core.sampling.seeded import GeneratorSource
from keras_kgan.reading import DataSettings
from keras_kgan.serving import export, portable
from keras_kgan.serving.versions import PORTABLE_FILES
from keras_kgan.zoo import locate, preset


class Sampler(GeneratorSource):
    """A generator, its standard normal prior, and the way back to the user's units.

    Get one from `gan.sampler()` or `Sampler.from_preset`.

    Args:
        generator: A Keras model from a vector of noise to an example.
        units: The way back. By default samples are the generator's outputs.
        metadata: JSON values about the generator, such as its data, licence, recipe and scores.

    Example:
    >>> sampler = kgan.Sampler(kgan.networks.mlp_generator((2,)))
    >>> sampler.sample(5, seed=0).shape
    (5, 2)
    >>> np.allclose(sampler.from_seeds([7, 8])[1], sampler.from_seeds([8])[0], atol=1e-5)
    True
    """

    # `kgan.train` leaves its data here, for `kgan.evaluate` to look for copies. It is not saved.
    training_data: Any = None

    def __getstate__(self) -> tuple[keras.Model, dict[str, Any], dict[str, Any]]:
        # Traced functions cannot be pickled, and the training data must not travel.
        return self.generator, self.units.config(), self.metadata

    def __setstate__(self, state: tuple[keras.Model, dict[str, Any], dict[str, Any]]) -> None:
        generator, units, metadata = state
        Sampler.__init__(self, generator, Codec.from_config(units), metadata)

    def fill(self, frame: Any, seed: int = 0) -> Any:
        """A copy of a DataFrame whose empty cells are drawn, given the rest of their rows.

        Nothing else changes: the other cells, the index, and columns that the model does not know.
        """
        return modalities.of(self.units).fill(self, frame, _checks.seed(seed))

    def project(self, pictures: Any, steps: int = 200) -> np.ndarray:
        """For each picture, the noise from which `from_latents` draws the most like one.

        Args:
            pictures: An array of pictures like the samples, or a folder of any.
            steps: Of gradient descent on the pixels' squared error.
        """
        if not self.units.has_smooth_latents:
            raise ValueError(f"`project` is for pictures, and not for {self.units.modality}.")
        if isinstance(pictures, str | Path):
            examples = sources.load_like(
                str(pictures), DataSettings(labels=False), self.units
            ).examples
        else:
            examples = np.asarray(pictures)
            _checks.array(examples, "`pictures`")
            if examples.shape[1:] not in (self.units.shape, self.units.network_shape):
                raise ValueError(
                    f"`pictures` must be a batch of shape (n, {str(self.units.shape)[1:]}, but has "
                    f"the shape {examples.shape}. For one picture, give [picture]."
                )
            self.units.check(examples)
        steps = _checks.whole("steps", steps, high=100_000)
        return projection.projected(self.generator, self.units, examples, steps)

    def parents(self, n: int, seed: int = 0, where: Any = None) -> Any:
        """The parents' table for the subjects that `sample` gives with these same arguments."""
        collect = modalities.of(self.units).parents().collect
        self._check_count(_checks.whole("n", n, low=0))
        return next(self.in_parts([noise.split(_checks.seed(seed), n).numpy()], where, collect))

    @classmethod
    def from_preset(cls, preset_name: PathLike, sha256: str | None = None) -> "Sampler":
        """Loads a preset, and runs no code from it. Downloads are cached under `~/.keras/kgan`.

        Args:
            preset_name: A name from `kgan list`, a preset or run folder, an archive from
                `kgan pack` or its URL, or `hf://owner/repo`.
            sha256: The archive's hash. A URL needs it, here or at its end as `#sha256=...`.
        """
        return cls(*preset.read(locate.folder(preset_name, sha256)))

    def save_to_preset(self, folder: PathLike) -> None:
        """Writes a folder that `from_preset` loads. A preset that is there is replaced."""
        preset.write(Path(folder), self.generator, self.units, self.metadata)

    def export(self, folder: PathLike, format: str = "saved_model") -> Path:
        """Writes a SavedModel as the next version, `folder/<integer>/`, and returns its path.

        With the format `"onnx"` or `"litert"` it writes one file, from noise to pictures or points.
        """
        if _checks.one_of("format", format, ["saved_model", *PORTABLE_FILES]) in PORTABLE_FILES:
            return portable.write(Path(folder), self.generator, self.units, format)
        return export.write(Path(folder), self.generator, self.units, self.metadata.get("privacy"))


GenerativeModel.sampler_class = Sampler
