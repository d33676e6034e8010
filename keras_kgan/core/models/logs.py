"""A GAN's logs, and the stop when they turn NaN."""

import math
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf


class ReplicatedMean(keras.metrics.Metric):
    """The mean of values that are the same on all replicas.

    Keras's own metrics are summed over replicas when read, so one worker could not read or save
    them without all the others.
    """

    def __init__(self, name: str) -> None:
        super().__init__(name=name, dtype="float32")
        self.total = keras.Variable(0.0, dtype="float32", trainable=False, name="total")
        self.count = keras.Variable(0.0, dtype="float32", trainable=False, name="count")

    def update_state(self, value: tf.Tensor) -> None:
        self.total.assign_add(value)
        self.count.assign_add(1.0)

    def result(self) -> tf.Tensor:
        return tf.math.divide_no_nan(self.total.value, self.count.value)


class _StopOnNaN(keras.callbacks.Callback):
    """Raises, so that no later callback saves the broken weights over good ones."""

    def on_train_batch_end(self, batch: int, logs: dict[str, Any] | None = None) -> None:
        for name, value in (logs or {}).items():
            if not math.isfinite(value):
                raise FloatingPointError(
                    f"`{name}` turned {value} at step {self.model.step:,}. Try a lower learning "
                    "rate, and check that the data holds no extreme values."
                )


class AddsLogs(keras.callbacks.Callback):
    """A callback that writes to the logs, and so must run before those that read them."""


class Exactly(list):
    """Callbacks that already have the method's own among them."""


def _only_reads_logs(callback: keras.callbacks.Callback) -> bool:
    return not isinstance(callback, AddsLogs)


def with_nan_check(callbacks: Any, of_method: Callable[[], list]) -> Any:
    """The method's callbacks and the user's, behind one that stops at a NaN unless Keras's does."""
    if isinstance(callbacks, keras.callbacks.CallbackList):
        callbacks.callbacks[:0] = of_method()
        return callbacks
    listed = (
        list(callbacks)
        if isinstance(callbacks, Exactly)
        else of_method() + sorted(keras.tree.flatten(callbacks or []), key=_only_reads_logs)
    )
    own = any(isinstance(each, keras.callbacks.TerminateOnNaN) for each in listed)
    return listed if own else [_StopOnNaN(), *listed]


class AfterEachCall(keras.callbacks.Callback):
    """Calls a function after each execution. `LambdaCallback` would do so on another thread."""

    def __init__(self, function: Callable[[], None]) -> None:
        super().__init__()
        self._function = function

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._function()


class BeforeTraining(keras.callbacks.Callback):
    """Calls a function before the first execution."""

    def __init__(self, function: Callable[[], None]) -> None:
        super().__init__()
        self._function = function

    def on_train_begin(self, logs: Any = None) -> None:
        self._function()
