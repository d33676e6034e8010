"""Tables as a kind of data."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from keras_kgan import _files
from keras_kgan.reading import DataSettings
from keras_kgan.sampling import histograms
from keras_kgan.sampling.kind import Exhibit, Kind
from keras_kgan.sampling.units import Units
from keras_kgan.tables.gaps import column_gaps
from keras_kgan.tables.table import Table, read_like, read_table
from keras_kgan.tables.tabular import Tabular

_TEXTS = (".csv", ".tsv", ".tab", ".txt")
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers", ".parquet")


def is_table(path: Path) -> bool:
    return path.suffix.lower() in _TEXTS + _WORKBOOKS


def read(source: str, settings: DataSettings, like: Tabular | None = None) -> Table:
    """A table as the settings say, and with the columns of a model if there is one."""
    if Path(source).suffix.lower() in _WORKBOOKS:
        raise ValueError(f"{source} cannot be read as it is. Save it as CSV.")
    habits = settings.model_dump(include={"decimal", "day_first", "encoding"})
    with _as_settings():
        if like is None:
            return read_table(source, settings.columns, **habits)
        return read_like(source, like, **habits)


@contextlib.contextmanager
def _as_settings() -> Iterator[None]:
    """Tells a user of the command line how to give the argument that a reader asks for."""
    try:
        yield
    except ValueError as error:
        named = re.search("`(columns|decimal|day_first|encoding)`", str(error))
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
        elif not isinstance(units, Tabular):
            raise ValueError("This model was trained on arrays, not a table. Pass `.to_numpy()`.")
        elif not (isinstance(x, Table) and x.units is units):
            x = read_like(x, units)
        x, units = x.packed, x.units
    return x, units.packed_shape if isinstance(units, Tabular) else shape, units


def in_pairs(samples: pd.DataFrame, nearest: pd.DataFrame) -> Exhibit:
    """Each sample above its nearest training row."""
    sides = {"sample": samples.reset_index(drop=True), "nearest": nearest.reset_index(drop=True)}
    pairs = pd.concat(sides).sort_index(level=1, sort_remaining=False).droplevel(1)
    return "Each sample above its nearest training row", pairs.reset_index(names="")


class Rows(Kind):
    name, recipe, suffixes = "table", "mmdgan-table", (".csv", ".png")

    def read_like(self, source: str, settings: DataSettings) -> tuple[Any, Units]:
        if not is_table(Path(source)):
            raise ValueError(f"The model is of a table, but {source} is no CSV file.")
        return read(source, settings, self.units), self.units

    def summary(self, count: int) -> str:
        return f"{count:,} rows of {len(self.units.columns)} columns"

    def notice(self, examples: Table) -> list[str]:
        kinds = examples.kinds
        return [
            f"  {kind}: {', '.join(str(name) for name in kinds if kinds[name] == kind)}"
            for kind in dict.fromkeys(kinds.values())
        ]

    def packed(self, examples: Table | pd.DataFrame) -> Any:
        return examples.packed if isinstance(examples, Table) else self.units.packed(examples)

    def as_bytes(self, examples: pd.DataFrame) -> bytes:
        return examples.to_csv(lineterminator="\n").encode()

    def scores(self, real: pd.DataFrame, generated: pd.DataFrame, extractor: Any) -> dict[str, Any]:
        super().scores(real, generated, extractor)
        return {"column_gaps": column_gaps(real, generated)}

    def picture(self, samples: pd.DataFrame, real: pd.DataFrame | None = None) -> Any:
        return histograms.of_columns(samples, real)

    def beside(self, real: pd.DataFrame, generated: pd.DataFrame) -> list[Exhibit]:
        return [
            ("Real", self.units.spelled(real[:6])),
            ("Generated", self.units.spelled(generated[:6])),
            ("Each column", self.picture(generated, real)),
        ]

    def pairs(self, samples: pd.DataFrame, nearest: pd.DataFrame) -> Exhibit:
        return in_pairs(self.units.spelled(samples), self.units.spelled(nearest))

    def write(self, samples: pd.DataFrame, path: Path, names: Sequence[str]) -> None:
        with _files.replacing(path) as partial, partial.open("wb") as file:
            self.units.write_csv(samples, file)

    def description(self) -> dict[str, Any]:
        return {
            "outputs": [
                {"name": name, "column": column.name, "missing": column.missing_mark}
                for name, column in self.units.outputs().items()
            ]
        }


KINDS: dict[type[Units], type[Kind]] = {Tabular: Rows}
