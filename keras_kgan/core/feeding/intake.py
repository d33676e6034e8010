"""Whatever Keras users pass as data, read in one way for `fit` and for `kgan.train`."""

import contextlib
import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import keras
import numpy as np
import pandas as pd
import tensorflow as tf

from keras_kgan import _checks
from keras_kgan.core.feeding import label_batches, labelling, stream
from keras_kgan.core.feeding.label_batches import BAD_DATA
from keras_kgan.core.sampling.codecs import Codec

_DEFAULT_BATCH, MAX_BATCH = 64, 65_536
_PREVIEW_ROWS, _PEEK, _MOST_SCANNED = 512, 16, 100_000
# A prior is fitted to at most so many examples, and to fewer if they have many values.
_MOST_EXAMPLES, _MOST_VALUES = 12_000, 2**27


class LazyArray:
    """Examples that are indexed as an array is, and read only when they are asked for."""

    shape: tuple[int, ...]
    labels: np.ndarray | None = None


@functools.singledispatch
def admitted(x: Any, shape: tuple[int, ...], units: Codec | None) -> tuple[Any, Codec | None]:
    """What `fit` reads in place of `x`, and its codec. A kind of data registers its types here."""
    return x, units


def _squeezed(shape: Any) -> tuple[Any, ...]:
    """`shape` without a last axis of 1, which grey images and single columns may lack."""
    shape = tuple(shape)
    return shape[:-1] if shape[-1:] == (1,) else shape


def _examples_of(element: Any) -> Any:
    """The examples in an `(examples, labels)` pair or a dict."""
    if isinstance(element, tuple):
        return _examples_of(element[0])
    if not isinstance(element, Mapping):
        return element
    if any(isinstance(part, tf.data.Dataset) for part in element.values()):
        raise ValueError(f"The data has the splits {list(element)}. Pass one of them.")
    if "image" in element:
        return element["image"]
    names = [name for name in element if name != "label" and _is_numeric(element[name])]
    if len(names) != 1:
        raise ValueError(
            f"The data has the keys {list(element)}, and it is not clear which holds the examples. "
            "Choose with `dataset.map(lambda element: element[KEY])`."
        )
    return element[names[0]]


def _parts_of(element: Any, with_labels: bool) -> tuple[Any, ...]:
    """The examples, and then the labels if they are wanted and there are any."""
    if isinstance(element, tuple) and len(element) == 1:
        element = element[0]
    labels = element.labels if isinstance(element, LazyArray) else None
    if isinstance(element, tuple | Mapping):
        labels = element[1] if isinstance(element, tuple) else element.get("label")
    examples = _examples_of(element)
    return (examples, labels) if with_labels and labels is not None else (examples,)


def _as_dataset(x: Any, with_labels: bool) -> tf.data.Dataset | None:
    """A data set of what `_parts_of` gives, unless `x` is arrays."""
    if isinstance(x, Mapping) and isinstance(x.get("train"), tf.data.Dataset):
        x = x["train"]  # What `tfds.load` gives when it is asked for no split.
    if isinstance(x, Iterator | keras.utils.PyDataset):
        return _from_python(x, with_labels)
    is_dataset = isinstance(x, tf.data.Dataset)
    return x.map(lambda *element: _parts_of(element, with_labels)) if is_dataset else None


def _fits(shape: Any, wanted: tuple[int, ...]) -> bool:
    return tuple(shape) == wanted or _squeezed(shape) == _squeezed(wanted)


def _is_batch(element: np.ndarray, dataset: tf.data.Dataset, shape: tuple[int, ...] | None) -> bool:
    """Whether a data set's element is a batch of examples of this shape, or of any shape."""
    has_any_length = dataset.element_spec[0].shape[:1].as_list() == [None]
    if shape is None:
        return element.ndim == 4 or (element.ndim in (2, 3) and has_any_length)
    is_batch = element.ndim > 0 and _fits(element.shape[1:], shape)
    return is_batch or (has_any_length and not _fits(element.shape, shape))


def _head(dataset: tf.data.Dataset, shape: Any, rows: float) -> tuple[list[list], bool]:
    """The first elements as batches, up to so many rows, and whether they came as batches."""
    batches, count, is_batched = [], 0, None
    for element in dataset.as_numpy_iterator():
        parts = [np.asarray(part) for part in element]
        is_batched = _is_batch(parts[0], dataset, shape) if is_batched is None else is_batched
        batches.append(parts if is_batched else [part[None] for part in parts])
        if shape is not None:
            _check_shape(batches[-1][0].shape[1:], shape)
        if (count := count + len(batches[-1][0])) >= rows:
            break
    if is_batched is None:
        raise ValueError(
            "The data set is empty. If it is smaller than a batch, leave out `drop_remainder`."
        )
    return batches, is_batched


def _check_shape(shape: Any, wanted: tuple[int, ...]) -> None:
    if not _fits(shape, wanted):
        raise ValueError(
            f"The generator makes examples of shape {wanted}, but the data's have the shape "
            f"{tuple(shape)}. Resize the data, or change the generator."
        )


