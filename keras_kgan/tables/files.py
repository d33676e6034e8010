"""Tables in files: CSV and its kin, Parquet, and Excel."""

import contextlib
import datetime
import importlib.util
import itertools
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from keras_kgan import _checks, _files
from keras_kgan.tables import delimited, native, outline
from keras_kgan.tables.frames import TableUnits
from keras_kgan.tables.spelling import Dialect, guarded

MAX_BYTES = 2**29
_SHEET_ROWS = 2**20 - 1
TEXTS = (".csv", ".tsv", ".tab", ".txt")
_EXTRAS = {
    ".parquet": ("pyarrow", "parquet"),
    ".xlsx": ("openpyxl", "excel"),
    ".xlsm": ("openpyxl", "excel"),
}
WRITTEN = (".csv", ".tsv", ".parquet", ".xlsx")
SUFFIXES = (*TEXTS, *_EXTRAS, ".xls", ".ods", ".numbers")


class Source(NamedTuple):
    """A table as it was found.

    Attributes:
        is_text: Whether its cells are only text, whose type says nothing.
        arrow: The Arrow type of each column that has one.
    """

    frame: pd.DataFrame
    dialect: Dialect = Dialect(encoding="utf-8")
    is_text: bool = False
    arrow: dict[Any, str] | None = None


def check(path: Path, rows: int = 0) -> None:
    """Refuses a format whose library is not installed, or that cannot hold so many rows."""
    module, extra = _EXTRAS.get(path.suffix.lower(), ("pandas", ""))
    if importlib.util.find_spec(module) is None:
        raise ValueError(
            f'{path.name} needs the `{extra}` extra. In the checkout: pip install ".[{extra}]"'
        )
    if extra == "excel" and rows > _SHEET_ROWS:
        raise ValueError(f"A sheet holds {_SHEET_ROWS:,} rows. Write {rows:,} to .csv or .parquet.")


def read(path: Path, encoding: str | None, sheet: str | int | None, notes_too: bool) -> Source:
    suffix = path.suffix.lower()
    check(path)
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is past the limit of {MAX_BYTES >> 20} MiB. Give a part of it.")
    if suffix in _EXTRAS:
        try:
            return _parquet(path) if suffix == ".parquet" else _workbook(path, sheet)
        except (ValueError, OSError, KeyError, zipfile.BadZipFile) as error:
            raise ValueError(f"{path}: {error}") from None
    if suffix in SUFFIXES and suffix not in TEXTS:
        raise ValueError(f"{path} cannot be read as it is. Save it as .xlsx or CSV.")
    return Source(*delimited.read_cells(path, encoding, notes_too), is_text=True)


def _parquet(path: Path) -> Source:
    import pyarrow.parquet

    frame, types = pd.read_parquet(path), pyarrow.parquet.read_schema(path)
    frame = frame.reset_index(drop=not any(frame.index.names))
    return Source(frame, arrow={each.name: native.arrow_name(each.type) for each in types})


def _workbook(path: Path, sheet: str | int | None) -> Source:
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
    texts = grid.apply(native.as_text).to_numpy().tolist()
    cells, places = outline.table([(i, row) for i, row in enumerate(texts, 1) if any(row)])
    frame = grid.iloc[cells.index - 1, places].set_axis(cells.columns, axis="columns")
    return Source(frame.set_axis(cells.index).infer_objects())


def write(path: Path, units: TableUnits, chunks: Iterable[pd.DataFrame]) -> None:
    """Writes samples as one table, in the format that the name asks for."""
    suffix = path.suffix.lower()
    # A Parquet column has one type, so it cannot have words among its numbers.
    worded = [c for c in units.columns if c.is_worded and suffix == ".parquet"]
    arrow = {c.name: c.arrow for c in units.columns if c.arrow and c not in worded}

    def cells(frame: pd.DataFrame) -> Source:
        if suffix in TEXTS:
            return Source(units.spelled(frame), units.dialect, True)
        texts = {column.name: column.texts(frame[column.name], safe=False) for column in worded}
        return Source(
            pd.DataFrame({name: texts.get(name, frame[name]) for name in frame}), arrow=arrow
        )

    _write(path, map(cells, chunks))


def write_cells(path: Path, source: Source) -> None:
    """Writes a table back as it was read."""
    if path.suffix.lower() in TEXTS and not source.is_text:
        source = source._replace(frame=source.frame.apply(native.as_text).map(guarded))
    _write(path, [source])


def _write(path: Path, parts: Iterable[Source]) -> None:
    writer = {".parquet": _write_parquet, ".xlsx": _write_workbook}.get(path.suffix.lower())
    with _files.replacing(path) as partial:
        (writer or _write_text)(partial, parts)


def _write_text(path: Path, parts: Iterable[Source]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        for number, (frame, dialect, *_) in enumerate(parts):
            file.write("\ufeff" * (dialect.marked and not number))
            header = not number and [guarded(str(name)) for name in frame]
            delimiter = "\t" if path.suffix.lower() == ".tsv" else dialect.delimiter
            frame.to_csv(file, sep=delimiter, header=header, index=False)


def _write_parquet(path: Path, parts: Iterable[Source]) -> None:
    import pyarrow as pa
    import pyarrow.parquet

    with contextlib.ExitStack() as stack:
        writer = None
        for frame, _, _, arrow in parts:
            table = pa.Table.from_pandas(frame.rename(columns=str), preserve_index=False)
            for place, name in enumerate(frame):
                if arrow and name in arrow:
                    table = table.set_column(
                        place, str(name), native.as_arrow(frame[name], arrow[name])
                    )
                elif table[place].type == pa.null():
                    table = table.set_column(place, str(name), table[place].cast(pa.string()))
            writer = writer or stack.enter_context(
                pyarrow.parquet.ParquetWriter(path, table.schema)
            )
            writer.write_table(table.cast(writer.schema))


def _write_workbook(path: Path, parts: Iterable[Source]) -> None:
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
        for row in itertools.chain([frame.columns] * (not number), frame.itertuples(index=False)):
            sheet.append([*map(cell, row)])
    book.save(path)
