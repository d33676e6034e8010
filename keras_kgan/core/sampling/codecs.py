"""Codecs: the way between a user's values and the networks'."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
import tensorflow as tf

from keras_kgan import _checks

# Resizing and rescaling leave values a rounding error outside their range.
SLACK = 1e-3
_KINDS: dict[str, type["Codec"]] = {}


class Codec:
    """A mapping that is fixed when training starts, and stored with the generator as its `units`.

    Attributes:
        kind: What a subclass is called in stored files.
        modality: The name of the kind of data.
        shape: The shape of one example as the user has it.
        packed_shape: That of a row of `packed`, if it is not the networks' shape.
        condition_size: How many of the generator's inputs, after the noise, say what is asked for.
        signatures: The export's signatures that take conditions.
        rows_at_once: How many samples to draw in one pass, if their size does not say.
        has_smooth_latents: Whether noise nearer to 0 gives more usual samples, and a gradient
            leads from a sample to its noise. Truncation and projection need that.
        has_any_length: Whether a sample's first axis is time, and more noise gives more steps.
    """

    kind: ClassVar[str]
    modality: str
    shape: tuple[int, ...]
    packed_shape: tuple[int, ...] | None = None
    condition_size = 0
    signatures: tuple[str, ...] = ()
    rows_at_once: int | None = None
    has_smooth_latents = False
    has_any_length = False

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            _KINDS[cls.kind] = cls

    @staticmethod
    def from_config(config: dict[str, Any]) -> "Codec":
        """The inverse of `config`."""
        arguments = dict(config)
        return _KINDS[_checks.one_of("kind", arguments.pop("kind"), _KINDS)](**arguments)

    @property
    def network_shape(self) -> tuple[int, ...]:
        """The shape of an example as the networks see it."""
        return self.shape

    @property
    def sample_shape(self) -> tuple[int, ...]:
        """The shape of what one seed gives."""
        return self.shape

    def of_length(self, length: int) -> "Codec":
        """The units of samples with so many time steps, if it `has_any_length`."""
        raise ValueError(f"`length` is for signals, and not for {self.modality}.")

    def packed(self, examples: Any) -> Any:
        """The examples as the array that training reads."""
        return examples

    def adopted(self, examples: Any) -> Any:
        """Examples that were read under another codec, for training under this one."""
        return examples

    def digest(self, examples: Any) -> bytes:
        """Bytes that differ if training on these examples would."""
        return self.packed(examples).tobytes()

    def further_digest(self, examples: Any) -> bytes:
        """The same for what training reads beside the examples."""
        return b""

    def encode(self, batch: tf.Tensor) -> tf.Tensor:
        """From the user's units to the networks', as float32."""
        raise NotImplementedError

    def decode(self, outputs: tf.Tensor, latents: tf.Tensor | None = None) -> dict[str, tf.Tensor]:
        """From a generator's outputs to the named tensors that an export returns."""
        raise NotImplementedError

    def conditions(self, where: Any) -> np.ndarray:
        """The float64 vector for what a user asks for."""
        raise ValueError(
            "This generator takes no conditions. They need a table's default recipe, or a "
            "generator that learned labels."
        )

    def conditions_as_text(self, where: Any) -> str:
        """What a user asks for, as an export's `where` takes it."""
        raise NotImplementedError

    def unasked(self) -> np.ndarray:
        """The vector that asks for nothing."""
        return -np.ones(self.condition_size)

    def conditions_in_graph(self, texts: tf.Tensor, signature: str) -> tf.Tensor:
        """A vector for each text, in operations that an export can run."""
        raise NotImplementedError

    def latent_size(self, noise_size: int) -> int:
        """How many normal values make a sample, if the generator's first input is so wide."""
        return noise_size - self.condition_size

    def inputs(self, latents: tf.Tensor, given: tf.Tensor | None) -> Any:
        """What the generator takes, for noise and for any conditions."""
        return latents

    def check(self, examples: Any) -> None:
        """Refuses data in other units."""

    def limit(self) -> tuple[float, str]:
        """The largest size that an encoded value may have, and what a larger one means."""
        return float(np.finfo(np.float32).max), "NaN or infinite."

    def calibrated(self, draw: Callable[[], tf.Tensor]) -> "Codec":
        """The units with which to decode a generator, of whose outputs `draw` gives many."""
        return self

    def collect(self, decoded: dict[str, np.ndarray], memory: Any = None) -> Any:
        """From those tensors to what `sample` returns. One file's chunks share a `memory`."""
        return decoded["samples"]

    def comparable(self, samples: Any) -> np.ndarray:
        """Samples as a matrix in which the distances between rows mean something."""
        return self.encode(np.reshape(samples, (-1, *self.shape))).numpy().reshape(len(samples), -1)

    def config(self) -> dict[str, Any]:
        """The kind and the constructor's arguments, as JSON values."""
        return {"kind": self.kind, **vars(self), "shape": list(self.shape)}


