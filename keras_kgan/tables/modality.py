"""Tables as a kind of data."""

import hashlib
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from keras_kgan.core.feeding import intake
from keras_kgan.modality.base import NO_PARENTS, Modality
from keras_kgan.modality.examples import Data
from keras_kgan.reading import DataSettings
from keras_kgan.tables import reading
from keras_kgan.tables.columnwise import filling
from keras_kgan.tables.columnwise.units import Binned
from keras_kgan.tables.io import files
from keras_kgan.tables.schema import TableCodec
from keras_kgan.tables.scoring import histograms, judge
from keras_kgan.tables.subjects.units import Histories
from keras_kgan.tables.table import Table, in_units, read_table

_SAVING_SECONDS, _SECONDS_A_VARIABLE = 2.0, 0.035
_SECONDS_A_POSITION, _LEAST_SUBJECTS, _FEW_SUBJECTS = 0.02, 20, 1000


@intake.admitted.register
def _admitted(x: Table | pd.DataFrame, shape: tuple[int, ...], units: Any) -> tuple[Any, Any]:
    """For `fit`: a table as the array that training reads, and its codec."""
    if units is not None and not isinstance(units, TableCodec):
        raise ValueError("This model was trained on arrays, not a table. Pass `.to_numpy()`.")
    table = in_units(x, units) if units else x if isinstance(x, Table) else read_table(x)
    if units is None and table.shape != shape:
        raise ValueError(
            f"The generator makes the shape {shape}, but networks see this table's rows as "
            f"{table.shape}. Use kgan.networks.table_generator(kgan.data.read_table(frame))."
        )
    return table.packed, table.units


def _as_data(table: Table) -> Data:
    return Data(table, table.units)


