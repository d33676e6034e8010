"""Finding the rules that hold in all of a table's rows.

A rule counts only if many rows would break it, were its columns unrelated.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from keras_kgan.tables.columnwise import rules
from keras_kgan.tables.columnwise.fields import Variable
from keras_kgan.tables.columnwise.rules import Lookup, Relation, Rule, Term

_EVIDENCE = 12
_MOST_SEARCHED, _MOST_OF_A_KIND = 250, 40
MOST_KEYS = 2000


class Search:
    """Tries each candidate on a few rows, and only the survivors on all."""

    def __init__(self, variables: Sequence[Variable]) -> None:
        self._variables = variables
        self._numbers = [each.numbers for each in variables]
        random = np.random.default_rng(0)
        rows = random.permutation(len(self._numbers[0]))[:3000]
        self._some = np.stack([each[rows] for each in self._numbers])
        self._shuffled = random.permuted(self._some, axis=1)
        self._varying = [i for i, each in enumerate(variables) if len(each.counted[0]) > 1]
        self._visible = [i for i in self._varying if variables[i].column is not None]

    def _of(self, *families: str) -> list[int]:
        return [i for i in self._visible if self._variables[i].family in families][:_MOST_SEARCHED]

    def _names(self, *members: int) -> list[str]:
        return [self._variables[member].name for member in members]

    def _holds(self, rule: Relation) -> bool:
        """Whether no row breaks it, and each of its columns matters."""
        if rule.broken(self._some).any():
            return False
        for member in rule.members:
            mixed = {m: (self._shuffled if m == member else self._some)[m] for m in rule.members}
            if rule.broken(mixed).sum() < _EVIDENCE:
                return False
        return not rule.broken(self._numbers).any()

    def equations(self, known: list[Rule]) -> list[Relation]:
        """Sums and products. A column is computed by one at most, and none from itself."""
        found = [rule for rule in known if isinstance(rule, Relation) and rule.target is not None]
        count = len(found)
        for text, target, terms in itertools.chain(
            self._spans(), self._triples(), self._longer_sums()
        ):
            rule = rules.equation(text, self._variables, target, terms)
            inputs = set(rule.members) - {target}
            for other in found * len(found):
                inputs |= set(other.members) if other.target in inputs else set()
            fresh = target not in inputs and all(target != other.target for other in found)
            if fresh and len(found) < count + _MOST_OF_A_KIND and self._holds(rule):
                found.append(rule)
        return found[count:]

    def _spans(self) -> Iterator[tuple[str, int, list[Term]]]:
        """An end that is a start and a length."""
        for start, end in itertools.permutations(self._of("date")[:20], 2):
            gap = self._some[end] - self._some[start]
            for length, (word, unit) in itertools.product(
                self._of("number", "clock"), rules.TIME_UNITS.items()
            ):
                if not (np.abs(gap - unit * self._some[length]) > 0.5).any():
                    text = "{} = {} + {}".format(*self._names(end, start, length))
                    yield (
                        text + f" {word}" * (unit > 1),
                        end,
                        [(1.0, [start]), (float(unit), [length])],
                    )

    def _triples(self) -> Iterator[tuple[str, int, list[Term]]]:
        members = np.array(self._of("number", "clock"), int)
        if len(members) < 3:
            return
        slack = np.array([rules.equation("", self._variables, m, []).high for m in members])
        # Rows without gaps and zeros rule out the most.
        telling = np.argsort((np.nan_to_num(self._some[members]) == 0).sum(0)[:400], kind="stable")
        few, more = (self._some[members][:, rows] for rows in (telling[:24], slice(400)))
        for first, (sign, operation) in itertools.product(
            range(len(members)), (("+", np.add), ("*", np.multiply))
        ):
            results = operation(few[first], few[first + 1 :])
            near = ~(np.abs(results[:, None] - few) > slack[:, None]).any(2)
            for second, third in np.argwhere(near) + np.array([first + 1, 0]):
                errors = np.abs(operation(more[first], more[second]) - more[third])
                if third not in (first, second) and np.nanmax(errors, initial=0) <= slack[third]:
                    a, b, c = members[[first, second, third]].tolist()
                    terms = [(1.0, [a]), (1.0, [b])] if sign == "+" else [(1.0, [a, b])]
                    yield f"{{}} = {{}} {sign} {{}}".format(*self._names(c, a, b)), c, terms

    def usual_sums(self) -> Iterator[tuple[int, int, int]]:
        """A column and two others of which it is the sum in most rows, and in telling ones."""
        members = np.array(
            [
                m
                for m in self._of("number")
                if not self._variables[m].is_limited or len(self._variables[m].counted[0]) > 30
            ][:80],
            int,
        )
        rows = self._some[members]
        for first in range(len(members)):
            sums = rows[first] + rows[first + 1 :]
            near = np.isclose(sums[:, None, :40], rows[:, :40], rtol=1e-9, atol=0).mean(2) > 0.3
            for second, third in np.argwhere(near):
                both = (
                    (rows[first] != 0)
                    & (rows[first + 1 + second] != 0)
                    & ~np.isnan(sums[second] + rows[third])
                )
                exact = np.isclose(sums[second], rows[third], rtol=1e-9, atol=0)[both]
                if len(exact) > len(both) / 4 and exact.mean() > 0.5:
                    yield int(members[third]), int(members[first]), int(members[first + 1 + second])

    def _longer_sums(self) -> Iterator[tuple[str, int, list[Term]]]:
        """Columns that earlier ones give by whole multiples, as least squares shows."""
        members = [m for m in self._of("number") if np.isnan(self._some[m]).mean() < 0.2]
        rows = self._some[members].T
        rows = rows[~np.isnan(rows).any(1)][:600]
        if len(rows) < 2 * len(members) + _EVIDENCE:
            return
        sizes = np.abs(rows).max(0, initial=1e-300)
        basis: list[int] = []
        for place, target in enumerate(members):
            weights = np.linalg.lstsq(rows[:, basis] / sizes[basis], rows[:, place], rcond=None)[0]
            whole: Any = np.round(weights / sizes[basis])
            if np.abs(rows[:, basis] @ whole - rows[:, place]).max() > 1e-9 * sizes[place]:
                basis.append(place)
                continue
            terms = {members[b]: float(w) for b, w in zip(basis, whole, strict=True) if w}
            # A total may stand before its parts. It is the one that all the others are taken from.
            added = [member for member, weight in terms.items() if weight > 0]
            if (
                len(added) == 1
                and terms[added[0]] == 1
                and len(terms) > 1
                and np.nanmean(self._some[target]) > 0
            ):
                terms = {m: -w for m, w in terms.items() if m != added[0]} | {target: 1.0}
                target = added[0]
            if len(terms) > 1:
                words = (
                    f"{'+-'[w < 0]} {f'{abs(w):g} * ' * (abs(w) != 1)}{self._names(m)[0]}"
                    for m, w in terms.items()
                )
                text = f"{self._names(target)[0]} = {' '.join(words).removeprefix('+ ')}"
                yield text, target, [(weight, [member]) for member, weight in terms.items()]

    def orders(self, known: list[Rule]) -> list[Relation]:
        """Pairs of which one is never below the other, but for those that follow from others."""
        linked = {
            frozenset(pair)
            for r in known
            if isinstance(r, Relation)
            for pair in itertools.combinations(r.members, 2)
        }
        found: dict[tuple[int, int], Relation] = {}
        for family in ("date", "clock", "number"):
            members = self._of(family)
            for low in members:
                above = ~(self._some[members] < self._some[low]).any(1)
                for high in itertools.compress(members, above):
                    if high == low or (high, low) in found:
                        continue
                    never_equal = not (self._numbers[high] == self._numbers[low]).any()
                    sign = ">" if never_equal else ">="
                    text = f"{{}} {sign} {{}}".format(*self._names(high, low))
                    rule = rules.comparison(
                        text, self._variables, [(1.0, [high]), (-1.0, [low])], sign
                    )
                    if self._holds(rule):
                        found[low, high] = rule
        whole = {low for low, _ in found if not self._variables[low].marks}
        return [
            rule
            for (low, high), rule in found.items()
            if frozenset((low, high)) not in linked
            and not any((low, via) in found and (via, high) in found for via in whole)
        ][:_MOST_OF_A_KIND]

    def lookups(self, known: list[Rule]) -> list[Lookup]:
        """Columns that another one fixes."""
        linked = {
            frozenset(pair)
            for rule in known
            for pair in itertools.combinations(rule.members, 2)
            if isinstance(rule, Lookup) or rule.target is not None
        }
        sizes = [len(each.counted[0]) for each in self._variables]
        found = []
        for source in self._varying:
            variable = self._variables[source]
            if not variable.is_limited or (variable.family and sizes[source] > MOST_KEYS):
                continue
            order = np.argsort(self._some[source], kind="stable")
            rows = self._some[:, order]
            again = rows[source, 1:] == rows[source, :-1]
            differs: Any = (np.abs(np.diff(rows)[:, again]) > 0).any(1)
            for target in self._varying:
                pair, other = frozenset((source, target)), self._variables[target]
                if differs[target] or target == source or pair in linked or other.part:
                    continue
                if sizes[target] > sizes[source] or other.column is None:
                    continue
                if (
                    np.abs(np.diff(self._shuffled[target, order]))[
                        again & ~np.isnan(rows[target, 1:])
                    ]
                    > 0
                ).sum() < _EVIDENCE:
                    continue
                text = "{} -> {}".format(*self._names(source, target))
                rule = rules.lookup(text, self._variables, source, target)
                if not rule.broken(self._numbers).any():
                    found.append(rule)
                    linked.add(pair)
        return found[: 2 * _MOST_OF_A_KIND]
