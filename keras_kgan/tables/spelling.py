"""How a file spelled its cells, so that samples are written the same way."""

import dataclasses
import re
from typing import Any

# A spreadsheet runs a cell that starts so as a formula, unless it is only a sign or a number.
_FORMULA = re.compile(r"(?![-+]?[\d.,]*\Z)[-+=@\t\r]")


@dataclasses.dataclass(frozen=True)
class Dialect:
    """A file's separator, and whether it needs the byte-order mark by which Excel knows UTF-8."""

    delimiter: str = ","
    marked: bool = False


@dataclasses.dataclass(frozen=True)
class Spelling:
    """How one column's numbers or dates are written.

    Attributes:
        missing: The text of a missing cell.
        decimal: The decimal mark.
        grouping: The mark between thousands.
        places: The number of decimals if every cell has the same, with trailing zeros.
        prefix: What comes before a number, such as a currency.
        suffix: What comes after it.
        date: The `strftime` format of dates.
        padded: Whether days, months and hours below 10 have a leading zero.
    """

    missing: str = ""
    decimal: str = "."
    grouping: str = ""
    places: int | None = None
    prefix: str = ""
    suffix: str = ""
    date: str = "%Y-%m-%d"
    padded: bool = True

    def of_number(self, value: float) -> str:
        size = abs(value)
        digits = (
            f"{size:,}".removesuffix(".0") if self.places is None else f"{size:,.{self.places}f}"
        )
        digits = digits.translate({ord(","): self.grouping, ord("."): self.decimal})
        return f"{'-' * bool(value < 0)}{self.prefix}{digits}{self.suffix}"

    def of_date(self, moment: Any) -> str:
        def short(field: re.Match[str]) -> str:
            return str(int(moment.strftime(field[0])))

        return moment.strftime(self.date if self.padded else re.sub("%[dmI]", short, self.date))


def guarded(text: str) -> str:
    """`text` with the apostrophe that keeps a spreadsheet from running it, if it needs one."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    """The inverse of `guarded`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text[1:]) else text
