"""A parent's columns that follow from its rows, such as their number or a column's sum."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import tensorflow as tf

from keras_kgan.tables import coding
from keras_kgan.tables.kinds.base import Column
from keras_kgan.tables.kinds.temporal import DAY
from keras_kgan.tables.subjects.sequences import Sequences

_OF_ANY, _OF_ORDERED, _OF_NUMBERS = ("first", "last"), ("min", "max"), ("sum", "mean")
_WORDS = {"size": "number", "min": "least", "max": "greatest"}
# So many parents must differ from the commonest value, and this share of all must agree.
_EVIDENCE, _AGREEING = 8, 0.98


class Total(NamedTuple):
    """Presets store these fields in this order.

    Attributes:
        target: The parent's column, by its place among the drawn ones.
        how: A pandas aggregation, which skips missing cells.
        source: The rows' column.
        unit: What the result is rounded to, or 0. A timestamp is cut to its day if this is `DAY`.
        empty: The coded cell of a parent with no such cells.
    """

    target: int
    how: str
    source: int
    unit: float
    empty: float

    def text(self, columns: Sequence[Column]) -> str:
        of = "of its rows" if self.how == "size" else f"{columns[self.source].name} of its rows"
        how = _WORDS.get(self.how, self.how) + " of the" * (self.how in _OF_NUMBERS)
        return f"a parent's {columns[self.target].name} is the {how} {of}"

    def _rounded(self, values: np.ndarray | tf.Tensor) -> np.ndarray | tf.Tensor:
        ops = tf if tf.is_tensor(values) else np
        if self.unit == DAY:
            return ops.floor(values / DAY) * DAY
        # A graph turns division by a constant into a product, which may be off in its last bit.
        power = 1 / self.unit + 0 * values if self.unit else None
        return values if power is None else ops.round(values * power) / power

    def agrees(self, cells: Sequence[np.ndarray], rows: Sequences) -> np.ndarray:
        """For each parent, whether its cell is what its rows give."""
        found = cells[self.target][rows.positions == 0]
        exact = _aggregated(self.how, cells[self.source], rows)
        expected = np.where(np.isnan(exact), self.empty, self._rounded(exact))
        # A half may have been rounded either way.
        is_near = (self.how == "mean") & (np.abs(found - exact) <= 0.501 * self.unit)
        return is_near | np.isclose(found, expected, rtol=1e-6 * (not self.unit), atol=1e-9)

    def in_graph(self, cells: tf.Tensor, has_row: tf.Tensor) -> tf.Tensor:
        """The parents' coded cells, from the (subjects, rows) cells of `source`."""
        is_counted = has_row if self.how == "size" else has_row & coding.is_value(cells)
        ones = tf.cast(is_counted, tf.float64)
        count, seen = tf.reduce_sum(ones, 1), tf.cumsum(ones, 1)

        def over(reduce: Callable, chosen: tf.Tensor, other: float) -> tf.Tensor:
            return reduce(tf.where(chosen, cells, np.float64(other)), 1)

        found = {
            "size": lambda: count,
            "first": lambda: over(tf.reduce_sum, is_counted & (seen == 1), 0),
            "last": lambda: over(tf.reduce_sum, is_counted & (seen == count[:, None]), 0),
            "min": lambda: over(tf.reduce_min, is_counted, coding.UNBOUNDED),
            "max": lambda: over(tf.reduce_max, is_counted, -coding.UNBOUNDED),
            "sum": lambda: over(tf.reduce_sum, is_counted, 0),
            "mean": lambda: over(tf.reduce_sum, is_counted, 0) / tf.maximum(count, 1),
        }[self.how]()
        return tf.where(count > 0, self._rounded(found), np.float64(self.empty))


def _aggregated(how: str, cells: np.ndarray, rows: Sequences) -> np.ndarray:
    """For each parent. It is NaN for one with no such cells."""
    values = np.where(rows.lengths > 0, 1.0, np.nan) if how == "size" else coding.values_only(cells)
    own = pd.Series(values).groupby(rows.subjects)
    return own.agg("count" if how == "size" else how).where(own.count() > 0).to_numpy(float)


def _candidates(target: Column, own: Sequence[Column]) -> Iterator[tuple[str, int]]:
    if target.dimension == "number":
        yield "size", 0
    for index, source in enumerate(own):
        if source.is_learned and target.dimension and source.dimension == target.dimension:
            adds_up = target.dimension != "date"
            yield from ((how, index) for how in (*_OF_ANY, *_OF_ORDERED, *_OF_NUMBERS * adds_up))


def found(columns: Sequence[Column], cells: Sequence[np.ndarray], rows: Sequences) -> list[Total]:
    """Among the coded cells of the rows' columns, and then of their parents'."""
    totals, count, is_first = [], len(rows.table.units.columns), rows.positions == 0
    for target in range(count, len(columns)):
        column, own = columns[target], cells[target][is_first]
        values = pd.Series(own[coding.is_value(own)])
        if not len(values) or len(values) - values.value_counts().max() < _EVIDENCE:
            continue
        decimals = getattr(column, "decimals", 0)
        unit = 0.0 if decimals is None else 10.0**-decimals
        unit = DAY if column.dimension == "date" and not (values % DAY).any() else unit
        for how, source in _candidates(column, columns[:count]):
            has_none = np.isnan(_aggregated(how, cells[source], rows))
            blanks = pd.Series(own[has_none]).mode()
            empty = blanks[0] if len(blanks) else coding.MISSING if column.missing else 0.0
            total = Total(target, how, source, unit, float(empty))
            # Only a blank or 0 is stored for a parent with no rows, since others may be rare.
            is_blank = empty == 0 or coding.is_mark(empty)
            if is_blank and total.agrees(cells, rows)[~has_none].mean() >= _AGREEING:
                totals.append(total)
                break
    return totals
