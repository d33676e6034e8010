"""What a run folder and a preset say of the run that made them."""

import json
import shlex
from pathlib import Path
from typing import Any

from keras_kgan import reading
from keras_kgan.recipes import schema
from keras_kgan.runs.folder import library_versions
from keras_kgan.training.plan import Plan


def _other_files(plan: Plan) -> dict[str, str]:
    """The settings that name a file beside the data."""
    settings = {"labels": plan.recipe.data.labels_file, "parent": plan.recipe.data.parent}
    return {key: path for key, path in settings.items() if isinstance(path, str)}


def metadata(plan: Plan) -> dict[str, Any]:
    """What a preset says of where it came from. Presets travel, so it holds no path."""
    content = plan.recipe.model_dump()
    source = str(plan.recipe.data.source)
    source = content["data"]["source"] = source if reading.is_named(source) else Path(source).name
    names = {key: Path(path).name for key, path in _other_files(plan).items()}
    content["data"] |= names
    generator = content["model"].get("generator") or {}
    if "preset" in generator:
        generator["preset"] = Path(generator["preset"]).name

    def without_path(change: str) -> str:
        key = change.partition("=")[0].removeprefix("data.")
        if '"pretrained"' in change:
            return f"model.generator={json.dumps(generator)}"
        return f"data.{key}={names[key]}" if key in names else change

    name = plan.name if plan.name in schema.shipped() else Path(plan.name).name
    command = ["kgan", "train", name, "--data", source]
    command += ["--parent", names["parent"]] if "parent" in names else []
    timed = plan.minutes and ["--minutes", f"{plan.minutes:g}"]
    command += timed or ["--steps", str(plan.schedule_steps)]
    command += [word for change in plan.changes for word in ("--set", without_path(change))]
    return {
        "command": shlex.join([*command, "--out", "RUN"]),
        "method": type(plan.gan).__name__,
        "data": f"{plan.summary} from {source}",
        "licence": None,
        "recipe": content,
        "scores": {},
    }


def have_same_data(run: dict[str, Any], fingerprint: str, cells_digest: str | None) -> bool:
    """Whether a run's record has these digests. An older one lacks that of the cells."""
    has_same_cells = run.get("cells_digest") in (None, cells_digest)
    return run["data_fingerprint"] == fingerprint and has_same_cells


def record(plan: Plan) -> dict[str, Any]:
    """The content of recipe.json."""
    run = {
        "request": plan.first_request,
        "data": plan.summary,
        "data_fingerprint": plan.fingerprint,
        "cells_digest": plan.cells_digest,
        "schedule_steps": plan.schedule_steps,
        "minutes": plan.minutes,
        "open_ended": plan.is_open_ended,
        "versions": library_versions(),
    }
    content: dict[str, Any] = plan.recipe.model_dump() | {"run": run}
    content["data"]["source"] = reading.absolute(plan.recipe.data.source)
    content["data"] |= {key: reading.absolute(path) for key, path in _other_files(plan).items()}
    return content
