"""The door of `fit`: from whatever Keras users pass to equal batches in the networks' units."""

import contextlib
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_kgan import _checks
from keras_kgan.data import label_batches, labelling, stream
from keras_kgan.data.images import Images
from keras_kgan.data.label_batches import BAD_DATA
from keras_kgan.sampling.labelled import WithLabels
from keras_kgan.sampling.units import Units
from keras_kgan.tables import rows

_DEFAULT_BATCH = 64
MAX_BATCH = 65_536
_PREVIEW_ROWS = 512
_MIRRORED = tf.distribute.MirroredStrategy, tf.distribute.MultiWorkerMirroredStrategy
_PEEK = 16
_MOST_SCANNED = 100_000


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
    labels = labelling.pair_of(element)[1] if with_labels else None
    return (_examples_of(element),) if labels is None else (_examples_of(element), labels)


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
        units: Units | None,
        y: Any = None,
        with_labels: bool = False,
    ) -> None:
        self.labels: np.ndarray | None = None
        x, self._shape, self.units = rows.admitted(x, shape, units)
        self._dataset: tf.data.Dataset | None = None
        self.rows: int | None = None
        self.is_whole = True
        if x is None:
            raise ValueError("There is no data: `x` is None.")
        if isinstance(x, Mapping) and isinstance(x.get("train"), tf.data.Dataset):
            x = x["train"]  # What `tfds.load` gives when it is asked for no split.
        self._once = isinstance(x, Iterator)
        if self._once or isinstance(x, keras.utils.PyDataset):
            x = _from_python(x, with_labels)
        if isinstance(x, tf.data.Dataset):
            if with_labels and y is not None:
                raise ValueError("`y` goes with an array. A data set gives (example, label) pairs.")
            self._read_dataset(x.map(lambda *element: _parts_of(element, with_labels)))
        else:
            self._array = x if isinstance(x, Images) else np.asarray(_examples_of(x))
            self._check_shape(self._array.shape[1:])
            self.rows = len(self._array)
            self.preview = self._array[: _PREVIEW_ROWS if isinstance(x, Images) else None]
            self.is_whole = len(self.preview) == self.rows
            labels = labelling.gathered(x, shape)[1] if with_labels and y is None else y
            if with_labels and labels is not None:
                self.labels = labelling.as_texts(labels, self.rows)
        _checks.array(self.preview, "The data")
        if len(self.preview) < 2:
            raise ValueError(f"Training needs at least 2 examples, but has {len(self.preview)}.")

    def _fits(self, shape: Any) -> bool:
        return tuple(shape) == self._shape or _squeezed(shape) == _squeezed(self._shape)

    def _check_shape(self, shape: Any) -> None:
        if not self._fits(shape):
            raise ValueError(
                f"The generator makes examples of shape {self._shape}, but the data's have the "
                f"shape {tuple(shape)}. Resize the data, or change the generator."
            )

    def _read_dataset(self, dataset: tf.data.Dataset) -> None:
        head: list[np.ndarray] = []
        labels: list[Any] = []
        for element, *label in dataset.take(
            _PEEK if self._once else _PREVIEW_ROWS
        ).as_numpy_iterator():
            element = np.asarray(element)
            if not head:
                unknown_length = dataset.element_spec[0].shape[:1].as_list() == [None]
                self._batched = element.ndim > 0 and self._fits(element.shape[1:])
                if not self._batched:
                    self._batched = unknown_length and not self._fits(element.shape)
            head.append(element if self._batched else element[None])
            labels += [each if self._batched else [each] for each in label]
            self._check_shape(head[-1].shape[1:])
            if sum(map(len, head)) >= _PREVIEW_ROWS:
                break
        if not head:
            raise ValueError(
                "The data set is empty. If it is smaller than a batch, leave out `drop_remainder`."
            )
        self.is_whole = not self._once and sum(map(len, head)) < _PREVIEW_ROWS
        self._dataset, self._own_batch, self.preview = dataset, len(head[0]), np.concatenate(head)
        if labels:
            self.labels = labelling.as_texts(np.concatenate(labels), len(self.preview))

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
        first = Source(self._array[:cut], self._shape, self.units, labels, labels is not None)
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

    def batches(self, size: int, seed: int | None, start: int, run: int) -> tf.data.Dataset:
        """Batches of one size. An array's are endless; a data set's keep its order and its end.

        With labels they are `(examples, texts)`, and unless `seed` is `None`, `run` rows in turn
        have one label.
        """
        if self._dataset is None:
            return stream.batches(self._array, size, seed, start, self.labels, run)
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
        if seed is not None and not label_batches.are_runs(self.labels, run):
            dataset = label_batches.regrouped(dataset.unbatch(), run).batch(size)
        first_labels = np.resize(self.labels[: len(self.preview)], size).tolist()
        return dataset.map(lambda x, texts: (filled(x, filler), filled(texts, first_labels)))


def for_networks(batches: tf.data.Dataset, units: Units, shape: tuple[int, ...]) -> tf.data.Dataset:
    """Batches in the networks' units and shape, with labels as numbers, checked as they pass."""
    limit, fault = units.limit()

    def converted(batch: tf.Tensor, texts: tf.Tensor | None = None) -> Any:
        values = tf.reshape(units.encode(batch), [batch.shape[0], *shape])
        tf.Assert(tf.reduce_all(tf.abs(values) <= limit), [f"{BAD_DATA}A value is {fault}\n"])
        if texts is None:
            return values
        assert isinstance(units, WithLabels)
        return values, label_batches.numbers_in_graph(texts, units.numbers())

    return batches.map(converted)


def check_divides(size: int, replicas: int) -> None:
    """Refuses a batch size that would give replicas unequal parts."""
    if size % replicas:
        raise ValueError(
            f"A batch of {size} does not divide among {replicas} replicas. "
            f"Use a `batch_size` such as {size + -size % replicas}."
        )


def distributed(batches: tf.data.Dataset, strategy: tf.distribute.Strategy) -> Any:
    """Each replica's rows of each global batch, with static shapes.

    Left to Keras, a worker might get other files or batches, and not its part of the same batch.
    """
    size = tf.nest.flatten(batches.element_spec)[0].shape[0]
    replicas = strategy.num_replicas_in_sync
    check_divides(size, replicas)
    if replicas == 1 and not isinstance(strategy, _MIRRORED):
        return batches

    def for_worker(context: tf.distribute.InputContext) -> tf.data.Dataset:
        def own_rows(part: tf.Tensor) -> tf.Tensor:
            layout = [context.num_input_pipelines, -1, size // replicas, *part.shape[1:]]
            return tf.reshape(part, layout)[context.input_pipeline_id]

        def of_batch(x: tf.Tensor, labels: tf.Tensor | None = None) -> Any:
            return own_rows(x) if labels is None else (own_rows(x), own_rows(labels))

        return batches.map(of_batch).unbatch()

    # Fetching ahead to the devices would start a background thread: see `stream.batches`.
    options = tf.distribute.InputOptions(experimental_fetch_to_device=False)
    return strategy.distribute_datasets_from_function(for_worker, options)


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
