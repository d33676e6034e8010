"""Adds the hidden variables, each with the equation that ties it to the table's columns.

They are helpers that are no columns, as `rules/variables.py` describes. The equation's target is
then no longer drawn, but computed from them.
"""

import itertools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from keras_kgan.tables import coding
from keras_kgan.tables.kinds.quantities import is_limited
from keras_kgan.tables.kinds.temporal import DAY, WEEK
from keras_kgan.tables.rules.rule import Relation, Rule, Term, rounding_error
from keras_kgan.tables.rules.search import Search, all_sources
from keras_kgan.tables.rules.variables import DatePart, Variable

_FIRST_MONDAY = 4 * DAY
# An end is drawn as its distance from a start if that has less than this share of its spread.
_SPREAD_IF_UNORDERED, _SPREAD_OF_NUMBERS, _SPREAD_OF_DATES = 0.25, 0.5, 1.5


class Calendar(NamedTuple):
    """The variables that a date is the sum of. Whole days have no `time`."""

    week: int
    weekday: int
    time: int | None


class Start(NamedTuple):
    """The variable that an end keeps near, and the spread of their distance."""

    variable: int
    spread: float


def coded(
    index: int,
    part: DatePart | None,
    decimals: int | None,
    tie: Relation,
    known: Mapping[int, np.ndarray],
) -> np.ndarray:
    """A hidden variable's cells: a part of a date, or else what the other terms add up to."""
    terms = tie.terms[:1] if part else [term for term in tie.terms if term[1] != [index]]
    total = sum(weight * coding.values_only(known[member]) for weight, (member,) in terms)
    values = part.of(total) if part else total
    values = values if decimals is None else np.round(values, decimals)
    is_missing = coding.is_mark(np.max([known[member] for _, (member,) in terms], axis=0))
    return np.where(is_missing, coding.MISSING, values)


def add_all(variables: list[Variable], rules: list[Rule]) -> None:
    """Extends both lists."""
    _add_remainders(variables, rules)
    planned = starts(variables, rules)
    # A start comes before its end, so that it is known to be computed when it gets its parts.
    for end in sorted(planned, key=lambda each: len(sources(each, [], planned))):
        _follow(variables, rules, end, planned[end].variable)
    computed = {rule.target for rule in rules}
    for index, date in enumerate(list(variables)):
        # A computed date needs parts only to keep it off the weekdays that it never has.
        if has_rhythm(date) and (index not in computed or _skips_weekdays(date)):
            calendar(variables, rules, index)


def _tie(variables: list[Variable], target: int, first: int, *subtracted: int) -> Relation:
    """The equation so far. `_add` then subtracts each hidden variable, which brings it to 0."""
    terms: list[Term] = [(1.0, [first]), *((-1.0, [each]) for each in subtracted)]
    error = rounding_error(variables[target])
    return Relation("", terms, -error, error, target, is_tied=True)


def _add(
    variables: list[Variable],
    tie: Relation,
    name: str,
    decimals: int | None,
    part: DatePart | None = None,
) -> None:
    cells = coded(len(variables), part, decimals, tie, {m: variables[m].coded for m in tie.members})
    tie.terms.append((-1.0, [len(variables)]))
    marks = int(coding.is_mark(cells).any())
    variable = Variable(name, cells, "hidden", decimals, False, marks, part=part)
    variable.subjects, variable.sharing = variables[0].subjects, variables[0].sharing
    variable.is_limited = is_limited(variable.sharers) or bool(part and part.period == WEEK)
    variables.append(variable)


def add_distance(variables: list[Variable], rules: list[Rule], end: int, start: int) -> None:
    """Has `end` drawn as its distance from `start`."""
    rules.append(tie := _tie(variables, end, end, start))
    name = f"{variables[end].name} - {variables[start].name}"
    _add(variables, tie, name, variables[end].decimals)


def _add_remainders(variables: list[Variable], rules: list[Rule]) -> None:
    """Where a sum holds in most rows, what it leaves over is drawn, and is mostly 0."""
    for total, *parts in Search(variables).usual_sums():
        members = [total, *parts[::-1]]
        decimals = {variables[member].decimals for member in members}
        taken = [set(rule.members) for rule in rules if rule.target is not None]
        are_related = any(len(each.intersection(members)) > 1 for each in taken)
        if are_related or (None in decimals and len(decimals) > 1):
            continue
        # A column with the most decimals is the one that is computed, since the sum has as many.
        finest, in_rules = max(decimals, key=lambda each: each or 0), set().union(*taken)
        free = [m for m in members if variables[m].decimals == finest and m not in in_rules]
        if free:
            rules.append(tie := _tie(variables, free[0], total, *parts))
            _add(variables, tie, f"the rest of {variables[total].name}", finest)


def spread(values: np.ndarray) -> float:
    present = values[~np.isnan(values)]
    return float(np.ptp(np.quantile(present, [0.1, 0.9]))) if len(present) >= 8 else np.nan


def _ordered_pairs(rules: list[Rule]) -> set[tuple[int, int]]:
    """(end, start) for each rule that says only that one is not below the other."""
    pairs = set()
    for rule in rules:
        if isinstance(rule, Relation) and len(rule.terms) == len(rule.members) == 2:
            (weight, _), (other_weight, _), (first, second) = *rule.terms, rule.members
            if weight == -other_weight and not rule.is_negated and rule.target is None:
                first_is_end = (weight > 0) == (rule.high == np.inf)
                pairs.add((first, second) if first_is_end else (second, first))
    return pairs


