"""Tables in files: CSV and its kin, Parquet, and Excel."""

import bz2
import csv
import gzip
import importlib.util
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from keras_kgan import _checks, _files
from keras_kgan.tables.io import delimited, pandas_types, parquet, workbook_writing, workbooks
from keras_kgan.tables.io.locate_table import Row
from keras_kgan.tables.io.source import Dialect, Source
from keras_kgan.tables.io.text import guarded
from keras_kgan.tables.kinds.base import Column

Content = TypeVar("Content")
MAX_BYTES, MAX_COLUMNS = 2**29, 1000
TEXTS = (".csv", ".tsv", ".tab", ".txt")
_EXTRAS = {
    ".parquet": ("pyarrow", "parquet"),
    ".xlsx": ("openpyxl", "excel"),
    ".xlsm": ("openpyxl", "excel"),
}
WRITTEN = (".csv", ".tsv", ".parquet", ".xlsx")
SUFFIXES = (*TEXTS, *_EXTRAS, ".xls", ".ods", ".numbers")
_DECOMPRESSORS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_DAMAGE = (OSError, EOFError, csv.Error, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


def format_of(path: Path) -> str | None:
    """The suffix of the table that a file, a compressed file or a folder holds, if it holds one."""
    unpacked = path.with_suffix("") if path.suffix.lower() in _DECOMPRESSORS else path
    names: Iterable[Path] = [unpacked]
    if path.is_dir():
        walk = os.walk(path, followlinks=True)
        inner = (Path(folder, name).relative_to(path) for folder, _, own in walk for name in own)
        names = filter(_is_visible, inner)
    elif path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            names = _members(archive)
    elif path.suffix.lower() == ".zip":
        names = [path.with_suffix("")]
    suffix = None
    for name in names:
        if (suffix := name.suffix.lower()) not in SUFFIXES:
            return None
    return suffix


def _is_visible(name: Path) -> bool:
    """Whether it is data, and not such as _SUCCESS, .DS_Store or __MACOSX."""
    is_marker = name.name.startswith("_") and not name.suffix
    return not (is_marker or any(part.startswith(".") or part == "__MACOSX" for part in name.parts))


def _members(archive: zipfile.ZipFile) -> list[Path]:
    return [Path(n) for n in archive.namelist() if _is_visible(Path(n)) and not n.endswith("/")]


def _check_extra(path: Path, suffix: str | None) -> None:
    module, extra = _EXTRAS.get(str(suffix), ("pandas", ""))
    if importlib.util.find_spec(module) is None:
        raise ValueError(
            f'{path.name} needs the `{extra}` extra. In the checkout: pip install ".[{extra}]"'
        )


def check_readable(source: _files.PathLike | pd.DataFrame, encoding: str | None) -> None:
    """Refuses a file whose reader is not installed, and an encoding that is none."""
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        raise ValueError(f"There is no encoding {encoding!r}.") from None
    if not isinstance(source, pd.DataFrame):
        _check_extra(Path(source), format_of(Path(source).expanduser()))


def check_output(path: Path, rows: int) -> None:
    """Refuses a file that cannot be written."""
    if (suffix := path.suffix.lower()) not in WRITTEN:
        raise ValueError(f"--out must end in one of {', '.join(WRITTEN)}, but is {path}.")
    _check_extra(path, suffix)
    if suffix == ".xlsx" and rows > workbook_writing.MAX_ROWS:
        raise ValueError(
            f"A sheet holds {workbook_writing.MAX_ROWS:,} rows. Write {rows:,} to .csv or .parquet."
        )


def opened(
    source: _files.PathLike | pd.DataFrame | Source,
    encoding: str | None = None,
    sheet: str | int | None = None,
    notes_too: bool = True,
    least_rows: int = 2,
) -> Source:
    """The cells of a file or a DataFrame, under names that are all different."""
    if isinstance(source, Source):
        found = source
    elif isinstance(source, pd.DataFrame):
        found = Source(source.reset_index(drop=True).rename_axis("row"))
    else:
        found = _read(
            Path(source).expanduser(),
            lambda content: delimited.read(content, encoding, notes_too),
            lambda path: workbooks.read(path, sheet),
            parquet.read,
        )
    frame = _with_plain_names(found.frame)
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


def opened_plainly(
    source: _files.PathLike | pd.DataFrame, encoding: str | None, sheet: str | int | None
) -> Source:
    """The cells under the first line, with nothing guessed from the others. Names may repeat."""
    if isinstance(source, pd.DataFrame):
        found = Source(source.reset_index(drop=True).assign(**index_columns(source)))
    else:
        found = _read(
            Path(source).expanduser(),
            lambda content: delimited.read_plainly(content, encoding),
            lambda path: workbooks.read_plainly(path, sheet),
            parquet.read_plainly,
        )
    return found._replace(frame=_with_plain_names(found.frame))


def rows(path: Path, encoding: str | None) -> list[Row]:
    """A file's rows as text, with any header among them, for a table that may have none."""

    def of_frame(source: Source) -> list[Row]:
        cells = source.frame.apply(pandas_types.as_text).itertuples(index=False, name=None)
        every = enumerate([tuple(map(str, source.frame.columns)), *cells], 1)
        return [(line, each) for line, each in every if any(each)]

    return _read(
        path,
        lambda content: delimited.rows(content, encoding)[0],
        lambda path: of_frame(workbooks.read_plainly(path, None)),
        lambda path: of_frame(parquet.read(path)),
    )


def index_columns(source: Any) -> dict[str, pd.Series]:
    """A DataFrame's index, if it has names or text. It is not learned, but may be a key."""
    if not isinstance(source, pd.DataFrame):
        return {}
    names = [name for name in source.index.names if isinstance(name, str) and name not in source]
    if source.index.names == [None] and source.index.inferred_type == "string":
        return index_columns(source.rename_axis("the index"))
    unique = [name for name in names if names.count(name) == 1]
    return {name: pd.Series(source.index.get_level_values(name)) for name in unique}


def _with_plain_names(frame: pd.DataFrame) -> pd.DataFrame:
    names = [name if isinstance(name, int | str) else str(name) for name in frame.columns]
    return frame.set_axis(names, axis="columns")


def own_name(name: Any, frame: pd.DataFrame) -> Any:
    """The frame's own name for a column that may be spelled in another case."""
    if (own := _checks.own_spelling(name, frame)) not in frame:
        hint = _checks.suggestion(str(name), map(str, frame))
        raise ValueError(f"The table has no column {name!r}. {hint}")
    return own


def _read(
    path: Path,
    of_text: Callable[[bytes], Content],
    of_workbook: Callable[[Path], Content],
    of_parquet: Callable[[Path], Content],
) -> Content:
    suffix = format_of(path) or ".csv"
    _check_extra(path, suffix)
    size = sum(each.stat().st_size for each in (path.rglob("*") if path.is_dir() else [path]))
    try:
        _check_size(size)
        if suffix == ".parquet" and (path.is_dir() or path.suffix.lower() == suffix):
            return of_parquet(path)
        if path.is_dir():
            raise ValueError(f"it is a folder of {suffix} files. Name one of them, or join them.")
        if suffix in TEXTS:
            return of_text(_content(path))
        if suffix in _EXTRAS and path.suffix.lower() == suffix:
            return of_workbook(path)
        raise ValueError("it cannot be read as it is. Unpack it, or save it as .xlsx or CSV.")
    except (ValueError, *_DAMAGE) as error:
        raise ValueError(f"{path}: {error}") from None


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"it is past the limit of {MAX_BYTES >> 20} MiB. Give a part of it.")


