"""IDs and phone numbers, which get fresh values of the same pattern."""

import dataclasses
import re
from typing import Any

import numpy as np
import tensorflow as tf

from keras_kgan.tables.kinds import precision
from keras_kgan.tables.kinds.categories import MAX_CATEGORIES
from keras_kgan.tables.kinds.detection import Profile, Rank, detects
from keras_kgan.tables.kinds.patterns import Pattern
from keras_kgan.tables.kinds.stand_ins import StandIn

_PHONE_HEADER = re.compile(r"\b(\w*phone|tel|mobile|cell|fax|telefon|msisdn)\d?\b")
_PHONE_NUMBER = r"\+\d[\d ().-]{7,}|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}(?: ?x\d+)?"
_LOOSE_PHONE_NUMBER = r"[\d+(][\d ().x/-]{6,}"
# Measurements that should have so many equal pairs, and have none, are no measurements.
_EXPECTED_TIES = 20


class Identifiers(StandIn):
    names, becomes, is_unique = ("id", "phone"), "gets fresh values of the same pattern", True

    @classmethod
    def _materials(cls, name: str, texts: list[str]) -> dict[str, Any]:
        is_number = all(re.fullmatch(r"0|[1-9]\d{0,14}", text) for text in texts)
        return {"pattern": dataclasses.asdict(Pattern.fitted(texts)), "is_number": is_number}

    def _made(self, key: tf.Tensor, number: tf.Tensor | None = None) -> tf.Tensor:
        pattern = Pattern(**self.made_of["pattern"])
        return pattern.texts(key % pattern.capacity if number is None else number, key)


@detects("phone", Rank.FORM, among=("category", "integer"))
def _are_phone_numbers(column: Profile) -> bool:
    """its values have the form of phone numbers"""
    is_named = bool(_PHONE_HEADER.search(column.header))
    if column.kind == "integer":
        return is_named and column.may_be_labels and column.numbers[0] >= 10**6
    return column.mostly(_PHONE_NUMBER) or (is_named and column.mostly(_LOOSE_PHONE_NUMBER))


@detects("id", Rank.HEADER_AND_VALUES, among=("integer",))
def _are_named_numbers(column: Profile) -> bool:
    """its header names an ID or a code, and it has many values"""
    distinct = len(column.counts)
    is_key = column.is_named_key or (column.is_named_as_id and distinct > 0.9 * column.rows)
    is_code = column.is_named_as_code or column.ends_in_id
    return column.may_be_labels and (is_key or (is_code and distinct > MAX_CATEGORIES))


@detects("id", Rank.VALUES, among=("integer",))
def _are_unique_numbers(column: Profile) -> bool:
    """no two rows have the same number"""
    numbers, rows = column.numbers, column.rows
    if len(numbers) < rows or not column.may_be_labels or column.are_years:
        return False
    # Rows are counted from 0 or 1, or from a large number. Ages may run from 18 to 80.
    if numbers[0] > 1 and numbers[-1] < 1000 and rows > np.ptp(numbers) * 0.9:
        return False
    step = precision.step(numbers, 0)
    if rows**2 / 2 > _EXPECTED_TIES * np.ptp(numbers) / step:
        return True
    # Long random keys have one length, and are spread evenly over much of its range.
    have_one_length = len(f"{numbers[0]:.0f}") == len(f"{numbers[-1]:.0f}") >= 8
    are_even = abs(np.median(numbers) - numbers[[0, -1]].mean()) < np.ptp(numbers) / 5
    return (
        rows >= 20 and step == 1 and have_one_length and are_even and numbers[-1] > 4 * numbers[0]
    )


@detects("id", Rank.PATTERN)
def _are_unrepeated_codes(column: Profile) -> bool:
    """its values are codes that hardly repeat"""
    have_words = column.mostly(r".*[^\W\d]{3} .*|.* [^\W\d]{3}.*")
    have_digits = column.mostly(r".*\d.*")
    return (have_digits and not have_words) or (column.is_named_key and column.mostly(r"\S+"))
