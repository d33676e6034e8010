"""How a file spelled its cells, so that samples are written the same way."""

import bisect
import dataclasses
import datetime
import re

import numpy as np

# A spreadsheet runs a cell that starts so as a formula, unless it is only signs and figures.
_FORMULA = re.compile(r"(?![-+]*[\d.,() %$€£¥₹'’:-]*(?:[eE][-+]?\d+)?\Z)[-+=@\t\r]")
_EPOCH = datetime.datetime(1970, 1, 1)
_SPANS = {"d": 86_400, "H": 3600, "M": 60, "S": 1}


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


@dataclasses.dataclass(frozen=True)
class Spelling:
    """How one column's numbers, dates or times are written.

    Attributes:
        missing: The text of a missing cell.
        decimal: The decimal mark.
        grouping: The mark between thousands.
        places: The number of decimals if every cell has the same, with trailing zeros.
        prefix: What comes before a number, such as a currency.
        suffix: What comes after it.
        date: The `strftime` format of a date or a time. `%-d` has no leading zero, `%3f` is three
            decimals, `%^b` is in capitals, `%P` is am or pm, and `%q` is a quarter.
        padded: If false, no day, month or 12-hour field has a leading zero, and a duration leaves
            out its parts that are 0.
        fewest: Without `places`, the fewest decimals that a cell has.
        minus: What a negative number has before its prefix, after it, and at its end.
        plus: Whether a positive number has its sign.
        bare: Whether 0.5 is written .5.
        lakhs: Whether 100000 is written 1,00,000.
        exponent: The letter of the exponent, if some cells have one.
        digits: Then, the most significant digits that a cell has.
        zones: What follows a timestamp, from each of these seconds on.
        first_year: The earliest year that two digits may mean.
    """

    missing: str = ""
    decimal: str = "."
    grouping: str = ""
    places: int | None = None
    prefix: str = ""
    suffix: str = ""
    date: str = "%Y-%m-%d"
    padded: bool = True
    fewest: int | None = None
    minus: tuple[str, str, str] = ("-", "", "")
    plus: bool = False
    bare: bool = False
    lakhs: bool = False
    exponent: str = ""
    digits: int = 17
    zones: tuple[tuple[float, str], ...] = ()
    first_year: int = 1969

    @property
    def day_first(self) -> bool | None:
        """Whether the day comes before the month, if the format starts with either."""
        return {"d": True, "m": False}.get(self.date.lstrip("%-")[:1])

    def of_number(self, value: float) -> str:
        digits = self._digits(abs(value))
        if self.lakhs:
            whole, point, fraction = digits.replace(",", "").partition(".")
            digits = "".join((re.sub(r"(?<=\d)(?=(\d\d)*\d{3}$)", ",", whole), point, fraction))
        digits = digits[1:] if self.bare and digits.startswith("0.") else digits
        digits = digits.translate({ord(","): self.grouping, ord("."): self.decimal})
        before, inner, after = (
            self.minus if value < 0 else ("+" * (self.plus and value > 0), "", "")
        )
        return f"{before}{self.prefix}{inner}{digits}{self.suffix}{after}"

    def _digits(self, size: float) -> str:
        if self.exponent:
            form = f".{self.digits}g" if self.places is None else f".{self.places}e"
            return format(size, form).replace("e", self.exponent)
        if self.places is not None:
            return f"{size:,.{self.places}f}"
        if self.fewest is None:
            return f"{size:,}".removesuffix(".0")
        whole, _, fraction = np.format_float_positional(size).partition(".")
        return f"{int(whole):,}.{fraction.ljust(self.fewest, '0')}".removesuffix(".")

    def of_date(self, seconds: float) -> str:
        moment = _EPOCH + datetime.timedelta(seconds=seconds)

        def field(found: re.Match[str]) -> str:
            flag, letter = found.groups()
            if letter == "q":
                return str((moment.month + 2) // 3)
            text = moment.strftime("%p").lower() if letter == "P" else moment.strftime(f"%{letter}")
            if flag.isdigit():
                return text.ljust(9, "0")[: int(flag)]
            short = flag == "-" or (not self.padded and letter in "dmI")
            return str(int(text)) if short else text.upper() if flag == "^" else text

        place = bisect.bisect(self.zones, seconds, key=lambda zone: zone[0])
        zone = self.zones[max(place - 1, 0)][1] if self.zones else ""
        return re.sub(r"%([-^\d]?)(\w)", field, self.date) + zone

    def of_duration(self, seconds: float) -> str:
        left, parts = round(abs(seconds), 6), []
        lead, *fields = re.split(r"(?=%)", self.date)
        for each in fields:
            flag, letter, rest = re.split(r"([a-zA-Z])", each[1:], maxsplit=1)
            if letter == "f":
                parts.append(f"{left:.9f}"[2 : 2 + int(flag)] + rest)
                continue
            count, left = divmod(left, _SPANS[letter])
            if count or self.padded or (each is fields[-1] and not parts):
                parts.append(f"{int(count):0{1 if flag else 2}}{rest}")
        return "-" * (seconds < 0) + lead + "".join(parts).strip()


def guarded(text: str) -> str:
    """`text` with the apostrophe that keeps a spreadsheet from running it, if it needs one."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    """The inverse of `guarded`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text[1:]) else text
