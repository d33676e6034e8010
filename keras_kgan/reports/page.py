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
from keras_kgan.reports import verdict
from keras_kgan.sampling.kind import Kind

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
img { max-width: 100% }
table { border-collapse: collapse; display: block; overflow-x: auto; font-size: 14px }
th, td { border-bottom: 1px solid #ddd; padding: 3px 10px; text-align: left; white-space: nowrap }
"""
SHOWN_PAIRS = 12


def _shown(caption: str, exhibit: Any) -> str:
    if isinstance(exhibit, pd.DataFrame):
        return f"<h3>{caption}</h3>{exhibit.to_html(index=False, border=0, escape=True)}"
    buffer = io.BytesIO()
    (exhibit.save if isinstance(exhibit, Image.Image) else exhibit.savefig)(buffer, format="png")
    source = f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"
    return f'<h3>{caption}</h3><img alt="{caption}" src="{source}">'


def write(
    path: Path,
    model: str,
    scores: dict[str, Any],
    kind: Kind,
    sides: tuple[Any, Any],
    closest: tuple[Any, Any] | None,
) -> None:
    """`sides` are real and generated examples; `closest`, samples and their training neighbours."""
    title = html.escape(f"{model} beside {scores['data']}")
    # Files and rows are often sorted, so the first ones are no fair picture.
    real = sides[0].take(np.random.default_rng(0).permutation(len(sides[0])), axis=0)
    parts = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>',
        f"<style>{_STYLE}</style><h1>{title}</h1>",
        *(f"<p>{html.escape(sentence)}</p>" for sentence in verdict.sentences(scores)),
        _shown("Scores", pd.DataFrame(verdict.figures(scores), columns=["score", "value"])),
        "<h2>Real beside generated</h2>",
        *(_shown(*exhibit) for exhibit in kind.beside(real, sides[1])),
    ]
    if closest is not None:
        parts += [
            "<h2>The samples nearest to the training data</h2>",
            "<p>This report shows real examples. Share it only where the data may go.</p>",
            _shown(*kind.pairs(*closest)),
        ]
    with _files.replacing(path) as partial:
        partial.write_text("\n".join(parts), encoding="utf-8")
