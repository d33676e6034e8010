"""An evaluation as one HTML file, with its pictures inside."""

import base64
import html
import io
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from keras_kgan import _files
from keras_kgan.sampling import histograms, pictures
from keras_kgan.sampling.tabular import Tabular
from keras_kgan.sampling.units import Ranged, Units, kind_of_samples
from keras_kgan.training import verdict

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
img { max-width: 100% } figure { margin: 0; flex: 1 } .pair { display: flex; gap: 1.5rem }
table { border-collapse: collapse; display: block; overflow-x: auto; font-size: 14px }
th, td { border-bottom: 1px solid #ddd; padding: 3px 10px; text-align: left; white-space: nowrap }
"""
SHOWN_PAIRS = 12


def _picture(picture: Any, caption: str) -> str:
    buffer = io.BytesIO()
    (picture.save if isinstance(picture, Image.Image) else picture.savefig)(buffer, format="png")
    source = f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"
    return (
        f'<figure><figcaption>{caption}</figcaption><img alt="{caption}" src="{source}"></figure>'
    )


def _table(frame: pd.DataFrame) -> str:
    return frame.to_html(index=False, border=0, escape=True)


def _spelled(rows: Any, units: Units) -> pd.DataFrame:
    if isinstance(units, Tabular):
        return pd.DataFrame({c.name: c.texts(rows[c.name]) for c in units.columns})
    return _as_columns(rows)


def _as_columns(points: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(points.reshape(len(points), -1)[:, :24]).add_prefix("x")


def _sheet(images: np.ndarray, units: Units, columns: int) -> Image.Image:
    assert isinstance(units, Ranged)
    return pictures.sheet(pictures.as_pixels(images, units), columns)


def _side_by_side(real: Any, generated: Any, units: Units) -> str:
    # Files and rows are often sorted, so the first ones are no fair picture.
    mixed = np.random.default_rng(0).permutation(len(real))[:64]
    sides = {"Real": real.take(mixed, axis=0), "Generated": generated}
    kind = kind_of_samples(units)
    if kind == "images":
        sheets = (_picture(_sheet(rows[:64], units, 8), side) for side, rows in sides.items())
        return f'<div class="pair">{"".join(sheets)}</div>'
    if kind == "points":
        shown = _picture(pictures.scatter(generated[:2500], real[:2500]), "The first two columns")
        real, generated = _as_columns(real), _as_columns(generated)
    else:
        shown = "".join(
            f"<h3>{side}</h3>{_table(_spelled(rows[:6], units))}" for side, rows in sides.items()
        )
    distributions = _picture(histograms.of_columns(generated, real), "Share of the rows")
    return f"{shown}<h2>Each column</h2>{distributions}"


def _neighbours(samples: Any, nearest: Any, units: Units) -> str:
    if kind_of_samples(units) == "images":
        sheet = _sheet(
            np.concatenate([samples, nearest.reshape(samples.shape)]), units, len(samples)
        )
        return _picture(sheet, "Each sample above its nearest training image")
    sides = {"sample": _spelled(samples, units), "nearest": _spelled(nearest, units)}
    pairs = pd.concat(sides).swaplevel().sort_index(level=0, sort_remaining=False).droplevel(0)
    return pairs.to_html(border=0, escape=True)


def write(
    path: Path,
    model: str,
    scores: dict[str, Any],
    units: Units,
    sides: tuple[Any, Any],
    closest: tuple[Any, Any] | None,
) -> None:
    """`sides` are real and generated examples; `closest`, samples and their training neighbours."""
    title = html.escape(f"{model} beside {scores['data']}")
    parts = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>',
        f"<style>{_STYLE}</style><h1>{title}</h1>",
        *(f"<p>{html.escape(sentence)}</p>" for sentence in verdict.sentences(scores)),
        _table(pd.DataFrame(verdict.figures(scores), columns=["score", "value"])),
        f"<h2>Real beside generated</h2>{_side_by_side(*sides, units)}",
    ]
    if closest is not None:
        parts += [
            "<h2>The samples nearest to the training data</h2>",
            "<p>This report shows real examples. Share it only where the data may go.</p>",
            _neighbours(*closest, units),
        ]
    with _files.replacing(path) as partial:
        partial.write_text("\n".join(parts), encoding="utf-8")
