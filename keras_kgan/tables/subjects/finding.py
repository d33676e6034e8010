"""Finding the column that says whom rows are about.

Such a column has many values with few rows each. Its header names a person, or its values fix other
columns, as a patient fixes a birth date. A product or a ward does that too, and its header tells.
"""

import functools
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from keras_kgan.tables.kinds.base import KINDS, Parsed
from keras_kgan.tables.kinds.detection import Profile
from keras_kgan.tables.subjects import counting

_PLAIN_KEY_HEADER = re.compile(r"[pu]?id|nr|id ?(no|nr|num|number|code)")
_TRAIT_HEADER = re.compile(
    r"\b(sex|gender|female|male|age|dob|born|race|ethnic\w*)\b|birth ?(date|day|year|$)"
)
_GROUP_HEADER = re.compile(
    r"\b(ward|room|bed|store|shop|branch|site|clinic|hospital|school|class|course|category|"
    r"article|part|sku|route|flight|plot|block|batch|group|order|invoice)s?( ?(id|no|code|name))?$"
)
_CONTACTS = ("name", "email", "phone")
_LEAST_PEOPLE, _LEAST_SUBJECTS, _FEW_ROWS = 10, 20, 50
_LEAST_MEAN_ROWS, _LEAST_ROWS_OF_A_REGULAR = 1.5, 5
# A column is fixed if chance would change it so often within subjects, and it changes at most this
# share of that.
_EVIDENCE, _SLIPS = 10, 0.03
_TRIED_ROWS = 20_000


class Subject(NamedTuple):
    """The column, why it was chosen, and whether it is a key rather than a measurement."""

    name: Any
    reason: str
    is_key: bool = True


class _Column:
    def __init__(self, name: Any, parsed: Parsed, kind: str) -> None:
        self.name, self.kind, self._values = name, kind, parsed.values
        as_parsed = parsed.kind if KINDS[parsed.kind].is_learned else "category"
        self.profile = Profile(str(name), parsed._replace(kind=as_parsed))
        self.count = len(self.profile.counts)
        self.mean_rows = self.profile.rows / max(self.count, 1)
        self.is_trait = bool(_TRAIT_HEADER.search(self.profile.header))

    @functools.cached_property
    def numbers(self) -> np.ndarray:
        return counting.key_numbers(self._values)

    @property
    def is_label(self) -> bool:
        own = self.profile
        return own.kind == "category" or (own.kind == "integer" and own.may_be_labels)

    @property
    def names_things(self) -> bool:
        own = self.profile
        is_named = own.is_named_as_thing or own.is_named_as_code or _GROUP_HEADER.search(own.header)
        return bool(is_named) and not own.is_named_as_person

    @property
    def looks_like_key(self) -> bool:
        own = self.profile
        has_digits = own.kind == "category" and own.mostly(r"\S*\d\S*")
        return self.is_label and (self.kind == "id" or own.is_named_as_id or has_digits)

    def fixes_traits(self, columns: list["_Column"]) -> bool:
        """Whether it is a key that fixes a sex, a birth date or the like."""
        return self.looks_like_key and any(each.is_trait for each in self.fixed_among(columns))

    def fixed_among(self, columns: list["_Column"]) -> list["_Column"]:
        """The other columns that keep one value in all the rows with one value of this."""
        rows = np.flatnonzero((self.numbers >= 0) & (self.numbers < _TRIED_ROWS / self.mean_rows))
        rows = rows[np.argsort(self.numbers[rows], kind="stable")]
        is_pair = np.diff(self.numbers[rows]) == 0
        earlier, later, fixed = rows[:-1][is_pair], rows[1:][is_pair], []
        for other in (each for each in columns if each is not self):
            one, two = other.numbers[earlier], other.numbers[later]
            one, two = (each[(one >= 0) & (two >= 0)] for each in (one, two))
            by_chance = np.sum(one != np.random.default_rng(0).permutation(two))
            if by_chance >= _EVIDENCE and np.sum(one != two) <= _SLIPS * by_chance:
                fixed.append(other)
        return fixed


