"""How a model takes in data: checked, in its units, and in equal batches for each replica."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import keras
import numpy as np
import tensorflow as tf

from keras_kgan.data import intake, label_batches, labelling
from keras_kgan.layers import label_inputs, prior
from keras_kgan.models.logs import BeforeTraining
from keras_kgan.sampling import generation, inspection, labelled, units

if TYPE_CHECKING:
    from keras_kgan.models.base import GAN

_ADAPTED_EXAMPLES = 256


class Feeding:
    """Turns what `fit` and `evaluate` are given into what Keras's loops take."""

    def __init__(self, model: "GAN") -> None:
        self._model = model

    def source(self, x: Any) -> intake.Source:
        return intake.Source(x, self._model.example_shape, self._model.units)

    def labelled_source(self, x: Any, y: Any) -> intake.Source:
        """The data to learn from, with its labels if the model reads them."""
        model = self._model
        source = intake.Source(x, model.example_shape, model.units, y, model.reads_labels)
        mixture = (prior.parts(model.generator) or [None])[0]
        # Without a first stage, nothing else would give each label a Gaussian of its own.
        is_blank = mixture and mixture.labels and not (model.first_stage or mixture.is_fitted())
        if is_blank and not model.reads_labels:
            raise ValueError(
                f"A {type(model).__name__} learns a `residual_generator`'s labels only with a "
                "`first_stage`. Give it one, or use MMDGAN or OKGAN."
            )
        takes_label = any(map(label_inputs.takes_label, (model.generator, model.encoder)))
        is_shifted = model.reads_labels and model.first_stage is not None
        if source.labels is None and (is_blank or takes_label or is_shifted):
            raise ValueError(labelling.MISSING)
        if mixture and is_blank:
            numbers = labelling.numbers(source.every_label(), mixture.labels)
            mixture.separate(np.bincount(numbers, minlength=len(mixture.labels)) / len(numbers))
        return source

    def with_labels(
        self, found: units.Units, labels: Iterable[str] | None, of_prior: Sequence[str]
    ) -> units.Units:
        """The data's units as the model's generator needs them."""
        model = self._model
        if not label_inputs.takes_label(model.generator):
            return labelled.for_prior(found, of_prior)
        if not isinstance(found, labelled.Conditional):
            if labels is None:
                raise ValueError(labelling.MISSING)
            found = labelled.conditional(found, *label_batches.numbering(labels))
        inspection.check_label_count(model.generator, len(found.labels), "generator")
        inspection.check_label_count(model.encoder, len(found.labels), "encoder")
        return found

    def fix_units(self, source: intake.Source) -> None:
        """Gives the model this data's units, unless it has its own."""
        model = self._model
        if model.units is None:
            is_counted = source.labels is not None and label_inputs.takes_label(model.generator)
            model.adopt(self._units_of(source), source.every_label() if is_counted else None)

    def adapting_callbacks(self, x: Any) -> list[keras.callbacks.Callback]:
        """What shows real examples to an encoder that needs their statistics, and has none yet."""
        model, encoder = self._model, self._model.encoder
        if encoder is None or not hasattr(encoder, "is_adapted") or encoder.is_adapted.numpy():
            return []
        some = labelling.some_of_each(x, None, (), model.example_shape, _ADAPTED_EXAMPLES)[0]

        def adapt() -> None:
            assert model.units is not None
            encoder.adapt(tf.reshape(model.units.encode(some), [-1, *model.example_shape]))

        return [BeforeTraining(adapt)]

    def for_fit(
        self, source: intake.Source, batch_size: int | None, shuffle: bool, steps: int | None
    ) -> tuple[Any, int | None]:
        """The batches from where the model stands, and how many of them make an epoch."""
        dataset = self._batches(source, batch_size, shuffle, self._model.batches_done)
        in_epoch = source.epoch(source.batch_size(batch_size))
        if steps is None and in_epoch:
            # Keras runs whole executions, so an epoch is rounded up to one.
            steps = in_epoch + -in_epoch % self._model.steps_per_execution
        elif steps and dataset.cardinality() == tf.data.UNKNOWN_CARDINALITY:
            # Keras would find the end of such a data set only by an epoch without updates.
            dataset = dataset.repeat()
        return self._distributed(dataset), steps

    def as_one_batch(self, source: intake.Source) -> Any:
        return self._distributed(self._batches(source, source.rows, shuffle=False).take(1))

    def for_evaluate(self, source: intake.Source, batch_size: int | None) -> Any:
        """One pass over the data."""
        batch_size = source.batch_size(batch_size)
        if source.is_whole:
            # Rows repeated to fill a batch would bias the estimate.
            count, rows = self._model.distribute_strategy.num_replicas_in_sync, len(source.preview)
            batch_size = min(batch_size, max(rows - rows % count, count))
        dataset = self._batches(source, batch_size, shuffle=True)
        return self._distributed(dataset.take(source.epoch(batch_size) or -1))

    def _batches(
        self, source: intake.Source, batch_size: int | None, shuffle: bool, start: int = 0
    ) -> tf.data.Dataset:
        """Checks the data, fixes the units if they are new, and gives equal float32 batches."""
        model = self._model
        self.fix_units(source)
        assert model.units is not None
        model.units.check(source.preview)
        seed = model.seed if shuffle else None
        size = source.batch_size(batch_size)
        dataset = source.batches(size, seed, start, model.label_run(size))
        return intake.for_networks(dataset, model.units, model.example_shape)

    def _units_of(self, source: intake.Source) -> units.Units:
        shape, examples = self._model.example_shape, source.preview
        images = units.is_image_shape(shape) and (len(shape) == 3 or examples.dtype == np.uint8)
        found = source.units or units.infer(examples, self._model.value_range, images)
        generation.check_reach(self._model.generator, found, examples)
        return found

    def _distributed(self, dataset: tf.data.Dataset) -> Any:
        return intake.distributed(dataset, self._model.distribute_strategy)
