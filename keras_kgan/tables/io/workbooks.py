"""Excel workbooks."""

import contextlib
import datetime
import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from keras_kgan import _checks
from keras_kgan.tables.io import locate_table, pandas_types
from keras_kgan.tables.io.source import Source


def read(path: Path, sheet: str | int | None) -> Source:
    import openpyxl

    # pandas would turn a cell such as #DIV/0! into a missing one.
    with contextlib.closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
        filled = [
            each.title
            for each in book.worksheets
            if any(map(any, each.iter_rows(max_row=50, values_only=True)))
        ]
        if sheet is None and len(filled) > 1:
            raise ValueError(
                f"it has the sheets {', '.join(map(repr, filled))}. Name one with `sheet`."
            )
        if (
            isinstance(sheet, int)
            and str(sheet) not in book.sheetnames
            and 0 <= sheet < len(book.sheetnames)
        ):
            sheet = book.sheetnames[sheet]
        name = (filled or book.sheetnames)[0] if sheet is None else str(sheet)
        chosen = book[_checks.one_of("sheet", name, book.sheetnames)]
        chosen.reset_dimensions()
        columns = itertools.zip_longest(*chosen.iter_rows(values_only=True))
        grid = pd.DataFrame(dict(enumerate(columns)), dtype=object)
    grid = grid.map(lambda cell: cell.strip() or None if isinstance(cell, str) else cell)
    texts = grid.apply(pandas_types.as_text).to_numpy().tolist()
    cells, places = locate_table.located([(i, row) for i, row in enumerate(texts, 1) if any(row)])
    frame = grid.iloc[cells.index - 1, places].set_axis(cells.columns, axis="columns")
    return Source(frame.set_axis(cells.index).infer_objects())


def write(path: Path, parts: Iterable[Source]) -> None:
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Samples")

    def cell(value: Any) -> Any:
        if pd.isna(value):
            return None
        if isinstance(value, datetime.datetime):
            value = value.replace(tzinfo=None)
            return value.date() if value.time() == datetime.time() else value
        if not isinstance(value, str | pd.Period):
            return value.item() if isinstance(value, np.generic) else value
        # Text stays text, even if it starts like a formula.
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("", str(value)))
        text.data_type = "s" if text.data_type == "f" else text.data_type
        return text

    for number, (frame, *_) in enumerate(parts):
        for row in itertools.chain(
            [] if number else [frame.columns], frame.itertuples(index=False)
        ):
            sheet.append([*map(cell, row)])
    book.save(path)
