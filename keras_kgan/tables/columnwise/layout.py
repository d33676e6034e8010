"""From a table to the variables that are drawn, their bins, their order, and their rules."""

import collections
import dataclasses
import itertools
import json
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from keras_kgan.tables.columnwise import hidden
from keras_kgan.tables.columnwise.binning import Binning
from keras_kgan.tables.kinds.base import Column
from keras_kgan.tables.kinds.quantities import Quantity
from keras_kgan.tables.rules import grammar
from keras_kgan.tables.rules.rule import Lookup, MissingTogether, Relation, Rule
from keras_kgan.tables.rules.search import Search
from keras_kgan.tables.rules.variables import DatePart, Variable, of_columns
from keras_kgan.tables.subjects import counting
from keras_kgan.tables.subjects.sharing import SEVERAL
from keras_kgan.tables.table import Table


@dataclasses.dataclass
class Layout:
    """A binning for each column and then each hidden variable, and the order of drawing them."""

    binnings: list[Binning]
    order: list[int]
    rules: list[Rule]

    @classmethod
    def fitted(cls, table: Table, stated: Sequence[str], find_rules: bool, bins: int) -> Self:
        columns, subjects, sharing = table.units.columns, table.subjects, table.sharing
        variables = of_columns(columns, table.frame, subjects, sharing)
        rules = [grammar.stated(text, variables, table) for text in stated]
        if subjects is not None and not (kept := counting.without_excess(subjects)).all():
            warnings.warn(
                f"A few subjects have far more rows than the rest, and would shape the samples. So "
                f"{np.sum(~kept):,} of their rows are left out.",
                stacklevel=2,
            )
            sharing = sharing and sharing[kept]
            variables = of_columns(columns, table.frame[kept], subjects[kept], sharing)
        if find_rules:
            rules = Search(variables).relations(rules)
        return cls.of(variables, rules, find_rules, bins)

    @classmethod
    def of(cls, variables: list[Variable], rules: list[Rule], find_rules: bool, bins: int) -> Self:
        """Adds the hidden variables and the other kinds of rule to the lists, and cuts bins."""
        hidden.add_all(variables, rules)
        if find_rules:
            search = Search(variables)
            rules += search.lookups(rules)
            rules += search.neighbourhoods(rules)
            rules += search.missing_together()
        # A lookup's source is matched value by value, so each of those needs a bin of its own. Its
        # target is not clipped so far that the rule would give wrong values for common keys.
        lookups = [rule for rule in rules if isinstance(rule, Lookup)]
        exact = [rule for rule in lookups if not rule.reaches]
        sources, needed = {rule.source for rule in exact}, collections.defaultdict[int, list](list)
        for rule in exact:
            source = variables[rule.source]
            rare = source.distinct[(source.sharers < SEVERAL) & (source.dimension is not None)]
            needed[rule.target] += itertools.compress(rule.values, ~np.isin(rule.keys, rare))
        binnings = [
            Binning.fitted(each, len(each.distinct) if index in sources else bins, needed[index])
            for index, each in enumerate(variables)
        ]
        for rule in lookups:
            # Where extremes were clipped, the rule must neither store them nor ask for them.
            kept = np.isin(rule.keys, binnings[rule.source].low)
            if variables[rule.target].dimension:
                kept &= np.clip(rule.values, *binnings[rule.target].range) == rule.values
            rule.keys, rule.values, rule.reaches = (
                [*itertools.compress(each, kept)] for each in (rule.keys, rule.values, rule.reaches)
            )
        return cls(binnings, drawing_order(variables, binnings, rules), rules)

    @property
    def ties(self) -> list[Relation]:
        """The equations that define the hidden variables."""
        return [rule for rule in self.rules if isinstance(rule, Relation) and rule.is_tied]

    def defined_by(self, tie: Relation) -> list[int]:
        """The hidden variables that are first in this tie. It may use an earlier one's too."""
        earlier = itertools.takewhile(lambda each: each is not tie, self.ties)
        taken = {member for each in earlier for member in each.members}
        return [m for m in tie.members if self.binnings[m].column is None and m not in taken]

    @property
    def ruled(self) -> list[int]:
        """The variables that are in any rule."""
        return sorted({member for rule in self.rules for member in rule.members})

    def within_range(self, columns: Sequence[Column]) -> list[Column]:
        """The columns that the layout begins with, each quantity kept to its binning's range."""
        pairs = zip(columns, self.binnings, strict=False)
        return [c.within(*b.range) if isinstance(c, Quantity) else c for c, b in pairs]

    def binned(self, known: Mapping[int, np.ndarray], dtype: Any = np.float32) -> np.ndarray:
        """The bin of each variable in each row, from the coded cells of all that no tie defines."""
        coded = dict(known)
        for tie in self.ties:
            for index in (member for member in tie.members if member not in coded):
                binning = self.binnings[index]
                coded[index] = hidden.coded(index, binning.part, binning.decimals, tie, coded)
        bins = [each.bins_of(coded[i]).astype(dtype) for i, each in enumerate(self.binnings)]
        return np.stack(bins, axis=1)

    def to_json(self) -> str:
        binnings = [*map(dataclasses.asdict, self.binnings)]
        rules = [*map(dataclasses.asdict, self.rules)]
        stored = {"fields": binnings, "order": self.order, "rules": rules}
        return json.dumps(stored, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        binnings = [
            Binning(**each | {"part": each["part"] and DatePart(*each["part"])})
            for each in stored["fields"]
        ]
        rules = [
            (Lookup if "keys" in each else Relation if "terms" in each else MissingTogether)(**each)
            for each in stored["rules"]
        ]
        return cls(binnings, stored["order"], rules)


def drawing_order(
    variables: list[Variable], binnings: list[Binning], rules: list[Rule]
) -> list[int]:
    """Columns with few distinct values first, but nothing before what it follows from.

    One with a rare class leads, since users ask for those, and the network knows its order best.
    """
    follows: dict[int, list[int]] = {index: [] for index in range(len(variables))}
    for rule in rules:
        if rule.target is not None:
            follows[rule.target] += [member for member in rule.members if member != rule.target]
        elif isinstance(rule, Relation) and rule.is_tied:
            date, *parts = rule.members
            for part in parts:
                follows[part].append(date)
    order: list[int] = []

    def visit(index: int) -> None:
        if (earlier := follows.pop(index, None)) is not None:
            for each in earlier:
                visit(each)
            order.append(index)

    columns = [index for index, each in enumerate(variables) if each.column is not None]
    columns.sort(key=lambda index: len(variables[index].distinct) + variables[index].marks)
    columns.sort(key=lambda index: not binnings[index].has_rare_class)
    for index in [*columns, *range(len(variables))]:
        visit(index)
    return order