def _is_numeric(part: Any) -> bool:
    dtype = part.dtype.as_numpy_dtype if tf.is_tensor(part) else np.asarray(part).dtype
    return np.dtype(dtype).kind in "biuf"


def _from_python(x: Any, with_labels: bool) -> tf.data.Dataset:
    """A `PyDataset` or an iterator as a data set of what `_parts_of` gives."""
    head = list(itertools.islice(x, _PEEK)) if isinstance(x, Iterator) else [x[0]]
    if not head:
        raise ValueError("The data is empty.")
    passes = itertools.count()

    def of_iterator() -> Iterator[Any]:
        # An iterator cannot rewind, so what the preview saw is given once more, for training.
        if next(passes) <= 1:
            yield from head
        elif (following := next(x, None)) is not None:
            yield following
        else:
            raise ValueError(
                f"{BAD_DATA}The iterator is spent. Pass an array or a tf.data.Dataset."
            )
        yield from x

    def of_sequence() -> Iterator[Any]:
        yield from (x[index] for index in itertools.islice(itertools.count(), x.num_batches))
        x.on_epoch_end()

    elements = of_iterator if isinstance(x, Iterator) else of_sequence
    first = map(np.asarray, _parts_of(head[0], with_labels))
    return tf.data.Dataset.from_generator(
        lambda: (_parts_of(each, with_labels) for each in elements()),
        output_signature=tuple(
            tf.TensorSpec((None, *e.shape[1:]) if e.ndim else (), e.dtype) for e in first
        ),
    )


