"""Free text, which comes back empty."""

import dataclasses
from typing import Self

import numpy as np
import pandas as pd

from keras_kgan.tables.kinds.base import Parsed
from keras_kgan.tables.kinds.detection import Profile, Rank, detects
from keras_kgan.tables.kinds.stand_ins import StandIn

_WORDS_IN_A_SENTENCE = 4


class FreeText(StandIn):
    names, becomes = ("text",), "comes back empty"

    @classmethod
    def fitted(cls, name: str | int, parsed: Parsed, given: pd.Series, min_count: int) -> Self:
        return cls(name, parsed.kind, True, dataclasses.replace(parsed.spelling, missing=""))


@detects("text", Rank.VALUES)
def _are_sentences(column: Profile) -> bool:
    """most of its values are sentences that occur once"""
    once = column.counts.index[column.counts == 1].astype(str)
    if len(column.counts) < 3 or 2 * len(once) <= len(column.counts):
        return False
    return bool(np.mean(once.str.count(" ")) + 1 >= _WORDS_IN_A_SENTENCE)


@detects("text", Rank.ANYTHING_ELSE)
def _are_unrepeated_words(column: Profile) -> bool:
    """its values hardly repeat"""
    return True
