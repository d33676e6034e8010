"""From a request to a recipe, data and a model, with every check made and nothing written."""

import contextlib
import json
import shlex
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

import tensorflow as tf

from keras_kgan import devices, reading
from keras_kgan.data import intake, kinds, labelling, sources
from keras_kgan.data.examples import Data
from keras_kgan.layers import Packing
from keras_kgan.layers.frozen import Unavailable
from keras_kgan.layers.lipschitz import all_layers
from keras_kgan.models.schedules import Update
from keras_kgan.recipes import parts, schema
from keras_kgan.sampler import Sampler
from keras_kgan.sampling import generation
from keras_kgan.sampling.units import Units
from keras_kgan.training.cluster import Cluster
from keras_kgan.training.request import Request, is_change

_EXACT = "Runs repeat exactly, without XLA."
_FAST = "Speed comes first, so a resumed run differs in its last digits. --exact changes that."


class Plan:
    """A checked request. `stored` is the recipe.json of the run to go on with, if there is one,
    and `units` are its preset's.

    Attributes:
        recipe: Every setting, spelled out.
        gan: The compiled, untrained model.
        schedule_steps: The step at which schedules end. It stays when a run is extended.
        is_open_ended: Whether no length was given, so that the run may end when it stalls.
    """

    def __init__(
        self,
        request: Request,
        cluster: Cluster,
        stored: dict[str, Any] | None,
        units: Units | None = None,
    ) -> None:
        self._cluster = cluster
        self._ramps: list[tuple[Any, Update | None]] = []
        self._remarks: list[str] = []
        overrides = request.overrides()
        self._changes = list(filter(is_change, overrides))
        steps_given = any(each.startswith("steps=") for each in overrides)
        # Recipes and defaults may have improved since; the same command still means the same run.
        name, changes = (None, None) if stored is None else stored["run"]["request"]
        named = request.recipe is None or (request.recipe == name and name in schema.shipped())
        is_same = named and changes == self._changes
        self.data, recipes = _data(request, units, stored if is_same else None)
        overrides = [f"threads={request.threads()}", *overrides]
        if stored is None:
            self._begin(
                [request.recipe]
                if request.recipe
                else _suited(recipes, overrides, self.data.count),
                overrides,
            )
            self.is_open_ended = not steps_given and request.minutes is None
            self.minutes = request.minutes
        else:
            self._continue(stored, request, overrides, steps_given, is_same)
        self.validation = None
        if request.validation is not None:
            self.validation = sources.load_like(
                request.validation, self.recipe.data, self.data.units
            )
            if self.validation.fingerprint() == self._fingerprint:
                raise ValueError("--validation is the training data. Give data that is held out.")
        self._check_batch_size()
        some = self.data.kind.packed(self.data.some(1024))
        generation.check_reach(self.gan.generator, self.data.units, some)

    def _check_batch_size(self) -> None:
        size, replicas = self.recipe.batch_size, self._cluster.strategy.num_replicas_in_sync
        intake.check_divides(size, replicas)
        if self.gan.encoder is not None:
            for layer in all_layers(self.gan.encoder):
                if isinstance(layer, Packing):
                    layer.check_rows(size // replicas)

    def _begin(self, names: Sequence[str], overrides: list[str]) -> None:
        """Takes the first of these recipes whose pretrained networks can be had."""
        self.name = names[0]
        self.recipe = schema.load(self.name, overrides, self.data.count)
        self._request, self.schedule_steps = [self.name, self._changes], self.recipe.steps
        try:
            self._build()
        except ValueError as error:
            if not (isinstance(error.__cause__, Unavailable) and names[1:]):
                raise
            self._remarks.append(f"{error.__cause__} So the recipe is not {self.name}.")
            self._ramps.clear()
            self._begin(names[1:], overrides)

    def _build(self) -> None:
        with self._cluster.strategy.scope():
            self.gan, self.recipe = parts.build(
                self.recipe, self.data, self.schedule_steps, self._ramps
            )
        self.data = self.data.in_units(self.gan.units or self.data.units)
        self._fingerprint = self.data.fingerprint()

    def _continue(
        self,
        stored: dict[str, Any],
        request: Request,
        overrides: list[str],
        steps_given: bool,
        is_same: bool,
    ) -> None:
        run, earlier = stored["run"], schema.stored(stored)
        self._request, self.schedule_steps = run["request"], run["schedule_steps"]
        self.minutes = run.get("minutes")
        self.name = request.recipe or run["request"][0]
        self.is_open_ended = run.get("open_ended", False) and not steps_given
        if is_same:
            self.recipe = schema.stored(stored, [o for o in overrides if o not in self._changes])
        else:
            self.recipe = schema.load(self.name, overrides, self.data.count)
        steps = self.recipe.steps if steps_given else earlier.steps
        if steps_given and steps < self.schedule_steps:
            raise ValueError(
                f"The run in {request.out} is planned for {self.schedule_steps:,} steps. "
                f"--steps can extend it, but not cut it to {steps:,}."
            )
        self._build()
        if run["data_fingerprint"] != self._fingerprint:
            raise ValueError(
                f"{request.out} holds a run on other data: {run['data']} from "
                f"{stored['data']['source']}. Choose another folder for --out."
            )
        if difference := _difference(earlier.model_dump(), self.recipe.model_dump()):
            raise ValueError(
                f"{request.out} holds a run of another recipe: {difference}. Give the command that "
                "started it, or choose another folder for --out."
            )
        self.end_at(steps)

    def end_at(self, steps: int) -> None:
        """Sets the run's length, and leaves its schedules as they are."""
        self.recipe = self.recipe.model_copy(update={"steps": steps})

    def extend(self, minutes: float, rows: list[dict[str, float]]) -> None:
        """Adds the steps that fit in the further time, at the pace of the log's last rows."""
        if len(rows) < 2 or minutes <= (self.minutes or rows[-1]["seconds"] / 60):
            return
        first, last = rows[-max(len(rows) // 5, 2)], rows[-1]
        rate = (last["step"] - first["step"]) / max(last["seconds"] - first["seconds"], 0.01)
        more = round(
            rate * (60 * minutes - (60 * self.minutes if self.minutes else last["seconds"]))
        )
        begun = last["step"] if self.is_open_ended else self.recipe.steps
        self.end_at(int(begun + max(more, 1)))
        self.minutes, self.is_open_ended = minutes, False

    def fix_steps(self, steps: int) -> None:
        """Sets the length of a run that has not begun."""
        self.schedule_steps = steps
        self.end_at(steps)
        for ramp, who in self._ramps:
            ramp.end_at(steps if who is None else self.gan.updates(steps, who))

    def announcement(self) -> list[str]:
        """What was found and what was chosen, for the user."""
        replicas = self._cluster.strategy.num_replicas_in_sync
        few = ", with augmentation" if self.gan.augmentation is not None else ""
        lines = [
            f"Found {self.data.summary()} in {self.recipe.data.source}.",
            *self.data.kind.notice(self.data.examples),
            *self._about_labels(),
            *self._remarks,
            f"Recipe: {self.name}{few}, on {devices.description(replicas)}.",
        ]
        if devices.has_gpu():
            lines.append(_EXACT if self._cluster.is_exact else _FAST)
        if unused := devices.unused_gpu():
            advice = 'In the checkout: pip install ".[cuda]"'
            lines.append(f"Warning: TensorFlow does not see the {unused}. {advice}")
        return lines

    def _about_labels(self) -> list[str]:
        names = labelling.names(self.data.labels)
        listed = f"{len(names)} labels: {', '.join(names[:30])}{', ...' * (len(names) > 30)}."
        unused = "" if self.data.units.ways else " This generator does not learn them."
        return [f"  {listed}{unused}"] * bool(names)

    def identity(self) -> str:
        """A text that is the same for workers that would train the same model."""
        return self._fingerprint + self.recipe.model_dump_json(exclude={"data"})

    def metadata(self) -> dict[str, Any]:
        """What a preset says of where it came from. Presets travel, so it holds no path."""
        content = self.recipe.model_dump()
        source = str(self.recipe.data.source)
        source = content["data"]["source"] = (
            source if reading.is_named(source) else Path(source).name
        )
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
            for change in self._changes
        ]
        name = self.name if self.name in schema.shipped() else Path(self.name).name
        command = ["kgan", "train", name, "--data", source]
        command += (
            ["--minutes", f"{self.minutes:g}"]
            if self.minutes
            else ["--steps", str(self.schedule_steps)]
        )
        command += [word for change in changes for word in ("--set", change)]
        return {
            "command": shlex.join([*command, "--out", "RUN"]),
            "method": type(self.gan).__name__,
            "data": f"{self.data.summary()} from {source}",
            "licence": None,
            "recipe": content,
            "scores": {},
        }

    def record(self) -> dict[str, Any]:
        """The content of recipe.json."""
        libraries = ("keras-kgan", "keras", "numpy")
        run = {
            "request": self._request,
            "data": self.data.summary(),
            "data_fingerprint": self._fingerprint,
            "schedule_steps": self.schedule_steps,
            "minutes": self.minutes,
            "open_ended": self.is_open_ended,
            "versions": {name: metadata.version(name) for name in libraries}
            | {"tensorflow": tf.__version__},
        }
        content: dict[str, Any] = self.recipe.model_dump() | {"run": run}
        content["data"]["source"] = reading.absolute(self.recipe.data.source)
        if isinstance(labels := self.recipe.data.labels, str):
            content["data"]["labels"] = reading.absolute(labels)
        return content


def _data(
    request: Request, units: Units | None, same: dict[str, Any] | None
) -> tuple[Data, Sequence[str]]:
    """The request's data, and the recipes that suit it. `units` are those of the run so far.

    Images and tables are read as a pretrained generator makes them.
    """
    settings, start = request.reading()
    if same is not None:
        settings = schema.data_settings([], same["data"] | {"source": settings.source})
        start = start or (same["model"].get("generator") or {}).get("preset")
    source = settings.source if request.examples is None else request.examples
    if units is not None and kinds.of(units).keeps_units:
        return sources.load_like(source, settings, units), ()
    sampler = None if start is None else Sampler.from_preset(start)
    units = sampler.units if sampler else None
    like = units and kinds.of(units).fine_tuning(settings)
    if sampler and units and like:
        data = sources.load_to_tune(source, like, units)
        recipes = kinds.of(units).tuning_recipes(sampler.generator)
    else:
        data = sources.load(settings, request.examples)
        recipes = data.kind.recipes
    if request.given_labels is not None:
        data.labels = labelling.as_texts(request.given_labels, data.count)
    return data, recipes


def _suited(recipes: Sequence[str], overrides: list[str], count: int) -> Sequence[str]:
    """The recipes that have all these settings. A script may be older than the default."""
    suited = []
    for name in recipes:
        with contextlib.suppress(ValueError):
            found = schema.load(name, overrides, count)
            if parts.knows([found.model, found.generator_optimizer, found.critic_optimizer]):
                suited.append(name)
    return suited or recipes[:1]


def _difference(old: Any, new: Any, path: str = "") -> str | None:
    """The first setting in which two recipes differ, leaving aside what may change."""
    if path in ("description", "steps", "threads", "data.source", "data.labels", "format_version"):
        return None
    if isinstance(old, dict) and isinstance(new, dict):
        # A part may have gained arguments since. Their defaults do what it did before.
        added = parts.defaults(old["type"]) if old.get("type") == new.get("type", "") else {}
        old = added | old
        paths = {key: f"{path}.{key}".lstrip(".") for key in old | new}
        found = (_difference(old.get(key), new.get(key), inner) for key, inner in paths.items())
        return next(filter(None, found), None)
    return None if old == new else f"its `{path}` is {json.dumps(old)}, not {json.dumps(new)}"