class Source:
    """A user's data, checked against the shape that the generator makes.

    Attributes:
        preview: All the examples of an array, or the first of a data set.
        rows: The number of examples, for an array.
        is_whole: Whether `preview` is all of the data.
        units: The model's units, or else those that a table brings.
        labels: A text for each example of an array, or of a data set's `preview`. It is `None`
            unless they were asked for and the data has them.
    """

    def __init__(
        self,
        x: Any,
        shape: tuple[int, ...],
        units: Codec | None,
        y: Any = None,
        with_labels: bool = False,
    ) -> None:
        x, self.units = admitted(x, shape, units)
        self.shape = (self.units and self.units.packed_shape) or shape
        if x is None:
            raise ValueError("There is no data: `x` is None.")
        self._once, self._dataset = isinstance(x, Iterator), _as_dataset(x, with_labels)
        self.rows: int | None = None
        if self._dataset is not None:
            if with_labels and y is not None:
                raise ValueError("`y` goes with an array. A data set gives (example, label) pairs.")
            peeked = self._dataset.take(_PEEK) if self._once else self._dataset
            head, self._batched = _head(peeked, self.shape, _PREVIEW_ROWS)
            self.preview, *labels = map(np.concatenate, zip(*head, strict=True))
            self._own_batch, labelled_rows = len(head[0][0]), len(self.preview)
            self.is_whole = not self._once and len(self.preview) < _PREVIEW_ROWS
        else:
            examples, *labels = _parts_of(x if y is None else (x, y), with_labels)
            is_lazy = isinstance(examples, LazyArray)
            self._array = examples if is_lazy else np.asarray(examples)
            _check_shape(self._array.shape[1:], self.shape)
            self.rows = labelled_rows = len(self._array)
            self.preview = self._array[: _PREVIEW_ROWS if is_lazy else None]
            self.is_whole = len(self.preview) == self.rows
        self.labels = labelling.as_texts(labels[0], labelled_rows) if labels else None
        _checks.array(self.preview, "The data")
        if len(self.preview) < 2:
            raise ValueError(f"Training needs at least 2 examples, but has {len(self.preview)}.")

    def many(self) -> Any:
        """All the examples of an array, or as many of a data set as memory easily holds."""
        if self._dataset is None:
            return self._array
        if self._once:
            return self.preview
        head = _head(
            self._dataset, self.shape, min(_MOST_SCANNED, _MOST_VALUES // self.preview[0].size)
        )[0]
        return np.concatenate([examples for examples, *_ in head])

    def every_label(self) -> Iterable[str]:
        """The labels of all the data, or of the start of a data set whose length is not known."""
        assert self.labels is not None
        if self._dataset is None or self.is_whole:
            return self.labels.tolist()
        if self._once:
            raise ValueError("Labels are counted first, so the data cannot be an iterator.")
        labels = self._dataset.map(lambda _, label: label)
        texts = (labels if self._batched else labels.batch(_PREVIEW_ROWS)).map(
            label_batches.texts_in_graph
        )
        each = (text.decode() for batch in texts.as_numpy_iterator() for text in batch)
        return itertools.islice(each, None if texts.cardinality() >= 0 else _MOST_SCANNED)

    def split(self, share: float) -> tuple["Source", np.ndarray]:
        """The first rows as a source, and the last `share` of them."""
        if self.rows is None:
            raise ValueError("`validation_split` needs an array. Pass `validation_data` instead.")
        cut = int(self.rows * (1 - _checks.number("validation_split", share, 0, 1)))
        labels = None if self.labels is None else self.labels[:cut]
        first = Source(self._array[:cut], self.shape, self.units, labels, labels is not None)
        return first, self._array[cut:]

    def batch_size(self, asked: int | None) -> int:
        """The size asked for, or else the data set's own, or else the default."""
        if asked is not None:
            return _checks.whole("batch_size", asked, 2, MAX_BATCH)
        batched = self._dataset is not None and self._own_batch > 1
        return self._own_batch if batched else _DEFAULT_BATCH

    def epoch(self, size: int) -> int | None:
        """How many batches hold all the rows of an array."""
        return None if self.rows is None else -(-self.rows // size)

    def batches(self, size: int, seed: int | None, start: Any, group_size: int) -> tf.data.Dataset:
        """Batches of one size. An array's are endless; a data set's keep its order and its end.

        With labels they are `(examples, texts)`, and unless `seed` is `None`, they come in
        same-label groups of `group_size`.
        """
        if self._dataset is None:
            return stream.batches(self._array, size, seed, start, self.labels, group_size)
        dataset = self._dataset
        if not self._batched:
            dataset = dataset.batch(size)
        elif size != self._own_batch or dataset.cardinality() == tf.data.UNKNOWN_CARDINALITY:
            dataset = dataset.rebatch(size)
        # A short last batch is filled with the first rows. Dropping it would hide some rows from
        # every epoch, and an MMD of one row is not defined.
        filler = np.resize(self.preview, (size, *self.preview.shape[1:]))

        def filled(batch: tf.Tensor, filler: Any) -> tf.Tensor:
            message = f"{BAD_DATA}A batch is larger than the first. Give `fit` a `batch_size`."
            tf.debugging.assert_less_equal(tf.shape(batch)[0], size, message + "\n")
            return tf.ensure_shape(tf.concat([batch, filler], axis=0)[:size], np.shape(filler))

        if self.labels is None:
            return dataset.map(lambda examples: filled(examples, filler))
        dataset = dataset.map(lambda x, labels: (x, label_batches.texts_in_graph(labels)))
        if seed is not None and not label_batches.are_grouped(self.labels, group_size):
            dataset = label_batches.regrouped(dataset.unbatch(), group_size).batch(size)
        first_labels = np.resize(self.labels[: len(self.preview)], size).tolist()
        return dataset.map(lambda x, texts: (filled(x, filler), filled(texts, first_labels)))


def gathered(x: Any, shape: tuple[int, ...] | None, most: int | None = None) -> tuple[Any, Any]:
    """The examples and the labels, or `None`, in anything that can be read twice.

    Of a data set they are the first `most`, or else all.
    """
    if isinstance(x, Iterator):
        raise ValueError("The data is read twice, so it cannot be an iterator.")
    if (dataset := _as_dataset(x, with_labels=True)) is None:
        examples, *labels = _parts_of(x, with_labels=True)
        examples = examples if isinstance(examples, LazyArray) else np.asarray(examples)
    elif most is None and dataset.cardinality() == tf.data.INFINITE_CARDINALITY:
        raise ValueError("The data set never ends. Leave out its `repeat`.")
    else:
        batches = _head(dataset, shape, most or np.inf)[0]
        examples, *labels = (np.concatenate(side)[:most] for side in zip(*batches, strict=True))
    return examples, labels[0] if labels else None


def some_of_each(
    x: Any, y: Any, known: Sequence[str], shape: tuple[int, ...], most: int | None = None
) -> tuple[np.ndarray, Any, Any]:
    """Up to `most` examples, their labels' numbers, and the labels' shares in all the data.

    By default they are as many as it takes to fit a prior.
    """
    most = most or min(_MOST_EXAMPLES, _MOST_VALUES // int(np.prod(shape)))
    examples, labels = gathered(x, shape, 2 * most)
    order = np.random.default_rng(0).permutation(len(examples))
    if not known:
        return examples[np.sort(order[:most])], None, None
    if (labels := labels if y is None else y) is None:
        raise ValueError(labelling.MISSING)
    texts = labelling.as_texts(labels, len(examples))
    found = pd.Series(labelling.numbers(texts[order].tolist(), known))
    # A rare label keeps all its examples.
    rows = found.groupby(found).cumcount().sort_values(kind="stable").index[:most].sort_values()
    shares = np.bincount(found, minlength=len(known)) / len(found)
    return examples[order[rows]], found[rows].to_numpy(), shares


@contextlib.contextmanager
def plain_errors() -> Iterator[None]:
    """Turns a check that failed inside the input pipeline into a `ValueError`."""
    try:
        yield
    except tf.errors.OpError as error:
        found = re.search(f"{BAD_DATA}(.*)", error.message)
        if found is None:
            raise
        raise ValueError(found[1].split("\\n")[0]) from None
