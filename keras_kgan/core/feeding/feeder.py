"""The batches that Keras's loops take: checked, in the networks' units, and all of one size."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from keras_kgan.core.feeding import intake, label_batches
from keras_kgan.core.feeding.label_batches import BAD_DATA
from keras_kgan.core.sampling import codecs, generation
from keras_kgan.core.sampling.adaptive import AdaptiveGenerator

_MIRRORED = tf.distribute.MirroredStrategy, tf.distribute.MultiWorkerMirroredStrategy


class Order(NamedTuple):
    """What decides which rows of an array are in which batch.

    Attributes:
        seed: Fixes the order of each pass.
        batches_done: Gives the number of the next batch. It is asked when that batch is read, since
            a callback may restore the model after `fit` has begun.
        group_size: Gives the size of each same-label group in a batch of some size.
    """

    seed: int
    batches_done: Callable[[], int]
    group_size: Callable[[int], int]


def codec_for(
    source: intake.Source, generator: keras.Model, value_range: Sequence[float] | None
) -> codecs.Codec:
    """The codec of a model's first data, if the generator's outputs can reach that data."""
    if isinstance(generator, AdaptiveGenerator):
        return source.units or generator.codec_for(source.many())
    shape, examples = source.shape, source.preview
    are_images = codecs.is_image_shape(shape) and (len(shape) == 3 or examples.dtype == np.uint8)
    found = source.units or codecs.infer(examples, value_range, are_images)
    generation.check_reach(generator, found, examples)
    return found


class Feeder(NamedTuple):
    """Makes batches of a source, for networks that see examples of `shape` through `units`."""

    source: intake.Source
    units: Any
    shape: tuple[int, ...]
    order: Order
    strategy: tf.distribute.Strategy

    def for_fit(
        self, batch_size: int | None, shuffle: bool, steps: int | None, steps_per_execution: int
    ) -> tuple[Any, int | None]:
        """The batches from where the model stands, and how many of them make an epoch."""
        size = self.source.batch_size(batch_size)
        dataset = self._batches(size, shuffle, self.order.batches_done)
        if steps is None and (in_epoch := self.source.epoch(size)):
            # Keras runs whole executions, so an epoch is rounded up to one.
            steps = in_epoch + -in_epoch % steps_per_execution
        elif steps and dataset.cardinality() == tf.data.UNKNOWN_CARDINALITY:
            # Keras would find the end of such a data set only by an epoch without updates.
            dataset = dataset.repeat()
        return self._distributed(dataset), steps

    def as_one_batch(self) -> Any:
        size = self.source.batch_size(self.source.rows)
        return self._distributed(self._batches(size, shuffle=False).take(1))

    def for_evaluate(self, batch_size: int | None) -> Any:
        """One pass over the data."""
        size = self.source.batch_size(batch_size)
        if self.source.is_whole:
            # Rows repeated to fill a batch would bias the estimate.
            replicas, rows = self.strategy.num_replicas_in_sync, len(self.source.preview)
            size = self.source.batch_size(min(size, max(rows - rows % replicas, replicas)))
        return self._distributed(self._batches(size, True).take(self.source.epoch(size) or -1))

    def _batches(self, size: int, shuffle: bool, start: Any = 0) -> tf.data.Dataset:
        """Float32 batches, with labels as numbers. Their values are checked as they pass."""
        self.units.check(self.source.preview)
        limit, fault = self.units.limit()

        def converted(batch: tf.Tensor, texts: tf.Tensor | None = None) -> Any:
            values = tf.reshape(self.units.encode(batch), [size, *self.shape])
            tf.Assert(tf.reduce_all(tf.abs(values) <= limit), [f"{BAD_DATA}A value is {fault}\n"])
            if texts is None:
                return values
            return values, label_batches.numbers_in_graph(texts, self.units.numbers())

        seed = self.order.seed if shuffle else None
        return self.source.batches(size, seed, start, self.order.group_size(size)).map(converted)

    def _distributed(self, batches: tf.data.Dataset) -> Any:
        """Each replica's rows of each global batch, with static shapes.

        Left to Keras, a worker might get other files or batches, and not its part of the same one.
        """
        size = tf.nest.flatten(batches.element_spec)[0].shape[0]
        replicas = self.strategy.num_replicas_in_sync
        check_divides(size, replicas)
        if replicas == 1 and not isinstance(self.strategy, _MIRRORED):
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
        return self.strategy.distribute_datasets_from_function(for_worker, options)


def check_divides(size: int, replicas: int) -> None:
    """Refuses a batch size that would give replicas unequal parts."""
    if size % replicas:
        raise ValueError(
            f"A batch of {size} does not divide among {replicas} replicas. "
            f"Use a `batch_size` such as {size + -size % replicas}."
        )
