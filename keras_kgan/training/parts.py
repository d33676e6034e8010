"""Builds a recipe's model. A part is `{"type": NAME, ...}`, with the arguments of that callable."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import keras
import pydantic

from keras_kgan import _checks, devices, kernels, layers, losses, models, networks
from keras_kgan.core.feeding import labelling
from keras_kgan.core.layers import prior as priors
from keras_kgan.core.models.base import GenerativeModel
from keras_kgan.core.models.first_stage import FirstStage
from keras_kgan.core.models.muon import Muon
from keras_kgan.core.models.schedules import Update
from keras_kgan.core.sampling import labelled
from keras_kgan.images.networks import modulated
from keras_kgan.modality.examples import Data
from keras_kgan.recipes.schema import Recipe
from keras_kgan.sampler import Sampler

Rate: TypeAlias = float | keras.optimizers.schedules.LearningRateSchedule


def _rate(rate: Rate) -> Rate:
    return rate if callable(rate) else _checks.positive("learning_rate", rate)


def adam(
    learning_rate: Rate,
    beta_1: float = 0.5,
    beta_2: float = 0.99,
    epsilon: float = 1e-8,
    weight_decay: float = 0.0,
) -> keras.Optimizer:
    """Adam, or with `weight_decay` AdamW."""
    betas = (_checks.number(f"beta_{i}", b, 0, 0.99999) for i, b in enumerate((beta_1, beta_2), 1))
    epsilon = _checks.positive("epsilon", epsilon)
    decay = _checks.number("weight_decay", weight_decay) or None
    return keras.optimizers.Adam(_rate(learning_rate), *betas, epsilon, weight_decay=decay)


def rmsprop(learning_rate: Rate, rho: float = 0.99, epsilon: float = 1e-16) -> keras.Optimizer:
    """RMSProp with PyTorch's defaults. Keras adds `epsilon` under the root, so it is squared."""
    rho, epsilon = _checks.number("rho", rho, 0, 0.99999), _checks.positive("epsilon", epsilon)
    return keras.optimizers.RMSprop(_rate(learning_rate), rho, epsilon=epsilon)


def muon(learning_rate: Rate, momentum: float = 0.9) -> keras.Optimizer:
    """Muon for kernels, and Adam for the rest."""
    return Muon(_rate(learning_rate), _checks.number("momentum", momentum, 0, 0.99999), 0.99)


def pretrained(preset: str, labels: Sequence[str] = (), shape: Sequence[int] = ()) -> keras.Model:
    """The generator of anything that `Sampler.from_preset` takes, to train further.

    One of pictures is grown to the data's `shape`. One with a prior gets the data's `labels`,
    unless they are among its own.
    """
    sampler = Sampler.from_preset(preset)
    generator, found = sampler.generator, priors.parts(sampler.generator)
    grows = len(shape) == 3 and tuple(shape) != sampler.units.network_shape
    if found is None:
        return modulated.grown(generator, shape) if grows else generator
    prior, decoder = found
    if labels and set(labels) <= set(labelled.by_name_or_number(prior.labels)):
        labels = prior.labels
    if tuple(labels) == tuple(prior.labels) and not grows:
        return generator
    decoder = modulated.grown(decoder, shape) if grows else decoder
    generator = priors.with_prior(decoder, prior.components + len(prior.labels), labels)
    generator.layers[-2].take_over(prior)
    return generator


def _with_presets_code_size(model: dict[str, Any]) -> dict[str, Any]:
    """A first stage's encoder gives codes of the size that a pretrained decoder takes."""
    generator, stage = model.get("generator"), model.get("first_stage")
    preset = generator.get("preset") if isinstance(generator, dict) else None
    if not (isinstance(preset, str) and isinstance(stage, dict)):
        return model
    found, encoder = priors.parts(Sampler.from_preset(preset).generator), stage.get("encoder")
    if found is None or not isinstance(encoder, dict) or "features" not in encoder:
        return model
    return model | {"first_stage": stage | {"encoder": encoder | {"features": found[0].size}}}


_TYPES: dict[str, Callable[..., Any]] = {
    name: getattr(module, name)
    for module in (kernels, layers, losses, models, networks)
    for name in module.__all__
    if name not in ("GAN", "Kernel", "Penalty")
} | {"adam": adam, "muon": muon, "rmsprop": rmsprop, "pretrained": pretrained}
# The recipe has these elsewhere, or the data decides them.
_NOT_SETTINGS = ("name", "value_range", "seed", "labels")
_OPTIMIZERS = {"generator_optimizer": Update.GENERATOR, "critic_optimizer": Update.CRITIC}


def _factory(name: Any, path: str) -> Callable[..., Any]:
    """One of our own parts, or a class or function registered with Keras as PACKAGE>NAME."""
    registered = keras.saving.get_custom_objects()
    known = {key: each for key, each in registered.items() if not key.startswith("keras_kgan>")}
    known |= _TYPES
    return known[_checks.one_of(path, name, known)]


