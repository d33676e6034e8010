"""A generator as an archive with its card and its catalog entry, ready to publish."""

import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from keras_kgan import _files, modalities
from keras_kgan._files import PathLike
from keras_kgan.modality import guarantee, plots
from keras_kgan.reports import evaluation, verdict
from keras_kgan.sampler import Sampler
from keras_kgan.zoo import archive, catalog

_FLAWED = "Most samples have flaws: under half as many look like a real picture as should."


def pack(
    say: Callable[[str], None],
    model: str,
    out: Path,
    description: str,
    limits: str,
    data: str | None,
    **terms: str | None,
) -> Path:
    """Writes `NAME.zip` and a catalog `NAME.json` of this one preset, and returns the latter.

    The arguments are those of `kgan pack`. `terms` are its `licence` and `credit`.
    """
    name, listing = out.stem, out.with_suffix(".json")
    if out.suffix.lower() != ".zip" or not re.fullmatch(r"\w[\w.-]*", name):
        raise ValueError(f"--out must be a plain name with .zip, but is {out}.")
    sampler = Sampler.from_preset(model)
    about, modality = sampler.metadata, modalities.of(sampler.units)
    if "privacy" in about and data is not None:
        raise ValueError(
            "Scores on real rows would put something on the card that the guarantee of privacy "
            "does not cover. Leave out --data."
        )
    if stored := stored_values(sampler):
        say(stored)
    about |= {key: value for key, value in terms.items() if value is not None}
    if data is not None:
        about["scores"] = card_scores(model, data)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        sampler.save_to_preset(folder)
        samples = sampler.from_seeds(range(modality.usual_count))
        plots.save(modality.picture(samples), folder / "samples.png")
        (folder / "README.md").write_text(_card(name, sampler, description, limits), "utf-8")
        archive.write(folder, out)
    place = {"url": out.name, "sha256": archive.digest(out)}
    entry = catalog.Entry(name=name, description=description, licence=about.get("licence"), **place)
    content = {"format_version": catalog.FORMAT_VERSION, "presets": [entry.model_dump()]}
    _files.write_json(listing, content)
    return listing


def card_scores(
    model: PathLike, data: PathLike, training: PathLike | None = None
) -> dict[str, Any]:
    """Scores for a card. It travels, so they name no rare value. A run's own report stays."""
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.html")
        scores = evaluation.evaluate(model, data, training=training, report=report, shareable=True)
    del scores["report"]
    return scores | {"data": Path(data).name}


def scores_section(scores: dict[str, Any]) -> str:
    """A card's part on its scores, in Markdown."""
    rows = [f"| {' | '.join(each)} |" for each in verdict.figures(scores)]
    findings = [f"- {_plain(each)}" for each in scores.get("findings", [])]
    is_flawed = scores.get("dino_precision", 1) < scores.get("real_dino_precision", 0) / 2
    parts = [
        "## Scores",
        _plain(scores.get("verdict", "")),
        _FLAWED if is_flawed else "",
        "\n".join(findings),
        f"`kgan evaluate` on {scores['samples']:,} samples, against {_plain(scores['data'])}:",
        "\n".join(["| score | samples | real data | better |", "|---|---|---|---|", *rows]),
        _plain(" ".join(verdict.notes(scores))),
    ]
    return "\n\n".join(filter(None, parts))


def stored_values(sampler: Sampler) -> str | None:
    """What the model holds of its data, in words."""
    return None if "privacy" in sampler.metadata else modalities.of(sampler.units).stored_values()


def _plain(value: Any) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"[\\`*<\[|]", r"\\\g<0>", " ".join(str(value).split()))


def _card(name: str, sampler: Sampler, description: str, limits: str) -> str:
    about, scores = sampler.metadata, sampler.metadata.get("scores") or {}
    length = f"{about['step']:,} steps" if "step" in about else None
    if length and "seconds" in about:
        length += f" in {about['seconds'] / 60:.1f} minutes"
    facts = {key: about.get(key) for key in ("method", "data", "credit")}
    facts |= {"licence": about.get("licence") or "not stated", "training": length}
    parts = [
        f"# {name}",
        _plain(description),
        "![Samples](samples.png)",
        "*Samples of the first seeds, unpicked.*",
        "\n".join(f"- **{key.capitalize()}:** {_plain(v)}" for key, v in facts.items() if v),
    ]
    if "command" in about:
        parts += ["`preset.json` has the whole recipe. The command was:", f"    {about['command']}"]
    if "p_value" in scores:
        parts.append(scores_section(scores))
    if "stored_values" not in scores and (stored := stored_values(sampler)):
        parts.append(_plain(stored))
    privacy = "Samples can resemble the training data, and carry no guarantee of privacy."
    if "privacy" in about:
        privacy = _plain(guarantee.in_words(about["privacy"]))
    parts += ["## Limits", f"{_plain(limits)} {privacy}".strip()]
    return "\n\n".join(filter(None, parts)) + "\n"
