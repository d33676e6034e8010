"""Telling quantities and categories from what names rows or people, or is free text.

Parsing says only what a column's cells look like. Each kind then has tests, in its own file, of
what they stand for. The first test that passes decides, and its docstring is the reason that the
user is given.
"""

import enum
import functools
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from keras_kgan.tables.io.text import MISSING_WORDS
from keras_kgan.tables.kinds.base import Parsed

_ID_HEADER = re.compile(
    r"\b(id|uuid|guid|key|no|nr|num|number|ssn|iban|serial|ref|reference|passport)$|^id\b|^$"
    r"|^(index|idx|row|rownames|account|unnamed \d+)$|\w{4}id$"
)
_COUNT_HEADER = re.compile(
    r"^(num|number|no|n) |\b(of|count|total|amount)\b|(pa|val|liqu|hum|ac|hybr|gr)id$"
)
_CODE_HEADER = re.compile(
    r"\b(zip|zipcode|postcode|postal|plz|code|fips|sku|icd\d*|naics|sic|isbn|ean|upc)\b"
)
# A pattern is tried on so many of the commonest values, and must fit this share of them.
_TRIED, _MOST = 500, 0.7


class Rank(enum.IntEnum):
    """The order of the tests: the stronger the evidence, the earlier."""

    FORM = enum.auto()
    HEADER_AND_VALUES = enum.auto()
    VALUES = enum.auto()
    REPEATS = enum.auto()
    PATTERN = enum.auto()
    ANYTHING_ELSE = enum.auto()


class Profile:
    """What the tests look at.

    Attributes:
        header: In lower-case words: `customerID` is `customer id`.
        kind: What the cells were parsed as. Any text is a `category` so far.
        counts: How many rows have each value, the commonest first, without missing cells.
    """

    def __init__(self, name: str, parsed: Parsed) -> None:
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.replace("#", " no"))
        self.header, self.kind = " ".join(re.findall(r"[^\W_]+", spaced)).lower(), parsed.kind
        counts = parsed.values.value_counts()
        if self.kind == "category":
            self.counts = counts[~counts.index.astype(str).str.lower().isin(MISSING_WORDS)]
        else:
            self.counts = counts[[not isinstance(value, str) for value in counts.index]]
        self.rows = int(self.counts.sum())
        self.is_named_as_id = bool(_ID_HEADER.search(self.header))
        self.is_named_as_code = bool(_CODE_HEADER.search(self.header))

    @functools.cached_property
    def texts(self) -> pd.Index:
        return self.counts.index[:_TRIED].astype(str)

    @functools.cached_property
    def numbers(self) -> np.ndarray:
        """The distinct numbers, sorted."""
        return np.sort(self.counts.index.to_numpy(float))

    def mostly(self, pattern: str) -> bool:
        return bool(self.texts.str.fullmatch(pattern).mean() > _MOST)

    @property
    def is_varied(self) -> bool:
        """Whether most rows have a value of their own. The commonest may be a word for "none"."""
        return 2 * len(self.counts) > self.rows - int(self.counts.iloc[0])

    @property
    def is_named_key(self) -> bool:
        """Whether the header names an ID, and there are too many values for a category."""
        distinct = len(self.counts)
        return self.is_named_as_id and (
            distinct == self.rows > 2 or distinct > max(self.rows / 5, 50)
        )

    @property
    def may_be_labels(self) -> bool:
        """Whether whole numbers may name things, and not count them."""
        return (
            len(self.counts) >= 3 and self.numbers[0] >= 0 and not _COUNT_HEADER.search(self.header)
        )

    @property
    def are_years(self) -> bool:
        return bool(self.numbers[0] >= 1800 and self.numbers[-1] <= 2100)


class _Test(NamedTuple):
    kind: str
    rank: Rank
    among: tuple[str, ...]
    passes: Callable[[Profile], bool]


_TESTS: list[_Test] = []


def detects(kind: str, rank: Rank, among: tuple[str, ...] = ("category",)) -> Callable:
    """Adds a test for a kind, to be tried on columns that were parsed as one `among` these."""

    def added(passes: Callable[[Profile], bool]) -> Callable[[Profile], bool]:
        _TESTS.append(_Test(kind, rank, among, passes))
        return passes

    return added


def kind_of(name: str, parsed: Parsed) -> tuple[str, str | None]:
    """A column's kind, and the reason if a test decided it."""
    tests = sorted((test for test in _TESTS if parsed.kind in test.among), key=lambda t: t.rank)
    if tests and (column := Profile(name, parsed)).rows:
        for test in tests:
            if test.passes(column):
                return test.kind, test.passes.__doc__
    return parsed.kind, None
