"""Tables as a kind of data."""

import contextlib
import dataclasses
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from keras_kgan.metrics import inputs
from keras_kgan.reading import DataSettings
from keras_kgan.sampling import exhibits
from keras_kgan.sampling.exhibits import Exhibit, Finding
from keras_kgan.sampling.kind import Kind, Scoring
from keras_kgan.sampling.units import Units
from keras_kgan.tables.columnwise.units import Binned
from keras_kgan.tables.io import files
from keras_kgan.tables.one_shot.units import Tabular
from keras_kgan.tables.schema import TableUnits
from keras_kgan.tables.scoring import histograms, scores
from keras_kgan.tables.table import Table, read_like, read_table


def is_table(path: Path) -> bool:
    return path.suffix.lower() in files.SUFFIXES


def read(source: Any, settings: DataSettings, like: TableUnits | None = None) -> Table:
    """A table as the settings say, and with the columns of a model if there is one."""
    habits = settings.model_dump(include={"decimal", "day_first", "encoding", "sheet"})
    with as_settings():
        if like is None:
            more = settings.model_dump(include={"first_year", "min_count"})
            return read_table(source, settings.columns, **habits, **more)
        return read_like(source, like, **habits)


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
        elif not (isinstance(x, Table) and x.units is units):
            x = read_like(x, units)
        x, units = x.packed, x.units
    return x, units.packed_shape if isinstance(units, TableUnits) else shape, units


def in_pairs(samples: pd.DataFrame, nearest: pd.DataFrame) -> Exhibit:
    """Each sample above its nearest training row."""
    sides = {"sample": samples.reset_index(drop=True), "nearest": nearest.reset_index(drop=True)}
    pairs = pd.concat(sides).sort_index(level=1, sort_remaining=False).droplevel(1)
    return Exhibit("Each sample above its nearest training row", pairs.reset_index(names=" "), True)


class Rows(Kind):
    name, suffixes = "table", (*files.WRITTEN, ".png")
    recipes = ("columnwise-table", "mmdgan-table")
    is_portable = False
    keeps_units, scored_by, compared_rows = True, ("target",), 10**6

    def tuning_recipes(self, generator: Any) -> Sequence[str]:
        return self.recipes[:1] if isinstance(self.units, Binned) else self.recipes[1:]

    def read_like(self, source: Any, settings: DataSettings) -> tuple[Any, Units]:
        if not (isinstance(source, pd.DataFrame | Table) or is_table(Path(str(source)[:999]))):
            raise ValueError(
                "The model is of a table, but the data is no CSV, Parquet or Excel file."
            )
        return read(source, settings, self.units), self.units

    def summary(self, count: int) -> str:
        return f"{count:,} rows of {len(self.units.columns)} columns"

    def notice(self, examples: Table) -> list[str]:
        kinds = examples.kinds
        encoding = self.units.dialect.encoding
        other = f"The file was read as {encoding}. If that is wrong, set data.encoding."
        return [
            *(
                f"  {kind}: {', '.join(str(name) for name in kinds if kinds[name] == kind)}"
                for kind in dict.fromkeys(kinds.values())
            ),
            *(f"  {c.name!r}: {remark}" for c in self.units.columns for remark in c.remarks()),
            "To change a kind: --set data.columns.NAME=KIND",
            *([] if encoding in (None, "utf-8") else [other]),
            *self.units.notice(),
        ]

    def in_units(self, examples: Table) -> Table:
        return dataclasses.replace(examples, units=self.units)

    def packed(self, examples: Table | pd.DataFrame) -> Any:
        return examples.packed if isinstance(examples, Table) else self.units.packed(examples)

    def as_bytes(self, examples: pd.DataFrame) -> bytes:
        return self.units.digest(examples)

    def read_beside(self, source: Any, settings: DataSettings) -> Table:
        return read(source, settings)

    def testable(self, x: pd.DataFrame | Table, y: pd.DataFrame | Table) -> list[np.ndarray]:
        sides = [
            e.units.measured(e.frame) if isinstance(e, Table) else self.units.measured(e)
            for e in (x, y)
        ]
        sides[1] = sides[1][[files.own_name(name, sides[1]) for name in sides[0]]].set_axis(
            sides[0].columns, axis=1
        )
        return np.split(inputs.weighed(pd.concat(sides, ignore_index=True)).to_numpy(), [len(x)])

    def judged(
        self, real: Any, generated: Any, training: Any, options: Scoring
    ) -> tuple[dict[str, Any], list[Finding]]:
        target = options.target and files.own_name(options.target, self.units.measured(real[:1]))
        found, findings = scores.judged(self.units, real, generated, training, target)
        gaps = scores.column_gaps(*map(self.units.measured, (real, generated)))
        return found | {"column_gaps": gaps}, findings

    def picture(self, samples: pd.DataFrame, real: pd.DataFrame | None = None) -> Any:
        measured = self.units.measured
        return histograms.of_columns(measured(samples), None if real is None else measured(real))

    def _cells(self, frame: pd.DataFrame) -> pd.DataFrame:
        return self.units.spelled(frame, safe=False).fillna("")

    def beside(self, real: pd.DataFrame, generated: pd.DataFrame, shareable: bool) -> list[Exhibit]:
        one, other = map(self.units.measured, (real, generated))
        grids = scores.pairs(one, other)
        return [
            Exhibit("Real", self._cells(real[:6]), True),
            Exhibit("Generated", self._cells(generated[:6]), True),
            Exhibit("How columns go together, in real rows", grids[0]),
            Exhibit("And in samples", grids[1]),
            Exhibit("Each column", exhibits.charts(one, other, shareable)),
        ]

    def pairs(self, samples: pd.DataFrame, nearest: pd.DataFrame) -> Exhibit:
        return in_pairs(self._cells(samples), self._cells(nearest))

    def shown(self, samples: pd.DataFrame) -> Any:
        return {"header": [*map(str, samples)], "rows": self._cells(samples).to_numpy().tolist()}

    def controls(self) -> list[dict[str, Any]]:
        learned = [column for column in self.units.columns if column.is_learned and self.units.ways]
        return [{"name": str(column.name)} | column.control() for column in learned]

    def check_count(self, count: int, path: Path) -> None:
        files.check(path, count)

    def write(self, parts: Iterable[pd.DataFrame], path: Path, names: Iterable[str]) -> None:
        files.write(path, self.units, parts)

    def description(self) -> dict[str, Any]:
        return {
            "outputs": [
                {"name": name, "column": column.name, "missing": column.missing_mark}
                for name, column in self.units.outputs().items()
            ]
        }


KINDS: dict[type[Units], type[Kind]] = {Tabular: Rows, Binned: Rows}
