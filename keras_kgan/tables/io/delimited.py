"""The cells of a CSV or TSV file, as spreadsheets and people save them."""

import codecs
import csv
import io
import itertools
import re
import sys
from collections.abc import Iterable, Iterator

import charset_normalizer
import pandas as pd

from keras_kgan.tables.io import locate_table
from keras_kgan.tables.io.locate_table import Row
from keras_kgan.tables.io.source import Dialect, Source
from keras_kgan.tables.io.text import unguarded

# Where two fit equally well, a comma is the likelier to be part of a cell.
_DELIMITERS = "\t;|,"
_USUAL_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def _encoding(content: bytes, encoding: str | None) -> tuple[str, bool]:
    """The file's encoding, and whether it differs from plain UTF-8."""
    # With one character to judge by, it goes by a byte-order mark, or takes the first that fits.
    found = charset_normalizer.from_bytes(
        content, 1, 1, 1.1, [encoding] if encoding else _USUAL_ENCODINGS, preemptive_behaviour=False
    ).best()
    if found is None or "\0" in (text := str(found)):
        raise ValueError(
            f"it is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. Save it as CSV "
            "in UTF-8, or name its `encoding`."
        )
    return found.encoding, content != text.encode()


def read(content: bytes, encoding: str | None, notes_too: bool) -> Source:
    """The cells as text, with each row's line number as the index."""
    encoding, marked = _encoding(content, encoding)
    file = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig" if encoding == "utf_8" else encoding)
    delimiter = _delimiter(file.read(2**17))
    file.seek(0)
    cells, _ = locate_table.located(list(_rows(file, delimiter)), notes_too)
    return Source(cells, Dialect(delimiter, marked, encoding.replace("_", "-")), is_text=True)


def read_plainly(content: bytes, encoding: str | None) -> Source:
    """The first line is the header, and no line changes how another is read.

    A cell that does not decode is missing, and a line that is no row is left out. If the header
    ends in empty names, one empty column stands for them.
    """
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = encoding or ("utf-16" if is_wide else "utf-8")
    text = content.decode(encoding, "replace")
    first, *lines = re.split("[\r\n]+", text.lstrip("\ufeff\r\n"))
    delimiter = max(",;\t|", key=lambda each: len(_cells(first, each)))
    names = _cells(first, delimiter)
    ends_blank = names[-1:] == [""]
    while names[-1:] == [""]:
        names.pop()
    rows = filter(None, (_plain_row(line, delimiter, len(names)) for line in lines))
    frame = pd.DataFrame(list(rows), columns=[*map(unguarded, names)], dtype=object)
    if ends_blank:
        frame.insert(len(names), "", "", allow_duplicates=True)
    is_marked = text.startswith("\ufeff") or codecs.lookup(encoding).name != "utf-8"
    return Source(frame, Dialect(delimiter, is_marked, encoding), is_text=True)


def _cells(line: str, delimiter: str) -> list[str]:
    cells = line.split(delimiter)
    if '"' in line:
        try:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        except csv.Error:
            return []
    return [*map(sys.intern, map(str.strip, cells))]


def _plain_row(line: str, delimiter: str, width: int) -> list[str] | None:
    """Of a row with a line break in a cell, the first line counts, without the cells after it."""
    cells = _cells(line, delimiter)
    if line.count('"') % 2 and cells:
        opens_a_cell = f'{delimiter}"' in delimiter + line
        if cells[0].endswith('"') or line.startswith(f'"{delimiter}'):
            return None
        cells += [""] * (width - len(cells)) * opens_a_cell
    if len(cells) < width or any(cells[width:]) or not any(cells):
        return None
    return ["" if "\ufffd" in cell else cell for cell in cells[:width]]


def _rows(lines: Iterable[str], delimiter: str, strict: bool = True) -> Iterator[Row]:
    """The rows that hold anything, each with the line on which it starts."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for row in reader:
            # Equal cells share one string, which is most of a large table's memory.
            if any(cells := tuple(map(sys.intern, map(str.strip, row)))):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"the row on line {line} has a stray or open quote ({error}).") from None


def _delimiter(text: str) -> str:
    def support(delimiter: str) -> int:
        head = list(
            itertools.islice(_rows(io.StringIO(text), delimiter, False), locate_table.HEAD_ROWS)
        )
        width, count = locate_table.usual_width(head)
        # One column of decimal commas splits evenly too, but its header does not.
        is_one_column = (
            len(head) > 1 and len(head[0][1]) == 1 and width == 2 and count == len(head) - 1
        )
        return count * (width > 1 and not (is_one_column and all(map(str.isdigit, head[1][1][1:]))))

    best = max(_DELIMITERS, key=support)
    return best if support(best) else ";"
