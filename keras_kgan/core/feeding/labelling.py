"""Examples' labels, as texts and as numbers."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from keras_kgan.core.sampling.labelled import by_name_or_number

MISSING = "The generator has labels, and the data none. Give `y`, or (example, label) pairs."


class Offered(list):
    """The data's labels, which a recipe hands to each of its parts. A part need not use them."""


def _are_one_hot(rows: np.ndarray) -> bool:
    """Smoothed rows count too, if each has one value above a half and adds up to 1."""
    is_numeric = rows.dtype.kind in "biuf"
    return is_numeric and np.allclose(rows.sum(1), 1, atol=0.01) and bool((rows.max(1) > 0.5).all())


def as_texts(labels: Any, count: int) -> np.ndarray:
    """A text for each of `count` examples. One-hot rows stand for their numbers."""
    labels = np.asarray(labels)
    if labels.ndim == 2 and labels.shape[1] > 1 and not _are_one_hot(labels):
        raise ValueError(
            f"The labels are vectors of {labels.shape[1]} values, and are not one-hot. An example "
            "has one label: give a name or a whole number for each."
        )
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
