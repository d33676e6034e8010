"""From a request to a plan, with every check made and nothing written."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from keras_kgan import devices, modalities, sources
from keras_kgan._hub import Unavailable
from keras_kgan.core.feeding import feeder, labelling
from keras_kgan.core.layers.lipschitz import all_layers
from keras_kgan.core.layers.packing import Packing
from keras_kgan.core.sampling import generation
from keras_kgan.core.sampling.codecs import Codec
from keras_kgan.modality.examples import Data
from keras_kgan.recipes import migrations, schema, sizes
from keras_kgan.runs.request import Request
from keras_kgan.training import choosing, earlier_readings, parts, resuming
from keras_kgan.training.cluster import Cluster
from keras_kgan.training.plan import Plan


def plan(
    request: Request, cluster: Cluster, stored: dict[str, Any] | None, units: Codec | None
) -> Plan:
    """`stored` is the recipe.json of the run to go on with, if any, and `units` its preset's."""
    is_repeat = stored is not None and resuming.repeats(request, stored)
    data, recipes = choosing.data_and_recipes(request, units, stored if is_repeat else None)
    if stored is not None:
        if units is not None:
            settings, fingerprint = schema.stored(stored).data, stored["run"]["data_fingerprint"]
            data = earlier_readings.matching(data, settings, units, fingerprint)
        made = _continued(request, cluster, data, stored, is_repeat)
    else:
        made = _begun(request, cluster, data, [request.recipe] if request.recipe else recipes)
    if request.validation is not None:
        validation = sources.load_like(request.validation, made.recipe.data, made.data.units)
        if validation.fingerprint() == made.fingerprint:
            raise ValueError("--validation is the training data. Give data that is held out.")
        made = dataclasses.replace(made, validation=validation)
    _check_batch_size(made, cluster.strategy.num_replicas_in_sync)
    some = made.data.units.packed(made.data.some(1024))
    generation.check_reach(made.gan.generator, made.data.units, some)
    return made


def _overrides(request: Request) -> list[str]:
    return [f"threads={request.threads()}", *request.overrides()]


def _built(
    request: Request, cluster: Cluster, data: Data, name: str, recipe: schema.Recipe, steps: int
) -> Plan:
    """The plan of a new run of this recipe, whose schedules end at `steps`."""
    ramps: list[Any] = []
    with cluster.strategy.scope():
        gan, recipe = parts.build(recipe, data, steps, ramps)
    data = data.in_units(gan.units or data.units)
    return Plan(
        name=name,
        changes=request.changes(),
        first_request=[name, request.changes()],
        recipe=recipe,
        gan=gan,
        data=data,
        fingerprint=data.fingerprint(),
        cells_digest=modalities.of(data.units).cells_digest(data.examples),
        ramps=ramps,
        schedule_steps=steps,
        minutes=request.minutes,
        is_open_ended=not request.gives_steps() and request.minutes is None,
    )


def _job(request: Request, cluster: Cluster, data: Data, name: str) -> sizes.Job:
    """What the size of a new run is chosen for."""
    has_preset, count = request.start is not None, modalities.of(data.units).effective_count(data)
    job = sizes.Job(count, data.is_colour, 0, request.minutes or 0, has_preset, data.shape[0])
    if not any(each.teraflop for each in schema.size_needs(name).values()):
        return job
    lengths = request.overrides("steps=")
    minutes = job.minutes or schema.load(name, lengths, job).steps / sizes.STEPS_A_MINUTE
    # One device's rate counts, so that any number of them trains the same model.
    rate = cluster.json_from_chief(devices.matrix_rate())
    return job._replace(teraflop=sizes.work(minutes, rate, data.shape))


def _as_it_began(request: Request, data: Data, name: str, stored: dict[str, Any]) -> schema.Recipe:
    """The request's recipe, with what the stored run's machine decided: its size and precision."""
    minutes = stored["run"].get("minutes") or 0
    work, has_preset = migrations.teraflop_of_run(minutes), request.start is not None
    job = sizes.Job(data.count, data.is_colour, work, minutes, has_preset, data.shape[0])
    size = [f"size={stored['size']}"] if stored.get("size") in schema.size_needs(name) else []
    recipe = schema.load(name, [*size, *_overrides(request)], job)
    if recipe.precision == "auto":
        recipe.precision = schema.stored(stored).precision
    return recipe


def _begun(request: Request, cluster: Cluster, data: Data, names: Sequence[str]) -> Plan:
    """Takes the first of these recipes. Only a download that fails leads on to the next."""
    name, *others = names
    recipe = schema.load(name, _overrides(request), _job(request, cluster, data, name))
    try:
        made = _built(request, cluster, data, name, recipe, recipe.steps)
    except ValueError as error:
        if others and isinstance(offline := error.__cause__, Unavailable):
            remark = f"{offline} So the recipe is not {name}."
            return dataclasses.replace(_begun(request, cluster, data, others), remarks=[remark])
        if request.recipe is None:
            raise ValueError(f"{error} The recipe is {name}; `kgan list` has others.") from error
        raise
    has_labels = isinstance(recipe.data.labels, str) or request.given_labels is not None
    if has_labels and labelling.names(data.labels) and not made.data.units.signatures:
        raise ValueError(f"This generator of {name} learns no labels. Leave them out.")
    return made


def _continued(
    request: Request, cluster: Cluster, data: Data, stored: dict[str, Any], is_repeat: bool
) -> Plan:
    run = stored["run"]
    name, schedule_steps = request.recipe or run["request"][0], run["schedule_steps"]
    if is_repeat:
        unchanged = [each for each in _overrides(request) if each not in request.changes()]
        recipe = schema.stored(stored, unchanged)
    else:
        recipe = _as_it_began(request, data, name, stored)
    steps = recipe.steps if request.gives_steps() else schema.stored(stored).steps
    if request.gives_steps() and steps < schedule_steps:
        raise ValueError(
            f"The run in {request.out} is planned for {schedule_steps:,} steps. "
            f"--steps can extend it, but not cut it to {steps:,}."
        )
    made = _built(request, cluster, data, name, recipe, schedule_steps)
    resuming.check_same_run(made, stored, request.out)
    return dataclasses.replace(
        made.ending_at(steps),
        first_request=run["request"],
        minutes=run.get("minutes"),
        is_open_ended=run.get("open_ended", False) and not request.gives_steps(),
    )


def _check_batch_size(made: Plan, replicas: int) -> None:
    size = made.recipe.batch_size
    feeder.check_divides(size, replicas)
    for layer in all_layers(made.gan):
        if isinstance(layer, Packing):
            layer.check_rows(size // replicas)
