"""Samples as pictures."""

import base64
import io
import math
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from PIL import Image

from keras_kgan._files import PathLike, replacing
from keras_kgan.sampling.units import Ranged

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def as_pixels(images: np.ndarray, units: Ranged) -> np.ndarray:
    """Images in `units` as uint8 with a channel axis."""
    if (images.dtype, units.low, units.high) != (np.uint8, 0, 255):
        shares = (images.astype(np.float32) - units.low) / (units.high - units.low)
        images = np.round(np.clip(shares, 0, 1) * 255).astype(np.uint8)
    return images.reshape(*images.shape[:3], -1)


def as_image(pixels: np.ndarray) -> Image.Image:
    """One image of shape (height, width, channels)."""
    return Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels)


def sheet(pixels: np.ndarray, columns: int | None = None) -> Image.Image:
    """uint8 images side by side, row by row. Small ones are enlarged without smoothing."""
    count, height, width, channels = pixels.shape
    columns = columns or math.ceil(math.sqrt(count))
    rows = -(-count // columns)
    cells = np.full((rows * columns, height + 1, width + 1, channels), 255, np.uint8)
    cells[:count, :height, :width] = pixels
    grid = cells.reshape(rows, columns, *cells.shape[1:]).swapaxes(1, 2)
    image = as_image(grid.reshape(rows * (height + 1), -1, channels)[:-1, :-1])
    zoom = max(1, 768 // max(image.size))
    return image.resize((image.width * zoom, image.height * zoom), Image.Resampling.NEAREST)


def figure(width: float, height: float) -> "Figure":
    """An empty figure, of a size in inches."""
    from matplotlib.figure import Figure  # Slow to import, and only plots need it.

    return Figure(figsize=(width, height), layout="constrained")


def fences(values: Any) -> tuple[Any, Any]:
    """The ends of a chart for a pandas Series. Only stray values lie outside them."""
    low, high = values.quantile([0.025, 0.975])
    if low == high:
        return values.min(), values.max()
    kept = values[values.between(low - (high - low) / 2, high + (high - low) / 2)]
    return kept.min(), kept.max()


def scatter(points: np.ndarray, real: np.ndarray | None = None) -> "Figure":
    """The first two columns of `points`, over those of `real`. One column gives a histogram."""
    plot = figure(6, 6)
    axes = plot.subplots()
    both = np.concatenate(
        [each.reshape(len(each), -1)[:, :2] for each in (real, points) if each is not None]
    )
    ends = [fences(pd.Series(column, dtype=float)) for column in both.T]
    for rows, label, color in ((real, "real", "0.7"), (points, "generated", "C0")):
        if rows is None:
            continue
        rows = rows.reshape(len(rows), -1)
        if rows.shape[1] == 1:
            axes.hist(
                rows[:, 0],
                bins=60,
                range=ends[0],
                density=True,
                alpha=0.6,
                color=color,
                label=label,
            )
        else:
            axes.scatter(rows[:, 0], rows[:, 1], s=4, linewidths=0, color=color, label=label)
    for name, (low, high) in zip(("xlim", "ylim"), ends, strict=False):
        if low < high:
            axes.set(**{name: (low - (high - low) / 20, high + (high - low) / 20)})
    if real is not None:
        plot.legend(loc="outside upper center", ncols=2, markerscale=3, frameon=False)
    return plot


def save(picture: "Image.Image | Figure", path: PathLike) -> None:
    """Writes a sheet or a plot atomically."""
    with replacing(path) as partial:
        if isinstance(picture, Image.Image):
            picture.save(partial)
        else:
            with warnings.catch_warnings(action="ignore"):  # Of glyphs that the font lacks.
                picture.savefig(partial, dpi=100)


def as_address(picture: "Image.Image | Figure") -> str:
    """A sheet or a plot as a data: URL."""
    buffer = io.BytesIO()
    (picture.save if isinstance(picture, Image.Image) else picture.savefig)(buffer, format="png")
    return f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"