def found(
    parsed: Mapping[Any, Parsed], kinds: Mapping[Any, str], asked: Mapping[Any, str]
) -> Subject | None:
    """`kinds` are what the columns were detected as, and `asked` those that the user chose."""
    columns = [_Column(name, parsed[name], asked.get(name, kinds[name])) for name in parsed]
    candidates = [
        each
        for each in columns
        if each.count >= _LEAST_PEOPLE and not (each.name in asked and KINDS[each.kind].is_learned)
    ]
    people = [each for each in candidates if _names_people(each, asked)]
    if people:
        # Of a customer's key and their doctor's name, the one with fewer rows to a value is meant.
        finest = max(
            people,
            key=lambda each: (each.name in asked, each.profile.is_named_as_person, each.count),
        )
        fixed, has_regulars = (
            finest.fixed_among(columns),
            finest.profile.counts.iloc[0] >= _LEAST_ROWS_OF_A_REGULAR,
        )
        if finest.name not in asked and not any(each.is_trait for each in fixed):
            # Doctors are people too, but it is the patients' key that fixes a sex or a birth date.
            finer = (each for each in candidates if each.count > finest.count)
            if subject := _best([each for each in finer if each.fixes_traits(columns)], columns):
                return subject
        if finest.mean_rows >= _LEAST_MEAN_ROWS or has_regulars or fixed:
            return Subject(finest.name, "it names people, and its values repeat")
        if finest.profile.is_named_as_person:
            return None
    return _best(candidates, columns)


def _best(candidates: list[_Column], columns: list[_Column]) -> Subject | None:
    subjects = filter(None, (_by_values(each, columns) for each in candidates))
    return max(subjects, key=lambda each: each.is_key, default=None)


def _names_people(column: _Column, asked: Mapping[Any, str]) -> bool:
    if asked.get(column.name) == "id":
        return column.mean_rows > 1
    # Many people share a first or a last name, and a subject in words is one that is taught.
    is_part_of_name = column.kind == "name" and column.profile.mostly(r"\S+")
    is_taught = (
        column.profile.header == "subject"
        and column.kind == "category"
        and not column.looks_like_key
    )
    if is_part_of_name or is_taught:
        return False
    if column.kind in _CONTACTS:
        return column.mean_rows <= _FEW_ROWS or column.count > _FEW_ROWS
    return column.is_label and column.profile.is_named_as_person


def _by_values(column: _Column, columns: list[_Column]) -> Subject | None:
    is_plain_key = column.is_label and bool(_PLAIN_KEY_HEADER.fullmatch(column.profile.header))
    if column.mean_rows < _LEAST_MEAN_ROWS or column.names_things:
        return None
    if not is_plain_key and column.count < _LEAST_SUBJECTS:
        return None
    has_many_rows = column.profile.counts.median() > _FEW_ROWS
    if not is_plain_key and has_many_rows and not column.fixes_traits(columns):
        return None
    fixed = column.fixed_among(columns)
    fixes_people = any(each.is_trait or each.kind in _CONTACTS for each in fixed)
    is_a_things_key = any(each.names_things and each.count > 0.9 * column.count for each in fixed)
    if is_a_things_key and not fixes_people:
        return None
    is_key = is_plain_key or column.looks_like_key
    if fixed and (is_key or (fixes_people and len(fixed) > 1)):
        names = ", ".join(str(each.name) for each in fixed[:4])
        is_measure = (
            not column.is_label
            or column.is_trait
            or pd.api.types.is_numeric_dtype(column.profile.counts.index)
        )
        return Subject(
            column.name, f"its values have few rows each, and fix {names}", is_key or not is_measure
        )
    return (
        Subject(column.name, "its header names an ID, and its values repeat")
        if is_plain_key
        else None
    )
