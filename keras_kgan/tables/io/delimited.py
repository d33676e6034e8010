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


def rows(content: bytes, encoding: str | None) -> tuple[list[Row], Dialect]:
    """Every row that holds anything, titles and headers too, and how the file was saved."""
    encoding, marked = _encoding(content, encoding)
    file = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig" if encoding == "utf_8" else encoding)
    delimiter = _delimiter(file.read(2**17))
    file.seek(0)
    return list(_rows(file, delimiter)), Dialect(delimiter, marked, encoding.replace("_", "-"))


def read(content: bytes, encoding: str | None, notes_too: bool) -> Source:
    """The cells as text, with each row's line number as the index."""
    found, dialect = rows(content, encoding)
    return Source(locate_table.located(found, notes_too)[0], dialect, is_text=True)


def read_plainly(content: bytes, encoding: str | None) -> Source:
    """The first row is the header, and no row changes how another is read.

    What does not decode becomes U+FFFD, and a row with another number of cells is left out. If the
    header ends in empty names, one empty column stands for them.
    """
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = encoding or ("utf-16" if is_wide else "utf-8")
    text = content.decode(encoding, "replace")
    is_marked = text.startswith("\ufeff") or codecs.lookup(encoding).name != "utf-8"
    text = text.lstrip("\ufeff\r\n")
    first_line = re.split("[\r\n]", text, maxsplit=1)[0]
    delimiter = max(",;\t|", key=lambda each: len(_cells(first_line, each)))
    records = (_cells(each, delimiter) for each in _records(text, delimiter))
    names = next(records, [])
    width = max((place + 1 for place, name in enumerate(names) if name), default=0)
    body = [r[:width] for r in records if len(r) >= width and any(r) and not any(r[width:])]
    frame = pd.DataFrame(body, columns=[*map(unguarded, names[:width])], dtype=object)
    if width < len(names):
        frame.insert(width, "", "", allow_duplicates=True)
    return Source(frame, Dialect(delimiter, is_marked, encoding), is_text=True)


def _records(text: str, delimiter: str) -> Iterator[str]:
    """Each row's text. Only one that is valid CSV, with its quotes closed, may span lines."""
    mark = re.escape(delimiter)
    cell = rf' *+"(?:[^"]++|"")*+" *+|(?! *")[^{mark}\r\n]*+'
    valid = rf"(?:{cell})(?:{mark}(?:{cell}))*+(?=[\r\n]|\Z)"
    pattern = rf'[^"\r\n]++(?=[\r\n]|\Z)|(?=[^\r\n]){valid}|[^\r\n]+'
    return (found[0] for found in re.finditer(pattern, text))


def _cells(record: str, delimiter: str) -> list[str]:
    cells = record.split(delimiter)
    if '"' in record:
        try:
            cells = next(csv.reader([record], delimiter=delimiter, skipinitialspace=True))
        except csv.Error:
            return []
    return [*map(sys.intern, map(str.strip, cells))]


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
        found = _rows(io.StringIO(text), delimiter, strict=False)
        head = list(itertools.islice(found, locate_table.HEAD_ROWS))
        width, count = locate_table.usual_width(head)
        # One column of decimal commas splits evenly too, but its header does not.
        splits_below_header = width == 2 and count == len(head) - 1 and len(head[0][1]) == 1
        is_one_column = splits_below_header and all(map(str.isdigit, head[1][1][1:]))
        return 0 if width < 2 or is_one_column else count

    best = max(_DELIMITERS, key=support)
    return best if support(best) else ";"
