"""Finding the columns that name rows or hold free text, whose values must not reach a model."""

import re

import numpy as np
import pandas as pd

MAX_CATEGORIES = 1000
_NAMED_AS_ID = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key|index|no|nr|ssn|phone|account|serial|rownames)\W*$|^#?$|^id[\W_])"
    r"|[a-z]I[dD]$|^Unnamed: "
)


def reason_to_omit(name: str, kind: str, values: pd.Series) -> str | None:
    """Why a column should be left out, if it should."""
    counts = values.value_counts()
    counts = counts[counts > 0]
    rows, named = int(counts.sum()), bool(_NAMED_AS_ID.search(name))
    if kind == "integer" and rows > 2:
        numbers = counts.index.to_numpy(np.int64)
        span = np.ptp(numbers) / max(np.gcd.reduce(numbers - numbers[0]), 1)
        # So many measurements within this span would almost surely have a pair in common.
        too_distinct = len(counts) == rows and rows**2 > 40 * span
        if too_distinct or (named and len(counts) > 0.9 * rows):
            return "looks like an ID"
    if kind != "category" or len(counts) < 3:
        return None
    # The commonest value is set aside, since it may be a word for "none".
    once, others = counts.index[counts == 1].astype(str), rows - int(counts.iloc[0])
    if 2 * len(once) > len(counts) and np.mean(once.str.count(" ")) >= 3:
        return "looks like free text"
    if len(counts) == rows or (len(counts) > 10 and 2 * len(counts) > others):
        return "looks like an ID or free text"
    if len(counts) > MAX_CATEGORIES:
        return f"has {len(counts):,} different values, and the limit is {MAX_CATEGORIES:,}"
    return None
