"""Free text, which comes back empty."""

import dataclasses
import re
from typing import Self

import numpy as np
import pandas as pd

from keras_kgan.tables.kinds.base import Parsed
from keras_kgan.tables.kinds.detection import Profile, Rank, detects
from keras_kgan.tables.kinds.stand_ins import StandIn

_WORDS_IN_A_SENTENCE, _LONGEST_ANSWER, _MOST_ANSWERS = 4, 6, 4
_NOTE_HEADER = re.compile("note|comment|remark|descri|detail|message|text")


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
    words = np.array(once.str.count(" ") + 1)
    # A few brief answers among yes and no, such as "I do not know", are categories too.
    are_answers = (
        len(once) <= min(_MOST_ANSWERS, column.rows / 10) and words.max() <= _LONGEST_ANSWER
    )
    return words.mean() >= _WORDS_IN_A_SENTENCE and (
        not are_answers or bool(_NOTE_HEADER.search(column.header))
    )


@detects("text", Rank.ANYTHING_ELSE)
def _are_unrepeated_words(column: Profile) -> bool:
    """its values hardly repeat"""
    return True
