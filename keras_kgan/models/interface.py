"""`compile`, `fit` and `evaluate` for a model that has two optimisers and no labels."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_kgan import noise, replicas
from keras_kgan._config import serialize
from keras_kgan.data import intake
from keras_kgan.kernels import discrepancy
from keras_kgan.kernels.base import as_rows
from keras_kgan.layers.lipschitz import all_layers
from keras_kgan.models import execution
from keras_kgan.models.averaged import AveragedModel
from keras_kgan.models.logs import ReplicatedMean, StopOnNaN
from keras_kgan.networks import inspection
from keras_kgan.sampling import generation, units


class GenerativeModel(AveragedModel):
    """The part of `GAN` that meets Keras's training API."""

    _default_adam = (1e-3, 0.5, 0.99)
    train_function: Any
    test_function: Any

    def __init__(self, generator: keras.Model, **kwargs: Any) -> None:
        super().__init__(generator, **kwargs)
        self._generator_log = ReplicatedMean("loss")
        self._critic_log = ReplicatedMean("critic_loss")

    def _critic_weights(self) -> list[keras.Variable]:
        generator = {id(weight) for weight in self.generator.weights}
        return [weight for weight in self.trainable_weights if id(weight) not in generator]

    @property
    def metrics(self) -> list[keras.Metric]:
        return [self._generator_log, self._critic_log][: 2 if self._critic_weights() else 1]

    def compile(
        self,
        generator_optimizer: keras.Optimizer | str | None = None,
        critic_optimizer: keras.Optimizer | str | None = None,
        *,
        steps_per_execution: int = 1,
        jit_compile: bool | str = "auto",
        run_eagerly: bool = False,
    ) -> None:
        """Sets the optimisers. With no arguments it gives settings that learn.

        Args:
            generator_optimizer: The default is Adam. It is also `model.optimizer`.
            critic_optimizer: The default is one like the generator's that follows its learning
                rate, so `LearningRateScheduler` and `ReduceLROnPlateau` drive both.
            steps_per_execution: Batches in one call. Small networks gain much from 50 or so.
            jit_compile: Whether XLA compiles the whole step. `"auto"` does so on one device,
                except for convolutions on a CPU. Kernels are compiled either way.
            run_eagerly: Runs the step as plain Python, for debugging.
        """
        with self.distribute_strategy.scope():
            generator = keras.optimizers.get(
                generator_optimizer or keras.optimizers.Adam(*self._default_adam)
            )
            inner = _unscaled(generator)
            critic = keras.optimizers.get(
                critic_optimizer or type(inner).from_config(inner.get_config())
            )
            if critic is generator:
                raise ValueError("The generator and the critic each need their own optimiser.")
            self._execution = {"jit_compile": jit_compile, "run_eagerly": run_eagerly}
            if jit_compile == "auto":
                jit_compile = not run_eagerly and self._gains_from_xla()
            super().compile(
                self._loss_scaled(generator),
                steps_per_execution=steps_per_execution,
                jit_compile=jit_compile,
                run_eagerly=run_eagerly,
            )
            # Keras's tracker is summed over replicas when saved; `_generator_log` is in its place.
            self._loss_tracker = None
            self.critic_optimizer = self._loss_scaled(critic)
            for optimizer, weights in (
                (self.optimizer, self.generator.trainable_weights),
                (self.critic_optimizer, self._critic_weights()),
            ):
                if weights and not optimizer.built:
                    optimizer.build(weights)
        self._shares_learning_rate = critic_optimizer is None
        if self.distribute_strategy.num_replicas_in_sync > 1:
            inspection.warn_of_unequal_replicas(self, [inner, _unscaled(critic)])

    def _gains_from_xla(self) -> bool:
        layers = all_layers(self)
        convolves = any(len(weight.shape) > 2 for weight in self.trainable_weights)
        return (
            self._distribute_strategy is None
            and all(layer.supports_jit for layer in layers)
            and (not convolves or bool(tf.config.list_logical_devices("GPU")))
        )

    def _loss_scaled(self, optimizer: keras.Optimizer) -> keras.Optimizer:
        half = any(layer.compute_dtype == "float16" for layer in all_layers(self))
        if half and not isinstance(optimizer, keras.optimizers.LossScaleOptimizer):
            return keras.optimizers.LossScaleOptimizer(optimizer)
        return optimizer

    def _share_learning_rate(self) -> None:
        rate = _unscaled(self.critic_optimizer).learning_rate
        if self._shares_learning_rate and isinstance(rate, keras.Variable):
            rate.assign(_unscaled(self.optimizer).learning_rate)

    def get_compile_config(self) -> dict[str, Any]:
        if not self.compiled:
            return {}
        optimizers = {
            "generator_optimizer": self.optimizer,
            "critic_optimizer": self.critic_optimizer,
        }
        return serialize(optimizers) | {
            "shares_learning_rate": self._shares_learning_rate,
            "steps_per_execution": self.steps_per_execution,
            **self._execution,
        }

    def compile_from_config(self, config: dict[str, Any]) -> None:
        config = keras.saving.deserialize_keras_object(config)
        shares_learning_rate = config.pop("shares_learning_rate")
        self.compile(**config)
        self._shares_learning_rate = shares_learning_rate

    def fit(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        epochs: int = 1,
        verbose: Any = "auto",
        callbacks: Any = None,
        validation_split: float = 0.0,
        validation_data: Any = None,
        shuffle: bool = True,
        **kwargs: Any,
    ) -> keras.callbacks.History:
        """Trains as `keras.Model.fit` does. `loss` is the generator's; `val_loss` is `evaluate`'s.

        `x` is an array, a table, what `read_images` gives, a `tf.data.Dataset`, a `PyDataset` or an
        iterator, batched or not. Of `(example, label)` pairs and dicts only the examples are used,
        and `y` is ignored.
        `batch_size` defaults to the data set's own, or else to 64.

        Raises:
            FloatingPointError: If a loss turns NaN and no `TerminateOnNaN` was given.
        """
        self._assert_compile_called("fit")
        for name in ("sample_weight", "class_weight"):
            if kwargs.get(name) is not None:
                raise ValueError(f"A GAN takes no `{name}`: its loss is not a sum over examples.")
        source = intake.Source(x, self.example_shape, self._units)
        if validation_split and validation_data is None:
            source, validation_data = source.split(validation_split)
        dataset = self._admit(source, batch_size, shuffle, start=int(self._batches.numpy()))
        if kwargs.get("steps_per_epoch") is None and source.rows is not None:
            # Keras runs whole executions, so an epoch is rounded up to one.
            batches = -(-source.rows // dataset.element_spec.shape[0])
            kwargs["steps_per_epoch"] = batches + -batches % self.steps_per_execution
        elif kwargs.get("steps_per_epoch") and dataset.cardinality() == tf.data.UNKNOWN_CARDINALITY:
            # Keras would find the end of such a data set only by an epoch without updates.
            dataset = dataset.repeat()
        if validation_data is not None:
            size = kwargs.pop("validation_batch_size", None) or batch_size
            validation_data = self._admit_for_test(validation_data, size)
        if not isinstance(callbacks, keras.callbacks.CallbackList):
            callbacks = keras.tree.flatten(callbacks or [])
            if not any(isinstance(each, keras.callbacks.TerminateOnNaN) for each in callbacks):
                callbacks = [StopOnNaN(), *callbacks]
        with intake.plain_errors():
            return super().fit(
                intake.distributed(dataset, self.distribute_strategy),
                epochs=epochs,
                verbose=verbose,
                callbacks=callbacks,
                validation_data=validation_data,
                shuffle=False,
                **kwargs,
            )

    def evaluate(
        self, x: Any = None, y: Any = None, batch_size: int | None = None, *args: Any, **kwargs: Any
    ) -> Any:
        """The unbiased squared MMD between `x` and the averaged generator, averaged over batches.

        The kernel and the noise are fixed, so the values from one data set can be compared.
        """
        self._assert_compile_called("evaluate")
        if not kwargs.get("_use_cached_eval_dataset"):
            x = self._admit_for_test(x, batch_size)
        self._current_snapshot()
        with intake.plain_errors():
            return super().evaluate(x, None, None, *args, **kwargs)

    def train_on_batch(self, x: Any, y: Any = None, return_dict: bool = False) -> Any:
        """Learns from one batch, and returns the logs."""
        self._assert_compile_called("train_on_batch")
        source = intake.Source(x, self.example_shape, self._units)
        dataset = self._admit(source, source.rows, shuffle=False)
        self.make_train_function()
        self.reset_metrics()
        batches = intake.distributed(dataset.take(1), self.distribute_strategy)
        logs = {name: float(log) for name, log in self.train_function(iter(batches)).items()}
        return logs if return_dict else self._flatten_metrics_in_order(logs)

    def test_on_batch(self, x: Any, y: Any = None, return_dict: bool = False) -> Any:
        """`evaluate` on one batch."""
        rows = intake.Source(x, self.example_shape, self._units).rows
        return self.evaluate(x, batch_size=rows, verbose=0, return_dict=return_dict)

    def test_step(self, data: tf.Tensor) -> execution.Logs:
        assert self._snapshot is not None
        seed = noise.derive(~self.seed, tf.cast(self._generator_log.count, tf.int64))
        made = generation.outputs(self._snapshot.generator, self._latents(seed, data.shape[0]))
        real, made = (replicas.gather(as_rows(side)) for side in (data, made))
        self._generator_log.update_state(discrepancy.spread_scaled(real, made))
        return {"loss": self._generator_log.result()}

    def make_train_function(self, force: bool = False) -> None:
        if force or self.train_function is None:
            names = [metric.name for metric in self.metrics]
            self.train_function = execution.over_batches(self, self.train_step, names)

    def make_test_function(self, force: bool = False) -> None:
        if force or self.test_function is None:
            self.test_function = execution.over_batches(self, self.test_step, ["loss"])

    def _maybe_symbolic_build(self, **kwargs: Any) -> None:
        """Does nothing: all is built, and Keras's way would call the generator on real data."""

    def _admit(
        self, source: intake.Source, batch_size: int | None, shuffle: bool, start: int = 0
    ) -> tf.data.Dataset:
        """Checks the data, fixes the units if they are new, and gives equal float32 batches."""
        examples = source.preview
        if self._units is None:
            images = units.is_image_shape(self.example_shape) and (
                len(self.example_shape) == 3 or examples.dtype == np.uint8
            )
            found = source.units or units.infer(examples, self.value_range, images)
            generation.check_reach(self.generator, found, examples)
            self._units = found
        intake.check_units(examples, self._units)
        dataset = source.batches(
            source.batch_size(batch_size), self.seed if shuffle else None, start
        )
        return intake.for_networks(dataset, self._units, self.example_shape)

    def _admit_for_test(self, x: Any, batch_size: int | None) -> tf.data.Dataset:
        source = intake.Source(x, self.example_shape, self._units)
        batch_size = source.batch_size(batch_size)
        if source.is_whole:
            # Rows repeated to fill a batch would bias the estimate.
            count, rows = self.distribute_strategy.num_replicas_in_sync, len(source.preview)
            batch_size = min(batch_size, max(rows - rows % count, count))
        dataset = self._admit(source, batch_size, shuffle=True)
        if source.rows is not None:
            dataset = dataset.take(-(-source.rows // dataset.element_spec.shape[0]))
        return intake.distributed(dataset, self.distribute_strategy)


def _unscaled(optimizer: keras.Optimizer) -> keras.Optimizer:
    return getattr(optimizer, "inner_optimizer", optimizer)
