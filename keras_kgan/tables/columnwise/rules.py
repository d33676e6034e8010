"""Rules that hold in every row, and the small grammar in which users state them."""

import dataclasses
import itertools
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from keras_kgan import _checks
from keras_kgan.tables.columnwise.fields import Variable

# A coefficient, and the variables whose product it multiplies.
Term = tuple[float, list[int]]
TIME_UNITS = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1, "weeks": 604_800}
_COMPARISONS = ("<=", ">=", "==", "!=", "->", "=", "<", ">")
_MOST_TERMS = 64


@dataclasses.dataclass
class Relation:
    """A sum of products that lies from `low` to `high`, in rows where none of its cells is missing.

    Attributes:
        target: For an equation, the variable that is computed from the others.
        is_negated: Whether the sum lies outside those bounds.
        is_tied: Whether it defines hidden variables, which are missing just when another one is.
    """

    text: str
    terms: list[Term]
    low: float = -math.inf
    high: float = math.inf
    target: int | None = None
    is_negated: bool = False
    is_tied: bool = False

    @property
    def members(self) -> list[int]:
        return list(dict.fromkeys(member for _, members in self.terms for member in members))

    def total(self, values: Any) -> Any:
        """The sum, for arrays or tensors that are indexed by variable."""
        return sum(math.prod([values[m] for m in members], start=c) for c, members in self.terms)

    def broken(self, numbers: Any) -> np.ndarray:
        total = self.total(numbers)
        return ~np.isnan(total) & (((self.low <= total) & (total <= self.high)) == self.is_negated)


@dataclasses.dataclass
class Lookup:
    """`target` is fixed by `source`, or if `is_negated` is never what `source` gives.

    Attributes:
        keys: The source's values, sorted.
        values: The target's value for each.
    """

    text: str
    source: int
    target: int
    keys: list[float]
    values: list[float]
    is_negated: bool = False

    @property
    def members(self) -> list[int]:
        return [self.source, self.target]

    def broken(self, numbers: Any) -> np.ndarray:
        found = numbers[self.target]
        wanted = pd.Series(self.values, self.keys, float).reindex(numbers[self.source]).to_numpy()
        if self.is_negated:
            return found == wanted
        return ~np.isnan(found + numbers[self.source]) & (found != wanted)


Rule = Relation | Lookup


def lookup(text: str, variables: Sequence[Variable], source: int, target: int) -> Lookup:
    """The rule that gives each value of `source` the first value of `target` that it has."""
    pairs = pd.DataFrame({"key": variables[source].numbers, "value": variables[target].numbers})
    firsts = pairs.dropna().drop_duplicates("key").sort_values("key")
    return Lookup(text, source, target, firsts["key"].tolist(), firsts["value"].tolist())


def equation(text: str, variables: Sequence[Variable], target: int, terms: list[Term]) -> Relation:
    """`target` is the sum of the terms, rounded to its own decimals."""
    size = np.abs(variables[target].counted[0]).max(initial=0)
    decimals = variables[target].decimals
    slack = 1e-7 * size if decimals is None else 0.5001 / 10**decimals + 2e-16 * size
    return Relation(text, [*terms, (-1.0, [target])], -slack, slack, target)


def comparison(text: str, variables: Sequence[Variable], terms: list[Term], sign: str) -> Relation:
    """The sum of the terms compared with 0."""
    decimals = [variables[member].decimals for _, members in terms for member in members]
    degree = max(len(members) for _, members in terms)
    hair = 0.0 if None in decimals else 0.25 / 10 ** (degree * max(d or 0 for d in decimals))
    strict = hair or 1e-300
    bounds = {
        "<": (-math.inf, -strict),
        "<=": (-math.inf, hair),
        ">": (strict, math.inf),
        ">=": (-hair, math.inf),
    }.get(sign, (-hair, hair))
    return Relation(text, terms, *bounds, is_negated=sign == "!=")


