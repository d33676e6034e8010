"""Keras serialisation for this package's objects."""

from typing import Any, Self

import keras

register = keras.saving.register_keras_serializable(package="keras_kgan")


def serialize(parts: dict[str, Any]) -> dict[str, Any]:
    """Constructor arguments as JSON values."""
    return {name: keras.saving.serialize_keras_object(part) for name, part in parts.items()}


class Composite:
    """Mixin for a class whose constructor takes other serialisable objects."""

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**{name: _built(part) for name, part in config.items()})


def _built(config: Any) -> Any:
    part = keras.saving.deserialize_keras_object(config)
    # `load_model` builds nested networks last of all, but our constructors read their shapes.
    if isinstance(part, keras.layers.Layer) and not part.built and config.get("build_config"):
        part.build_from_config(config["build_config"])
    return part
