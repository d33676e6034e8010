"""What all cells of text share: words for a missing cell, and guards against formulas."""

import re

MISSING_WORDS = {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none", "nil"}
MISSING_WORDS |= {r"\n", "-", "--", "–", "—", "?", "."}
# A spreadsheet runs a cell that starts so as a formula, unless it is only signs and figures.
_FORMULA = re.compile(r"(?![-+]*[\d.,() %$€£¥₹'’:-]*(?:[eE][-+]?\d+)?\Z)[-+=@\t\r]")


def means_missing(cell: object) -> bool:
    return isinstance(cell, str) and cell.lower() in MISSING_WORDS


def guarded(text: str) -> str:
    """`text` with the apostrophe that keeps a spreadsheet from running it, if it needs one."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    """The inverse of `guarded`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text[1:]) else text
