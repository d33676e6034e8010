"""What the user is told before a run begins."""

from keras_kgan import devices
from keras_kgan.data import labelling
from keras_kgan.training.cluster import Cluster
from keras_kgan.training.plan import Plan

_EXACT = "Runs repeat exactly. XLA compiles the kernels, but not the whole step."
_FAST = "Speed comes first, so a resumed run differs in its last digits. --exact changes that."


def announcement(plan: Plan, cluster: Cluster) -> list[str]:
    """What was found and what was chosen, for the user."""
    replicas = cluster.strategy.num_replicas_in_sync
    few = ", with augmentation" if plan.gan.augmentation is not None else ""
    lines = [
        f"Found {plan.data.summary()} in {plan.recipe.data.source}.",
        *plan.data.kind.notice(plan.data.examples),
        *_about_labels(plan),
        *plan.remarks,
        f"Recipe: {plan.name}{few}, on {devices.description(replicas)}.",
    ]
    if devices.has_gpu():
        lines.append(_EXACT if cluster.is_exact else _FAST)
    if unused := devices.unused_gpu():
        advice = 'In the checkout: pip install ".[cuda]"'
        lines.append(f"Warning: TensorFlow does not see the {unused}. {advice}")
    return lines


def _about_labels(plan: Plan) -> list[str]:
    names = labelling.names(plan.data.labels)
    listed = f"{len(names)} labels: {', '.join(names[:30])}{', ...' * (len(names) > 30)}."
    unused = "" if plan.data.units.ways else " This generator does not learn them."
    return [f"  {listed}{unused}"] * bool(names)
