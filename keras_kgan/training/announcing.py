"""What the user is told before a run begins."""

import math

import psutil

from keras_kgan import devices
from keras_kgan.core.feeding import labelling
from keras_kgan.recipes import schema
from keras_kgan.training.cluster import Cluster
from keras_kgan.training.plan import Plan
from keras_kgan.training.timing import Pace

# What fitting a prior and saving add to the memory that steps take.
_LATER_BYTES = 2**28
_EXACT = "  Runs repeat exactly."
_FAST = "  Speed comes first, so a resumed run differs in its last digits. --exact changes that."


def announcement(plan: Plan, cluster: Cluster) -> list[str]:
    """What was found and what was chosen, for the user."""
    replicas = cluster.strategy.num_replicas_in_sync
    few = ", with augmentation" if plan.recipe.model.get("augmentation") else ""
    lines = [
        f"Found {plan.summary} in {plan.recipe.data.source}.",
        *plan.modality.notice(),
        *_about_labels(plan),
        *plan.modality.remarks(plan.data, plan.recipe.data),
        *plan.remarks,
        f"Recipe: {plan.name}{few}, on {devices.description(replicas)}.",
        *_about_size(plan),
    ]
    if devices.gpu() is not None:
        compiled = "is one XLA program" if plan.gan.jit_compile else "has only its kernels in XLA"
        lines.append(f"  The precision is {plan.recipe.precision}, and a step {compiled}.")
        lines.append(_EXACT if cluster.is_exact else _FAST)
    if warning := devices.unseen_gpu_warning():
        lines.append(f"Warning: {warning}")
    return lines


def outlook(plan: Plan, pace: Pace) -> str:
    """What a run will do, and its time and memory, once each of its stages has been tried."""
    gan, steps, first = plan.gan, plan.recipe.steps, min(plan.first_stage_steps, plan.recipe.steps)
    title = first and gan.first_stage.title
    work = f"{first:,} steps of the {title}, then {steps - first:,} of the GAN"
    seconds = pace.seconds(plan, gan.schedule.batches(steps)) - pace.seconds(plan, gan.batches_done)
    memory = psutil.Process().memory_info().rss + _LATER_BYTES
    return (
        f"Plan: {work if first else f'{steps:,} steps'}. About {seconds / 60:.1f} minutes are "
        f"left, in about {memory / 2**30:.1f} GiB of memory."
    )


def _about_size(plan: Plan) -> list[str]:
    """The size, if it depends on the machine. A stored run's recipe file may be gone."""
    needs = schema.size_needs(plan.name) if plan.name in schema.shipped() else {}
    if plan.recipe.size is None or not any(each.teraflop for each in needs.values()):
        return []
    weights = sum(math.prod(each.shape) for each in plan.gan.generator.trainable_weights)
    is_given = any(each.startswith("size=") for each in plan.changes)
    why = "as asked" if is_given else "the largest that suits this data, device and length of run"
    return [
        f"  Size: {plan.recipe.size}, {why}: batches of {plan.recipe.batch_size}, and "
        f"{weights / 1e6:.1f} million weights in the generator.",
        f"  --set size=NAME picks any of {', '.join(needs)}.",
    ]


def _about_labels(plan: Plan) -> list[str]:
    names = labelling.names(plan.data.labels)
    listed = f"{len(names)} labels: {', '.join(names[:30])}{', ...' * (len(names) > 30)}."
    unused = "" if plan.data.units.signatures else " This generator does not learn them."
    return [f"  {listed}{unused}"] * bool(names)
