"""What every model shares: Keras's training API, the averaged generator, samples and files."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import keras
import tensorflow as tf

from keras_kgan import _checks, _files, noise, replicas
from keras_kgan._config import Composite, serialize
from keras_kgan.core.feeding import feeder, intake
from keras_kgan.core.kernels import discrepancy
from keras_kgan.core.kernels.base import as_rows
from keras_kgan.core.layers import label_inputs
from keras_kgan.core.models import execution, optimizers, storing
from keras_kgan.core.models.average import Average
from keras_kgan.core.models.conditioning import Conditioning
from keras_kgan.core.models.logs import ReplicatedMean, with_nan_check
from keras_kgan.core.models.schedules import Schedule, Simultaneous, Update
from keras_kgan.core.sampling import generation, inspection
from keras_kgan.core.sampling.codecs import Codec
from keras_kgan.core.sampling.seeded import GeneratorSource


class GenerativeModel(Composite, keras.Model):
    """A generator that `fit` trains. A subclass says what it learns from a batch, in `learn_from`.

    Attributes:
        units: The `Codec` between the data's values and the networks'. The first `fit` fixes it.
        sampler_class: What `sampler` gives. The package puts `kgan.Sampler` here, which adds
            presets and exports.
    """

    sampler_class: ClassVar[Any] = GeneratorSource
    _default_adam = (1e-3, 0.5, 0.99)
    _undecayed: tuple[str, ...] = ()
    train_function: Any
    test_function: Any

    def __init__(
        self,
        generator: keras.Model,
        average: float,
        value_range: Sequence[float] | None,
        seed: int,
        **kwargs: Any,
    ) -> None:
        # Batches stay float32 under a mixed policy; each network casts for itself.
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.noise_size = inspection.noise_size(generator)
        self.example_shape = inspection.example_shape(generator)
        if not generator.trainable_weights:
            raise ValueError("The generator has no trainable weights.")
        self.generator, self.seed = generator, _checks.seed(seed)
        self.average = _checks.number("average", average, 0, 1 - 1e-6)
        self.value_range = _checks.value_range(value_range)
        self.units: Codec | None = None
        self.schedule: Schedule = Simultaneous()
        self.conditioning, self.first_stage_share = Conditioning.NONE, 0.0
        self._steps = self._add_state("steps", (), "int64")
        self._batches = self._add_state("batches", (), "int64")
        averages = [self._add_state("average", w.shape, w.dtype) for w in generator.weights]
        self._average = Average(generator, averages)
        self._generator_log = ReplicatedMean("loss")
        self.built = True

    def _add_state(self, name: str, shape: tuple[int, ...], dtype: str) -> keras.Variable:
        return self.add_weight(shape, "zeros", dtype, trainable=False, name=name)

    def learn_from(self, strategy: tf.distribute.Strategy, given: execution.Given) -> None:
        """Runs one batch's updates on all replicas, and calls `count_step` if they end a step."""
        raise NotImplementedError

    def prepare(self, x: Any, y: Any = None) -> None:
        """Computes what steps need of the data as a whole. `fit` does so through its callbacks."""

    def callbacks_for(self, x: Any, y: Any = None) -> list[keras.callbacks.Callback]:
        """What the method itself does between executions, when it is fitted to `x` and `y`."""
        return []

    @property
    def has_stalled(self) -> bool:
        """Whether the method's own score says that further training will not help."""
        return False

    def train_step(self, data: Any) -> execution.Logs:
        """Learns from one batch. All that is random follows from the seed and its number."""

        def on_all_replicas(strategy: tf.distribute.Strategy, real: Any, labels: Any) -> None:
            number = tf.identity(self._batches.value)
            seed = noise.derive(self.seed, number)
            self.learn_from(strategy, execution.Given(real, labels, seed))
            self._batches.assign(number + 1)

        real, labels = data if isinstance(data, tuple) else (data, None)
        execution.across_replicas(on_all_replicas, real, labels)
        return self.get_metrics_result()

    def count_step(self, strategy: tf.distribute.Strategy) -> None:
        """Counts a step, and brings the moving average of the generator up to it."""
        step = tf.identity(self._steps.value)
        self._steps.assign(step + 1)
        strategy.run(lambda done: self._average.update(self.average, done), args=(step,))

    def test_step(self, data: tf.Tensor) -> execution.Logs:
        seed = noise.derive(~self.seed, tf.cast(self._generator_log.count, tf.int64))
        inputs = generation.replicas_inputs(self.generator, self.units, seed, data.shape[0])
        generated = generation.outputs(self._average.copy, inputs)
        sides = (replicas.gather(as_rows(side)) for side in (data, generated))
        self._generator_log.update_state(discrepancy.spread_scaled(*sides))
        return {"loss": self._generator_log.result()}

    @property
    def metrics(self) -> list[keras.Metric]:
        return [self._generator_log]

    @property
    def step(self) -> int:
        """How many steps are done. A step is one round of critic and generator updates."""
        return int(self._steps.numpy())

    @property
    def batches_done(self) -> int:
        """How many batches those steps and the present one have taken."""
        return int(self._batches.numpy())

    def updates(self, steps: int, who: Update) -> int:
        """How often the optimiser of `who` is applied in a run of `steps`, and at least once."""
        return max(self.schedule.updates(steps - int(steps * self.first_stage_share), who), 1)

    def seek(self, step: int) -> None:
        """Goes on as if `step` steps were done."""
        self._steps.assign(step)
        self._batches.assign(self.schedule.batches(step))

    def state_variables(self) -> list[keras.Variable]:
        """All that a step may change: the weights, the optimisers' state and the logs."""
        of_optimizers = [v for optimizer in self.all_optimizers() for v in optimizer.variables]
        return [*self.variables, *of_optimizers, *self.metrics_variables]

    def all_optimizers(self) -> list[keras.Optimizer]:
        return [self.optimizer]

    def compile(
        self,
        generator_optimizer: keras.Optimizer | str | None = None,
        critic_optimizer: keras.Optimizer | str | None = None,
        *,
        steps_per_execution: int = 1,
        jit_compile: bool | str = "auto",
        run_eagerly: bool = False,
        optimizer: keras.Optimizer | str | None = None,
        **others: Any,
    ) -> None:
        """Sets the optimisers. With no arguments it gives settings that learn.

        Args:
            generator_optimizer: The default is Adam(1e-3, 0.5, 0.99) for the kernel GANs. It is
                also `model.optimizer`.
            critic_optimizer: The default is one like the generator's that follows its learning
                rate, so `LearningRateScheduler` and `ReduceLROnPlateau` drive both.
            steps_per_execution: Batches in one call. Small networks gain much from 50 or so.
            jit_compile: Whether XLA compiles the whole step. `"auto"` does so on one device,
                except for convolutions on a CPU. Kernels are compiled either way.
            run_eagerly: Runs the step as plain Python, for debugging.
            optimizer: Keras's name for `generator_optimizer`.
            **others: Keras's `loss` and `metrics` are refused, with what to do instead.
        """
        optimizers.refuse_keras_arguments(others)
        if optimizer is not None and generator_optimizer is not None:
            raise ValueError("`optimizer` is another name for `generator_optimizer`. Give one.")
        self._execution = {"jit_compile": jit_compile, "run_eagerly": run_eagerly}
        with self.distribute_strategy.scope():
            chosen = generator_optimizer or optimizer or keras.optimizers.Adam(*self._default_adam)
            if jit_compile == "auto":
                jit_compile = not run_eagerly and execution.gains_from_xla(self)
            super().compile(
                optimizers.with_loss_scaling(chosen, self),
                steps_per_execution=steps_per_execution,
                jit_compile=jit_compile,
                run_eagerly=run_eagerly,
            )
            # Keras's tracker is summed over replicas when saved; `_generator_log` is in its place.
            self._loss_tracker = None
            self._compile_critic(critic_optimizer)
            optimizers.build(self.optimizer, self.generator.trainable_weights, self._undecayed)
        if self.distribute_strategy.num_replicas_in_sync > 1:
            optimizers.warn_of_unequal_replicas(self, self.all_optimizers())

    def _compile_critic(self, optimizer: keras.Optimizer | str | None) -> None:
        """Makes the optimisers of all that learns beside the generator."""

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
        iterator, batched or not. Labels are `y`, or come in `(example, label)` pairs or dicts. A
        generator of `[noise, label]` gets whole labels below 1,000 as they are, and others numbered
        in sorted order. For a `residual_generator`, each is one of its names or a name's number.
        A generator that takes no label leaves them aside.
        `batch_size` defaults to the data set's own, or else to 64.

        Raises:
            FloatingPointError: If a loss turns NaN and no `TerminateOnNaN` was given.
        """
        self._check_compiled("fit")
        for name in ("sample_weight", "class_weight"):
            if kwargs.get(name) is not None:
                raise ValueError(f"A GAN takes no `{name}`: its loss is not a sum over examples.")
        source = self._training_source(x, y)
        if validation_split and validation_data is None:
            source, validation_data = source.split(validation_split)
        batches, kwargs["steps_per_epoch"] = self._feeder(source).for_fit(
            batch_size, shuffle, kwargs.get("steps_per_epoch"), self.steps_per_execution
        )
        if validation_data is not None:
            size = kwargs.pop("validation_batch_size", None) or batch_size
            validation_data = self._feeder(self._source(validation_data)).for_evaluate(size)
        callbacks = with_nan_check(callbacks, lambda: self.callbacks_for(x, y))
        kwargs |= {"epochs": epochs, "verbose": verbose, "validation_data": validation_data}
        with intake.plain_errors():
            self._inspect(source)
            history = super().fit(batches, callbacks=callbacks, shuffle=False, **kwargs)
        self._inspect(source)
        return history

    def _inspect(self, source: intake.Source) -> None:
        """Looks for what would keep the model from learning, before `fit` and after it."""

    def evaluate(
        self, x: Any = None, y: Any = None, batch_size: int | None = None, *args: Any, **kwargs: Any
    ) -> Any:
        """The unbiased squared MMD between `x` and the averaged generator, averaged over batches.

        The kernel and the noise are fixed, so the values from one data set can be compared.
        """
        self._check_compiled("evaluate")
        if self.units is None and label_inputs.takes_label(self.generator):
            self._feeder(self._training_source(x, y))
        if not kwargs.get("_use_cached_eval_dataset"):
            x = self._feeder(self._source(x)).for_evaluate(batch_size)
        self.averaged_generator()
        with intake.plain_errors():
            return super().evaluate(x, None, None, *args, **kwargs)

    def train_on_batch(self, x: Any, y: Any = None, return_dict: bool = False) -> Any:
        """Learns from one batch, and returns the logs."""
        self._check_compiled("train_on_batch")
        batches = self._feeder(self._training_source(x, y)).as_one_batch()
        self.prepare(x, y)
        self.make_train_function()
        self.reset_metrics()
        logs = {name: float(log) for name, log in self.train_function(iter(batches)).items()}
        listed = [logs[metric.name] for metric in self.metrics]
        return logs if return_dict else listed if len(listed) > 1 else listed[0]

    def test_on_batch(self, x: Any, y: Any = None, return_dict: bool = False) -> Any:
        """`evaluate` on one batch."""
        return self.evaluate(x, y, self._source(x).rows, verbose=0, return_dict=return_dict)

    def make_train_function(self, force: bool = False) -> None:
        if force or self.train_function is None:
            names = [metric.name for metric in self.metrics]
            self.train_function = execution.over_batches(self, self.train_step, names)

    def make_test_function(self, force: bool = False) -> None:
        if force or self.test_function is None:
            self.test_function = execution.over_batches(self, self.test_step, ["loss"])

    def _check_compiled(self, method: str) -> None:
        if not self.compiled:
            raise ValueError(f"You must call `compile()` before `{method}()`.")

    def _maybe_symbolic_build(self, **kwargs: Any) -> None:
        """Does nothing: all is built, and Keras's way would call the generator on real data."""

    def _source(self, x: Any) -> intake.Source:
        return intake.Source(x, self.example_shape, self.units)

    def _training_source(self, x: Any, y: Any) -> intake.Source:
        return self._source(x)

    def _feeder(self, source: intake.Source) -> feeder.Feeder:
        """The batches of this data. If the model has no units yet, it takes the data's."""
        if self.units is None:
            counts_labels = source.labels is not None and label_inputs.takes_label(self.generator)
            found = feeder.codec_for(source, self.generator, self.value_range)
            self.adopt(found, source.every_label() if counts_labels else None)
        order = feeder.Order(self.seed, lambda: self.batches_done, self.conditioning.group_size)
        return feeder.Feeder(
            source, self.units, self.example_shape, order, self.distribute_strategy
        )

    def adopt(self, found: Codec, labels: Iterable[str] | None = None) -> None:
        """Takes the data's units, unless the model has its own."""
        self.units = self.units or found

    def call(self, latents: tf.Tensor, training: bool = False) -> tf.Tensor:
        """The generator's output as it stands: not averaged, and in the networks' units."""
        return self.generator(latents, training=training)

    def averaged_generator(self) -> keras.Model:
        """The copy of the generator that samples come from, brought up to date."""
        return self._average.refresh(self.step > 0, self.units)

    def sample(
        self,
        n: int,
        seed: int = 0,
        where: Any = None,
        truncation: float = 1.0,
        length: int | None = None,
    ) -> Any:
        """`n` samples of the averaged generator, in the data's own units."""
        return self.live_sampler().sample(n, seed, where, truncation, length)

    def sampler(self) -> Any:
        """A `Sampler` of a copy of the averaged generator, which training leaves as it is."""
        live, generator = self.live_sampler(), inspection.copy(self.generator)
        generator.set_weights(live.generator.get_weights())
        about = {"method": type(self).__name__, "step": self.step}
        return self.sampler_class(generator, live.units, about)

    def live_sampler(self) -> Any:
        """A `Sampler` that is cheap to get again, and that the next such call changes."""
        self.averaged_generator()
        return self._average.sampler(self.units, self.sampler_class)

    def export(self, filepath: _files.PathLike) -> Path:
        """Writes the averaged generator as a SavedModel, `filepath/<integer>/`."""
        return self.sampler().export(filepath)

    def save(self, filepath: _files.PathLike, overwrite: bool = True, **kwargs: Any) -> None:
        """Saves as `keras.Model.save` does, but never leaves half a file."""
        with storing.destination(filepath, overwrite) as path:
            super().save(path, overwrite, **kwargs)

    def save_own_variables(self, store: Any) -> None:
        super().save_own_variables(store)
        storing.write_state(store, self, self.units)

    def load_own_variables(self, store: Any) -> None:
        super().load_own_variables(storing.keras_part(store))
        self.units = storing.read_state(store, self, self.units)

    def get_compile_config(self) -> dict[str, Any]:
        if not self.compiled:
            return {}
        own = {"steps_per_execution": self.steps_per_execution, **self._execution}
        return serialize({"generator_optimizer": self.optimizer}) | own

    def compile_from_config(self, config: dict[str, Any]) -> None:
        config = {key: value for key, value in config.items() if key != "shares_learning_rate"}
        self.compile(**keras.saving.deserialize_keras_object(config))

    def get_config(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("name", "average", "seed", "generator")}
        return {"format_version": storing.FORMAT_VERSION} | serialize(own)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return super().from_config(storing.checked(config))
