"""Where data is, and how it is to be read. This needs no TensorFlow, so faults are told at once."""

from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic

from keras_kgan import _checks

MIXTURES = ("grid", "ring", "circle")
ONE_PARENT = (
    "One parent table is taken, which is joined on the subject's column. For deeper or wider "
    "schemas, first join the other tables to one of these two."
)
MIN_SIDE, MAX_SIDE = 4, 256
MIN_WINDOW, MAX_WINDOW = 4, 10_000
_Side = Annotated[int, pydantic.Field(ge=MIN_SIDE, le=MAX_SIDE)]

_Categories = Annotated[
    list[str | bool | int | float], pydantic.Field(min_length=1, max_length=10_000)
]
_Range = Annotated[list[int | float | str], pydantic.Field(min_length=2, max_length=2)]


class Strict(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", strict=True, protected_namespaces=())


class DataSettings(Strict):
    """Where the examples are, and how they are read."""

    source: str | None = None
    kind: str | None = None
    split: str = "train"
    size: _Side | Annotated[list[_Side], pydantic.Field(min_length=2, max_length=2)] | None = None
    fit: Literal["crop", "pad"] = "crop"
    labels: str | Literal[False] | None = None
    value_range: list[float] | None = pydantic.Field(default=None, min_length=2, max_length=2)
    standardize: bool = True
    alpha: Literal["white", "keep"] = "white"
    columns: dict[str, str] = {}
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    first_year: int | None = None
    min_count: int = pydantic.Field(default=1, ge=1)
    subject: str | int | Literal[False] | None = None
    order: str | int | None = None
    parent: str | None = None
    window: int | None = pydantic.Field(default=None, ge=MIN_WINDOW, le=MAX_WINDOW)

    @property
    def labels_file(self) -> str | None:
        """A series has its labels in a column, and other data in a file."""
        return self.labels if isinstance(self.labels, str) and self.window is None else None

    @property
    def names_subject(self) -> bool:
        """A column may be called 0, which equals `False`."""
        return self.subject is not None and self.subject is not False


class PrivacySettings(Strict):
    """The guarantee of a private run, and what the user declares to be public."""

    epsilon: float = pydantic.Field(gt=0, le=1000, allow_inf_nan=False)
    delta: float = pydantic.Field(default=1e-7, ge=1e-15, lt=1)
    rows_per_subject: int = pydantic.Field(default=3, ge=1, le=1000)
    template: str | None = None
    categories: dict[str, _Categories] = {}
    ranges: dict[str, _Range] = {}


def sides(size: Any) -> tuple[int, int]:
    """A size as a height and a width."""
    height, width = size if isinstance(size, list | tuple) and len(size) == 2 else (size, size)
    limits = MIN_SIDE, MAX_SIDE
    return _checks.whole("size", height, *limits), _checks.whole("size", width, *limits)


def is_named(source: str | None) -> bool:
    """Whether `source` is a data set's name, and not a path."""
    return source is not None and (source in MIXTURES or source.startswith("tfds:"))


def absolute(source: str | None) -> str | None:
    """`source` as it can be found from any folder."""
    if source is None or is_named(source) or source.startswith("memory:"):
        return source
    return str(Path(source).expanduser().absolute())


def located(source: str | None) -> tuple[Path, str | None]:
    """The file or folder that `source` names, and the name of an array in it."""
    if source is None:
        raise ValueError("There is no data. Name it with --data.")
    path, key = Path(source).expanduser(), None
    if not path.exists() and ".npz:" in source.lower():
        name, key = source.rsplit(":", 1)
        path = Path(name).expanduser()
    if not path.exists() and not is_named(source):
        bare = "." not in source and "/" not in source
        hint = f" {_checks.suggestion(source, [*MIXTURES, 'tfds:NAME'])}" if bare else ""
        raise ValueError(f"There is no file or folder {source!r}.{hint}")
    return path, key
