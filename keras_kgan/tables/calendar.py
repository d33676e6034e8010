"""Dates as text, in operations that an export can run."""

import numpy as np
import tensorflow as tf

_DAY = 86_400
# The Gregorian calendar repeats every 400 years, so one cycle's months serve for any date.
_MONTH_STARTS = np.arange("1970-01", "2370-02", dtype="datetime64[M]").astype("datetime64[D]")
_MONTH_STARTS = _MONTH_STARTS.astype(np.int64)


def iso_dates(seconds: tf.Tensor, with_time: bool) -> tf.Tensor:
    """Float seconds since 1970 as 2024-01-31 or 2024-01-31T09:30:00, and NaN as ""."""
    missing = tf.math.is_nan(seconds)
    whole = tf.cast(tf.where(missing, tf.zeros_like(seconds), seconds), tf.int64)
    cycle, day = whole // _DAY // _MONTH_STARTS[-1], whole // _DAY % _MONTH_STARTS[-1]
    month = tf.searchsorted(_MONTH_STARTS, day, side="right", out_type=tf.int64) - 1
    fields = [
        ("", 4, 1970 + 400 * cycle + month // 12),
        ("-", 2, month % 12 + 1),
        ("-", 2, day - tf.gather(_MONTH_STARTS, month) + 1),
    ]
    if with_time:
        fields += [("T", 2, whole // 3600 % 24), (":", 2, whole // 60 % 60), (":", 2, whole % 60)]
    parts = [mark + tf.as_string(number, width=width, fill="0") for mark, width, number in fields]
    return tf.where(missing, "", tf.strings.join(parts))
