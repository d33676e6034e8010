"""From what a user asks for to an interval for each field.

A vector of conditions has each field's lowest value, each one's highest, and then 1 if the row is
being filled. Missing and special cells lie above all values, so they are intervals too.
"""

import datetime
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf

from keras_kgan import _checks
from keras_kgan.sampling import where as asking
from keras_kgan.tables import clocks, dates, numbers
from keras_kgan.tables.cells import MISSING
from keras_kgan.tables.column import MARK, Column
from keras_kgan.tables.columnwise.fields import Field
from keras_kgan.tables.columnwise.layout import ENDLESS, Layout


def free(count: int) -> np.ndarray:
    return np.array([-np.inf] * count + [np.inf] * count + [0.0])


def _coded(column: Column, value: Any) -> float:
    """One value, spelled as in the user's file or plainly. It is NaN if the column has no such."""
    if isinstance(value, datetime.datetime):
        value = value.replace(tzinfo=None)
    cell = pd.Series([value], dtype=object)
    if column.family is None:
        cell = column.matched(cell)
        coded = column.coded(cell)[0] if cell.isin(column.choices)[0] or cell.isna()[0] else np.nan
        own = _checks.own_spelling(str(value), column.choices)
        if np.isnan(coded) and own in column.choices:
            coded = column.choices.index(own)
    else:
        coded = _quantity(column, value, column.plain(cell).iloc[0])
    lacking = isinstance(value, str) and value.lower() in MISSING
    return MARK if np.isnan(coded) and lacking and column.missing else float(coded)


def _quantity(column: Column, value: Any, plain: Any) -> float:
    if isinstance(plain, str) and plain not in column.specials:
        others = (
            numbers.parsed([plain], ".")
            if column.family == "number"
            else dates.parsed([plain], True)[0]
        )
        plain = (others or clocks.durations([plain])[0]).get(plain, plain)
    if isinstance(plain, str) or pd.isna(plain) or plain in column.specials:
        marks = [
            i
            for i, m in enumerate(column.marks, 1)
            if m == plain or (pd.isna(m) and pd.isna(value))
        ]
        return marks[0] * MARK if marks else np.nan
    return plain


def _has(field: Field, low: float, high: float) -> bool:
    if low >= MARK or field.is_limited:
        return any(low <= each <= high for each in field.low)
    least, most = field.range
    on_grid = low < high or field.decimals is None or round(low, field.decimals) == low
    return low <= high and low <= most and high >= least and on_grid


def of_where(columns: list[Column], layout: Layout, where: Any) -> np.ndarray:
    count, names = len(layout.fields), [str(column.name) for column in columns]
    vector = free(count)
    for name, sign, value in asking.terms(where, names):
        index = names.index(name)
        column, field, shown = columns[index], layout.fields[index], f"{name}{sign}{value}"
        if not column.is_learned:
            raise ValueError(f"{name!r} {column.remarks()[0]}, so it cannot be chosen.")
        if (
            sign == "="
            and column.family
            and isinstance(value, str)
            and value not in column.specials
        ):
            sign, value = re.fullmatch(r"(?s)\s*(<=|>=|<|>|)\s*(.*)", value).groups()  # type: ignore[union-attr]
            sign = sign or "="
        if sign != "=" and column.family is None:
            raise ValueError(f"{shown}: {name!r} is a {column.kind}, which takes only =.")
        coded = _coded(column, value)
        if np.isnan(coded) or (sign != "=" and coded >= MARK):
            hint = "" if column.family else _checks.suggestion(str(value), column.choices[:50])
            raise ValueError(f"{shown}: {name!r} never has {value!r}. {hint}".strip())
        hair = 0.0 if field.decimals is None else 0.01 / 10**field.decimals
        above, below = np.nextafter(coded + hair, np.inf), np.nextafter(coded - hair, -np.inf)
        low = {"=": coded, ">=": coded, ">": above}.get(sign, -np.inf)
        high = {"=": coded, "<=": coded, "<": below}.get(sign, ENDLESS)
        vector[index], vector[count + index] = (
            max(vector[index], low),
            min(vector[count + index], high),
        )
        if not _has(field, vector[index], vector[count + index]):
            span = " to ".join(map(column.spell, field.range)) if column.family else ""
            own = (
                f"is one of a limited set from {span}" if field.is_limited else f"runs from {span}"
            )
            why = (
                f"{name!r} {own}"
                if span and not _has(field, low, high)
                else "it contradicts another condition"
            )
            raise ValueError(f"The condition {shown} cannot be met: {why}.")
    return vector


def of_gaps(layout: Layout, coded: Sequence[np.ndarray], is_empty: np.ndarray) -> np.ndarray:
    """A vector for each row, in which empty cells must get a value and the others are given."""
    count = len(layout.fields)
    vectors = np.tile(free(count), (len(is_empty), 1))
    for index, values in enumerate(coded):
        given = ~is_empty[:, index] & ~np.isnan(values)
        vectors[:, index] = np.where(given, values, -np.inf)
        vectors[:, count + index] = np.where(
            given, values, ENDLESS if layout.fields[index].pieces else np.inf
        )
    vectors[:, -1] = 1
    return vectors


def of_texts(
    columns: list[Column], layout: Layout, texts: tf.Tensor, is_filling: bool
) -> tf.Tensor:
    """The same in an export, from texts such as `status=late && price>5000`."""
    count = len(layout.fields)
    rows, terms, owners, signs, values = asking.terms_in_graph(
        texts, [str(c.name) for c in columns]
    )
    coded = tf.fill(tf.shape(values), np.float64("nan"))
    for index, column in enumerate(columns):
        places = tf.where(owners == index)
        if column.is_learned:
            own = tf.gather_nd(values, places)
            distinct, repeats = tf.unique(own)
            found = tf.gather(column.from_export(distinct), repeats)
            found = tf.where(own == "", np.float64(MARK if column.missing else np.nan), found)
            coded = tf.tensor_scatter_nd_update(coded, places, found)
    is_ordered = tf.gather([column.family is not None for column in columns], owners) & (
        coded < MARK
    )
    asking.refuse(tf.math.is_nan(coded), terms, "The column never has the value in ")
    asking.refuse((signs != "=") & ~is_ordered, terms, "Only = can be asked in ")
    hairs = [
        0.0 if field.decimals is None else 0.01 / 10**field.decimals for field in layout.fields
    ]
    hair = tf.gather(np.array(hairs), owners) + 3e-16 * tf.abs(coded)
    rising, falling = (tf.strings.substr(signs, 0, 1) == sign for sign in "><")
    low = tf.where(falling, -np.float64("inf"), tf.where(signs == ">", coded + hair, coded))
    high = tf.where(rising, np.float64(ENDLESS), tf.where(signs == "<", coded - hair, coded))
    tops = [
        ENDLESS if is_filling and f.pieces and f.column is not None else np.inf
        for f in layout.fields
    ]
    start = tf.zeros([tf.size(texts), count], tf.float64)
    places = tf.stack([rows, owners], axis=1)
    lows = tf.tensor_scatter_nd_max(start - np.inf, places, low)
    highs = tf.tensor_scatter_nd_min(start + np.inf, places, high)
    highs = tf.where(highs == np.inf, np.array(tops), highs)
    return tf.concat([lows, highs, start[:, :1] + float(is_filling)], axis=1)
