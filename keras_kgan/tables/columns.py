"""The kinds of column."""

import dataclasses
from typing import Any

from keras_kgan import _checks
from keras_kgan.tables.column import Column
from keras_kgan.tables.quantiles import Quantiles
from keras_kgan.tables.quantities import Clocks, Dates, Numbers
from keras_kgan.tables.spelling import Spelling
from keras_kgan.tables.stand_ins import Emails, FreeText, Identifiers, Names

KINDS: dict[str, type[Column]] = {
    "number": Numbers,
    "integer": Numbers,
    "category": Column,
    "boolean": Column,
    "date": Dates,
    "time": Clocks,
    "duration": Clocks,
    "id": Identifiers,
    "phone": Identifiers,
    "name": Names,
    "email": Emails,
    "text": FreeText,
}


def config(column: Column) -> dict[str, Any]:
    return dataclasses.asdict(column)


def from_config(config: dict[str, Any]) -> Column:
    quantiles = config["quantiles"] and Quantiles(**config["quantiles"])
    parts: dict[str, Any] = {"quantiles": quantiles, "spelling": Spelling(**config["spelling"])}
    return KINDS[_checks.one_of("kind", config["kind"], KINDS)](**config | parts)
