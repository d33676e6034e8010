"""Each column's kind and the table's keys. Kinds show keys, and keys change what is counted."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from keras_kgan.tables.kinds import detection
from keras_kgan.tables.kinds.base import KINDS, Parsed
from keras_kgan.tables.kinds.detection import Profile
from keras_kgan.tables.subjects import counting, finding, sharing
from keras_kgan.tables.subjects.finding import Key
from keras_kgan.tables.subjects.sharing import Sharing

# A column's kind, and why it is not learned if it is not.
Detected = tuple[str, str | None]
_LEAST_TYPED_KEYS = 10


class Classified(NamedTuple):
    """`parsed` has the columns that are kept, each with the rows that count for it."""

    parsed: dict[Any, Parsed]
    kinds: dict[Any, Detected]
    subject: Key | None
    sharing: Sharing


def classified(
    parsed: Mapping[Any, Parsed],
    omitted: Mapping[Any, Parsed],
    asked: Mapping[Any, str],
    named: Any,
    find_keys: bool,
) -> Classified:
    """`asked` has the kinds that the user chose, and `named` is their subject's column, if any."""
    every = {**parsed, **omitted}
    kinds = {name: detection.kind_of(str(name), own) for name, own in every.items()}
    keys = finding.keys(every, {n: kinds[n][0] for n in every}, asked) if find_keys else []
    subject = next((key for key in keys if key.can_be_subject and key.name in parsed), None)
    if named is not None:
        subject = Key(named, "it is the subject")
        keys = [subject, *(key for key in keys if key.name != named)]
    groups = {key: counting.numbered(every[key.name].values) for key in keys}
    typed = _typed_keys(every, kinds, keys) if find_keys else []
    # A row number does not make a repeated record another person's.
    contents = [own.values for name, own in parsed.items() if kinds[name][0] != "id"]
    shared = Sharing(subject and groups[subject]).with_others(
        sharing.repeated_records(contents),
        *(groups[key] for key in keys if key is not subject and not key.is_small),
        *(counting.loosely_numbered(every[name].values) for name in typed),
    )
    equal_rows = sharing.equal_rows(own.values for own in every.values())
    labels, counted = {key.name: key.reason for key in keys if key.is_label}, {}
    for name, own in parsed.items():
        small = (groups[key] for key in keys if key.is_small)
        its = shared.with_others(*(sharing.unless_all_share(each, own.values) for each in small))
        counted[name] = _counted(own, its, equal_rows)
        kind = KINDS[kinds[name][0]]
        is_key_and_quantity = kind.dimension and any(name == key.name for key in keys)
        if kind.is_learned and not is_key_and_quantity:
            kinds[name] = detection.kind_of(str(name), counted[name])
        if name in labels and not _can_replace(kinds[name][0], is_named=name == named):
            kinds[name] = "id", labels[name]
    return Classified(counted, kinds, subject, shared)


def _typed_keys(
    columns: Mapping[Any, Parsed], kinds: Mapping[Any, Detected], keys: Sequence[Key]
) -> list[Any]:
    """The columns of keys, and those of people that may be filled only in each one's first row."""
    labels = {key.name for key in keys if key.is_label}

    def names_people(name: Any) -> bool:
        return Profile.of_header(name).is_named_as_person and not KINDS[kinds[name][0]].is_learned

    found = (name for name in columns if name in labels or names_people(name))
    return [name for name in found if columns[name].values.nunique() >= _LEAST_TYPED_KEYS]


def _can_replace(kind: str, is_named: bool) -> bool:
    """Whether a key keeps this kind. Each subject of a history needs a value of its own."""
    return kind in ("id", "name", "email", "phone") or (kind in ("address", "ip") and not is_named)


def _counted(own: Parsed, shared: Sharing, equal_rows: np.ndarray | None) -> Parsed:
    """Where few columns make many rows equal by chance, those still count once for a text."""
    if not KINDS[own.kind].dimension:
        shared = shared.with_others(equal_rows)
    if shared.subjects is None and not shared.others:
        return own
    return own._replace(is_counted=shared.is_counted(own.values), subjects=shared.subjects)
