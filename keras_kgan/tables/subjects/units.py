"""The units of a generator of whole histories."""

import collections
import dataclasses
import warnings
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
import tensorflow as tf

from keras_kgan import noise
from keras_kgan.core.sampling import where as asking
from keras_kgan.tables.columnwise.layout import Layout
from keras_kgan.tables.columnwise.units import Binned, is_held_back
from keras_kgan.tables.kinds.base import Column
from keras_kgan.tables.rules import grammar
from keras_kgan.tables.rules.search import Search
from keras_kgan.tables.rules.variables import of_cells, of_columns
from keras_kgan.tables.schema import TableCodec, decoded_column, outputs_of
from keras_kgan.tables.subjects import counting, parents, totals
from keras_kgan.tables.subjects.history import Builder, History, shortened
from keras_kgan.tables.subjects.sequences import Sequences
from keras_kgan.tables.subjects.totals import Total
from keras_kgan.tables.table import Table

_PACKED_AT_ONCE, _CELLS_AT_ONCE = 100_000, 2**22
# Constants are learned from first rows alone, so those are repeated until they have this share.
_FIRST_ROWS_SHARE = 0.15
# IDs rise with time if the correlation of their ranks is above this.
_RISING = 0.95


class Histories(Binned):
    """A sample is a subject. The generator gives its rows' coded cells, padded to `most_rows`.

    After each row's cells comes 1 if the subject has that row, −1 if it was to have it but met a
    dead end, and else 0.

    Attributes:
        columns: Those of the rows' table.
        parent: The units of the subjects' own table, if there is one.
        same_throughout: The stand-ins, such as a name, that a subject has one of, by index.
        totals: The parent's columns that are worked out from the drawn rows.
        rising: The rows' own IDs that rise with the order's column, by index.
    """

    kind, signatures = "histories", ("where",)

    def __init__(
        self,
        columns: Sequence[Any],
        dialect: Any,
        layout: Layout | str,
        subject: Any,
        history: History | dict[str, Any],
        same_throughout: list[int],
        parent: TableCodec | dict[str, Any] | None = None,
        totals: Sequence[Any] = (),
        rising: Sequence[int] = (),
    ) -> None:
        super().__init__(columns, dialect, layout, subject)
        self.history = history if isinstance(history, History) else History(**history)
        self.parent = TableCodec(**parent) if isinstance(parent, dict) else parent
        self.same_throughout, self.rising = same_throughout, list(rising)
        self.totals = [Total(*each) for each in totals]
        self.rows_at_once = int(np.clip(_CELLS_AT_ONCE // np.prod(self.sample_shape), 16, 1024))

    @classmethod
    def fitted(cls, table: Table, stated: Sequence[str], find_rules: bool, bins: int) -> Self:
        units, names = table.units, [column.name for column in table.units.columns]
        columns = list(units.columns)
        parent = None if table.parents is None else table.parents.units
        if table.parents is not None:
            columns[names.index(units.subject)] = parents.shared_key(table, table.parents)
        order = None if table.order is None else names.index(table.order)
        rows, found = Sequences.of(table, None if order is None else columns[order]), []
        if parent is not None:
            found = totals.found(
                _drawn(columns, parent), rows.coded(columns, _beside_key(parent)), rows
            )
        rows = shortened(rows)
        rules = [grammar.stated(text, of_columns(columns, table.frame), table) for text in stated]
        cells = _blanked(rows.coded(columns, _beside_key(parent)), found)
        variables = of_cells(_drawn(columns, parent), cells, rows.subjects)
        rules = Search(variables).relations(rules) if find_rules else rules
        layout, history = Builder(rows, variables, rules).built(order, find_rules, bins)
        subjects = np.asarray(table.subjects)
        stand_ins = [index for index, each in enumerate(columns) if not each.is_learned]
        same = [i for i in stand_ins if counting.is_constant(subjects, table.frame[names[i]])]
        bounded = layout.within_range(columns + _beside_key(parent))
        columns, of_parent = bounded[: len(columns)], {c.name: c for c in bounded[len(columns) :]}
        if parent is not None:
            key = dataclasses.replace(columns[names.index(units.subject)], name=parent.subject)
            own = [of_parent.get(column.name, key) for column in parent.columns]
            parent = TableCodec(own, parent.dialect, parent.subject)
        rising = [i for i in stand_ins if i not in same and _rises(table, columns[i], order)]
        return cls(
            columns, units.dialect, layout, units.subject, history, same, parent, found, rising
        )

    @property
    def sample_shape(self) -> tuple[int, ...]:
        return self.history.most_rows, len(self.drawn_columns) + 1

    @property
    def drawn_columns(self) -> list[Column]:
        return _drawn(self.columns, self.parent)

    @property
    def order(self) -> Column | None:
        return None if self.history.order is None else self.columns[self.history.order]

    @property
    def mean_rows(self) -> float:
        own = self.layout.binnings[self.history.length]
        return float(np.average(np.add(own.low, own.high) / 2, weights=own.counts))

    # Training.

    def coded(self, rows: Sequences) -> list[np.ndarray]:
        """The cells of the rows' columns, and then of their parents'."""
        return rows.coded(self.columns, _beside_key(self.parent))

    def packed_rows(self, frame: pd.DataFrame) -> np.ndarray:
        return self._packed(Table(frame, self))[0]

    def _packed(self, table: Table) -> tuple[np.ndarray, Sequences]:
        rows = Sequences.of(table, self.order).cut(self.history.most_rows)
        packed, done = np.full((len(rows), *self.shape), -1, np.int16), 0
        for part in rows.parts(_PACKED_AT_ONCE):
            columns = self.coded(part)
            columns += [np.full(len(part), np.nan)] * (len(self.drawn_columns) - len(columns))
            cells = self.history.cells(_blanked(columns, self.totals), part, self.layout)
            packed[done : done + len(part)] = self.layout.binned(cells, np.int16)
            done += len(part)
        return packed, rows

    def split(self, table: Table) -> tuple[np.ndarray, np.ndarray]:
        if self.parent is not None and table.parents is None:
            raise ValueError("This generator makes parents too, so training needs their table.")
        packed, rows = self._packed(table)
        is_first = rows.positions == 0
        repeats = np.where(is_first, max(round(_FIRST_ROWS_SHARE / is_first.mean()), 1), 1)
        is_held = is_held_back(rows.subjects[-1] + 1)[rows.subjects]
        training = np.repeat(packed, repeats * ~is_held, axis=0)
        held_back = np.repeat(packed, repeats * is_held, axis=0)
        return training, np.random.default_rng(0).permutation(held_back)

    def digest(self, frame: pd.DataFrame) -> bytes:
        cells = [column.coded(frame[column.name]) for column in self.columns]
        return np.array([*cells, self.subjects_of(frame)]).tobytes()

    def further_digest(self, examples: Table) -> bytes:
        if examples.parents is None or self.parent is None:
            return b""
        cells = [c.coded(examples.parents.frame[c.name]) for c in self.parent.columns]
        return np.array(cells).tobytes() + parents.places(examples, examples.parents).tobytes()

    def first_turns(self, bins: Any) -> tf.Tensor:
        is_later = tf.cast(bins[:, self.history.position] > 0, tf.int32)
        return len(self.history.given) + len(self.history.constant) * is_later

    def calibration(self) -> tuple[list[int], dict[int, int]]:
        """Only constants and the first week have known shares: those among first rows."""
        history, line = self.history, self.history.timeline
        before, dated = line.in_first_rows if line else ([], [])
        marks = {i: len(self.layout.binnings[i].starts) - 1 for i in [*history.given, *before]}
        constant = [index for index in self.layout.order if index in history.constant]
        return constant + dated, marks | {history.position: 0}

    def stored_values(self) -> dict[str, int]:
        worked_out = (self.drawn_columns[total.target].name for total in self.totals)
        return super().stored_values() | dict.fromkeys(map(str, worked_out), 0)

    # Samples.

    @property
    def choosable(self) -> list[Column]:
        columns = enumerate(self.drawn_columns)
        return [each for i, each in columns if each.is_learned and i in self._choosable]

    @property
    def _choosable(self) -> list[int]:
        worked_out = [total.target for total in self.totals]
        return [index for index in self.history.constant if index not in worked_out]

    def conditions(self, where: Any) -> np.ndarray:
        known = [str(each.name) for each in self.choosable]
        for name, _, _ in asking.terms(where, [str(each.name) for each in self.drawn_columns]):
            if name not in known:
                others = f"These can: {', '.join(known)}." if known else "No column can."
                raise ValueError(
                    f"{name!r} changes within a history, or follows from its rows, or is made up, "
                    f"so it cannot be chosen. {others}"
                )
        return super().conditions(where)

    def conditions_in_graph(self, texts: tf.Tensor, signature: str) -> tf.Tensor:
        names = [str(column.name) for column in self.drawn_columns]
        _, terms, indices, _, _ = asking.terms_in_graph(texts, names)
        changes = ~tf.reduce_any(indices[:, None] == self._choosable, axis=1)
        message = "What changes within a history, or follows from it, cannot be chosen, as in "
        asking.refuse(changes, terms, message)
        return super().conditions_in_graph(texts, signature)

    def parent_outputs(self) -> dict[str, Column]:
        """As `outputs`, for the parent's columns. Each has one value a subject."""
        named = self.parent.outputs() if self.parent else {}
        return {self._free_name(f"parent_{name}"): column for name, column in named.items()}

    @property
    def count_output(self) -> str:
        return self._free_name("row_count")

    @property
    def _cut_output(self) -> str:
        return self._free_name("is_cut_short")

    def _free_name(self, name: str) -> str:
        return self._free_name(f"{name}_") if name in self.outputs() else name

    def decode(self, outputs: tf.Tensor, latents: tf.Tensor | None = None) -> dict[str, tf.Tensor]:
        asking.refuse_unmet(tf.math.is_nan(outputs[:, 0, 0]))
        outputs = tf.where(tf.math.is_nan(outputs), np.float64(0), outputs)
        key, has_row = noise.key(latents), outputs[..., -1] > 0
        places = tf.where(has_row)
        cells, of_subject = tf.gather_nd(outputs, places), tf.gather(key, places[:, 0])
        of_row = noise.derive(of_subject, places[:, 1])
        # Only the rows that are there are decoded. The padding takes a blank that is put first.
        flags = tf.cast(has_row, tf.int32)
        numbers = flags * tf.reshape(tf.cumsum(tf.reshape(flags, [-1])), tf.shape(flags))
        decoded = {self.count_output: tf.reduce_sum(tf.cast(flags, tf.int64), axis=1)}
        if self.history.restarts:
            decoded[self._cut_output] = tf.reduce_any(outputs[..., -1] < 0, axis=1)
        for index, (name, column) in enumerate(self.outputs().items()):
            # A constant column's fresh code is the subject's too.
            is_constant = column.is_learned and index in self.history.constant
            own = of_subject if is_constant or index in self.same_throughout else of_row
            made = decoded_column(name, column, cells[:, index], own)
            if index in self.rising:
                made = {name: self._rising_ids(column, cells, own)}
            for output, values in made.items():
                padded = tf.gather(tf.concat([tf.zeros([1], values.dtype), values], 0), numbers)
                decoded[output] = tf.ensure_shape(padded, [None, self.history.most_rows])
        of_parents = {
            i: outputs[:, 0, i] for i in range(len(self.columns), len(self.drawn_columns))
        }
        of_parents |= {t.target: t.in_graph(outputs[..., t.source], has_row) for t in self.totals}
        in_turn = iter(of_parents.values())
        for name, column in self.parent_outputs().items():
            if name == self._parent_key:
                own_key = decoded_column(self._key, column, tf.zeros_like(outputs[:, 0, 0]), key)
                decoded[name] = own_key[self._key]
            else:
                decoded |= decoded_column(name, column, next(in_turn), key)
        return decoded

    def _rising_ids(self, column: Any, cells: tf.Tensor, key: tf.Tensor) -> tf.Tensor:
        """A row's place in the data's span of time is its ID's place among the fresh ones."""
        order = self.history.order
        assert order is not None
        binning = self.layout.binnings[order]
        least, most = binning.range
        within = binning.step * tf.cast(noise.uniform(key, 1)[:, 0], tf.float64)
        return column.at_share(
            (cells[:, order] + within - least) / (most - least + binning.step), key
        )

    @property
    def _key(self) -> str:
        return next(name for name, each in self.outputs().items() if each.name == self.subject)

    @property
    def _parent_key(self) -> str | None:
        key = self.parent and self.parent.subject
        return next((n for n, each in self.parent_outputs().items() if each.name == key), None)

    def collect(self, decoded: dict[str, np.ndarray], memory: Any = None) -> pd.DataFrame:
        memory = collections.defaultdict(set) if memory is None else memory
        counts, frame = decoded[self.count_output], {}
        if cut := int(np.sum(decoded.get(self._cut_output, 0))):
            warnings.warn(
                f"{cut:,} of {len(counts):,} histories have fewer rows than were drawn for them, "
                "since no next row kept to the rules and the data's range. Train for longer.",
                stacklevel=2,
            )
        has_row = np.arange(self.history.most_rows) < counts[:, None]
        for index, (name, column) in enumerate(self.outputs().items()):
            own = outputs_of(name, decoded)
            if index in self.rising:
                frame[column.name] = column.collect_rising(own[""][has_row], memory[name])  # type: ignore[attr-defined]
                continue
            if index not in self.same_throughout:
                frame[column.name] = column.collect({e: own[e][has_row] for e in own}, memory[name])
                continue
            # A repeated key is replaced once for its subject, as it is among the parents.
            parent_key = self._parent_key if name == self._key else None
            first = decoded[parent_key] if parent_key else own[""][:, 0]
            once = _collector(column, name == self._key)({"": first}, memory[name])
            frame[column.name] = once.repeat(counts).reset_index(drop=True)
        return pd.DataFrame(frame)

    def collect_parents(self, decoded: dict[str, np.ndarray], memory: Any) -> pd.DataFrame:
        frame = {}
        for name, column in self.parent_outputs().items():
            collect = _collector(column, name == self._parent_key)
            frame[column.name] = collect(outputs_of(name, decoded), memory[name])
        return pd.DataFrame(frame)

    def notice(self) -> list[str]:
        constant = ", ".join(str(column.name) for column in self.choosable) or "none"
        order = "as they come" if self.order is None else f"by {self.order.name}"
        lines = [
            f"A sample is one {self.subject} with its rows: {self.mean_rows:.1f} on average and at "
            f"most {self.history.most_rows:,}, in order {order}.",
            f"  Constant for each: {constant}",
        ]
        lines += [f"  Worked out: {each.text(self.drawn_columns)}" for each in self.totals]
        return lines + super().notice()

    def config(self) -> dict[str, Any]:
        parent = self.parent and self.parent.arguments()
        history = dataclasses.asdict(self.history)
        own = {"history": history, "same_throughout": self.same_throughout, "parent": parent}
        return super().config() | own | {"totals": [*map(list, self.totals)], "rising": self.rising}


def _blanked(cells: list[np.ndarray], found: Sequence[Total]) -> list[np.ndarray]:
    """Nothing is learned or stored of a column that is worked out."""
    targets = [total.target for total in found]
    return [np.zeros_like(each) if i in targets else each for i, each in enumerate(cells)]


def _rises(table: Table, column: Column, order: int | None) -> bool:
    """Whether these are IDs that count the rows as time goes on."""
    texts = column.plain(table.frame[column.name])
    if order is None or column.kind != "id" or column.missing or not texts.is_unique:
        return False
    times = table.units.columns[order].coded(table.frame[table.order])
    ranks = np.argsort(np.lexsort([texts.to_numpy(str), texts.str.len()]))
    return bool(np.ptp(times) and np.corrcoef(ranks, pd.Series(times).rank())[0, 1] > _RISING)


def _collector(column: Any, is_key: bool) -> Callable[..., pd.Series]:
    return column.collect_keys if is_key else column.collect


def _beside_key(parent: TableCodec | None) -> list[Column]:
    return [] if parent is None else [c for c in parent.columns if c.name != parent.subject]


def _drawn(columns: list[Column], parent: TableCodec | None) -> list[Column]:
    taken, drawn = {str(column.name).casefold() for column in columns}, list(columns)
    for each in _beside_key(parent):
        name = f"{parents.PREFIX}{each.name}" if str(each.name).casefold() in taken else each.name
        drawn.append(dataclasses.replace(each, name=name))
    return drawn
