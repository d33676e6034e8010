"""A table as it was found, in a file or a DataFrame."""

import dataclasses
from typing import Any, NamedTuple

import pandas as pd


@dataclasses.dataclass(frozen=True)
class Dialect:
    """How a file was saved.

    Attributes:
        marked: Whether it needs the byte-order mark by which Excel knows UTF-8.
        encoding: The one that it was read in. Format version 1 has none.
    """

    delimiter: str = ","
    marked: bool = False
    encoding: str | None = None


class Source(NamedTuple):
    """The cells, indexed by where each row was found.

    Attributes:
        is_text: Whether its cells are only text, whose type says nothing.
        arrow: The Arrow type of each column that has one.
    """

    frame: pd.DataFrame
    dialect: Dialect = Dialect(encoding="utf-8")
    is_text: bool = False
    arrow: dict[Any, str] | None = None
