"""Examples' labels: from a file, or from what `fit` is given."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
import pandas as pd
import tensorflow as tf

from keras_kgan.data import arrays
from keras_kgan.sampling.labelled import by_name_or_number

_MOST_EXAMPLES, _MOST_VALUES = 12_000, 2**27
MISSING = "The generator has labels, and the data none. Give `y`, or (example, label) pairs."


def as_texts(labels: Any, count: int) -> np.ndarray:
    """A text for each of `count` examples. One-hot rows stand for their numbers."""
    labels = np.asarray(labels)
    if labels.ndim == 2:
        labels = labels.argmax(1) if labels.shape[1] > 1 else labels[:, 0]
    if labels.shape != (count,):
        raise ValueError(
            f"There are {count:,} examples, but the labels have the shape {labels.shape}."
        )
    whole = labels.dtype.kind == "f" and not (labels % 1).any()
    return np.array(
        [
            e.decode() if isinstance(e, bytes) else str(e)
            for e in (labels.astype(int) if whole else labels).tolist()
        ]
    )


def read(path: Path, count: int) -> np.ndarray:
    """Labels from an IDX or .npy file, or from a text file with one a line, and perhaps a
    header.
    """
    if path.suffix.lower() in (".txt", ".csv", ".tsv"):
        lines = [line.strip() for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
        labels: Any = lines[1:] if len(lines) == count + 1 and lines[0] not in lines[1:] else lines
    else:
        labels = arrays.read_labels(path)
    try:
        return as_texts(labels, count)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def names(labels: np.ndarray | None) -> list[str]:
    """The distinct labels, with numbers in their order. One alone is none."""
    distinct = [] if labels is None else np.unique(labels).tolist()
    return sorted(distinct, key=lambda each: (len(each) * each.isdigit(), each)) * (
        len(distinct) > 1
    )


def numbers(texts: Iterable[str], known: Sequence[str]) -> np.ndarray:
    """Each label's place among these names. A label may be a name's number too."""
    numbered = by_name_or_number(known)
    try:
        return np.array([numbered[text] for text in texts])
    except KeyError as error:
        raise ValueError(
            f"The generator has no label {error.args[0]!r}. It has {', '.join(known[:20])}."
        ) from None


def pair_of(element: Any) -> tuple[Any, Any]:
    """The examples and the labels, or `None`, in a pair or a dict."""
    if isinstance(element, tuple) and len(element) > 1:
        return element[0], element[1]
    if isinstance(element, Mapping):
        return element.get("image", next(iter(element.values()))), element.get("label")
    return (element[0] if isinstance(element, tuple) else element), None


def gathered(x: Any, shape: tuple[int, ...] | None, most: int = -1) -> tuple[Any, ...]:
    """The examples and the labels of anything that `fit` takes and that can be read twice."""
    if isinstance(x, Mapping) and isinstance(x.get("train"), tf.data.Dataset):
        x = x["train"]
    if isinstance(x, keras.utils.PyDataset):
        pairs = [pair_of(x[index]) for index in range(min(x.num_batches or 200, 200))]
        return tuple(
            None if side[0] is None else np.concatenate(side) for side in zip(*pairs, strict=True)
        )
    if not isinstance(x, tf.data.Dataset):
        examples, labels = pair_of(x)
        if not hasattr(examples, "__len__"):
            raise ValueError("The data is read twice, so it cannot be an iterator.")
        return examples, getattr(examples, "labels", None) if labels is None else labels
    if most < 0 and x.cardinality() == tf.data.INFINITE_CARDINALITY:
        raise ValueError("The data set never ends. Leave out its `repeat`.")
    x = x.map(
        lambda *e: tuple(part for part in pair_of(e if len(e) > 1 else e[0]) if part is not None)
    )
    spec = x.element_spec[0].shape
    is_batched = spec.rank == 4 or (
        spec.rank in (2, 3)
        and (spec[0] is None or (shape and tuple(spec[1:]) == shape[:2] != tuple(spec[:2])))
    )
    sides = [
        np.array(side)
        for side in zip(
            *(x.unbatch() if is_batched else x).take(most).as_numpy_iterator(), strict=True
        )
    ]
    if not sides:
        raise ValueError("The data set is empty.")
    return sides[0], sides[1] if len(sides) > 1 else None


def some_of_each(
    x: Any, y: Any, known: Sequence[str], shape: tuple[int, ...], most: int = _MOST_EXAMPLES
) -> tuple[np.ndarray, Any, Any]:
    """Examples to fit a prior to, their labels' numbers, and the labels' shares in all the data."""
    most = min(most, _MOST_VALUES // int(np.prod(shape)))
    examples, labels = gathered(x, shape, 2 * most)
    examples = (
        examples
        if hasattr(examples, "shape") and not tf.is_tensor(examples)
        else np.asarray(examples)
    )
    order = np.random.default_rng(0).permutation(len(examples))
    if not known:
        return examples[np.sort(order[:most])], None, None
    labels = labels if y is None else y
    if labels is None:
        raise ValueError(MISSING)
    # A stream's labels may go on past the examples that were taken.
    texts = as_texts(
        labels[: len(examples)] if isinstance(x, tf.data.Dataset) else labels, len(examples)
    )
    found = pd.Series(numbers(texts[order].tolist(), known))
    # A rare label keeps all its examples.
    rows = found.groupby(found).cumcount().sort_values(kind="stable").index[:most].sort_values()
    return (
        examples[order[rows]],
        found[rows].to_numpy(),
        np.bincount(found, minlength=len(known)) / len(found),
    )
