"""Writing an Excel workbook.

openpyxl makes an object for each cell, which takes ten times as long as the rest. So it writes
only the workbook's styles and other parts, and each distinct value's XML is made once, here.
"""

import datetime
import decimal
import io
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import numpy as np
import pandas as pd

from keras_kgan.tables.io.source import Source

MAX_ROWS = 2**20 - 1
# Excel keeps 15 digits of a number, and has no date before this year.
_LARGEST_INTEGER, _FIRST_YEAR = 10**15 - 1, 1900
# What XML cannot hold, and text that looks like its escape, is written as _xHHHH_.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_SHEET = "xl/worksheets/sheet1.xml"
_START = b'<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData>'
_END = b"</sheetData></worksheet>"
_STYLED = (
    datetime.datetime(2000, 1, 1, 1),
    datetime.date(2000, 1, 1),
    datetime.time(1),
    datetime.timedelta(1),
)


def write(path: Path, parts: Iterable[Source]) -> None:
    import openpyxl
    from openpyxl.cell.cell import ERROR_CODES
    from openpyxl.utils.datetime import to_excel

    book, other_parts = openpyxl.Workbook(), io.BytesIO()
    book.active.title = "Samples"
    book.active.append(_STYLED)
    styles = [(type(cell.value), cell.style_id) for cell in book.active[1]]
    book.save(other_parts)

    def xml(value: Any) -> str:
        if (value := _as_excel_has_it(value)) is None:
            return "<c/>"
        if value in ERROR_CODES:
            return f'<c t="e"><v>{value}</v></c>'
        if isinstance(value, str):
            # Text stays text, even if it starts like a formula.
            text = escape(_NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", value))
            return f'<c t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>'
        if isinstance(value, bool):
            return f'<c t="b"><v>{value:d}</v></c>'
        if isinstance(value, int | float | decimal.Decimal):
            return f"<c><v>{value}</v></c>"
        style = next(number for kind, number in styles if isinstance(value, kind))
        return f'<c s="{style}"><v>{to_excel(value)}</v></c>'

    def rows(frame: pd.DataFrame) -> bytes:
        columns = []
        for _, column in frame.items():
            # Cells of any type may be lists, or equal but of different types, as 1 and True are.
            is_mixed = column.dtype == object
            numbers, distinct = (slice(-1), column) if is_mixed else pd.factorize(column)
            columns.append(np.array([*map(xml, distinct), "<c/>"], object)[numbers])
        return "".join(
            f"<row>{''.join(cells)}</row>" for cells in zip(*columns, strict=True)
        ).encode()

    with (
        zipfile.ZipFile(other_parts) as source,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for name in (each for each in source.namelist() if each != _SHEET):
            archive.writestr(zipfile.ZipInfo(name), source.read(name), zipfile.ZIP_DEFLATED)
        with archive.open(_SHEET, "w") as sheet:
            sheet.write(_START)
            for number, (frame, *_) in enumerate(parts):
                if number == 0:
                    sheet.write(f"<row>{''.join(map(xml, frame.columns))}</row>".encode())
                sheet.write(rows(frame))
            sheet.write(_END)


def _as_excel_has_it(value: Any) -> Any:
    """A value that Excel can show as it is, or else its text."""
    if pd.isna(value) is True:
        return None
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, datetime.datetime):
        value = value.date() if value.time() == datetime.time() else value.replace(tzinfo=None)
    if isinstance(value, datetime.date):
        return value if value.year >= _FIRST_YEAR else str(value)
    if isinstance(value, int | decimal.Decimal):
        return value if abs(float(value)) <= _LARGEST_INTEGER else str(value)
    return value if isinstance(value, float | datetime.time | datetime.timedelta) else str(value)
