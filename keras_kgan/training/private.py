"""Carries out a run with `--epsilon`. All that it writes or says is covered by the guarantee.

So its folder has no digest of the data, no true count, no picture of real rows and no times.
"""

import contextlib
import functools
import json
import shlex
import warnings
from collections.abc import Callable
from importlib import metadata as installed
from pathlib import Path
from typing import Any

import pandas as pd

from keras_kgan import _checks, reading
from keras_kgan.data import kinds, sources
from keras_kgan.recipes.schema import PrivateRecipe
from keras_kgan.sampler import Sampler
from keras_kgan.sampling import pictures
from keras_kgan.tables import rows
from keras_kgan.tables.columnwise.units import Binned
from keras_kgan.tables.io import files
from keras_kgan.tables.io.source import Source
from keras_kgan.tables.kinds.base import KINDS, Column
from keras_kgan.tables.private import fitting, guarantee, public
from keras_kgan.tables.private.budget import Budget
from keras_kgan.tables.private.curator import Curator
from keras_kgan.tables.private.generator import mixture_generator
from keras_kgan.tables.scoring import scores
from keras_kgan.training.request import Request
from keras_kgan.training.run_folder import RunFolder

Say = Callable[[str], None]
_ROUNDS_A_LINE, _VALIDATION_ROWS = 10, 10_000


def train(request: Request, say: Say) -> dict[str, Any]:
    """Trains, or goes on, in `request.out`, and returns the content of recipe.json."""
    folder, recipe = RunFolder(request.out), request.private_recipe()
    _check_request(request, recipe)
    content = _record(recipe)
    with contextlib.ExitStack() as claim:
        if (stored := folder.stored()) is not None:
            _check_same_run(stored, content, folder)
        if request.dry_run:
            return content

        def begin() -> None:
            folder.claim()
            claim.callback(folder.release)

        answers: dict[str, Any] = {}
        if stored is not None:
            begin()
            answers = folder.measurements()
            say(
                f"Going on from {sum('rho' in each for each in answers.values())} measurements. "
                "None is made again, so a table that has changed needs another --out."
            )
        curator, known = _curator(request, recipe, answers)
        columns = [*map(Column.from_config, known["columns"])]
        given = public.given(columns, recipe.privacy.categories, recipe.privacy.ranges)
        fitting.stated_rules(recipe.model.generator.rules, columns)
        count = fitting.noisy_rows(curator)
        if recipe.privacy.delta * count > 1:
            raise ValueError(
                f"A delta of {recipe.privacy.delta:g} is above one over the rows, by their noisy "
                "count. It would allow whole rows to be given away: lower it."
            )
        if stored is None:
            begin()
            folder.check_still_free()
        folder.write_recipe(content)
        curator.budget.save = functools.partial(folder.write_measurements, answers)
        curator.budget.save()
        about = _metadata(recipe, known, count)
        _announce(about, columns, known, request, say)
        sampler = _trained(curator, recipe, columns, given, known["dialect"], say)
        sampler.metadata = about
        sampler.save_to_preset(folder.preset)
        _draw_picture(sampler, folder.path / "samples.png")
    if request.validation is not None:
        say("--validation reads real rows outside the guarantee. What follows is not private.")
        say(_validated(sampler, request.validation, recipe))
    return content


def _check_request(request: Request, recipe: PrivateRecipe) -> None:
    data, path = recipe.data, Path(recipe.data.source or "").expanduser()
    is_given = request.examples is not None
    if not (isinstance(request.examples, pd.DataFrame) if is_given else rows.is_table(path)):
        raise ValueError(
            "--epsilon is for a table, as a file or a DataFrame. "
            "Pictures and arrays are not supported."
        )
    if data.order is not None or data.parent is not None or request.given_parent is not None:
        raise ValueError(
            "A private run makes single rows, not histories, so it takes no --order or --parent. "
            "With --subject alone, the guarantee covers all of a person's rows."
        )
    if data.min_count > 1:
        raise ValueError("A private run takes no data.min_count: its noise hides rare categories.")
    if data.labels or request.given_labels is not None:
        raise ValueError("A table takes no `labels`. Make them one of its columns.")
    for name, kind in data.columns.items():
        _checks.one_of(f"columns.{name}", kind, [*KINDS, "omit"])
    template = recipe.privacy.template
    if template and not is_given and reading.located(template)[0].samefile(path):
        raise ValueError("privacy.template is the table itself. It is public, so make up its rows.")


def _record(recipe: PrivateRecipe) -> dict[str, Any]:
    versions = {name: installed.version(name) for name in ("keras-kgan", "numpy")}
    content: dict[str, Any] = recipe.model_dump() | {
        "run": {"request": [None, []], "versions": versions}
    }
    content["data"]["source"] = reading.absolute(recipe.data.source)
    content["privacy"]["template"] = reading.absolute(recipe.privacy.template)
    return content


def _measured_with(content: dict[str, Any]) -> dict[str, Any]:
    """The settings that the measurements depend on, in JSON. Files may have moved."""
    found = {f"{part}.{k}": v for part in ("data", "privacy") for k, v in content[part].items()}
    found |= {key: Path(found[key] or "").name for key in ("data.source", "privacy.template")}
    # As texts, since to Python the column 0 equals `False`, which means no subject.
    return {key: json.dumps(value, sort_keys=True) for key, value in found.items()}


