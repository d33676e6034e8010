"""The door of `fit`: from whatever Keras users pass to equal batches in the networks' units."""

import contextlib
import itertools
import re
from collections.abc import Iterator, Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_kgan import _checks
from keras_kgan.data import stream
from keras_kgan.data.images import Images
from keras_kgan.sampling.units import Units
from keras_kgan.tables import rows

_DEFAULT_BATCH = 64
MAX_BATCH = 65_536
_PREVIEW_ROWS = 512
_MIRRORED = tf.distribute.MirroredStrategy, tf.distribute.MultiWorkerMirroredStrategy
_PEEK = 16
_MARK = "Bad data: "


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


def _is_numeric(part: Any) -> bool:
    dtype = part.dtype.as_numpy_dtype if tf.is_tensor(part) else np.asarray(part).dtype
    return np.dtype(dtype).kind in "biuf"


def _from_python(x: Any) -> tf.data.Dataset:
    """A `PyDataset` or an iterator as a data set of its examples."""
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
            raise ValueError(f"{_MARK}The iterator is spent. Pass an array or a tf.data.Dataset.")
        yield from x

    def of_sequence() -> Iterator[Any]:
        yield from (x[index] for index in itertools.islice(itertools.count(), x.num_batches))
        x.on_epoch_end()

    elements = of_iterator if isinstance(x, Iterator) else of_sequence
    first = np.asarray(_examples_of(head[0]))
    return tf.data.Dataset.from_generator(
        lambda: map(_examples_of, elements()),
        output_signature=tf.TensorSpec((None, *first.shape[1:]), first.dtype),
    )


class Source:
    """A user's data, checked against the shape that the generator makes.

    Attributes:
        preview: All the examples of an array, or the first of a data set.
        rows: The number of examples, for an array.
        is_whole: Whether `preview` is all of the data.
        units: The model's units, or else those that a table brings.
    """

    def __init__(self, x: Any, shape: tuple[int, ...], units: Units | None) -> None:
        x, self._shape, self.units = rows.admitted(x, shape, units)
        self._dataset: tf.data.Dataset | None = None
        self.rows: int | None = None
        self.is_whole = True
        if x is None:
            raise ValueError("There is no data: `x` is None.")
        if isinstance(x, Mapping) and isinstance(x.get("train"), tf.data.Dataset):
            x = x["train"]  # What `tfds.load` gives when it is asked for no split.
        once = isinstance(x, Iterator)
        if once or isinstance(x, keras.utils.PyDataset):
            x = _from_python(x)
        if isinstance(x, tf.data.Dataset):
            self._read_dataset(x.map(lambda *element: _examples_of(element)), once)
        else:
            self._array = x if isinstance(x, Images) else np.asarray(_examples_of(x))
            self._check_shape(self._array.shape[1:])
            self.rows = len(self._array)
            self.preview = self._array[: _PREVIEW_ROWS if isinstance(x, Images) else None]
            self.is_whole = len(self.preview) == self.rows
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

    def _read_dataset(self, dataset: tf.data.Dataset, once: bool) -> None:
        head: list[np.ndarray] = []
        for element in dataset.take(_PEEK if once else _PREVIEW_ROWS).as_numpy_iterator():
            element = np.asarray(element)
            if not head:
                unknown_length = dataset.element_spec.shape[:1].as_list() == [None]
                self._batched = element.ndim > 0 and self._fits(element.shape[1:])
                if not self._batched:
                    self._batched = unknown_length and not self._fits(element.shape)
            head.append(element if self._batched else element[None])
            self._check_shape(head[-1].shape[1:])
            if sum(map(len, head)) >= _PREVIEW_ROWS:
                break
        if not head:
            raise ValueError(
                "The data set is empty. If it is smaller than a batch, leave out `drop_remainder`."
            )
        self.is_whole = not once and sum(map(len, head)) < _PREVIEW_ROWS
        self._dataset, self._own_batch, self.preview = dataset, len(head[0]), np.concatenate(head)

    def split(self, share: float) -> tuple["Source", np.ndarray]:
        """The first rows as a source, and the last `share` of them."""
        if self.rows is None:
            raise ValueError("`validation_split` needs an array. Pass `validation_data` instead.")
        cut = int(self.rows * (1 - _checks.number("validation_split", share, 0, 1)))
        return Source(self._array[:cut], self._shape, self.units), self._array[cut:]

    def batch_size(self, asked: int | None) -> int:
        """The size asked for, or else the data set's own, or else the default."""
        if asked is not None:
            return _checks.whole("batch_size", asked, 2, MAX_BATCH)
        batched = self._dataset is not None and self._own_batch > 1
        return self._own_batch if batched else _DEFAULT_BATCH

    def epoch(self, size: int) -> int | None:
        """How many batches hold all the rows of an array."""
        return None if self.rows is None else -(-self.rows // size)

    def batches(self, size: int, seed: int | None, start: int) -> tf.data.Dataset:
        """Batches of one size. An array's are endless; a data set's keep its order and its end."""
        if self._dataset is None:
            return stream.batches(self._array, size, seed, start)
        dataset = self._dataset
        if not self._batched:
            dataset = dataset.batch(size)
        elif size != self._own_batch or dataset.cardinality() == tf.data.UNKNOWN_CARDINALITY:
            dataset = dataset.rebatch(size)
        # A short last batch is filled with the first rows. Dropping it would hide some rows from
        # every epoch, and an MMD of one row is not defined.
        filler = np.resize(self.preview, (size, *self.preview.shape[1:]))

        def filled(batch: tf.Tensor) -> tf.Tensor:
            message = f"{_MARK}A batch is larger than the first. Give `fit` a `batch_size`."
            tf.debugging.assert_less_equal(tf.shape(batch)[0], size, message + "\n")
            return tf.ensure_shape(tf.concat([batch, filler], axis=0)[:size], filler.shape)

        return dataset.map(filled)


def for_networks(batches: tf.data.Dataset, units: Units, shape: tuple[int, ...]) -> tf.data.Dataset:
    """Batches in the networks' units and shape, each checked as it passes."""
    limit, fault = units.limit()

    def converted(batch: tf.Tensor) -> tf.Tensor:
        values = tf.reshape(units.encode(batch), [batch.shape[0], *shape])
        tf.Assert(tf.reduce_all(tf.abs(values) <= limit), [f"{_MARK}A value is {fault}\n"])
        return values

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
    size, *shape = batches.element_spec.shape
    replicas = strategy.num_replicas_in_sync
    check_divides(size, replicas)
    if replicas == 1 and not isinstance(strategy, _MIRRORED):
        return batches

    def for_worker(context: tf.distribute.InputContext) -> tf.data.Dataset:
        layout = [context.num_input_pipelines, -1, size // replicas, *shape]
        return batches.map(lambda b: tf.reshape(b, layout)[context.input_pipeline_id]).unbatch()

    # Fetching ahead to the devices would start a background thread: see `stream.batches`.
    options = tf.distribute.InputOptions(experimental_fetch_to_device=False)
    return strategy.distribute_datasets_from_function(for_worker, options)


@contextlib.contextmanager
def plain_errors() -> Iterator[None]:
    """Turns a check that failed inside the input pipeline into a `ValueError`."""
    try:
        yield
    except tf.errors.OpError as error:
        found = re.search(f"{_MARK}(.*)", error.message)
        if found is None:
            raise
        raise ValueError(found[1].split("\\n")[0]) from None