class Tables(Modality):
    name, recipes, judge = "table", ("columnwise-table",), judge.TablesJudge
    settings = (
        *("columns", "decimal", "day_first", "encoding", "sheet", "first_year", "min_count"),
        *("subject", "order", "parent"),
    )
    suffixes: ClassVar[tuple[str, ...]] = (*files.WRITTEN, ".png")
    keeps_units, is_portable, downloads = True, False, (".csv", ".xlsx")
    view = Path(__file__).with_name("view.js")

    def __init__(self, units: Any) -> None:
        super().__init__(units)
        if isinstance(units, Binned):
            self.saving_seconds = _SAVING_SECONDS + _SECONDS_A_VARIABLE * units.shape[0]

    @classmethod
    def for_units(cls, units: TableCodec) -> "Tables":
        return TablesOfHistories(units) if isinstance(units, Histories) else Tables(units)

    @classmethod
    def read(cls, source: Any, settings: DataSettings) -> Data | None:
        if isinstance(source, pd.DataFrame) or reading.is_table(source):
            source = reading.read(source, settings)
        return _as_data(source) if isinstance(source, Table) else None

    def read_like(self, source: Any, settings: DataSettings) -> Data:
        if not (isinstance(source, pd.DataFrame | Table) or reading.is_table(source)):
            raise ValueError(
                "The model is of a table, but the data is no CSV, Parquet or Excel file."
            )
        return _as_data(reading.read(source, settings, self.units))

    def read_to_compare(self, source: Any, settings: DataSettings) -> Data:
        return _as_data(reading.read(source, settings))

    def with_parents(self, data: Data, settings: DataSettings, given: Any = None) -> Data:
        if (source := settings.parent if given is None else given) is None:
            return data
        like = self.parents().units.parent if isinstance(self.units, Binned) else None
        return _as_data(reading.joined(data.examples, source, settings, like))

    def fine_tuning(self, settings: DataSettings) -> DataSettings:
        if settings.names_subject and not isinstance(self.units, Histories):
            raise ValueError("--from keeps its preset's form, and that preset makes no histories.")
        return settings

    def tuning_recipes(self, generator: Any) -> Sequence[str]:
        return self.recipes if isinstance(self.units, Binned) else ("mmdgan-table",)

    def summary(self, count: int) -> str:
        return f"{count:,} rows of {len(self.units.columns)} columns"

    def effective_count(self, data: Data) -> int:
        """A few subjects are soon learned by heart, however many rows each of them has."""
        table = data.examples
        are_few = table.has_histories and table.subject_count < _FEW_SUBJECTS
        return math.isqrt(data.count * table.subject_count) if are_few else data.count

    def notice(self) -> list[str]:
        encoding = self.units.dialect.encoding
        other = f"The file was read as {encoding}. If that is wrong, set data.encoding."
        of_encoding = [] if encoding in (None, "utf-8") else [other]
        return [*reading.kinds_notice(self.units.columns), *of_encoding, *self.units.notice()]

    def cells_digest(self, examples: Table) -> str:
        digest = hashlib.sha256()
        for table in filter(None, (examples, examples.parents)):
            for column in table.units.columns:
                cells = column.plain(table.frame[column.name]) if column.is_learned else []
                values = pd.Series(cells, dtype=object)
                texts = values.where(values.notna(), "").astype(str)
                digest.update(pd.util.hash_pandas_object(texts, index=False).to_numpy().tobytes())
        return digest.hexdigest()

    def picture(self, samples: pd.DataFrame, real: pd.DataFrame | None = None) -> Any:
        def measured(frame: pd.DataFrame) -> pd.DataFrame:
            return self.units.measured(self.units.disclosed(frame))

        return histograms.of_columns(measured(samples), None if real is None else measured(real))

    def check_count(self, count: int, path: Path) -> None:
        if path.suffix.lower() != ".png":
            files.check_output(path, count)

    def write(self, parts: Iterable[pd.DataFrame], path: Path, names: Iterable[str]) -> None:
        files.write(path, self.units.columns, self.units.dialect, parts)

    def stored_values(self) -> str:
        return judge.stored_values_note(self.units.stored_values())

    def parents(self) -> "Parents":
        if not isinstance(self.units, Histories) or self.units.parent is None:
            raise ValueError(NO_PARENTS)
        return Parents(self.units)

    def fill(self, model: Any, frame: pd.DataFrame, seed: int) -> pd.DataFrame:
        run = filling.filled if isinstance(self.units, Binned) else super().fill
        return run(model, frame, seed)

    def fill_file(
        self, model: Any, path: Path, out: Path, seed: int, settings: DataSettings
    ) -> int:
        run = filling.fill_file if isinstance(self.units, Binned) else super().fill_file
        with reading.as_settings():
            return run(model, path, out, seed, settings)

    def shown(self, samples: pd.DataFrame) -> Any:
        cells = self.units.spelled(samples, safe=False).fillna("")
        return {"header": [*map(str, samples)], "rows": cells.to_numpy().tolist()}

    def controls(self) -> list[dict[str, Any]]:
        columns = self.units.choosable
        return [{"name": str(c.name), "missing": c.missing} | c.control() for c in columns]

    def export_description(self) -> dict[str, Any]:
        named = self.units.outputs().items()
        outputs = [{"name": n, "column": c.name, "missing": c.missing_mark} for n, c in named]
        return {"outputs": outputs}


class TablesOfHistories(Tables):
    """Tables whose samples are each all of a subject's rows."""

    counted = "subjects' histories"

    def __init__(self, units: Histories) -> None:
        super().__init__(units)
        self.real_count = rows = Tables.usual_count
        self.has_parents = units.parent is not None
        self.usual_count = int(np.clip(rows / units.mean_rows, _LEAST_SUBJECTS, rows))
        of_positions = _SECONDS_A_POSITION * units.history.most_rows
        self.saving_seconds = (self.saving_seconds or 0) + of_positions

    def shown(self, samples: pd.DataFrame) -> Any:
        """`firsts` are the rows with which a subject begins."""
        is_first = ~samples[self.units.subject].duplicated()
        return super().shown(samples) | {"firsts": np.flatnonzero(is_first).tolist()}

    def shown_for(self, model: Any, seeds: Sequence[int], where: Any) -> Any:
        shown = super().shown_for(model, seeds, where)
        if not self.has_parents:
            return shown
        parents = next(model.in_parts([seeds], where, self.parents().collect))
        return shown | {"parents": Tables(self.units.parent).shown(parents)}


class Parents(Tables):
    """The subjects' own table, which a generator of histories draws with their rows."""

    suffixes = files.WRITTEN

    def __init__(self, units: Histories) -> None:
        super().__init__(units)
        self.collect = units.collect_parents

    def write(self, parts: Iterable[pd.DataFrame], path: Path, names: Iterable[str]) -> None:
        files.write(path, self.units.parent.columns, self.units.parent.dialect, parts)
