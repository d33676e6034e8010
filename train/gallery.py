"""Writes models/README.md from the shipped presets' own files."""

from pathlib import Path

from keras_kgan.cli.listing import rating
from keras_kgan.zoo import catalog
from keras_kgan.zoo.preset import configuration

_BEFORE = """# Pretrained generators

Each comes with the package, and is loaded by its name:

    kgan sample mmdgan-fashion-mnist --n 64 --where label=boot --out boots.png

The samples below are those of the first seeds, and were not picked. Click a name for its card,
which has the data's credit, the training command, all scores and the limits. Where both GANs have
learned the same data, take the one with the better score, unless you want to compare the methods.

The verdict is that of [`kgan evaluate`](../docs/metrics.md#the-verdict) on held-out data: good,
fair or poor. For pictures, a DINO distance of 0 is perfect. For other data, the AUC says how well a
classifier tells samples from real examples, and 0.5 is perfect. The licence is that of the data.

| samples | preset | verdict | size | licence |
|---|---|---|---|---|
"""
_AFTER = """
[Pretrained generators](../docs/zoo.md) shows how to fine-tune one, and how to publish your own.
`python -m train.presets` trains them and writes this folder. Its `--help` names the data it needs.
"""


def _row(entry: catalog.Entry, use: str) -> str:
    name, folder = entry.name, Path(entry.url)
    scores = configuration(folder)["metadata"]["scores"]
    megabytes = sum(path.stat().st_size for path in folder.glob("*.npz")) / 1e6
    cells = [
        f'<img src="{name}/samples.png" width="260" alt="Samples of {name}">',
        f"[`{name}`]({name}/README.md)<br>{entry.description}<br>Good for {use}.",
        ", ".join(rating(scores)),
        f"{megabytes:.1f} MB",
        entry.licence,
    ]
    return f"| {' | '.join(cells)} |\n"


def write(models: Path, uses: dict[str, str]) -> None:
    """`uses` says of each preset what it is good for."""
    rows = [_row(entry, uses[name]) for name, entry in catalog.shipped().items()]
    (models / "README.md").write_text(_BEFORE + "".join(rows) + _AFTER, "utf-8")
