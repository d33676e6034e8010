"""What a run folder and a preset say of the run that made them."""

import json
import shlex
from importlib import metadata as installed
from pathlib import Path
from typing import Any

import tensorflow as tf

from keras_kgan import reading
from keras_kgan.recipes import schema
from keras_kgan.training.plan import Plan


def metadata(plan: Plan) -> dict[str, Any]:
    """What a preset says of where it came from. Presets travel, so it holds no path."""
    content = plan.recipe.model_dump()
    source = str(plan.recipe.data.source)
    source = content["data"]["source"] = source if reading.is_named(source) else Path(source).name
    if isinstance(labels := content["data"]["labels"], str):
        content["data"]["labels"] = Path(labels).name
    generator = content["model"].get("generator") or {}
    if "preset" in generator:
        generator["preset"] = Path(generator["preset"]).name
    changes = [
        f"model.generator={json.dumps(generator)}"
        if '"pretrained"' in change
        else f"data.labels={Path(str(labels)).name}"
        if change.startswith('data.labels="')
        else change
        for change in plan.changes
    ]
    name = plan.name if plan.name in schema.shipped() else Path(plan.name).name
    command = ["kgan", "train", name, "--data", source]
    command += (
        ["--minutes", f"{plan.minutes:g}"]
        if plan.minutes
        else ["--steps", str(plan.schedule_steps)]
    )
    command += [word for change in changes for word in ("--set", change)]
    return {
        "command": shlex.join([*command, "--out", "RUN"]),
        "method": type(plan.gan).__name__,
        "data": f"{plan.data.summary()} from {source}",
        "licence": None,
        "recipe": content,
        "scores": {},
    }


def record(plan: Plan) -> dict[str, Any]:
    """The content of recipe.json."""
    libraries = ("keras-kgan", "keras", "numpy")
    run = {
        "request": plan.first_request,
        "data": plan.data.summary(),
        "data_fingerprint": plan.fingerprint,
        "schedule_steps": plan.schedule_steps,
        "minutes": plan.minutes,
        "open_ended": plan.is_open_ended,
        "versions": {name: installed.version(name) for name in libraries}
        | {"tensorflow": tf.__version__},
    }
    content: dict[str, Any] = plan.recipe.model_dump() | {"run": run}
    content["data"]["source"] = reading.absolute(plan.recipe.data.source)
    if isinstance(labels := plan.recipe.data.labels, str):
        content["data"]["labels"] = reading.absolute(labels)
    return content