def _is_days_later(end: Variable, start: Variable) -> bool:
    """Whether the end's day follows from the start's, with a time of day of its own or none."""
    if end.dimension != "date" or not has_rhythm(start) or start.has_whole_days:
        return False
    distances = end.numbers - start.numbers
    distances = np.abs(distances[~np.isnan(distances)])
    are_long = len(distances) and np.median(distances) > DAY / 2 and len(np.unique(distances)) > 50
    return end.has_whole_days or bool(are_long and has_rhythm(end))


def _can_follow(end: Variable, start: Variable) -> bool:
    """Whether any start plus any distance is a value that the end can have."""
    if end.dimension != start.dimension or (end.is_constant and not start.is_constant):
        return False
    if _is_days_later(end, start):
        return has_rhythm(end)
    steps = start.step / end.step if end.step else 1
    is_dense = start.is_limited or not end.is_limited
    return is_dense and steps > 0 and abs(steps - round(steps)) < 1e-6


def starts(variables: list[Variable], rules: list[Rule]) -> dict[int, Start]:
    """For each end that keeps near a start, the nearest such."""
    computed, ordered = {rule.target for rule in rules}, _ordered_pairs(rules)
    dated = [i for i, each in enumerate(variables) if each.dimension in ("date", "clock")][:30]
    unordered = {(b, a) for a, b in itertools.combinations(dated, 2) if (a, b) not in ordered}
    sample = [each.numbers[:: len(each.numbers) // 5000 + 1] for each in variables]
    nearest: dict[int, tuple[float, int]] = {}
    for end, start in sorted(ordered | unordered):
        if end not in computed and _can_follow(variables[end], variables[start]):
            limit = _SPREAD_OF_NUMBERS if variables[end].dimension == "number" else _SPREAD_OF_DATES
            limit = limit if (end, start) in ordered else _SPREAD_IF_UNORDERED
            share = spread(sample[end] - sample[start]) / (spread(sample[end]) or np.nan)
            if share < (nearest[end][0] if end in nearest else limit):
                nearest[end] = share, start
    found: dict[int, Start] = {}
    for end, (_, start) in nearest.items():
        # No variable may follow from itself by way of others.
        if end not in sources(start, rules, found):
            found[end] = Start(start, spread(sample[end] - sample[start]))
    return found


def sources(index: int, rules: list[Rule], planned: Mapping[int, Start]) -> set[int]:
    """A variable, and all that it is computed from."""
    inputs = {rule.target: set(rule.members) for rule in rules if isinstance(rule, Relation)}
    inputs |= {end: {start.variable} for end, start in planned.items()}
    return all_sources({index}, inputs)


def _follow(variables: list[Variable], rules: list[Rule], end: int, start: int) -> None:
    if not _is_days_later(variables[end], variables[start]):
        add_distance(variables, rules, end, start)
        return
    tie = _tie(variables, end, end, start)
    # The end's own parts follow from it, so its equation stands in the list while they are added.
    rules.append(tie)
    for date, sign in ((start, 1.0), (end, -1.0)):
        if not variables[date].has_whole_days and (time := calendar(variables, rules, date).time):
            tie.terms.append((sign, [time]))
    rules.append(rules.pop(rules.index(tie)))
    _add(variables, tie, f"the days from {variables[start].name} to {variables[end].name}", 0)


def has_rhythm(date: Variable) -> bool:
    """Whether it is a date that needs a calendar. A sparse limited set has its rhythm already."""
    if date.dimension != "date" or len(date.distinct) < 12:
        return False
    days = np.unique(date.distinct // DAY)
    return not (date.is_limited and (len(date.distinct) < 60 or len(days) < 0.4 * np.ptp(days)))


def _skips_weekdays(date: Variable) -> bool:
    return len(np.unique(date.distinct // DAY % 7)) < 7 and np.ptp(date.distinct) >= 3 * WEEK


def calendar(variables: list[Variable], rules: list[Rule], index: int) -> Calendar:
    """A date's week, weekday and time of day, which are added if it lacks them.

    It is then computed from them, unless it is known or computed in another way.
    """
    date = variables[index]
    if not any(each.part and each.part.date == index for each in variables):
        is_computed = date.is_given or any(rule.target == index for rule in rules)
        rules.append(tie := _tie(variables, index, index))
        tie.target = None if is_computed else index
        week = DatePart(index, _FIRST_MONDAY, coding.UNBOUNDED, WEEK)
        _add(variables, tie, f"the week of {date.name}", 0, week)
        weekday = DatePart(index, _FIRST_MONDAY, WEEK, DAY)
        _add(variables, tie, f"the weekday of {date.name}", 0, weekday)
        if not date.has_whole_days:
            time = DatePart(index, 0, DAY, 0)
            _add(variables, tie, f"the time of day of {date.name}", date.decimals, time)
    parts = [i for i, each in enumerate(variables) if each.part and each.part.date == index]
    return Calendar(parts[0], parts[1], parts[2] if parts[2:] else None)
