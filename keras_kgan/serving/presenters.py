"""What an export and the page offer for each kind of data."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from keras_kgan.data import kinds
from keras_kgan.sampling import pictures
from keras_kgan.sampling.units import Units


class Presenter:
    """That of points, and the base of the others.

    Attributes:
        downloaded: The kind of file that the page saves.
        is_portable: Whether samples are plain arrays, which ONNX and LiteRT can give.
    """

    downloaded, is_portable = ".csv", True

    def __init__(self, units: Any) -> None:
        self.units = units

    def shown(self, samples: Any) -> Any:
        """Samples as JSON values, for the page."""
        return samples.reshape(len(samples), -1)[:, :2].tolist()

    def controls(self) -> list[dict[str, Any]]:
        """What can be asked for on the page: a `name`, with its `choices` or a `hint`."""
        return [{"name": "label", "choices": self.units.choices()}] if self.units.ways else []

    def signatures(self) -> dict[str, Callable[..., dict[str, tf.Tensor]]]:
        """Further ways for an export to finish a generator's outputs, as `Units.decode` does."""
        return {}

    def description(self) -> dict[str, Any]:
        """What an export says of itself beside its units."""
        return {"labels": self.units.labels} if self.units.ways else {}


class _OfPictures(Presenter):
    downloaded = ".png"

    def shown(self, samples: Any) -> Any:
        images = map(pictures.as_image, pictures.as_pixels(samples, self.units))
        return [*map(pictures.as_address, images)]

    def signatures(self) -> dict[str, Callable[..., dict[str, tf.Tensor]]]:
        def png(outputs: tf.Tensor, latents: tf.Tensor) -> dict[str, tf.Tensor]:
            pixels = tf.cast(tf.round(tf.clip_by_value(outputs + 1, 0, 2) * 127.5), tf.uint8)
            pixels = tf.reshape(pixels, [-1, *kinds.of(self.units).shape])
            # The suffix makes TF Serving send it as base64.
            return {"png_bytes": tf.map_fn(tf.io.encode_png, pixels, fn_output_signature=tf.string)}

        return {"png": png}


class _OfTables(Presenter):
    is_portable = False

    def shown(self, samples: Any) -> Any:
        cells = self.units.spelled(samples, safe=False).fillna("")
        return {"header": [*map(str, samples)], "rows": cells.to_numpy().tolist()}

    def controls(self) -> list[dict[str, Any]]:
        return [
            {"name": str(column.name), "missing": column.missing} | column.control()
            for column in self.units.choosable
        ]

    def description(self) -> dict[str, Any]:
        named = self.units.outputs().items()
        return {
            "outputs": [{"name": n, "column": c.name, "missing": c.missing_mark} for n, c in named]
        }


def of(units: Units) -> Presenter:
    presenters = {"points": Presenter, "images": _OfPictures, "table": _OfTables}
    return presenters[kinds.of(units).name](units)
