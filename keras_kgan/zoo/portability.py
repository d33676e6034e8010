"""Presets move between releases of Keras, though each release gives its layers more arguments."""

from typing import Any

# Arguments that Keras 3.13 lacks, and the values with which they do nothing.
_NEWER = {
    "renorm": False,
    "renorm_clipping": None,
    "renorm_momentum": 0.99,
    "input_axes": None,
    "output_axes": None,
    "quantization_config": None,
    "optional": False,
}


def without_defaults(config: Any) -> Any:
    """A generator's configuration without the newer arguments that it does not use."""
    if isinstance(config, list):
        return [without_defaults(each) for each in config]
    if not isinstance(config, dict):
        return config
    if str(config.get("module")).startswith("keras.") and isinstance(config.get("config"), dict):
        own = {k: v for k, v in config["config"].items() if k not in _NEWER or v != _NEWER[k]}
        config = config | {"config": own}
    return {key: without_defaults(value) for key, value in config.items()}