def _content(path: Path) -> bytes:
    """A text file's bytes, decompressed."""
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            if len(members := _members(archive)) > 1:
                raise ValueError(f"it holds {len(members)} tables. Unpack it, and name one.")
            _check_size(archive.getinfo(members[0].as_posix()).file_size)
            return archive.read(members[0].as_posix())
    with _DECOMPRESSORS.get(path.suffix.lower(), open)(path, "rb") as file:
        content = file.read(MAX_BYTES + 1)
    _check_size(len(content))
    return content


def write(
    path: Path, columns: list[Column], dialect: Dialect, chunks: Iterable[pd.DataFrame]
) -> None:
    """Writes samples as one table, in the format that the name asks for."""
    suffix = path.suffix.lower()
    # A Parquet column has one type, so it cannot have words among its numbers.
    as_texts = [c for c in columns if c.has_special_text and suffix == ".parquet"]
    arrow = {c.name: c.arrow for c in columns if c.arrow and c not in as_texts}

    def cells(frame: pd.DataFrame) -> Source:
        if suffix in TEXTS:
            texts = {column.name: column.texts(frame[column.name]) for column in columns}
            return Source(pd.DataFrame(texts), dialect, is_text=True)
        texts = {column.name: column.texts(frame[column.name], safe=False) for column in as_texts}
        typed = pd.DataFrame({name: texts.get(name, frame[name]) for name in frame})
        return Source(typed, arrow=arrow)

    write_parts(path, map(cells, chunks))


def write_cells(path: Path, source: Source) -> None:
    """Writes a table back as it was read."""
    if path.suffix.lower() in TEXTS and not source.is_text:
        source = source._replace(frame=source.frame.apply(pandas_types.as_text).map(guarded))
    write_parts(path, [source])


def write_parts(path: Path, parts: Iterable[Source]) -> None:
    writer = {".parquet": parquet.write, ".xlsx": workbook_writing.write}.get(path.suffix.lower())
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