class RangeCodec(Codec):
    """Values from `low` to `high`, such as pixels, which networks see from −1 to 1."""

    kind, has_smooth_latents = "ranged", True

    def __init__(
        self, shape: Sequence[int], low: float, high: float, dtype: str, modality: str | None = None
    ) -> None:
        self.shape, self.low, self.high, self.dtype = tuple(shape), low, high, dtype
        self.modality = modality or ("images" if is_image_shape(shape) else "points")

    @property
    def network_shape(self) -> tuple[int, ...]:
        # Grey pictures may lack their channel axis.
        return (*self.shape, 1)[:3] if self.modality == "images" else self.shape

    def encode(self, batch: tf.Tensor) -> tf.Tensor:
        return (tf.cast(batch, tf.float32) - self.low) * (2 / (self.high - self.low)) - 1

    def check(self, examples: np.ndarray) -> None:
        low, high = float(examples.min()), float(examples.max())
        slack = SLACK * (self.high - self.low)
        shrunk = examples.dtype.kind == "f" and 0 < high <= 1 and self.high >= 255
        if low < self.low - slack or high > self.high + slack or shrunk:
            raise ValueError(
                f"The data runs from {low:g} to {high:g}, but this model's range is {self.low:g} "
                f"to {self.high:g}. Convert the data, or make a model with another `value_range`."
            )

    def limit(self) -> tuple[float, str]:
        fault = f"NaN, or outside {self.low:g} to {self.high:g}. Set `value_range` to the data's."
        return 1 + 4 * SLACK, fault

    def decode(self, outputs: tf.Tensor, latents: tf.Tensor | None = None) -> dict[str, tf.Tensor]:
        outputs = tf.reshape(outputs, [-1, *self.shape])
        values = (tf.clip_by_value(outputs, -1, 1) + 1) * ((self.high - self.low) / 2) + self.low
        rounded = tf.round(values) if tf.as_dtype(self.dtype).is_integer else values
        return {"samples": tf.cast(rounded, self.dtype)}

    def collect(self, decoded: dict[str, np.ndarray], memory: Any = None) -> np.ndarray:
        # An export gives uint16 as int32.
        return decoded["samples"].astype(self.dtype, copy=False)


class ScaleCodec(Codec):
    """Points, which networks see as (x − centre) / scale. By default they see them as they are."""

    kind = "scaled"

    def __init__(
        self,
        shape: Sequence[int],
        centre: Any = 0.0,
        scale: Any = 1.0,
        dtype: str = "float32",
        modality: str = "points",
    ) -> None:
        self.modality = modality
        self.shape, self.centre, self.scale, self.dtype = tuple(shape), centre, scale, dtype

    @classmethod
    def fitted(cls, points: np.ndarray) -> "ScaleCodec":
        """The units in which each column of `points` has mean 0 and standard deviation 1."""
        centre, scale = points.mean(0, dtype=np.float64), points.std(0, dtype=np.float64)
        # float32 keeps seven digits, too few for a narrow column far from 0, such as a timestamp.
        far = (np.abs(centre) > 1e3 * scale).any() and points.dtype.itemsize > 4
        return cls(
            points.shape[1:], centre.tolist(), scale.tolist(), "float64" if far else "float32"
        )

    def encode(self, batch: tf.Tensor) -> tf.Tensor:
        centre, scale = (tf.constant(part, tf.float64) for part in (self.centre, self.scale))
        return tf.cast(
            tf.math.divide_no_nan(tf.cast(batch, tf.float64) - centre, scale), tf.float32
        )

    def decode(self, outputs: tf.Tensor, latents: tf.Tensor | None = None) -> dict[str, tf.Tensor]:
        centre, scale = (tf.constant(part, self.dtype) for part in (self.centre, self.scale))
        outputs = tf.cast(tf.reshape(outputs, [-1, *self.shape]), self.dtype)
        return {"samples": outputs * scale + centre}


def is_image_shape(shape: Sequence[int]) -> bool:
    """Whether examples of this shape are taken for images: grey, or with 1 to 4 channels."""
    return (len(shape) == 3 and shape[2] <= 4) or (len(shape) == 2 and min(shape) >= 4)


def infer(examples: np.ndarray, value_range: Sequence[float] | None, images: bool) -> Codec:
    """The units of a user's examples, or an error that names `value_range`."""
    shape, low, high = examples.shape[1:], float(examples.min()), float(examples.max())
    if value_range is None and not images:
        return ScaleCodec(shape)
    if value_range is None:
        # Bytes that are all 0 or 1 are a binary image, and take the next branch.
        if examples.dtype == np.uint8 and high != 1:
            value_range = (0, 255)
        elif low >= -SLACK and high <= 1 + SLACK:
            value_range = (0, 1)
        elif low >= -1 - SLACK and high <= 1 + SLACK:
            value_range = (-1, 1)
        elif low >= -255 * SLACK and 127 < high <= 255 * (1 + SLACK):
            value_range = (0, 255)
        else:
            raise ValueError(
                f"The images are {examples.dtype} from {low:g} to {high:g}, which is none of the "
                "usual ranges. Say which values are black and white with `value_range=(low, high)`."
            )
    dtype = {"f": "float32", "b": "uint8"}.get(examples.dtype.kind, examples.dtype.name)
    return RangeCodec(shape, float(value_range[0]), float(value_range[1]), dtype)
