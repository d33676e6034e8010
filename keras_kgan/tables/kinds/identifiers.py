"""IDs and phone numbers, which get fresh values of the same pattern."""

import dataclasses
import re
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf

from keras_kgan.tables.kinds import precision
from keras_kgan.tables.kinds.detection import Profile, Rank, detects
from keras_kgan.tables.kinds.patterns import Pattern
from keras_kgan.tables.kinds.stand_ins import StandIn

_PHONE_HEADER = re.compile(r"\b(\w*phone|tel|mobile|cell|fax|telefon|msisdn)\d?\b")
PHONE_NUMBER = r"\+\d[\d ().-]{7,}|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}(?: ?x\d+)?"
_LOOSE_PHONE_NUMBER = r"[\d+(][\d ().x/-]{6,}"
_PRIVATE_NUMBER_HEADER = re.compile(
    r"\b(card|account|acct|iban|ssn|passport|security|insurance|national|nhs|nino|tax|licen[cs]e)"
    r"( ?(id|no|nr|num|number))?$"
)
# A social security number of the USA, a British national insurance number, and an IBAN.
_PRIVATE_NUMBER = r"\d{3}-\d\d-\d{4}|[A-Z]{2}( ?\d\d){3} ?[A-D]|[A-Z]{2}\d\d( ?[A-Z\d]){11,30}"
_CARD_NUMBER = r"[2-6]([ -]?\d){12,18}"
# Measurements that should have so many equal pairs, and have none, are no measurements.
_EXPECTED_TIES = 20
_LEAST_ROOM = 10_000


class Identifiers(StandIn):
    names, becomes, is_unique = ("id", "phone"), "gets fresh values of the same pattern", True

    @classmethod
    def _materials(cls, name: str, owners: dict[str, Any], min_count: int) -> dict[str, Any]:
        is_number = all(re.fullmatch(r"0|[1-9]\d{0,14}", text) for text in owners)
        pattern = dataclasses.asdict(Pattern.fitted(owners, min_count))
        return {"pattern": pattern, "is_number": is_number}

    def _made(self, key: tf.Tensor, number: tf.Tensor | None = None) -> tf.Tensor:
        pattern = Pattern(**self.made_of["pattern"])
        return pattern.texts(key % pattern.capacity if number is None else number, key)

    def at_share(self, share: tf.Tensor, key: tf.Tensor) -> tf.Tensor:
        """IDs that rise with a share from 0 to 1."""
        pattern = Pattern(**self.made_of["pattern"])
        room = max(pattern.capacity - len(pattern.spares), _LEAST_ROOM)
        return pattern.texts(len(pattern.spares) + tf.cast(share * room, tf.int64), key)

    def collect_rising(self, texts: np.ndarray, used: set[bytes]) -> pd.Series:
        """`collect`, in which a repeat gets the next fresh number, and so keeps its place."""
        step, own = self.made_of["pattern"]["step"], set(used)

        def following(number: re.Match[bytes]) -> bytes:
            return b"%0*d" % (len(number[0]), int(number[0]) + step)

        def unused(text: bytes) -> bytes:
            while text in own and text[-1:].isdigit():
                text = re.sub(rb"\d+$", following, text)
            own.add(text)
            return text

        return self.collect({"": np.array([*map(unused, texts)], object)}, used)


@detects("phone", Rank.FORM, among=("category", "integer"))
def _are_phone_numbers(column: Profile) -> bool:
    """its values have the form of phone numbers"""
    is_named = bool(_PHONE_HEADER.search(column.header))
    if column.kind == "integer":
        return is_named and column.may_be_labels and column.are_long_codes
    return column.mostly(PHONE_NUMBER) or (is_named and column.mostly(_LOOSE_PHONE_NUMBER))


def _passes_luhn(text: str) -> bool:
    digits = [int(each) for each in re.findall(r"\d", text)][::-1]
    return (sum(digits[::2]) + sum(sum(divmod(2 * each, 10)) for each in digits[1::2])) % 10 == 0


@detects("id", Rank.FORM, among=("category", "integer"))
def _are_private_numbers(column: Profile) -> bool:
    """its values have the form of card, bank or national numbers"""
    is_named = bool(_PRIVATE_NUMBER_HEADER.search(column.header))
    if column.kind == "integer":
        # Under `tax` or `insurance` alone, a number is an amount.
        is_amount = column.header.endswith(("tax", "insurance", "security", "national"))
        return is_named and not is_amount and column.may_be_labels and column.numbers[0] >= 10**5
    are_cards = column.mostly(_CARD_NUMBER) and np.mean([*map(_passes_luhn, column.texts)]) > 0.7
    have_many_digits = column.mostly(r"(\D{0,4}\d){6,}\D{0,2}")
    return bool(are_cards) or column.mostly(_PRIVATE_NUMBER) or (is_named and have_many_digits)


@detects("id", Rank.HEADER_AND_VALUES, among=("category", "integer"))
def _are_keys_of_people(column: Profile) -> bool:
    """its header names a person's key"""
    are_keys = column.may_be_labels if column.kind == "integer" else column.mostly(r"\S*\d\S*")
    return column.is_named_as_persons_key and len(column.counts) >= 3 and are_keys


@detects("id", Rank.HEADER_AND_VALUES, among=("integer",))
def _are_named_numbers(column: Profile) -> bool:
    """its header names an ID, and it has many values"""
    distinct = len(column.counts)
    is_key = column.is_named_key or (column.is_named_as_id and distinct > 0.9 * column.rows)
    return column.may_be_labels and is_key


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
    are_spread = are_even and numbers[-1] > 4 * numbers[0]
    return rows >= 20 and step == 1 and have_one_length and are_spread


@detects("id", Rank.UNSHARED_CODES)
def _are_unshared_codes(column: Profile) -> bool:
    """its values are codes that hardly repeat"""
    are_keys = column.is_named_key and column.mostly(r"\S+")
    return are_keys or (column.are_unshared and column.are_codes)
