"""Finding the rules that hold in all of a table's rows.

A rule counts only if many rows would break it, were its columns unrelated. Shuffling a column shows
how many. Of a subject's rows, only one counts as evidence.
"""

import itertools
import math
from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from keras_kgan.tables import coding
from keras_kgan.tables.kinds.temporal import DAY
from keras_kgan.tables.rules import rule as rules
from keras_kgan.tables.rules.rule import Lookup, MissingTogether, Relation, Rule, Term
from keras_kgan.tables.rules.variables import Variable
from keras_kgan.tables.subjects import counting

# How many rows must break a rule once one of its columns is shuffled.
_EVIDENCE = 12
_SAMPLED_ROWS, _MOST_COLUMNS, _MOST_RULES_OF_A_KIND, _MOST_KEYS = 3000, 250, 40, 2000
# A category keeps a quantity near its own mean if, in groups of at least so many rows, so many
# deviations to each side are less than this share of the quantity's whole spread.
_LEAST_IN_A_GROUP, _DEVIATIONS, _NARROW = 5, 4, 0.2
_ONE_OF = "exactly one is set among "
# The odds against columns being missing in the same rows by chance.
_ODDS = 10**6
# An equation's text, its target, and the terms that give it.
Candidate = tuple[str, int, list[Term]]


