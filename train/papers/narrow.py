"""Settings that fit the MMD GAN paper's recipes to a CPU and a few minutes."""

from keras_kgan.recipes import schema

# RMSProp's published 5e-5 barely moves a network in minutes, so all that use it get ten times that.
FASTER = ["generator_optimizer.learning_rate=5e-4"]
# Clipped to the published 0.01, a narrow encoder gives features so small that the kernel is flat
# across them, and the generator hardly learns.
CLIPPING_LIMIT = 0.03


def settings(name: str, width: int) -> list[str]:
    """`--set` values for this width, with looser clipping and no long runs of critic updates."""

    def changes(node: object, path: str) -> list[str]:
        if isinstance(node, list):
            node = dict(enumerate(node))
        if not isinstance(node, dict):
            return []
        own = {"width": width, "limit": CLIPPING_LIMIT, "long_first": 0, "long_every": 0}
        found = [f"{path}.{key}={value}" for key, value in own.items() if key in node]
        return found + [c for key, part in node.items() for c in changes(part, f"{path}.{key}")]

    return changes(schema.load(name).model, "model")