def _check_same_run(stored: dict[str, Any], content: dict[str, Any], folder: RunFolder) -> None:
    if "privacy" not in stored:
        raise ValueError(f"{folder.path} holds a run that is not private. Choose another --out.")
    old, new = _measured_with(stored), _measured_with(content)
    for key in (key for key in old if old[key] != new[key]):
        raise ValueError(
            f"{folder.path} holds a private run whose `{key}` is {old[key]}, not "
            f"{new[key]}. A run in another folder would spend its own budget, and the "
            "two epsilons would add up."
        )


def _curator(
    request: Request, recipe: PrivateRecipe, answers: dict[str, Any]
) -> tuple[Curator, dict[str, Any]]:
    """The holder of the table, and what is public of it."""
    data, privacy = recipe.data, recipe.privacy

    @functools.cache
    def table(encoding: str | None) -> Source:
        source = data.source if request.examples is None else request.examples
        files.check_readable(source)
        with public.unquoted():
            return files.opened(source, encoding, data.sheet, least_rows=0)

    def described() -> dict[str, Any]:
        with rows.as_settings():
            if privacy.template is None:
                return public.described(table(data.encoding), data, is_template=False)
            return public.described(
                files.opened(privacy.template, data.encoding), data, is_template=True
            )

    def cells() -> pd.DataFrame:
        # Left to a guess, one row's bytes could change how all the others are decoded.
        encoding = data.encoding or (known["dialect"]["encoding"] if privacy.template else None)
        frame = table(encoding).frame
        names = {column.name: _checks.own_spelling(column.name, frame) for column in columns}
        if lacking := [name for name, own in names.items() if own not in frame]:
            raise ValueError(f"The table has no column {lacking[0]!r}.")
        return pd.DataFrame({name: frame[own] for name, own in names.items()})

    rows_per_unit = privacy.rows_per_subject if data.names_subject else 1
    budget = Budget(privacy.epsilon, privacy.delta, rows_per_unit, answers, save=lambda: None)
    known = budget.kept("public", described)
    columns = [*map(Column.from_config, known["columns"])]
    subject = known["suspected"] if data.names_subject else None
    return Curator(budget, columns, cells, subject, rows_per_unit), known


def _metadata(recipe: PrivateRecipe, known: dict[str, Any], count: float) -> dict[str, Any]:
    """What the preset says of where it came from. Presets travel, so it holds no path."""
    content, source = recipe.model_dump(), Path(str(recipe.data.source)).name
    content["data"]["source"] = source
    content["privacy"]["template"] = recipe.privacy.template and Path(recipe.privacy.template).name
    command = ["kgan", "train", "--data", source, "--epsilon", f"{recipe.privacy.epsilon:g}"]
    command += ["--delta", f"{recipe.privacy.delta:g}"]
    command += ["--subject", str(recipe.data.subject)] if recipe.data.names_subject else []
    return {
        "command": shlex.join([*command, "--out", "RUN"]),
        "method": "private MMD GAN",
        "data": f"about {count:,.0f} rows of {len(known['columns'])} columns from {source}",
        "licence": None,
        "recipe": content,
        "scores": {},
        "step": recipe.steps,
        "privacy": guarantee.of(recipe.privacy, recipe.data.names_subject, known["suspected"]),
    }


def _announce(
    about: dict[str, Any], columns: list[Column], known: dict[str, Any], request: Request, say: Say
) -> None:
    say(f"Found {about['data']}.")
    for line in rows.kinds_notice(columns):
        say(line)
    say(guarantee.in_words(about["privacy"]))
    if request.minutes is not None:
        say("A private run ends by itself, so --minutes is not used.")
    for name in known["nested"]:
        warnings.warn(f"Column {name!r} holds lists or records, and is left out.", stacklevel=2)
    if (suspected := known["suspected"]) is not None and about["privacy"]["unit"] == guarantee.ROW:
        warnings.warn(
            f"Column {suspected!r} seems to say whom rows are about. A person with k rows gets "
            f"about k times the epsilon, so the guarantee is weaker than it looks. To protect "
            "people, name that column as the subject.",
            stacklevel=2,
        )


def _trained(
    curator: Curator,
    recipe: PrivateRecipe,
    columns: list[Column],
    given: dict[int, list[Any]],
    dialect: dict[str, Any],
    say: Say,
) -> Sampler:
    def on_round(number: int, rounds: int, loss: float) -> None:
        if number % _ROUNDS_A_LINE == 0 or number == rounds:
            say(f"Round {number} of {rounds}, loss {loss:.4g}")

    domains, own = fitting.domains(curator, columns, given), recipe.model.generator
    layout, mixture = fitting.fitted(
        curator, domains, own.rules, own.components, recipe.steps, recipe.seed, on_round
    )
    units = Binned([each.column for each in domains], dialect, layout)
    return Sampler(mixture_generator(units, mixture.chances), units)


def _draw_picture(sampler: Sampler, path: Path) -> None:
    kind = kinds.of(sampler.units)
    pictures.save(kind.picture(sampler.from_seeds(range(kind.usual_count))), path)


def _validated(sampler: Sampler, source: str, recipe: PrivateRecipe) -> str:
    units: Any = sampler.units
    real = sources.load_like(source, recipe.data, units).some(_VALIDATION_ROWS)
    gaps = scores.column_gaps(
        units.measured(real), units.measured(sampler.sample(_VALIDATION_ROWS))
    )
    worst = max(gaps, key=gaps.__getitem__)
    mean = sum(gaps.values()) / len(gaps)
    return (
        f"Columns are off by {mean:.1%} of the rows on average, and {worst!r} by {gaps[worst]:.1%}."
    )
