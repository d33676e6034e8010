"""Tables as a kind of data."""

import contextlib
import dataclasses
import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from keras_kgan.reading import DataSettings
from keras_kgan.sampling.kind import Kind
from keras_kgan.sampling.units import Units
from keras_kgan.tables.columnwise.units import Binned
from keras_kgan.tables.io import files
from keras_kgan.tables.kinds.base import Column
from keras_kgan.tables.one_shot.units import Tabular
from keras_kgan.tables.schema import TableUnits
from keras_kgan.tables.scoring import histograms
from keras_kgan.tables.subjects import parents
from keras_kgan.tables.subjects.units import Histories
from keras_kgan.tables.table import Table, in_units, read_like, read_table, recounted

_SAVING_SECONDS, _SECONDS_A_VARIABLE = 2.0, 0.035
_SECONDS_A_POSITION, _LEAST_SUBJECTS = 0.02, 20


def is_table(path: Path) -> bool:
    return files.format_of(path) is not None


def read(source: Any, settings: DataSettings, like: TableUnits | None = None) -> Table:
    """A table as the settings say, and with the columns of a model if there is one."""
    conventions = settings.model_dump(include={"decimal", "day_first", "encoding", "sheet"})
    with as_settings():
        if like is None:
            more = settings.model_dump(include={"first_year", "min_count", "subject", "order"})
            return read_table(source, _columns(settings)[0], **conventions, **more)
        return read_like(source, like, **conventions)


def _columns(settings: DataSettings) -> tuple[dict[str, str], dict[str, str]]:
    """The kinds that are set for the rows' own columns, and for their parents'."""
    kinds = settings.columns
    of_parents = [
        name for name in kinds if settings.names_subject and name.startswith(parents.PREFIX)
    ]
    own = {name: kind for name, kind in kinds.items() if name not in of_parents}
    return own, {name.removeprefix(parents.PREFIX): kinds[name] for name in of_parents}


def joined(table: Table, source: Any, settings: DataSettings) -> Table:
    """The table with its subjects' own."""
    like = with_parents(table.units).parent if isinstance(table.units, Binned) else None
    conventions = settings.model_dump(
        include={"decimal", "day_first", "encoding", "first_year", "min_count"}
    )
    with as_settings():
        table = parents.joined(table, source, _columns(settings)[1], conventions, like)
    if not (keys := parents.keys_of_rows(table)):
        return table
    kinds = {
        files.own_name(n, table.frame): k for n, k in _columns(settings)[0].items() if k != "omit"
    }
    named = [name for name, kind in kinds.items() if kind == "category"]
    return recounted(table, keys, named, settings.min_count)


class Parents(Kind):
    """The subjects' own table, as `sampling.files.write` needs it."""

    name, suffixes = "table", files.WRITTEN

    def __init__(self, units: Units) -> None:
        super().__init__(with_parents(units))

    def check_count(self, count: int, path: Path) -> None:
        files.check_output(path, count)

    def write(self, parts: Iterable[pd.DataFrame], path: Path, names: Iterable[str]) -> None:
        files.write(path, self.units.parent, parts)


def with_parents(units: Units) -> Histories:
    """The units of a model that makes parents. Any others are refused."""
    if not isinstance(units, Histories) or units.parent is None:
        raise ValueError("This generator makes no parents: it was trained without a parent table.")
    return units


@contextlib.contextmanager
def as_settings() -> Iterator[None]:
    """Tells a user of the command line how to give the argument that a reader asks for."""
    try:
        yield
    except ValueError as error:
        named = re.search("`(columns|decimal|day_first|encoding|sheet|min_count)`", str(error))
        if named is None:
            raise
        key = named[1] + (".NAME=KIND" if named[1] == "columns" else "=VALUE")
        raise ValueError(f"{error} Here that is --set data.{key}.") from None


def admitted(
    x: Any, shape: tuple[int, ...], units: Units | None
) -> tuple[Any, tuple[int, ...], Units | None]:
    """For `fit`: a table as the array that training reads, with its rows' shape and its units."""
    if isinstance(x, Table | pd.DataFrame):
        if units is None:
            x = x if isinstance(x, Table) else read_table(x)
            if x.shape != shape:
                raise ValueError(
                    f"The generator makes the shape {shape}, but networks see this table's rows as "
                    f"{x.shape}. Use kgan.networks.table_generator(kgan.data.read_table(frame))."
                )
        elif not isinstance(units, TableUnits):
            raise ValueError("This model was trained on arrays, not a table. Pass `.to_numpy()`.")
        else:
            x = in_units(x, units)
        x, units = x.packed, x.units
    return x, units.packed_shape if isinstance(units, TableUnits) else shape, units


