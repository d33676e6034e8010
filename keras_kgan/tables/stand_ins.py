"""Columns whose values never reach a model: IDs, people's details and free text.

All that is learned of one is whether a cell is there. Something made up stands in for it.
"""

import dataclasses
import re
import zlib
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import tensorflow as tf

from keras_kgan import noise
from keras_kgan.tables import native
from keras_kgan.tables.cells import MISSING, Typed
from keras_kgan.tables.column import MARK, Column
from keras_kgan.tables.patterns import Pattern

_POOL = 250
_LOCALES = ["en_US", "en_GB", "en_IE", "en_NZ", "de_DE", "es_ES", "fr_FR", "it_IT", "nl_NL"]
_FIRST = re.compile(r"(?i)first|given|fore|middle|vor|pr[eé]nom|^fname")
_LAST = re.compile(r"(?i)last|sur|family|nach|maiden|^lname")


def _is_absent(plain: pd.Series) -> pd.Series:
    return plain.isna() | plain.isin(
        [each for each in plain.dropna().unique() if each.lower() in MISSING]
    )


@dataclasses.dataclass(frozen=True)
class FreeText(Column):
    """Free text, which comes back empty. It is the base of the other stand-ins.

    Attributes:
        made_of: What the stand-ins are made of.
    """

    made_of: dict[str, Any] = dataclasses.field(default_factory=dict)

    is_learned = False
    _becomes: ClassVar[str] = "comes back empty"
    _is_unique: ClassVar[bool] = False

    @classmethod
    def fitted(cls, name: str | int, typed: Typed, given: pd.Series, min_count: int) -> Self:
        plain = cls._texts_of(given)
        absent = _is_absent(plain)
        marks = plain[absent].fillna("").value_counts()
        spelling = dataclasses.replace(typed.spelling, missing=marks.idxmax() if len(marks) else "")
        if cls is FreeText or absent.all():
            return cls(name, typed.kind, True, dataclasses.replace(spelling, missing=""))
        made_of = cls._materials(str(name), plain[~absent].unique().tolist())
        return cls(name, typed.kind, bool(absent.any()), spelling, ["there"], made_of=made_of)

    @staticmethod
    def _texts_of(series: pd.Series) -> pd.Series:
        series = native.without_arrow(series)
        whole = series.dtype.kind == "f" and not (series.dropna() % 1).any()
        return native.as_text(series.astype("Int64") if whole else series).replace("", np.nan)

    @classmethod
    def _materials(cls, name: str, texts: list[str]) -> dict[str, Any]:
        return {}

    def _made(self, key: tf.Tensor, number: tf.Tensor | None = None) -> tf.Tensor:
        """A text for each key. Different numbers give different texts."""
        raise NotImplementedError

    def remarks(self) -> list[str]:
        return [self._becomes]

    def plain(self, series: pd.Series) -> pd.Series:
        return self._texts_of(series).astype(object)

    def coded(self, series: pd.Series) -> np.ndarray:
        absent = _is_absent(self.plain(series)) | (not self.choices)
        return np.where(absent, MARK if self.missing else np.nan, 0.0)

    def decode(self, coded: tf.Tensor, key: tf.Tensor) -> dict[str, tf.Tensor]:
        return {
            "": tf.where(coded < MARK, self._made(key), "")
            if self.choices
            else tf.fill(tf.shape(key), "")
        }

    def collect(self, decoded: dict[str, np.ndarray], used: set[bytes]) -> pd.Series:
        texts, start = decoded[""].tolist(), 0
        spares: list[bytes] = []
        for row, text in enumerate(texts if self._is_unique else []):
            while text in used:
                if not spares:
                    # All that come before these have been tried, so the search is linear.
                    numbers = tf.range(
                        start, start := start + len(texts) + len(used), dtype=tf.int64
                    )
                    spares = self._made(noise.derive(0, numbers), numbers).numpy().tolist()[::-1]
                texts[row] = text = spares.pop()
            used.update([text] * bool(text))
        return self.series([text.decode() or np.nan for text in texts])

    def _series(self, plain: Any, dtype: str | None) -> pd.Series:
        series = pd.Series(np.asarray(plain, object), dtype=object)
        numeric = dtype is not None and re.search("(?i)int(?!eger-)|float", dtype)
        if numeric or (dtype is None and self.made_of.get("is_number")):
            whole = pd.Series(
                [pd.NA if _lacks(each) else int(each) for each in series], dtype=object
            )
            if all(each is pd.NA or each < 2**63 for each in whole):
                whole = whole.astype("Int64" if self.missing or whole.hasnans else "int64")
                own = whole if dtype is None else native.restored(whole, dtype)
                return own if own.dropna().eq(whole.dropna()).all() else whole
        if dtype is None or numeric:
            return series.infer_objects()
        return (
            series if dtype.startswith("objects") else series.astype(dtype.removeprefix("ordered "))
        )


