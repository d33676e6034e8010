"""A file of labels: an array, a label a line, or a table that names each picture's file."""

import collections
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from keras_kgan.core.feeding import labelling
from keras_kgan.modality import arrays
from keras_kgan.tables.io import files, locate_table
from keras_kgan.tables.io.locate_table import Row

_LABEL_HEADER = re.compile(r"(?i)(labels?|class(es)?|categor(y|ies)|targets?|tags?|y)([ _]?name)?")
_SHOWN = 3


def read(
    path: Path, count: int, names: Sequence[str] = (), encoding: str | None = None
) -> np.ndarray:
    """A text for each of `count` examples. `names` are their files', if they came from a folder.

    A table with a column of those names is joined on it. Any other labels are taken in order.
    """
    rows = files.rows(path, encoding) if files.format_of(path) else None
    labels = arrays.read_label_array(path) if rows is None else None
    try:
        if rows is not None:
            labels = _by_name(rows, names) or _in_order(rows, count, path.suffix.lower() == ".txt")
        return _in_one_spelling(labelling.as_texts(labels, count))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _in_one_spelling(labels: np.ndarray) -> np.ndarray:
    """`Cat` and `cat` become the commoner of the two. Single letters keep their case."""
    counts = collections.Counter(labels.tolist())
    keys = {label: _plain(label) if len(label) > 1 else label for label in counts}
    commonest = {keys[label]: label for label, _ in reversed(counts.most_common())}
    return np.array([unicodedata.normalize("NFC", commonest[keys[each]]) for each in labels])


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _cell(row: Row, column: int) -> str:
    return row[1][column] if column < len(row[1]) else ""


def _endings(path: str) -> list[str]:
    """A path, and then what is left of it without each of its first folders."""
    parts = PurePosixPath(_plain(path).replace("\\", "/").lstrip("/")).parts
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _by_name(rows: list[Row], names: Sequence[str]) -> list[str] | None:
    """Each picture's label, or `None` if no column has the pictures' names."""
    if names and all(len(cells) == 1 for _, cells in rows):  # As in "cat/1.png 0".
        rows = [(line, cells[0].rsplit(maxsplit=1)) for line, cells in rows]
    width, _ = locate_table.usual_width(rows)
    if not names or width < 2:
        return None
    pictures = collections.defaultdict(set)
    for number, name in enumerate(names):
        for ending in _endings(name):
            pictures[ending].add(number)
            pictures[ending.rpartition(".")[0]].add(number)

    def named(cell: str) -> set[int]:
        return next((pictures[each] for each in _endings(cell) if each in pictures), set())

    def coverage(column: int) -> tuple[int, int]:
        """Row numbers may be the pictures' names too, so of equal columns the longer one wins."""
        cells = {_cell(row, column) for row in rows}
        found = [cell for cell in cells if named(cell)]
        return len({min(named(cell)) for cell in found}), sum(map(len, found))

    key = max(range(width), key=coverage)
    matched = [row for row in rows if named(_cell(row, key))]
    has_suffixes = any("." in _cell(row, key) for row in matched)
    # Whole labels such as 1 and 2 name a few of the files 1.png to 40.png.
    if not has_suffixes and 2 * coverage(key)[0] <= len(names):
        return None
    above = rows[: rows.index(matched[0])]
    header = next((cells for _, cells in above if any(map(_LABEL_HEADER.fullmatch, cells))), ())
    column = _label_column(header, matched, key)
    labels: dict[int, str] = {}
    for row in matched:
        first, *others = sorted(named(name := _cell(row, key)))
        if others:
            raise ValueError(
                f"{name} on line {row[0]} may be {names[first]} or {names[others[0]]}. "
                "Give its folder."
            )
        if labels.setdefault(first, _filled(row, column)) != _cell(row, column):
            raise ValueError(f"line {row[0]} gives {name} a second label. A picture has one.")
    if missing := [name for number, name in enumerate(names) if number not in labels]:
        raise ValueError(
            f"{len(missing):,} of {len(names):,} pictures have no label, such as "
            f"{', '.join(missing[:_SHOWN])}. Add them, or take them out of the folder."
        )
    return [labels[number] for number in range(len(names))]


def _filled(row: Row, column: int) -> str:
    if not (cell := _cell(row, column)):
        raise ValueError(f"line {row[0]} has no label.")
    return cell


def _label_column(header: Sequence[str], body: list[Row], key: int | None = None) -> int:
    """The column whose header says so, or else the only one whose values repeat."""
    width = max(len(cells) for _, cells in body)
    values = {i: {_cell(row, i) for row in body} for i in range(width) if i != key}
    filled = [i for i in values if values[i] != {""}]
    titled = [i for i in filled if i < len(header) and _LABEL_HEADER.fullmatch(header[i])]
    for columns in (titled, filled, [i for i in filled if 1 < len(values[i]) < len(body)]):
        if len(columns) == 1:
            return columns[0]
    raise ValueError(
        f"{len(filled)} columns could hold the labels. Give the right one the header `label`."
    )


def _in_order(rows: list[Row], count: int, may_be_lines: bool) -> list[str]:
    """The labels below any title and header. In a .txt file, a line with commas is one label."""
    if not rows:
        raise ValueError("it is empty.")
    lines = collections.Counter(cells for _, cells in rows)
    titled = (
        place
        for place, (_, cells) in enumerate(rows[: locate_table.HEAD_ROWS])
        if lines[cells] == 1
        and any(map(_LABEL_HEADER.fullmatch, cells))
        and (place == 0 or len(rows) - place - 1 == count)
    )
    has_header = len(rows) == count + 1 and lines[rows[0][1]] == 1
    place = next(titled, 0 if has_header else -1)
    header, body = rows[place][1] if place >= 0 else (), rows[place + 1 :]
    if len(body) != count:
        raise ValueError(f"There are {count:,} examples, but it has {len(body):,} labels.")
    if stray := next((c for _, cells in body for c in cells if _is_file_name(c)), None):
        raise ValueError(
            f"it names files, such as {stray}, but the data has none of them. Give the folder that "
            "holds them, or a file of labels alone."
        )
    if may_be_lines and not header and len({cells for _, cells in body}) < len(body):
        return [", ".join(filter(None, cells)) for _, cells in body]
    column = _label_column(header, body)
    return [_filled(row, column) for row in body]


def _is_file_name(cell: str) -> bool:
    return cell.lower().endswith((".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff"))