def kinds_notice(columns: Sequence[Column]) -> list[str]:
    """The columns of each kind, and what else the user should know of how they were read."""
    return [
        *(
            f"  {kind}: {', '.join(str(c.name) for c in columns if c.kind == kind)}"
            for kind in dict.fromkeys(c.kind for c in columns)
        ),
        *(f"  {c.name!r}: {remark}" for c in columns for remark in c.remarks()),
        "To change a kind: --set data.columns.NAME=KIND",
    ]


class Rows(Kind):
    name, suffixes = "table", (*files.WRITTEN, ".png")
    recipes = ("columnwise-table",)
    settings = (
        *("columns", "decimal", "day_first", "encoding", "sheet", "first_year", "min_count"),
        *("subject", "order", "parent"),
    )
    keeps_units = True

    def __init__(self, units: TableUnits) -> None:
        super().__init__(units)
        if isinstance(units, Binned):
            self.saving_seconds = _SAVING_SECONDS + _SECONDS_A_VARIABLE * units.shape[0]

    def tuning_recipes(self, generator: Any) -> Sequence[str]:
        return self.recipes if isinstance(self.units, Binned) else ("mmdgan-table",)

    def read_like(self, source: Any, settings: DataSettings) -> tuple[Any, Units]:
        if not (
            isinstance(source, pd.DataFrame | Table)
            or (isinstance(source, str) and is_table(Path(source).expanduser()))
        ):
            raise ValueError(
                "The model is of a table, but the data is no CSV, Parquet or Excel file."
            )
        return read(source, settings, self.units), self.units

    def summary(self, count: int) -> str:
        return f"{count:,} rows of {len(self.units.columns)} columns"

    def notice(self, examples: Table) -> list[str]:
        encoding = self.units.dialect.encoding
        other = f"The file was read as {encoding}. If that is wrong, set data.encoding."
        return [
            *kinds_notice(self.units.columns),
            *([] if encoding in (None, "utf-8") else [other]),
            *self.units.notice(),
        ]

    def in_units(self, examples: Table) -> Table:
        return dataclasses.replace(examples, units=self.units)

    def packed(self, examples: Table | pd.DataFrame) -> Any:
        return examples.packed if isinstance(examples, Table) else self.units.packed(examples)

    def cells_digest(self, examples: Table) -> str:
        digest = hashlib.sha256()
        for table in filter(None, (examples, examples.parents)):
            for column in table.units.columns:
                cells = column.plain(table.frame[column.name]) if column.is_learned else []
                texts = pd.Series(cells, dtype=object).fillna("").astype(str)
                digest.update(pd.util.hash_pandas_object(texts, index=False).to_numpy().tobytes())
        return digest.hexdigest()

    def as_bytes(self, examples: pd.DataFrame) -> bytes:
        return self.units.digest(examples)

    def read_beside(self, source: Any, settings: DataSettings) -> Table:
        return read(source, settings)

    def picture(self, samples: pd.DataFrame, real: pd.DataFrame | None = None) -> Any:
        measured = self.units.measured
        return histograms.of_columns(
            measured(self.units.disclosed(samples)),
            None if real is None else measured(self.units.disclosed(real)),
        )

    def check_count(self, count: int, path: Path) -> None:
        if path.suffix.lower() != ".png":
            files.check_output(path, count)

    def write(self, parts: Iterable[pd.DataFrame], path: Path, names: Iterable[str]) -> None:
        files.write(path, self.units, parts)


class RowsOfSubjects(Rows):
    counted = "subjects' histories"

    def __init__(self, units: Histories) -> None:
        super().__init__(units)
        self.usual_count = int(
            np.clip(Rows.usual_count / units.mean_rows, _LEAST_SUBJECTS, Rows.usual_count)
        )
        self.saving_seconds = (
            self.saving_seconds or 0
        ) + _SECONDS_A_POSITION * units.history.most_rows

    def beside_examples(self, examples: Table) -> bytes:
        if examples.parents is None:
            return b""
        frame = examples.parents.frame
        cells = [column.coded(frame[column.name]) for column in self.units.parent.columns]
        return np.array(cells).tobytes() + parents.places(examples, examples.parents).tobytes()


KINDS: dict[type[Units], type[Kind]] = {Tabular: Rows, Binned: Rows, Histories: RowsOfSubjects}