def _lacks(text: Any) -> bool:
    return not (isinstance(text, str) and text.lstrip("-").isdigit())


class Identifiers(FreeText):
    """IDs and phone numbers."""

    _becomes, _is_unique = "gets fresh values of the same pattern", True

    @classmethod
    def _materials(cls, name: str, texts: list[str]) -> dict[str, Any]:
        is_number = all(re.fullmatch(r"0|[1-9]\d{0,14}", text) for text in texts)
        return {"pattern": dataclasses.asdict(Pattern.fitted(texts)), "is_number": is_number}

    def _made(self, key: tf.Tensor, number: tf.Tensor | None = None) -> tf.Tensor:
        pattern = Pattern(**self.made_of["pattern"])
        return pattern.texts(key % pattern.capacity if number is None else number, key)


class Names(FreeText):
    """People's names, from Faker. An export cannot call it, so some are drawn beforehand."""

    _becomes = "gets made-up names"

    @classmethod
    def _materials(cls, name: str, texts: list[str]) -> dict[str, Any]:
        import faker  # It is slow to import.

        real = " ".join(texts).lower()
        words, maker = (
            set(re.findall(r"[^\W\d_]+", real)),
            faker.Faker(_LOCALES, use_weighting=False),
        )
        # Each table gets a few of many, so a name's absence says nothing.
        maker.seed_instance(zlib.crc32(real.encode()))
        pools = {}
        for part in ("first", "last"):
            locales = maker.factories
            drawn = (getattr(locales[i % len(locales)], f"{part}_name")() for i in range(6 * _POOL))
            plain = (each for each in drawn if each.isascii() and each.isalpha())
            pools[part] = [each for each in dict.fromkeys(plain) if each.lower() not in words][
                :_POOL
            ]
        some = texts[:500]
        single = 2 * sum(" " not in text for text in some) > len(some)
        parts = (
            ["last"]
            if _LAST.search(name)
            else ["first"]
            if single or _FIRST.search(name)
            else ["first", " ", "last"]
        )
        if 2 * sum(", " in text for text in some) > len(some):
            parts = ["last", ", ", "first"]
        case = (
            str.upper
            if all(map(str.isupper, some))
            else str.lower
            if all(map(str.islower, some))
            else str
        )
        return {"parts": parts} | {part: [*map(case, pool)] for part, pool in pools.items()}

    def _name(self, part: str, key: tf.Tensor) -> tf.Tensor:
        pool = self.made_of[part]
        return tf.gather(pool, noise.derive(key, len(part)) % len(pool))

    def _made(self, key: tf.Tensor, number: tf.Tensor | None = None) -> tf.Tensor:
        parts = self.made_of["parts"]
        return tf.strings.join([self._name(p, key) if p.isalpha() else p for p in parts])


class Emails(Names):
    """E-mail addresses, at the domains that are reserved for examples."""

    _becomes, _is_unique = "gets made-up addresses", True

    def _made(self, key: tf.Tensor, number: tf.Tensor | None = None) -> tf.Tensor:
        domain = tf.gather(["@example.com", "@example.org", "@example.net"], key % 3)
        digits = tf.as_string(key // 3 % 100 if number is None else number + 100)
        parts = [self._name("first", key), ".", self._name("last", key), digits, domain]
        return tf.strings.lower(tf.strings.join(parts))
