"""How conditions are written: `{"status": "late"}`, or `price>5000`."""

import codecs
import contextlib
import re
import urllib.parse
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import tensorflow as tf

from keras_kgan import _checks

_SIGNS = "<=|>=|==|=|<|>"
JOINT = "&&"
_MARK = "Bad condition: "
_UNMET = "The conditions cannot be met: no row has them and keeps the rules."
_FIRST_UNMET = f"{_UNMET} The first is number "


class Unmet(ValueError):
    """Conditions that no sample has. `row` is the first such, from 0."""

    def __init__(self, row: int) -> None:
        super().__init__(_UNMET)
        self.row = row


def _known(name: Any, names: list[str]) -> str:
    if (own := _checks.own_spelling(str(name), names)) in names:
        return own
    raise ValueError(f"There is no column {name!r}. {_checks.suggestion(str(name), names)}")


def terms(where: Any, names: list[str]) -> Iterator[tuple[str, str, Any]]:
    """A column, a sign and a value for each condition of a mapping, a text or a list of those."""
    if isinstance(where, Mapping):
        for name, value in where.items():
            if isinstance(value, tuple) and len(value) == 2:
                ends = zip((">=", "<="), value, strict=True)
                yield from (
                    (_known(name, names), sign, end) for sign, end in ends if end is not None
                )
            elif isinstance(value, list | set | tuple | dict):
                raise ValueError(
                    f"`where` takes one value for {name!r}, or (low, high), not {value!r}."
                )
            else:
                yield _known(name, names), "=", value
        return
    if not isinstance(where, str | list | tuple):
        raise ValueError(f'`where` must be such as {{"status": "late"}}, but is {where!r}.')
    # A column's name may have a sign of its own.
    known = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    for text in [where] if isinstance(where, str) else where:
        if isinstance(text, Mapping):
            yield from terms(text, names)
            continue
        found = re.fullmatch(rf"(?s)({known}|.*?[^!\s])\s*({_SIGNS})(.*)", str(text).strip())
        if found is None or "!=" in found.string[: found.end(2)]:
            raise ValueError(
                f"{text!r} is no condition. Write COLUMN=VALUE, or use <, <=, > or >=."
            )
        yield _known(found[1].strip(), names), found[2].replace("==", "="), found[3].strip()


def _escaped(text: str) -> str:
    """A name or a value, percent-encoded if an export would split or strip it."""
    is_awkward = JOINT in text or text != text.strip().strip("&")
    return urllib.parse.quote(text, safe="") if is_awkward else text


def as_text(found: Iterable[tuple[str, str, str]]) -> str:
    """The text that an export takes for these names, signs and values."""
    return f" {JOINT} ".join(
        _escaped(name) + ("==" if value.startswith("=") else sign) + _escaped(value)
        for name, sign, value in found
    )


def refuse(faulty: tf.Tensor, texts: tf.Tensor, message: str) -> None:
    """Ends an export's call with `message` and the first faulty text."""
    first = tf.strings.reduce_join(tf.boolean_mask(texts, faulty)[:1])
    tf.Assert(~tf.reduce_any(faulty), [tf.strings.join([_MARK + message, first, " (end)"])])


def refuse_unmet(faulty: tf.Tensor) -> None:
    refuse(faulty, tf.as_string(tf.range(tf.size(faulty))), _FIRST_UNMET)


def _unescaped(found: tf.Tensor, known: Iterable[str]) -> tf.Tensor:
    """The inverse of `_escaped`, for these texts. TensorFlow cannot decode any others."""
    known = set(known)
    if not (awkward := sorted(text for text in known if _escaped(text) not in known)):
        return found
    is_own = found[:, None] == [*map(_escaped, awkward)]
    own = tf.gather(awkward, tf.argmax(tf.cast(is_own, tf.int32), axis=1))
    return tf.where(tf.reduce_any(is_own, axis=1), own, found)


def terms_in_graph(
    texts: tf.Tensor, names: list[str], values: Iterable[str] = ()
) -> tuple[tf.Tensor, ...]:
    """For each condition in the texts: its row, its text, its column's number, sign and value.

    `values` are the texts that a value may be.
    """
    parts = tf.compat.v1.strings.split(texts, JOINT)
    found = tf.strings.strip(parts.values)
    rows = tf.boolean_mask(tf.cast(parts.indices[:, 0], tf.int32), found != "")
    found = tf.boolean_mask(found, found != "")
    longest_first = sorted(dict.fromkeys([*names, *map(_escaped, names)]), key=len, reverse=True)
    known = "|".join(re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", name) for name in longest_first)
    pattern = rf"(?s)^({known})\s*({_SIGNS})\s*(.*)$"
    valid = tf.strings.regex_full_match(found, pattern)
    refuse(~valid, found, "There is no column and sign at the start of ")
    name, sign, value = (tf.strings.regex_replace(found, pattern, f"\\{i}") for i in (1, 2, 3))
    name, value = _unescaped(name, names), _unescaped(value, values)
    owners = tf.argmax(tf.cast(name[:, None] == names, tf.int32), axis=1, output_type=tf.int32)
    return rows, found, owners, tf.where(sign == "==", "=", sign), value


@contextlib.contextmanager
def plain_errors(first_row: int = 0) -> Iterator[None]:
    """Turns what `refuse` raises into a `ValueError`."""
    try:
        yield
    except tf.errors.InvalidArgumentError as error:
        found = re.search(rf"(?s){_MARK}(.*?) \(end\)", error.message)
        if found is None:
            raise
        if found[1].startswith(_UNMET):
            raise Unmet(first_row + int(found[1].split()[-1])) from None
        raise ValueError(
            codecs.escape_decode(found[1].encode())[0].decode(errors="replace")
        ) from None
