"""Tables in files: CSV and its kin, Parquet, and Excel."""

import importlib.util
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from keras_kgan import _checks, _files
from keras_kgan.tables.io import delimited, pandas_types, parquet, workbooks
from keras_kgan.tables.io.source import Source
from keras_kgan.tables.io.text import guarded
from keras_kgan.tables.schema import TableUnits

MAX_BYTES, MAX_COLUMNS = 2**29, 1000
_SHEET_ROWS = 2**20 - 1
TEXTS = (".csv", ".tsv", ".tab", ".txt")
_EXTRAS = {
    ".parquet": ("pyarrow", "parquet"),
    ".xlsx": ("openpyxl", "excel"),
    ".xlsm": ("openpyxl", "excel"),
}
WRITTEN = (".csv", ".tsv", ".parquet", ".xlsx")
SUFFIXES = (*TEXTS, *_EXTRAS, ".xls", ".ods", ".numbers")


def check(path: Path, rows: int = 0) -> None:
    """Refuses a format whose library is not installed, or that cannot hold so many rows."""
    module, extra = _EXTRAS.get(path.suffix.lower(), ("pandas", ""))
    if importlib.util.find_spec(module) is None:
        raise ValueError(
            f'{path.name} needs the `{extra}` extra. In the checkout: pip install ".[{extra}]"'
        )
    if extra == "excel" and rows > _SHEET_ROWS:
        raise ValueError(f"A sheet holds {_SHEET_ROWS:,} rows. Write {rows:,} to .csv or .parquet.")


def opened(
    source: _files.PathLike | pd.DataFrame,
    encoding: str | None = None,
    sheet: str | int | None = None,
    notes_too: bool = True,
    least_rows: int = 2,
) -> Source:
    """The cells of a file or a DataFrame, under names that are all different."""
    if isinstance(source, pd.DataFrame):
        found = Source(source.reset_index(drop=True).rename_axis("row"))
    else:
        found = _read(Path(source).expanduser(), encoding, sheet, notes_too)
    names = [name if isinstance(name, int | str) else str(name) for name in found.frame.columns]
    frame = found.frame.set_axis(names, axis="columns")
    frame = frame.rename_axis(frame.index.name or "row")
    if frame.columns.has_duplicates:
        name = frame.columns[frame.columns.duplicated()][0]
        places = " and ".join(str(i + 1) for i, each in enumerate(frame.columns) if each == name)
        raise ValueError(f"The header has {name!r} as columns {places}. Give each its own name.")
    if len(frame) < least_rows:
        raise ValueError(
            f"A table needs at least {least_rows} rows below its header, but has {len(frame)}."
        )
    if frame.shape[1] > MAX_COLUMNS:
        raise ValueError(f"The table has {frame.shape[1]:,} columns; the limit is {MAX_COLUMNS:,}.")
    return found._replace(frame=frame)


def own_name(name: Any, frame: pd.DataFrame) -> Any:
    """The frame's own name for a column that may be spelled in another case."""
    if (own := _checks.own_spelling(name, frame)) not in frame:
        hint = _checks.suggestion(str(name), map(str, frame))
        raise ValueError(f"The table has no column {name!r}. {hint}")
    return own


def _read(path: Path, encoding: str | None, sheet: str | int | None, notes_too: bool) -> Source:
    suffix = path.suffix.lower()
    check(path)
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is past the limit of {MAX_BYTES >> 20} MiB. Give a part of it.")
    if suffix in _EXTRAS:
        try:
            return parquet.read(path) if suffix == ".parquet" else workbooks.read(path, sheet)
        except (ValueError, OSError, KeyError, zipfile.BadZipFile) as error:
            raise ValueError(f"{path}: {error}") from None
    if suffix in SUFFIXES and suffix not in TEXTS:
        raise ValueError(f"{path} cannot be read as it is. Save it as .xlsx or CSV.")
    return Source(*delimited.read_cells(path, encoding, notes_too), is_text=True)


def write(path: Path, units: TableUnits, chunks: Iterable[pd.DataFrame]) -> None:
    """Writes samples as one table, in the format that the name asks for."""
    suffix = path.suffix.lower()
    # A Parquet column has one type, so it cannot have words among its numbers.
    as_texts = [c for c in units.columns if c.has_special_text and suffix == ".parquet"]
    arrow = {c.name: c.arrow for c in units.columns if c.arrow and c not in as_texts}

    def cells(frame: pd.DataFrame) -> Source:
        if suffix in TEXTS:
            return Source(units.spelled(frame), units.dialect, True)
        texts = {column.name: column.texts(frame[column.name], safe=False) for column in as_texts}
        return Source(
            pd.DataFrame({name: texts.get(name, frame[name]) for name in frame}), arrow=arrow
        )

    _write(path, map(cells, chunks))


def write_cells(path: Path, source: Source) -> None:
    """Writes a table back as it was read."""
    if path.suffix.lower() in TEXTS and not source.is_text:
        source = source._replace(frame=source.frame.apply(pandas_types.as_text).map(guarded))
    _write(path, [source])


def _write(path: Path, parts: Iterable[Source]) -> None:
    writer = {".parquet": parquet.write, ".xlsx": workbooks.write}.get(path.suffix.lower())
    with _files.replacing(path) as partial:
        (writer or _write_text)(partial, parts)


def _write_text(path: Path, parts: Iterable[Source]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        for number, (frame, dialect, *_) in enumerate(parts):
            if dialect.marked and number == 0:
                file.write("\ufeff")
            header = number == 0 and [guarded(str(name)) for name in frame]
            delimiter = "\t" if path.suffix.lower() == ".tsv" else dialect.delimiter
            frame.to_csv(file, sep=delimiter, header=header, index=False)