def _parameters(factory: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    own = inspect.signature(factory.__init__ if isinstance(factory, type) else factory).parameters  # type: ignore[misc]
    shared = inspect.signature(models.GAN.__init__).parameters if "options" in own else {}
    found = dict(own) | {n: p for n, p in shared.items() if p.kind is p.KEYWORD_ONLY}
    variadic = (inspect.Parameter.VAR_KEYWORD, inspect.Parameter.VAR_POSITIONAL)
    return {n: p for n, p in found.items() if n != "self" and p.kind not in variadic}


def defaults(name: str) -> dict[str, Any]:
    """The defaults of a part's arguments, as a recipe would give them."""
    return {
        key: list(each.default) if isinstance(each.default, tuple) else each.default
        for key, each in _parameters(_factory(name, "type")).items()
        if each.default is not each.empty and key not in (*_NOT_SETTINGS, "steps")
    }


def _described(value: Any) -> Any:
    """A default that a model chose, as a recipe would give it."""
    if type(value).__name__ not in _TYPES:
        return value
    names = [name for name in _parameters(type(value)) if name not in _NOT_SETTINGS]
    return {"type": type(value).__name__} | {name: getattr(value, name) for name in names}


def _build(node: Any, path: str, given: dict[str, Any], made: list[Any]) -> tuple[Any, Any]:
    """The object that `node` describes, and a copy of `node` for `_spell_out` to complete.

    A part takes those of the `given` arguments that it has. `made` gets every part that is built.
    """
    if isinstance(node, list):
        pairs = [_build(item, f"{path}.{index}", given, made) for index, item in enumerate(node)]
        return [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    if not isinstance(node, dict):
        return node, node
    if "type" not in node:
        raise ValueError(f"`{path}` is not a part of this recipe, or it lacks a `type`.")
    factory = _factory(node["type"], f"{path}.type")
    parameters = _parameters(factory)
    settings = [name for name in parameters if name not in _NOT_SETTINGS]
    arguments = {name: given[name] for name in parameters if name in given}
    resolved = {"type": node["type"]}
    for name in (name for name in node if name != "type"):
        if name not in settings:
            raise ValueError(f"Unknown key `{path}.{name}`. {_checks.suggestion(name, settings)}")
        arguments[name], resolved[name] = _build(node[name], f"{path}.{name}", given, made)
        _check_type(arguments[name], parameters[name].annotation, f"{path}.{name}", node[name])
    for name, parameter in parameters.items():
        if name not in arguments and parameter.default is parameter.empty:
            raise ValueError(f"The recipe needs `{path}.{name}`.")
    try:
        built = factory(**arguments)
    except ValueError as error:
        raise ValueError(f"In `{path}`: {error}") from error
    left_out = {name: parameters[name].default for name in settings if name not in arguments}
    made.append((built, resolved, left_out))
    return built, resolved


def _spell_out(built: Any, resolved: dict[str, Any], left_out: dict[str, Any]) -> None:
    """Adds the defaults of a part. Some are decided only once the whole model is built."""
    for name, default in left_out.items():
        chosen = getattr(built, name, default)
        is_decided = default is None and isinstance(chosen, int | float)
        chosen = chosen if is_decided or isinstance(built, GenerativeModel) else default
        resolved[name] = list(chosen) if isinstance(default, tuple) else _described(chosen)


def _check_type(value: Any, annotation: Any, path: str, node: Any) -> None:
    if annotation is inspect.Parameter.empty or isinstance(annotation, str):
        return
    config = pydantic.ConfigDict(arbitrary_types_allowed=True, strict=True)
    try:
        pydantic.TypeAdapter(annotation, config=config).validate_python(value)
    except pydantic.ValidationError as error:
        raise ValueError(f"`{path}` cannot be {node!r}. {error.errors()[0]['msg']}.") from None


def build(
    recipe: Recipe, data: Data, steps: int, ramps: list[Any] | None = None
) -> tuple[GenerativeModel, Recipe]:
    """The compiled model with schedules that end at `steps`, and the recipe spelled out.

    `ramps` gets each schedule that ends with the run, and whose updates it counts.
    """
    keras.utils.set_random_seed(recipe.seed)
    given = {"shape": data.shape, "table": data.examples, "steps": steps, "seed": recipe.seed}
    given["labels"] = labelling.Offered(labelling.names(data.labels))
    # The parts that are built, by whose updates their schedules count.
    made: dict[Update | None, list[Any]] = {None: [], Update.GENERATOR: [], Update.CRITIC: []}
    policy = keras.config.dtype_policy()
    precision = devices.fastest_policy() if recipe.precision == "auto" else recipe.precision
    keras.config.set_dtype_policy(precision)
    try:
        gan, model = _build(_with_presets_code_size(recipe.model), "model", given, made[None])
    finally:
        keras.config.set_dtype_policy(policy)
    if not isinstance(gan, GenerativeModel):
        raise ValueError(f"`model.type` must be a GAN, such as MMDGAN, but is {model['type']}.")
    gan.adopt(data.units, None if data.labels is None else data.labels.tolist())
    if (shape := gan.example_shape) != (gan.units or data.units).network_shape:
        raise ValueError(f"The recipe makes the shape {shape}, but the data has {data.shape}.")
    optimizers, resolved = {}, {"model": model, "precision": precision}
    for name, who in _OPTIMIZERS.items():
        node = getattr(recipe, name) or recipe.generator_optimizer
        own = given | {"steps": gan.updates(steps, who)}
        optimizers[name], resolved[name] = _build(node, name, own, made[who])
        _checks.one_of(f"{name}.type", node["type"], ["adam", "muon", "rmsprop"])
    for counted, parts in made.items():
        for built, node, left_out in parts:
            is_schedule = isinstance(built, models.Ramp | FirstStage)
            if is_schedule and "steps" not in node and ramps is not None:
                ramps.append((built, counted))
            _spell_out(built, node, left_out)
    gan.compile(**optimizers, steps_per_execution=recipe.batches_per_call)
    return gan, recipe.model_copy(update=resolved)
