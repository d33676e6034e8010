"""Runs a step function on batches, on one device or many.

Keras's own version fails under a strategy with `steps_per_execution` above 1, and on several
workers when it reduces scalar logs.
"""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

Logs = dict[str, tf.Tensor]


def across_replicas(function: Callable[..., None], *arguments: Any) -> None:
    """Calls `function(strategy, *arguments)` once for all replicas.

    Replicas cannot exchange gradients inside their own `tf.cond` or `tf.while_loop`. Control flow
    has to enclose `strategy.run`, which it can do from here.
    """
    tf.distribute.get_replica_context().merge_call(function, args=arguments)


def over_batches(
    model: keras.Model, step: Callable[[Any], Logs], names: list[str]
) -> Callable[[Any], Logs]:
    """The function that `fit` or `evaluate` calls with its iterator. `names` are the logs'."""
    strategy = model.distribute_strategy

    def one(batch: Any) -> Logs:
        logs = strategy.run(step, args=(batch,))
        return {name: strategy.experimental_local_results(logs[name])[0] for name in names}

    def several(iterator: Any) -> tuple[tf.Tensor, Logs]:
        def advance(done: tf.Tensor, _: tf.Tensor, logs: Logs) -> Any:
            batch = iterator.get_next_as_optional()
            logs = tf.cond(batch.has_value(), lambda: one(batch.get_value()), lambda: logs)
            healthy = tf.math.is_finite(tf.add_n(list(logs.values())))
            return done + tf.cast(batch.has_value(), tf.int32), batch.has_value() & healthy, logs

        done, _, logs = tf.while_loop(
            lambda done, go_on, _: go_on & (done < model.steps_per_execution),
            advance,
            (tf.constant(0), tf.constant(True), dict.fromkeys(names, tf.constant(0.0))),
            parallel_iterations=1,
        )
        return done, logs

    if not model.run_eagerly:
        one = tf.function(one, jit_compile=model.jit_compile, autograph=False)
        several = tf.function(several, autograph=False)

    def function(iterator: Any) -> Logs:
        if model.steps_per_execution == 1:
            return one(next(iterator))
        done, logs = several(iterator)
        if not done:
            raise StopIteration
        return logs

    return function
