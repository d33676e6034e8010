"""The TensorFlow twin of `date_formats.py`, for exports. It knows only ISO 8601."""

import numpy as np
import tensorflow as tf

_DAY = 86_400
# The Gregorian calendar repeats every 400 years, so one cycle's months serve for any date.
_MONTH_STARTS = np.arange("1970-01", "2370-02", dtype="datetime64[M]").astype("datetime64[D]")
_MONTH_STARTS = _MONTH_STARTS.astype(np.int64)
_CYCLE_DAYS, _CYCLE_MONTHS = _MONTH_STARTS[-1], 400 * 12


def written(seconds: tf.Tensor, with_time: bool, decimals: int = 0) -> tf.Tensor:
    """Float seconds since 1970 as 2024-01-31 or 2024-01-31T09:30:00, and NaN as ""."""
    missing = tf.math.is_nan(seconds)
    ticks = tf.cast(tf.round(tf.where(missing, np.float64(0), seconds) * 10**decimals), tf.int64)
    whole = ticks // 10**decimals
    cycle, day = whole // _DAY // _CYCLE_DAYS, whole // _DAY % _CYCLE_DAYS
    month = tf.searchsorted(_MONTH_STARTS, day, side="right", out_type=tf.int64) - 1
    fields = [
        ("", 4, 1970 + 400 * cycle + month // 12),
        ("-", 2, month % 12 + 1),
        ("-", 2, day - tf.gather(_MONTH_STARTS, month) + 1),
    ]
    if with_time:
        fields += [("T", 2, whole // 3600 % 24), (":", 2, whole // 60 % 60), (":", 2, whole % 60)]
    if decimals:
        fields.append((".", decimals, ticks % 10**decimals))
    parts = [mark + tf.as_string(number, width=width, fill="0") for mark, width, number in fields]
    return tf.where(missing, "", tf.strings.join(parts))


def read(texts: tf.Tensor) -> tf.Tensor:
    """The inverse of `written`. Any other text gives NaN."""
    pattern = r"\d{4}-(0[1-9]|1[0-2])-[0-3]\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?"
    valid = tf.strings.regex_full_match(texts, pattern)
    texts = tf.where(valid, texts, "1970-01-01")
    texts = tf.strings.regex_replace(texts, r"^(.{10})$", r"\1T00:00")
    texts = tf.strings.regex_replace(texts, r"^(.{16})$", r"\1:00")
    year, month, day, hour, minute, second = (
        tf.strings.to_number(tf.strings.substr(texts, start, length), tf.float64)
        for start, length in ((0, 4), (5, 2), (8, 2), (11, 2), (14, 2), (17, 12))
    )
    months = tf.cast(12 * (year - 1970) + month - 1, tf.int64)
    days = months // _CYCLE_MONTHS * _CYCLE_DAYS + tf.gather(_MONTH_STARTS, months % _CYCLE_MONTHS)
    found = (tf.cast(days, tf.float64) + day - 1) * _DAY + hour * 3600 + minute * 60 + second
    return tf.where(valid, found, np.float64("nan"))
