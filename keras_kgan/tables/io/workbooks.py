"""Excel workbooks."""

import contextlib
import itertools
import zipfile
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from keras_kgan import _checks
from keras_kgan.tables.io import locate_table, pandas_types
from keras_kgan.tables.io.source import Source

_MOST_HEADER_ROWS = 3
# The rows and the columns of a merged cell.
Merge = tuple[slice, slice]


def read(path: Path, sheet: str | int | None) -> Source:
    grid, merges = _grid(path, sheet, with_merges=True)
    grid = _unmerged(grid, merges)
    cells, places = locate_table.located(_rows(grid))
    frame = grid.iloc[cells.index - 1, places].set_axis(cells.columns, axis="columns")
    return Source(frame.set_axis(cells.index).infer_objects())


def read_plainly(path: Path, sheet: str | int | None) -> Source:
    """The first row is the header, and each cell is as it was saved."""
    grid = _grid(path, sheet, with_merges=False)[0].dropna(how="all")
    if grid.empty:
        return Source(grid)
    named = np.flatnonzero(grid.iloc[0].notna())
    grid = grid.iloc[:, named[0] : named[-1] + 1]
    names = ["" if pd.isna(name) else str(name) for name in grid.iloc[0]]
    return Source(grid[1:].dropna(how="all").set_axis(names, axis="columns"))


def _grid(
    path: Path, sheet: str | int | None, with_merges: bool
) -> tuple[pd.DataFrame, list[Merge]]:
    import openpyxl
    from openpyxl.utils.escape import unescape

    try:
        # pandas would turn a cell such as #DIV/0! into a missing one.
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
        with contextlib.closing(book):
            chosen = _chosen(book, sheet)
            chosen.reset_dimensions()
            columns = itertools.zip_longest(*chosen.iter_rows(values_only=True))
            grid = pd.DataFrame(dict(enumerate(columns)), dtype=object)
            merges = _merges(chosen, path) if with_merges else []
    except (ValueError, OSError):
        raise
    except Exception as error:  # Those of openpyxl, zip and XML have no common class.
        raise ValueError(f"it is damaged or cut off ({error}). Save or copy it again.") from None

    def cleaned(column: pd.Series) -> pd.Series:
        cells = [unescape(c).strip() or None if isinstance(c, str) else c for c in column]
        return pd.Series(cells, column.index, object)

    return pd.DataFrame({place: cleaned(grid[place]) for place in grid}, dtype=object), merges


def _chosen(book: Any, sheet: str | int | None) -> Any:
    sheets, names = {each.title: each for each in book.worksheets}, book.sheetnames
    if isinstance(sheet, int) and str(sheet) not in names and 0 <= sheet < len(names):
        sheet = names[sheet]
    if sheet is None:
        heads = {n: each.iter_rows(max_row=50, values_only=True) for n, each in sheets.items()}
        filled = [name for name, rows in heads.items() if any(map(any, rows))]
        if len(filled) > 1:
            listed = ", ".join(map(repr, filled))
            raise ValueError(f"it has the sheets {listed}. Name one with `sheet`.")
        sheet = [*filled, *sheets, *names][0]
    if (name := _checks.one_of("sheet", str(sheet), names)) not in sheets:
        raise ValueError(f"{name!r} is a chart, and has no cells. Name another with `sheet`.")
    return sheets[name]


def _merges(sheet: Any, path: Path) -> list[Merge]:
    """The merged cells. It also refuses a formula whose result the file lacks."""
    from openpyxl.utils import range_boundaries

    merges, results = [], {}
    # openpyxl shows neither unless it holds the whole workbook in memory.
    with sheet._get_source() as xml:  # noqa: SLF001
        for _, element in ElementTree.iterparse(xml):
            tag = element.tag.rpartition("}")[2]
            if tag == "mergeCell":
                left, top, right, bottom = range_boundaries(element.attrib["ref"])
                merges.append((slice(top - 1, bottom), slice(left - 1, right)))
            elif tag == "row":
                element.clear()
            elif tag == "c" and element.find("{*}f") is not None:
                results[element.get("r")] = element.findtext("{*}v") or element.get("t") == "str"
    with zipfile.ZipFile(path) as archive:
        # Some libraries store 0 for every result, and ask Excel to compute them all.
        are_zeros = set(results.values()) == {"0"}
        are_dummies = are_zeros and b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
    if cell := next((cell for cell, result in results.items() if are_dummies or not result), None):
        raise ValueError(
            f"the formula in {cell} has no result yet. Open the workbook in Excel, and save it."
        )
    return merges


def _rows(grid: pd.DataFrame) -> list[locate_table.Row]:
    texts = grid.apply(pandas_types.as_text).to_numpy().tolist()
    return [(line, row) for line, row in enumerate(texts, 1) if any(row)]


def _unmerged(grid: pd.DataFrame, merges: list[Merge]) -> pd.DataFrame:
    """Each merged cell's value in all its places, and a header of several rows in its last."""
    if not merges:
        return grid
    cells = grid.to_numpy(copy=True)
    is_filled, is_wide = grid.notna().to_numpy(), np.zeros(grid.shape, bool)
    # A row or a column that has no value of its own was merged only for its looks.
    is_used = is_filled.any(1)[:, None] & is_filled.any(0)
    for merge in merges:
        spans_columns = is_used[merge].any(0).sum() > 1
        is_title = spans_columns and is_filled[merge[0]].sum() == 1
        if is_filled[merge].any() and not is_title:
            cells[merge] = np.where(is_used[merge], cells[merge][:1, :1], None)
            is_wide[merge] = spans_columns
    head = _rows(pd.DataFrame(cells[: locate_table.HEAD_ROWS], dtype=object))
    header = head[locate_table.header_place(head)][0] - 1
    for row in np.flatnonzero(is_wide[:-1][: header + _MOST_HEADER_ROWS - 1].any(1)):
        pairs = [[*dict.fromkeys(pair[pd.notna(pair)])] for pair in cells[row : row + 2].T]
        # Beside the wide cells, a row of data would have values of its own under the names.
        are_names = all(len(p) < 2 or wide for p, wide in zip(pairs, is_wide[row], strict=True))
        if row <= header and are_names:
            cells[row], cells[row + 1] = None, [" ".join(map(str, pair)) or None for pair in pairs]
            header = max(header, int(row) + 1)
    return pd.DataFrame(cells, dtype=object)
