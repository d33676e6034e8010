"""How a file spelled its cells, so that samples are written the same way."""

import dataclasses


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
