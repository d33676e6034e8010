"""Samples in the file format that a name asks for."""

import itertools
import math
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import tqdm

from keras_kgan import _checks, _files, noise, progress
from keras_kgan.core.sampling.seeded import SeededSource
from keras_kgan.modality import plots
from keras_kgan.modality.base import Modality

_PART_VALUES, _PLOTTED = 2**22, 100_000
_MOST_IN_A_FILE, _MOST_IN_A_FOLDER, _LEAST_FILE_BYTES = 10**8, 5 * 10**6, 512


def write(
    source: SeededSource,
    modality: Modality,
    out: Path,
    n: int | None,
    seed: int,
    seeds: Sequence[int] | None,
    where: Sequence[str] = (),
) -> int:
    """Writes samples for `seeds`, or `n` from `seed`, a part at a time. Returns how many."""
    suffix = "" if out.is_dir() else out.suffix.lower()
    if suffix not in modality.suffixes:
        choices = ", ".join(each or "a folder" for each in modality.suffixes)
        raise ValueError(f"This model's samples cannot be written to {out}. Use one of {choices}.")
    if suffix == ".gif":
        seeds = seeds or noise.split(seed, _checks.whole("--n", n or 8, 2, 200)).numpy().tolist()
        return _write_walk(source, modality, out, seeds, where)
    n = modality.usual_count if n is None else n
    count = (
        len(seeds)
        if seeds
        else _checks.whole("--n", n, 1, _MOST_IN_A_FILE if suffix else _MOST_IN_A_FOLDER)
    )
    modality.check_count(count, out)
    values = math.prod(source.units.shape) * (suffix in (".npy", ".csv", ".tsv"))
    _check_room(out, count * (values if suffix else _LEAST_FILE_BYTES))
    size = min(max(_PART_VALUES // math.prod(source.units.sample_shape), 1), _PLOTTED)
    if suffix == ".png":  # A picture is drawn from a single part.
        size = count = min(count, _PLOTTED)

    def lists() -> Iterator[Sequence[int]]:
        for start in range(0, count, size):
            progress.now(f"Wrote {start:,} of {count:,} {modality.counted}")
            end = min(start + size, count)
            yield (
                seeds[start:end]
                if seeds
                else noise.derive(_checks.seed(seed), np.arange(start, end)).numpy()
            )

    parts = source.in_parts(lists(), list(where), modality.collect)
    if suffix == ".png":
        plots.save(modality.picture(next(parts)), out)
    elif suffix == ".npy":
        _write_array(parts, count, out)
    else:
        names = (f"seed-{each}" for each in seeds) if seeds else map("{:06d}".format, range(count))
        modality.write(parts, out, names)
    return count


def _write_walk(
    source: SeededSource, modality: Modality, out: Path, seeds: Sequence[int], where: Sequence[str]
) -> int:
    """An animation from seed to seed, and back to the first."""
    if not 2 <= len(seeds) <= 200:
        raise ValueError("A .gif needs from 2 to 200 seeds.")
    samples = source.interpolate([*seeds, seeds[0]], 21, list(where))[:-1]
    first, *others = (modality.picture(each[None]).reduce(3) for each in samples)
    with _files.replacing(out) as partial:
        first.save(partial, save_all=True, append_images=others, duration=50, loop=0)
    return len(samples)


def _check_room(out: Path, least_bytes: int) -> None:
    folder = next(each for each in out.absolute().parents if each.exists())
    if least_bytes > (free := shutil.disk_usage(folder).free):
        needed, left = (tqdm.tqdm.format_sizeof(each, "B") for each in (least_bytes, free))
        raise ValueError(f"So many samples need over {needed}, and {folder} has {left} free.")


def _write_array(parts: Iterator[np.ndarray], count: int, out: Path) -> None:
    first = next(parts)
    header = np.lib.format.header_data_from_array_1_0(first) | {"shape": (count, *first.shape[1:])}
    with _files.replacing(out) as partial, partial.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for part in itertools.chain([first], parts):
            file.write(part.tobytes())
