"""Moving between a replica's rows and the global batch. Without a strategy they are the same."""

import tensorflow as tf


def count() -> int:
    """How many replicas run the current step."""
    context = tf.distribute.get_replica_context()
    return 1 if context is None else context.num_replicas_in_sync


def gather(rows: tf.Tensor) -> tf.Tensor:
    """All replicas' rows in order. Gradients flow back to the replica that owns each."""
    if count() == 1:
        return rows
    # On several workers `all_gather` fails on a tensor that has no device yet; a copy has one.
    gathered = tf.distribute.get_replica_context().all_gather(tf.identity(rows), axis=0)
    total = None if rows.shape[0] is None else rows.shape[0] * count()
    return tf.ensure_shape(gathered, [total, *rows.shape[1:]])


def share(rows: tf.Tensor) -> tf.Tensor:
    """This replica's part of global rows, whose number must divide among the replicas."""
    if count() == 1:
        return rows
    parts = tf.reshape(rows, [count(), rows.shape[0] // count(), *rows.shape[1:]])
    return parts[tf.distribute.get_replica_context().replica_id_in_sync_group]


def mean(values: tf.Tensor) -> tf.Tensor:
    """The mean of `values` over the global batch."""
    return tf.reduce_mean(gather(tf.reduce_mean(values)[None]))
