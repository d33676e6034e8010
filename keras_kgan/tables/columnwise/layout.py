"""From a table to the fields that are drawn, their order, and the rules among them."""

import dataclasses
import itertools
import json
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from keras_kgan.tables.column import MARK, Column
from keras_kgan.tables.columnwise import rules
from keras_kgan.tables.columnwise.fields import Field, Variable
from keras_kgan.tables.columnwise.finding import Search
from keras_kgan.tables.columnwise.rules import Lookup, Relation, Rule
from keras_kgan.tables.quantities import DAY, is_limited

_WEEK, _MONDAY, ENDLESS = 7 * DAY, 4 * DAY, 1e60


@dataclasses.dataclass
class Layout:
    """Fields, of which the first are the table's columns, and the order in which they are drawn."""

    fields: list[Field]
    order: list[int]
    rules: list[Rule]

    @classmethod
    def fitted(
        cls,
        columns: list[Column],
        frame: pd.DataFrame,
        stated: Sequence[str],
        find: bool,
        bins: int,
        lines: Any,
    ) -> Self:
        """`lines` is the index that says where each row was found."""
        variables = [_variable(column, frame[column.name], i) for i, column in enumerate(columns)]

        def cells(row: int, members: list[int]) -> str:
            texts = (
                columns[m].texts(frame[columns[m].name][row : row + 1]).iloc[0] for m in members
            )
            shown = ", ".join(
                f"{columns[m].name} is {text}" for m, text in zip(members, texts, strict=True)
            )
            return f"{lines.name} {lines[row]}, where {shown}"

        choices = [column.choices for column in columns]
        found = [rules.stated(text, variables, choices, cells) for text in stated]
        if find:
            search = Search(variables)
            found += search.equations(found)
            found += search.orders(found)
        _add_remainders(variables, found)
        _add_gaps(variables, found)
        _add_parts(variables, found)
        if find:
            found += Search(variables).lookups(found)
        # A source is matched value by value, so each needs a bin of its own.
        sources = {rule.source for rule in found if isinstance(rule, Lookup)}
        fields = [
            Field.fitted(each, len(each.counted[0]) if i in sources else bins)
            for i, each in enumerate(variables)
        ]
        for rule in (rule for rule in found if isinstance(rule, Lookup)):
            kept = np.isin(rule.keys, fields[rule.source].low)
            values = np.array(rule.values)[kept]
            bounds = fields[rule.target].range if fields[rule.target].is_ordered else (-1, np.inf)
            rule.keys, rule.values = (
                np.array(rule.keys)[kept].tolist(),
                values.clip(*bounds).tolist(),
            )
        return cls(fields, _order(variables, found), found)

    def binned(self, coded: list[np.ndarray]) -> np.ndarray:
        """The bin of each field, from the columns' coded cells."""
        values = dict(enumerate(coded))
        for rule in self.rules:
            if isinstance(rule, Relation) and rule.is_tied:
                for member in (m for m in rule.members if m not in values):
                    field = self.fields[member]
                    values[member] = _hidden(member, field.part, field.decimals, rule, values)
        bins = np.empty((len(coded[0]), len(self.fields)), np.float32)
        for place, field in enumerate(self.fields):
            bins[:, place] = field.bins_of(values[place])
        return bins

    def to_json(self) -> str:
        return json.dumps(dataclasses.asdict(self), separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> Self:
        content = json.loads(text)
        found = [(Lookup if "keys" in rule else Relation)(**rule) for rule in content["rules"]]
        return cls([Field(**field) for field in content["fields"]], content["order"], found)


def broken_rules(
    columns: list[Column], real: pd.DataFrame, samples: pd.DataFrame
) -> dict[str, float]:
    """For each rule of the real rows that samples break, the share of those that do."""
    variables, made = (
        [_variable(c, frame[c.name], i) for i, c in enumerate(columns)] for frame in (real, samples)
    )
    search = Search(variables)
    found: list[Rule] = [*search.equations([])]
    found += [*search.orders(found), *search.lookups(found)]
    numbers, shares = [each.numbers for each in made], {}
    for rule in found:
        # A value that the real rows lack has nothing to look up.
        known = np.isin(numbers[rule.source], rule.keys) if isinstance(rule, Lookup) else True
        shares[rule.text] = float(np.mean(rule.broken(numbers) & known))
    return {text: share for text, share in shares.items() if share}


def _variable(column: Column, cells: pd.Series, place: int) -> Variable:
    decimals = getattr(column, "decimals", 0)
    limited = bool(column.choices) or column.family is None
    return Variable(
        str(column.name),
        column.coded(cells),
        column.family,
        decimals,
        limited,
        len(column.marks),
        place,
    )


def part_of(values: Any, part: Sequence[float], floor: Any = np.floor) -> Any:
    """A hidden part of these seconds, such as the start of their week or their time of day."""
    _, origin, period, unit = part
    if period == ENDLESS:
        return floor((values - origin) / unit) * unit + origin
    within = (values - origin) % period
    return floor(within / unit) * unit if unit else within


def _hidden(own: int, part: Any, decimals: int | None, rule: Relation, values: Any) -> np.ndarray:
    """A hidden variable's coded values: a part of a column, or what a sum leaves over."""
    terms = rule.terms[:1] if part else [term for term in rule.terms if term[1] != [own]]
    known = [values[member] for _, (member,) in terms]
    plain = [np.where(each < MARK, each, np.nan) for each in known]
    found = (
        part_of(plain[0], part)
        if part
        else sum(c * each for (c, _), each in zip(terms, plain, strict=True))
    )
    found = found if decimals is None else np.round(found, decimals)
    return np.where(np.max(known, axis=0) >= MARK, MARK, found)


def _add_hidden(
    variables: list[Variable], rule: Relation, name: str, decimals: int | None, part: Any = None
) -> None:
    values = _hidden(len(variables), part, decimals, rule, [each.values for each in variables])
    limited = is_limited(np.unique(values[values < MARK], return_counts=True)[1])
    limited |= bool(part and part[2] == _WEEK)
    rule.terms.append((-1.0, [len(variables)]))
    variables.append(
        Variable(name, values, "hidden", decimals, limited, int((values == MARK).any()), part=part)
    )


def _tie(variables: list[Variable], end: int, *start: int) -> Relation:
    rule = rules.equation("", variables, end, [])
    terms = [(1.0, [end]), *((-1.0, [each]) for each in start)]
    return dataclasses.replace(rule, terms=terms, is_tied=True)


def _spread(values: np.ndarray) -> float:
    present = values[~np.isnan(values)]
    return float(np.ptp(np.quantile(present, [0.1, 0.9]))) if len(present) >= 8 else np.nan


def _add_remainders(variables: list[Variable], found: list[Rule]) -> None:
    """Where a sum holds in most rows, what it leaves over is drawn, and is mostly 0."""
    for total, *parts in Search(variables).usual_sums():
        members = {total, *parts}
        taken = [set(rule.members) for rule in found if rule.target is not None]
        if len({variables[m].decimals is None for m in members}) > 1 or any(
            len(members & each) > 1 for each in taken
        ):
            continue
        # The finest column is the one that is computed, since the sum has its decimals.
        free = [m for m in (total, *parts[::-1]) if all(m not in each for each in taken)]
        target = max(free, key=lambda m: variables[m].decimals or 0, default=None)
        if target is not None and variables[target].decimals == max(
            (variables[m].decimals for m in members), key=lambda d: d or 0
        ):
            rule = dataclasses.replace(
                _tie(variables, target), terms=[(1.0, [total]), *((-1.0, [m]) for m in parts)]
            )
            found.append(rule)
            _add_hidden(
                variables, rule, f"the rest of {variables[total].name}", variables[target].decimals
            )


def _add_gaps(variables: list[Variable], found: list[Rule]) -> None:
    """An end that keeps near a start is drawn as its distance from it."""
    computed = {rule.target for rule in found}
    ordered = set()
    for rule in (
        r for r in found if isinstance(r, Relation) and len(r.terms) == 2 == len(r.members)
    ):
        (first, _), (second, _) = rule.terms
        if first == -second and not rule.is_negated and rule.target is None:
            ordered.add(tuple(rule.members[:: 1 if (first > 0) == (rule.high == np.inf) else -1]))
    dated = [i for i, each in enumerate(variables) if each.family in ("date", "clock")][:30]
    near = {(b, a) for a, b in itertools.combinations(dated, 2) if (a, b) not in ordered}
    some = slice(None, None, len(variables[0].values) // 5000 + 1)
    starts: dict[int, tuple[float, int]] = {}
    for end, start in sorted(ordered | near):
        one, other = variables[end], variables[start]
        # The end must fall on its own grid, whatever the start is.
        fits = not one.step or (
            other.step and abs(other.step / one.step - round(other.step / one.step)) < 1e-6
        )
        if (
            end in computed
            or one.family != other.family
            or not fits
            or (one.is_limited and not other.is_limited)
        ):
            continue
        ratio = _spread(one.numbers[some] - other.numbers[some]) / (
            _spread(one.numbers[some]) or np.nan
        )
        wanted = 0.25 if (end, start) not in ordered else 0.5 if one.family == "number" else 1.5
        if ratio < starts.get(end, (wanted,))[0]:
            starts[end] = (ratio, start)
    taken: dict[int, int] = {}
    for end, (_, start) in starts.items():
        root = start
        while root in taken:
            root = taken[root]
        if root != end:
            taken[end] = start
            found.append(rule := _tie(variables, end, start))
            name = f"{variables[end].name} - {variables[start].name}"
            _add_hidden(variables, rule, name, variables[end].decimals)


def _add_parts(variables: list[Variable], found: list[Rule]) -> None:
    """Dates are drawn as a week, a weekday and a time of day, so that they keep their rhythm."""
    computed = {rule.target for rule in found}
    for index, variable in enumerate(list(variables)):
        values = variable.counted[0]
        if variable.family != "date" or len(values) < 12:
            continue
        timed, weekdays = (values % DAY).any(), len(np.unique(values // DAY % 7))
        # A limited set has its rhythm already. Only a dense one gains from the parts.
        days = np.unique(values // DAY)
        is_sparse = len(values) < 60 or len(days) < 0.4 * np.ptp(days)
        is_free = weekdays == 7 or np.ptp(values) < 3 * _WEEK
        if (variable.is_limited and is_sparse) or (index in computed and is_free):
            continue
        parts = {"week": (_MONDAY, ENDLESS, _WEEK), "weekday": (_MONDAY, _WEEK, DAY)}
        parts |= {"time of day": (0, DAY, 0)} if timed else {}
        found.append(rule := _tie(variables, index))
        rule.target = None if index in computed else index
        for word, part in parts.items():
            decimals = variable.decimals if word == "time of day" else 0
            _add_hidden(variables, rule, f"the {word} of {variable.name}", decimals, (index, *part))


def _order(variables: list[Variable], found: list[Rule]) -> list[int]:
    """Fewest distinct values first, but nothing before what it follows from."""
    needs: dict[int, list[int]] = {index: [] for index in range(len(variables))}
    for rule in found:
        if rule.target is not None:
            needs[rule.target] += [member for member in rule.members if member != rule.target]
        elif isinstance(rule, Relation) and rule.is_tied:
            for member in rule.members[1:]:
                needs[member].append(rule.members[0])
    order: list[int] = []
    entered = set()

    def place(index: int) -> None:
        if index not in entered:
            entered.add(index)
            for needed in needs[index]:
                place(needed)
            order.append(index)

    for index in sorted(needs, key=lambda i: len(variables[i].counted[0]) + variables[i].marks):
        if variables[index].column is not None:
            place(index)
    for index in needs:
        place(index)
    return order
