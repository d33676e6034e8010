"""Samples in the file format that a name asks for."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from keras_kgan import _checks, _files
from keras_kgan.sampling import pictures
from keras_kgan.sampling.kind import Kind
from keras_kgan.sampling.seeded import SeededSource


def write(
    source: SeededSource,
    kind: Kind,
    out: Path,
    n: int | None,
    seed: int,
    seeds: Sequence[int] | None,
) -> int:
    """Writes samples for `seeds`, or `n` from `seed`, and returns how many."""
    suffix = "" if out.is_dir() else out.suffix.lower()
    if suffix not in kind.suffixes:
        choices = ", ".join(each or "a folder" for each in kind.suffixes)
        raise ValueError(f"This model's samples cannot be written to {out}. Use one of {choices}.")
    count = len(seeds) if seeds else _checks.whole("--n", kind.usual_count if n is None else n)
    kind.check_count(count, suffix)
    samples = source.from_seeds(seeds) if seeds else source.sample(count, seed)
    if suffix == ".png":
        pictures.save(kind.picture(samples), out)
    elif suffix == ".npy":
        with _files.replacing(out) as partial, partial.open("wb") as file:
            np.save(file, samples)
    else:
        names = [f"seed-{each}" for each in seeds] if seeds else [f"{i:06d}" for i in range(count)]
        kind.write(samples, out, names)
    return count
