"""The cells of a CSV or TSV file, as spreadsheets and people save them."""

import collections
import csv
import io
import itertools
import math
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

import charset_normalizer
import pandas as pd

from keras_kgan.tables import numbers
from keras_kgan.tables.spelling import Dialect, unguarded

MAX_BYTES = 2**29
# Where two fit equally well, a comma is the likelier to be part of a cell.
_DELIMITERS = "\t;|,"
_USUAL_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_HEAD_ROWS = 200
_DIGITS = re.compile(r"[-+]?\d[\d.,:/-]*")
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)

Row = tuple[int, list[str]]


def read_cells(path: Path, encoding: str | None) -> tuple[pd.DataFrame, Dialect]:
    """The cells as text, with each row's line number as the index."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is past the limit of {MAX_BYTES >> 20} MiB. Give a part of it.")
    content = path.read_bytes()
    # With one character to judge by, it goes by a byte-order mark, or takes the first that fits.
    found = charset_normalizer.from_bytes(
        content, 1, 1, 1.1, [encoding] if encoding else _USUAL_ENCODINGS, preemptive_behaviour=False
    ).best()
    if found is None or "\0" in (text := str(found)):
        raise ValueError(
            f"{path} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. Save it as CSV "
            "in UTF-8, or name its `encoding`."
        )
    try:
        delimiter = _delimiter(text)
        cells = _table(list(_rows(text, delimiter)))
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {error}") from None
    return cells, Dialect(delimiter, marked=content != text.encode())


def _rows(text: str, delimiter: str, strict: bool = True) -> Iterator[Row]:
    """The rows that hold anything, each with the line on which it starts."""
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"the row on line {line} has a stray or open quote ({error}).") from None


def _usual_width(rows: list[Row]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it."""
    counts = collections.Counter(len(cells) for _, cells in rows)
    return max(counts.items(), key=lambda item: item[::-1], default=(0, 0))


def _delimiter(text: str) -> str:
    def support(delimiter: str) -> int:
        head = list(itertools.islice(_rows(text[: 2**17], delimiter, False), _HEAD_ROWS))
        width, count = _usual_width(head)
        # One column of decimal commas splits evenly too, but its header does not.
        lone = len(head) > 1 and len(head[0][1]) == 1 and width == 2 and count == len(head) - 1
        return count * (width > 1 and not (lone and all(map(str.isdigit, head[1][1][1:]))))

    best = max(_DELIMITERS, key=support)
    return best if support(best) else ";"


def _has_digits(row: Row) -> bool:
    return any(map(_DIGITS.fullmatch, row[1]))


def _header_place(rows: list[Row]) -> int:
    """The first row that is about as full as the table's rows, and so is no title or note."""
    head = rows[:_HEAD_ROWS]
    width, _ = _usual_width(head)
    used = {i for _, cells in head if len(cells) == width for i, cell in enumerate(cells) if cell}
    for place, (line, cells) in enumerate(head):
        filled = sum(map(bool, cells)) + (len(used) == 2 and cells[0] == "" and 0 in used)
        comment = cells[0].startswith("#") and len(cells) != width
        below = head[place + 1 : place + 3]
        set_apart = len(below) == 2 and below[0][0] > line + 1 and not _has_digits(below[0])
        if 2 * filled > len(used) and not comment and not (set_apart and _has_digits(below[1])):
            return place
    raise ValueError("there is no header row." if rows else "it is empty.")


def _ends_in_total(rows: list[list[str]]) -> bool:
    """Whether the last row is labelled as a total, or holds the sum of a column."""
    *above, last = rows
    if _TOTAL.fullmatch(next(filter(None, last))):
        return not any(cells[0] == last[0] != "" for cells in above)

    def values(some: list[list[str]], column: int, mark: str) -> list[float]:
        texts = [cells[column] for cells in some if column < len(cells)]
        found = numbers.parsed(set(texts), mark)
        return [found[text] for text in texts if text in found]

    for column, mark in itertools.product(range(len(last)), numbers.MARKS):
        for total in values([last], column, mark):
            # Only a cell that towers over the rest can be told from a chance match.
            head = values(above[:_HEAD_ROWS], column, mark)
            towers = any(head) and abs(total) > 4 * max(map(abs, head))
            if towers and math.isclose(total, sum(values(above, column, mark)), rel_tol=1e-4):
                return True
    return False


def _table(rows: list[Row]) -> pd.DataFrame:
    place = _header_place(rows)
    (first_line, names), body = rows[place], rows[place + 1 :]
    # Years, or the 0, 1, 2 of pandas, are names. Other rows of numbers are data.
    counted = all(map(str.isdigit, names)) and len(names) > 1
    counted = counted and all(int(b) - int(a) == 1 for a, b in itertools.pairwise(names))
    if 2 * sum(bool(_DIGITS.fullmatch(name)) for name in names) > len(names) and not counted:
        raise ValueError(f"line {first_line} holds data. Add a header row of column names.")
    if body and _ends_in_total([cells for _, cells in body]):
        warnings.warn(f"Line {body.pop()[0]} is a total, and is left out.", stacklevel=2)
    needed = max(i for i, name in enumerate(names) if name) + 1
    for line, cells in body:
        if len(cells) < needed or any(cells[len(names) :]):
            raise ValueError(
                f"line {line} has {len(cells)} cells, but the header on line {first_line} has "
                f"{len(names)}. Put quotes round a cell that holds the separator."
            )
        cells[len(names) :] = []
        cells += [""] * (len(names) - len(cells))
        if cells == names and not counted:
            raise ValueError(f"line {line} repeats the header of line {first_line}. Remove it.")
    table = pd.DataFrame([cells for _, cells in body], [line for line, _ in body], dtype=object)
    table = table.reindex(columns=range(len(names))).rename_axis("line")
    kept = [i for i, name in enumerate(names) if name or table[i].any()]
    # R and pandas leave the column of row numbers without a name.
    if nameless := [i + 1 for i in kept[1:] if not names[i]]:
        raise ValueError(f"column {nameless[0]} has no name in the header on line {first_line}.")
    return table[kept].set_axis([unguarded(names[i]) for i in kept], axis="columns")
