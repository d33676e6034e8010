"""List the pretrained generators and the recipes."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from keras_kgan import _files
from keras_kgan.cli import console
from keras_kgan.recipes import schema
from keras_kgan.zoo import catalog

# The kinds of data know these too, but importing them would import TensorFlow.
DEFAULT_FOR = {
    "mmdgan-pretrained": "images",
    "mmdgan-signals": "signals",
    "columnwise-table": "table",
    "okgan-points": "points",
}
# A preset is listed with the first of these scores that it has.
_HEADLINES = {"dino_distance": "DINO {:.0f}", "detection_auc": "AUC {:.2f}"}
_LEGEND = "A DINO distance of 0 is perfect, and so is a detection AUC of 0.5."


def configure(parser: argparse.ArgumentParser) -> None:
    console.add_json(parser)


def _preset(entry: catalog.Entry) -> dict[str, Any]:
    """Its scores are known only if it lies in a folder, as the shipped ones do."""
    config = Path(entry.url, "preset.json")
    metadata = _files.read_json(config).get("metadata", {}) if config.is_file() else {}
    scores = metadata.get("scores") or {}
    brief = {name: scores[name] for name in ("quality", *_HEADLINES) if name in scores}
    return entry.model_dump(include={"name", "description", "licence"}) | {"scores": brief}


def _recipe(name: str) -> dict[str, Any]:
    description = schema.load(name).description
    return {"name": name, "description": description, "default_for": DEFAULT_FOR.get(name)}


def rating(scores: dict[str, Any]) -> tuple[str, str]:
    """A preset's quality and its main score. Either is empty if it is not known."""
    figures = [form.format(scores[name]) for name, form in _HEADLINES.items() if scores.get(name)]
    return scores.get("quality", ""), "".join(figures[:1])


def _print(title: str, lines: Iterable[tuple[dict[str, Any], str]]) -> None:
    print(title)
    for entry, mark in lines:
        print(f"  {entry['name']:<30} {mark} {entry['description'].split('. ')[0].rstrip('.')}")


def run(args: argparse.Namespace) -> None:
    presets = [*map(_preset, (catalog.further() | catalog.shipped()).values())]
    recipes = [*map(_recipe, schema.shipped())]
    if args.json:
        print(console.as_json({"presets": presets, "recipes": recipes}))
        return
    papers = [each for each in recipes if each["name"].startswith("paper/")]
    ours = sorted((e for e in recipes if e not in papers), key=lambda e: not e["default_for"])
    marks = ("{:<5} {:<9}".format(*rating(each["scores"])) for each in presets)
    _print(f"Presets. {_LEGEND}", zip(presets, marks, strict=True))
    _print(
        "\nRecipes. Those with * are the defaults for their kinds of data.",
        ((each, "*" if each["default_for"] else " ") for each in ours),
    )
    _print("\nThe papers' recipes:", ((each, " ") for each in papers))