class Search:
    """Tries each candidate on a sample of the rows, and only the survivors on all."""

    def __init__(self, variables: Sequence[Variable]) -> None:
        self._variables, self._names = variables, [each.name for each in variables]
        self._all = [each.numbers for each in variables]
        random = np.random.default_rng(0)
        rows, subjects = random.permutation(len(self._all[0])), variables[0].subjects
        if subjects is not None:
            rows = counting.one_row_each(subjects, len(subjects))
        # The rows from which a rule may learn what it stores.
        self._counted = slice(None) if subjects is None else rows
        rows = rows[:_SAMPLED_ROWS]
        self._sample = np.stack([each[rows] for each in self._all])
        self._shuffled = random.permuted(self._sample, axis=1)
        varying = (i for i, each in enumerate(variables) if len(each.distinct) > 1)
        self._varying = [i for i in varying if not variables[i].is_given]

    def _columns(self, *dimensions: str | None) -> list[int]:
        found = [i for i in self._varying if self._variables[i].dimension in dimensions]
        return found[:_MOST_COLUMNS]

    def _holds(self, rule: Relation) -> bool:
        """Whether no row breaks it, and each of its columns matters."""
        if rule.is_broken(self._sample).any():
            return False
        for member in rule.members:
            mixed = {m: (self._shuffled if m == member else self._sample)[m] for m in rule.members}
            if rule.is_broken(mixed).sum() < _EVIDENCE:
                return False
        return not rule.is_broken(self._all).any()

    def relations(self, stated: list[Rule]) -> list[Rule]:
        """The stated rules, and the equations and orders that are found beside them."""
        found = [*stated, *self._equations(stated)]
        return [*found, *self._orders(found)]

    def _equations(self, stated: list[Rule]) -> list[Relation]:
        """Sums and products. A column is computed by one at most, and none from itself."""
        known = [rule for rule in stated if isinstance(rule, Relation) and rule.target is not None]
        found: list[Relation] = []
        candidates = self._one_hot_groups(), self._spans(), self._triples(), self._longer_sums()
        for text, target, terms in itertools.chain(*candidates):
            rule = rules.equation(text, self._variables, target, terms)
            inputs = {other.target: set(other.members) for other in known + found}
            is_taken = target in inputs or target in all_sources(
                set(rule.members) - {target}, inputs
            )
            has_room = len(found) < _MOST_RULES_OF_A_KIND
            if has_room and not is_taken and (text.startswith(_ONE_OF) or self._holds(rule)):
                found.append(rule)
        return found

    def _one_hot_groups(self) -> Iterator[Candidate]:
        """Columns of 0 and 1, or of false and true, of which every row has exactly one set."""
        flags = [i for i in self._varying if self._variables[i].distinct.tolist() == [0, 1]]
        if not flags or len(self._all[0]) < 3 * _EVIDENCE:
            return
        flags = flags[:_MOST_COLUMNS]
        is_set = np.array([self._all[each] == 1 for each in flags], np.float32)
        overlaps = is_set @ is_set.T > 0
        for first in range(len(flags)):
            places = [first]
            for place in range(first + 1, len(flags)):
                places += [] if overlaps[place, places].any() else [place]
            *others, last = group = [flags[place] for place in places]
            total = np.sum([self._all[each] for each in group], axis=0)
            # Two such columns are a lookup.
            if len(group) > 2 and np.mean(total == 1) > 0.5 and not np.any(total == 0):
                text = _ONE_OF + ", ".join(self._names[each] for each in group)
                yield text, last, [(1.0, []), *((-1.0, [each]) for each in others)]

    def _spans(self) -> Iterator[Candidate]:
        """An end that is a start and a length."""
        lengths, units = self._columns("number", "clock"), rules.TIME_UNITS.items()
        for start, end in itertools.permutations(self._columns("date")[:20], 2):
            gap = self._sample[end] - self._sample[start]
            for length, (word, unit) in itertools.product(lengths, units):
                if not (np.abs(gap - unit * self._sample[length]) > 0.5).any():
                    text = f"{self._names[end]} = {self._names[start]} + {self._names[length]}"
                    terms = [(1.0, [start]), (float(unit), [length])]
                    yield (f"{text} {word}" if unit > 1 else text), end, terms

    def _triples(self) -> Iterator[Candidate]:
        """A column that is the sum or the product of two others."""
        columns = np.array(self._columns("number", "clock"), int)
        errors = np.array([rules.rounding_error(self._variables[each]) for each in columns])
        # All triples are tried on a few rows. Those without gaps and zeros rule out the most.
        more = self._sample[columns, :400]
        few = more[:, np.argsort((np.nan_to_num(more) == 0).sum(0), kind="stable")[:24]]
        operations = (("+", np.add), ("*", np.multiply))
        for first, (sign, operation) in itertools.product(range(len(columns)), operations):
            results = operation(few[first], few[first + 1 :])
            is_close = ~(np.abs(results[:, None] - few) > errors[:, None]).any(2)
            for second, third in np.argwhere(is_close) + np.array([first + 1, 0]):
                gaps = np.abs(operation(more[first], more[second]) - more[third])
                if third not in (first, second) and np.nanmax(gaps, initial=0) <= errors[third]:
                    a, b, c = columns[[first, second, third]].tolist()
                    terms = [(1.0, [a]), (1.0, [b])] if sign == "+" else [(1.0, [a, b])]
                    yield f"{self._names[c]} = {self._names[a]} {sign} {self._names[b]}", c, terms

    def _longer_sums(self) -> Iterator[Candidate]:
        """Columns that are sums of whole multiples of earlier ones, as least squares shows."""
        columns = [m for m in self._columns("number") if np.isnan(self._sample[m]).mean() < 0.2]
        rows = self._sample[columns].T
        rows = rows[~np.isnan(rows).any(1)][:600]
        if len(rows) < 2 * len(columns) + _EVIDENCE:
            return
        sizes = np.abs(rows).max(0, initial=1e-300)
        basis: list[int] = []
        for place, target in enumerate(columns):
            scaled = np.linalg.lstsq(rows[:, basis] / sizes[basis], rows[:, place], rcond=None)[0]
            whole = np.round(scaled / sizes[basis])
            if np.abs(rows[:, basis] @ whole - rows[:, place]).max() > 1e-9 * sizes[place]:
                basis.append(place)
                continue
            weights = {columns[b]: float(w) for b, w in zip(basis, whole, strict=True) if w}
            if len(weights) < 2:
                continue
            # b = total − a is better told as total = a + b.
            added = [member for member, weight in weights.items() if weight > 0]
            if len(added) == 1 and weights[added[0]] == 1 and np.nanmean(self._sample[target]) > 0:
                weights = {m: -w for m, w in weights.items() if m != added[0]} | {target: 1.0}
                target = added[0]
            words = " ".join(_signed(weight, self._names[m]) for m, weight in weights.items())
            text = f"{self._names[target]} = {words.removeprefix('+ ')}"
            yield text, target, [(weight, [member]) for member, weight in weights.items()]

    def usual_sums(self) -> Iterator[list[int]]:
        """A column, and two others of which it is the sum in most rows where neither is 0."""
        numbers = {m: self._variables[m] for m in self._columns("number")}
        varied = [m for m, v in numbers.items() if not v.is_limited or len(v.distinct) > 30]
        columns = np.array(varied[:80], int)
        rows = self._sample[columns]
        for first in range(len(columns)):
            sums = rows[first] + rows[first + 1 :]
            is_often = np.isclose(sums[:, None, :40], rows[:, :40], rtol=1e-9, atol=0).mean(2) > 0.3
            for second, third in np.argwhere(is_often) + np.array([first + 1, 0]):
                total = rows[first] + rows[second]
                counts = (rows[first] != 0) & (rows[second] != 0) & ~np.isnan(total + rows[third])
                is_exact = np.isclose(total, rows[third], rtol=1e-9, atol=0)[counts]
                if counts.mean() > 0.25 and is_exact.mean() > 0.5:
                    yield columns[[third, first, second]].tolist()

    def _orders(self, known: list[Rule]) -> list[Relation]:
        """Pairs of which one is never below the other, but for those that follow from others."""
        found: dict[tuple[int, int], Relation] = {}
        for columns in map(self._columns, ("date", "clock", "number")):
            for low in columns:
                # A date's day may reach past a timestamp within it. The rule itself is exact.
                margin = DAY if self._variables[low].dimension == "date" else 0
                is_above = ~(self._sample[columns] + margin < self._sample[low]).any(1)
                for high in itertools.compress(columns, is_above):
                    if high == low or ((high, low) in found and self._have_one_grid(high, low)):
                        continue
                    sign = ">=" if (self._all[high] <= self._all[low]).any() else ">"
                    text = f"{self._names[high]} {sign} {self._names[low]}"
                    rule = rules.order(text, self._variables, high, low, sign)
                    if not self._holds(rule):
                        continue
                    if self._have_one_grid(high, low) or self._binds_widely(high, low):
                        found[low, high] = rule
        linked = _pairs(rule for rule in known if isinstance(rule, Relation))
        return [
            rule
            for (low, high), rule in found.items()
            if frozenset((low, high)) not in linked and not self._follows(low, high, found)
        ][:_MOST_RULES_OF_A_KIND]

    def _follows(self, low: int, high: int, orders: Collection[tuple[int, int]]) -> bool:
        """Whether two other orders imply this one, by way of a column that is never missing."""
        return any(
            (low, via) in orders
            and (via, high) in orders
            and (via, low) not in orders
            and (high, via) not in orders
            # Two moments may lie in either order within one day.
            and (not between.has_whole_days or self._have_one_grid(low, via, high))
            for via, between in enumerate(self._variables)
            if not between.marks
        )

    def _have_one_grid(self, *members: int) -> bool:
        own = [self._variables[member] for member in members]
        return len({(each.decimals, each.has_whole_days) for each in own}) == 1

    def _binds_widely(self, high: int, low: int) -> bool:
        """Whether an order matters at several values of each. Unrelated ranges touch at one end."""
        one, other = self._sample[high], self._shuffled[low]
        return min(len(np.unique(each[one < other])) for each in (one, other)) >= 3

    def neighbourhoods(self, known: list[Rule]) -> list[Lookup]:
        """Quantities that keep near one value for each category, as coordinates do in towns."""
        sources = self._columns(None)[:_MOST_RULES_OF_A_KIND]
        computed, found = {rule.target for rule in known}, []
        for target in (each for each in self._columns("number", "clock") if each not in computed):
            sample = pd.Series(self._sample[target])
            limit = _NARROW * (sample.quantile(0.95) - sample.quantile(0.05)) / (2 * _DEVIATIONS)
            for source in sources:
                is_narrow = 0 < sample.groupby(self._sample[source]).std().median() < limit
                if is_narrow and (rule := self._neighbourhood(source, target)):
                    found.append(rule)
                    break
        return found[:_MOST_RULES_OF_A_KIND]

    def _neighbourhood(self, source: int, target: int) -> Lookup | None:
        keys, values = self._all[source], pd.Series(self._all[target])
        groups = values.groupby(keys).agg(["count", "mean", "var", "min", "max"])
        sharers = pd.Series(keys[self._counted]).value_counts().reindex(groups.index)
        groups = groups[np.minimum(groups["count"], sharers) >= _LEAST_IN_A_GROUP].dropna()
        if groups["count"].sum() < len(values) / 2:
            return None
        # A small group's variance is unsure, so it is drawn toward the usual one.
        prior = _LEAST_IN_A_GROUP / (groups["count"] + _LEAST_IN_A_GROUP)
        deviations = np.sqrt((1 - prior) * groups["var"] + prior * groups["var"].median())
        if not (deviations > 0).all():
            return None
        farthest = np.maximum(groups["max"] - groups["mean"], groups["mean"] - groups["min"])
        # Whole deviations hide where the farthest row lies.
        reaches = deviations * np.maximum(np.floor(farthest / deviations) + 1, _DEVIATIONS)
        text = f"{self._names[target]} is near its mean for each {self._names[source]}"
        keys, means = groups.index.tolist(), groups["mean"].tolist()
        return Lookup(text, source, target, keys, means, reaches=reaches.tolist())

    def missing_together(self) -> list[MissingTogether]:
        """Columns whose cells are missing in just the same rows."""
        groups: dict[bytes, list[int]] = {}
        for index, variable in enumerate(self._variables):
            is_column = variable.column is not None and not variable.is_given
            if is_column and variable.marks == 1 and len(variable.distinct):
                gaps = np.packbits(coding.is_mark(variable.coded)).tobytes()
                groups.setdefault(gaps, []).append(index)
        rows, found = len(self._all[0]), []
        for members in groups.values():
            missing = int(coding.is_mark(self._variables[members[0]].coded).sum())
            if math.comb(rows, min(missing, rows - missing, 10)) ** (len(members) - 1) > _ODDS:
                names = ", ".join(self._names[member] for member in members)
                found.append(MissingTogether(f"{names} are missing together", members))
        return found[:_MOST_RULES_OF_A_KIND]

    def lookups(self, known: list[Rule]) -> list[Lookup]:
        """Columns that another variable fixes."""
        linked, found = _pairs(rule for rule in known if rule.target is not None), []
        sizes = [len(each.distinct) for each in self._variables]
        columns = [index for index in self._varying if self._variables[index].column is not None]
        for source in self._varying:
            variable = self._variables[source]
            if not variable.is_limited or (variable.dimension and sizes[source] > _MOST_KEYS):
                continue
            # Sorted by the source, a target may change only where the source does.
            order = np.argsort(self._sample[source], kind="stable")
            rows = self._sample[:, order]
            is_repeat = np.diff(rows[source]) == 0
            differs = np.count_nonzero(np.abs(np.diff(rows)[:, is_repeat]) > 0, axis=1)
            for target in columns:
                pair = frozenset((source, target))
                may_be_fixed = not differs[target] and sizes[target] <= sizes[source]
                if not may_be_fixed or target == source or pair in linked:
                    continue
                by_chance = np.abs(np.diff(self._shuffled[target, order])) > 0
                if (by_chance & is_repeat & ~np.isnan(rows[target, 1:])).sum() < _EVIDENCE:
                    continue
                text = f"{self._names[source]} -> {self._names[target]}"
                rule = rules.lookup(text, self._variables, source, target)
                if not rule.is_broken(self._all).any():
                    found.append(rule)
                    linked.add(pair)
        return found[: 2 * _MOST_RULES_OF_A_KIND]


def _pairs(known: Iterable[Rule]) -> set[frozenset[int]]:
    return {frozenset(pair) for rule in known for pair in itertools.combinations(rule.members, 2)}


def all_sources(members: set[int], inputs: dict[int | None, set[int]]) -> set[int]:
    """These variables, and all that they are computed from."""
    more = members.union(*(inputs.get(member, ()) for member in members))
    return members if more == members else all_sources(more, inputs)


def _signed(weight: float, name: str) -> str:
    sign = "-" if weight < 0 else "+"
    return f"{sign} {name}" if abs(weight) == 1 else f"{sign} {abs(weight):g} * {name}"