class _Parser:
    """Reads `a + b * (c - 2) >= d`. It knows the columns' names, so they need no quotes."""

    def __init__(self, text: str, names: list[str]) -> None:
        self._text, self._names = text, names
        known = "|".join(map(re.escape, sorted(filter(None, names), key=len, reverse=True)))
        signs = "|".join(_COMPARISONS)
        pattern = (
            rf"""(?i)([`"'])(.+?)\1|({known})(?!\w)|(\d+\.?\d*|"""
            rf"""\.\d+)(?!\w)|({signs}|[-+*()])|(\w+|\S)"""
        )
        self._tokens: list[Any] = []
        plain = text.translate(str.maketrans({"≤": "<=", "≥": ">=", "≠": "!=", "×": "*", "−": "-"}))
        for _, quoted, name, number, sign, other in re.findall(pattern, plain):
            self._tokens.append(
                sign or (float(number) if number else self._column(quoted or name or other))
            )

    def _column(self, name: str) -> int:
        if (own := _checks.own_spelling(name, self._names)) in self._names:
            return self._names.index(own)
        if not re.match(r"\w", name):
            raise self.fault()
        hint = _checks.suggestion(name, self._names)
        raise ValueError(f"The rule {self._text!r} names {name!r}, which is no column. {hint}")

    def fault(self) -> ValueError:
        return ValueError(
            f"The rule {self._text!r} cannot be read. A rule compares two sides made of columns, "
            'numbers, + - * and brackets, as in "end > start" or "total = net + tax". '
            '"city -> country" says that one column is fixed by another.'
        )

    def _took(self, *signs: str) -> str | None:
        return self._tokens.pop(0) if self._tokens and self._tokens[0] in signs else None

    def _factor(self) -> list[Term]:
        if self._took("-"):
            return scaled(self._factor(), -1)
        if self._took("("):
            inner = self._sum()
            if self._took(")"):
                return inner
        elif self._tokens and not isinstance(self._tokens[0], str):
            token = self._tokens.pop(0)
            return [(token, [])] if isinstance(token, float) else [(1.0, [token])]
        raise self.fault()

    def _product(self) -> list[Term]:
        terms = self._factor()
        while self._took("*"):
            terms = [(a * b, x + y) for (a, x), (b, y) in itertools.product(terms, self._factor())]
            if len(terms) > _MOST_TERMS:
                raise ValueError(f"The rule {self._text!r} has more than {_MOST_TERMS} terms.")
        return terms

    def _sum(self) -> list[Term]:
        terms = self._product()
        while sign := self._took("+", "-"):
            terms += scaled(self._product(), 1 if sign == "+" else -1)
        return terms

    def sides(self) -> tuple[list[Term], str, list[Term]]:
        if len(self._tokens) > 200:
            raise self.fault()
        left, sign = self._sum(), self._took(*_COMPARISONS)
        right = self._sum()
        if sign is None or self._tokens or not any(members for _, members in left + right):
            raise self.fault()
        return left, sign.replace("==", "="), right


def scaled(terms: list[Term], factor: float) -> list[Term]:
    return [(factor * coefficient, members) for coefficient, members in terms]


def _alone(terms: list[Term]) -> int | None:
    """The variable that a side consists of."""
    (coefficient, members), *others = terms
    return members[0] if (coefficient, len(members), others) == (1, 1, []) else None


def _in_seconds(terms: list[Term], variables: Sequence[Variable], unit: float) -> list[Term]:
    """Beside dates, a plain number counts this many seconds."""
    timed = [any(variables[m].family != "number" for m in members) for _, members in terms]
    return [(c * (1 if own else unit), m) for (c, m), own in zip(terms, timed, strict=True)]


def _readings(text: str, variables: Sequence[Variable], choices: list[list[Any]]) -> list[Rule]:
    left, sign, right = _Parser(text, [each.name for each in variables]).sides()
    first, second = _alone(left), _alone(right)
    families = {variables[m].family for _, members in left + right for m in members}
    if sign == "->" or None in families:
        if first is None or second is None or sign not in ("->", "=", "!="):
            raise ValueError(f"The rule {text!r} computes with a category, which has no size.")
        if sign == "->":
            if not variables[first].is_limited:
                raise ValueError(f"The rule {text!r} needs a limited set of values on its left.")
            return [lookup(text, variables, first, second)]
        places = pd.Index(choices[second], dtype=object).get_indexer(choices[first]).tolist()
        return [
            Lookup(text, first, second, [*map(float, range(len(places)))], places, sign == "!=")
        ]
    readings: list[Rule] = []
    for unit in TIME_UNITS.values() if len(families) > 1 or families == {"date"} else [1]:
        one, other = (_in_seconds(side, variables, unit) for side in (left, right))
        if sign == "=" and (first, second) != (None, None):
            (factor, (target,)), terms = (one[0], other) if first is not None else (other[0], one)
            readings.append(equation(text, variables, target, scaled(terms, 1 / factor)))
        else:
            readings.append(comparison(text, variables, one + scaled(other, -1), sign))
    return readings


def stated(text: str, variables: Sequence[Variable], choices: list[list[Any]], cells: Any) -> Rule:
    """A user's rule, if the data keeps it. `cells(row, variables)` words a row for the error."""
    numbers = [each.numbers for each in variables]
    rule = min(_readings(text, variables, choices), key=lambda each: each.broken(numbers).sum())
    if (broken := np.flatnonzero(rule.broken(numbers))).size:
        others = f", and by {len(broken) - 1:,} more rows" if len(broken) > 1 else ""
        raise ValueError(
            f"The rule {text!r} is broken by {cells(broken[0], rule.members)}{others}."
        )
    return rule
