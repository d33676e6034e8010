"""Fresh identifiers that look like a column's own, and are none of them."""

import collections
import dataclasses
import math
import string
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import tensorflow as tf

from keras_kgan import noise

_ALPHABETS = (
    string.digits,
    string.digits + "abcdef",
    string.digits + "ABCDEF",
    string.ascii_uppercase,
    string.ascii_lowercase,
    string.digits + string.ascii_uppercase,
    string.digits + string.ascii_lowercase,
    string.digits + string.ascii_letters,
)
_CLASSES = str.maketrans(dict.fromkeys(_ALPHABETS[-1], "x"))
_NO_DIGITS = str.maketrans("", "", string.digits)
# Words share no pattern.
_MADE_UP = [f"S{number:07}" for number in range(1, 10)]
_MOST_SPARES, _LEAST_ROOM = 5000, 10


@dataclasses.dataclass(frozen=True)
class Pattern:
    """Each place has an alphabet. The last places that vary are a counter, and the rest are random.

    The counter takes the `spares` and then the values start + step · k, which no real identifier
    has. After `capacity` of them it has too many digits, and the identifier grows.
    """

    alphabets: list[str]
    start: int
    step: int
    capacity: int
    spares: list[int] = dataclasses.field(default_factory=list)

    @classmethod
    def fitted(cls, owners: Mapping[str, Any], min_count: int) -> Self:
        """For these texts, each with its subject. It keeps only what `min_count` of them share."""
        texts, alike = list(owners), _alike(owners, min_count)
        are_few = len({owners.get(text, text) for text in alike}) < min_count
        alphabets = _alphabets(alike, max(10**6, 1000 * len(texts)), are_few)
        places, space = _counter(alphabets)
        taken = np.zeros(len(alike), np.int64)
        for place in places:
            digits = [alphabets[place].index(text[place]) for text in alike]
            taken = taken * len(alphabets[place]) + digits
        # Fresh values lie above the real ones, or leave a remainder that no real one leaves.
        # Just above a few values, the first fresh one would give them away.
        rounding = 10 ** max(len(str(taken.max() if are_few else np.ptp(taken))) - 1, 1)
        above = (int(taken.max()) // rounding + 1) * rounding
        step = max(len(taken) // 12, 7) | 1
        # An odd step that 5 does not divide leaves every last digit possible.
        while step % 5 == 0 or not (free := np.setdiff1d(np.arange(step), taken % step)).size:
            step = int(step * 1.2) + 2 | 1
        # Counted identifiers go on counting. Random ones are drawn from all over their range.
        are_consecutive = np.ptp(taken) < 20 * len(taken)
        if are_consecutive or space // step < 10 * len(texts):
            spares = [] if space - above > len(texts) else _spares(taken, min(above, space))
            room = max(space - above, 0) + len(spares)
            room = room if room >= _LEAST_ROOM else 9 * space
            return cls(alphabets, above, 1, min(room, max(10**6, 1000 * len(texts))), spares)
        return cls(alphabets, int(free[0]), step, space // step)

    def texts(self, counts: tf.Tensor, key: tf.Tensor) -> tf.Tensor:
        """The identifier for each k, with its random places from `key`."""
        places, _ = _counter(self.alphabets)
        left, parts = self.start + self.step * (counts - len(self.spares)), []
        if self.spares:
            spare = tf.gather(np.array(self.spares), tf.minimum(counts, len(self.spares) - 1))
            left = tf.where(counts < len(self.spares), spare, left)
        for place, alphabet in reversed(list(enumerate(self.alphabets))):
            if place in places:
                parts.append(tf.gather(list(alphabet), left % len(alphabet)))
                if place == places[0] and alphabet == string.digits[1:]:
                    parts[-1] = tf.as_string(left + 1)
                elif place == places[0]:
                    over = left // len(alphabet)
                    parts.append(tf.where(over > 0, tf.as_string(over), ""))
                left //= len(alphabet)
            elif len(alphabet) > 1:
                parts.append(tf.gather(list(alphabet), noise.derive(key, place) % len(alphabet)))
            else:
                parts.append(alphabet)
        return tf.strings.join(parts[::-1])


def _alike(owners: Mapping[str, Any], min_count: int) -> list[str]:
    """The texts of the usual shape, or made-up ones if those would show someone's own letters."""
    by_shape, by_letters = collections.defaultdict(list), collections.defaultdict(set)
    for text, owner in owners.items():
        by_shape[text.translate(_CLASSES)].append(text)
        by_letters[text.translate(_NO_DIGITS)].add(owner)
    sharers = {shape: len({owners[text] for text in own}) for shape, own in by_shape.items()}
    usual = max(sharers, key=sharers.__getitem__, default="")

    def has_shared_letters(text: str) -> bool:
        letters = text.translate(_NO_DIGITS)
        return len(by_letters[letters]) >= min_count or not any(map(str.isalpha, letters))

    # Numbers that are not padded grow, and only the longest are sure to lie above all others.
    for shape in sorted((each for each in by_shape if each.startswith(usual)), key=len)[:0:-1]:
        longer = by_shape[shape]
        if all(text[len(usual) - 1 :].isdigit() and has_shared_letters(text) for text in longer):
            return longer
    alike = by_shape[usual]
    is_shared = sharers.get(usual, 0) >= min_count or all(map(has_shared_letters, alike))
    have_digits = 2 * sum(text != text.translate(_NO_DIGITS) for text in alike) > len(alike)
    are_capitals = bool(alike) and all(text.isascii() and text.isupper() for text in alike)
    return alike if is_shared and (have_digits or are_capitals) else _MADE_UP


def _spares(taken: np.ndarray, end: int) -> list[int]:
    """Up to half of the free values below `end`. All of them would tell which ones are real."""
    # With a known seed, the choice would tell which values it skipped.
    random = np.random.default_rng(taken % 2**32)
    tried = np.unique(random.integers(end, size=min(end, 10 * _MOST_SPARES)))
    free = random.permutation(np.setdiff1d(tried, taken))
    return free[: min((end - len(taken)) // 2, _MOST_SPARES)].tolist()


def _alphabets(texts: list[str], wanted: int, are_few: bool) -> list[str]:
    seen = [set(each) for each in zip(*texts, strict=True)]
    varying = set().union(*(each for each in seen if len(each) > 1))
    # A few texts do not show all that a place may hold, so hexadecimal ones are taken as such.
    hexadecimal = [a for a in _ALPHABETS[1:3] if varying <= set(a) and not varying <= set(a[:10])]
    usual = hexadecimal or (_ALPHABETS[0], *_ALPHABETS[3:])
    alphabets = [
        next(iter(each))
        if len(each) == 1
        else next((a for a in usual if each <= set(a)), "".join(sorted(each)))
        for each in seen
    ]
    digits = [place for place, each in enumerate(seen) if each <= set(string.digits)]
    if not varying or are_few:
        for place in digits or [len(seen) - 1]:
            alphabets[place] = string.digits if digits else _ALPHABETS[-1]
    # The digits that a number has not reached yet are its own too.
    for place in reversed(digits[:-1]):
        if len(alphabets[place + 1]) > 1 and math.prod(map(len, alphabets)) < wanted:
            alphabets[place] = string.digits
    first = next(place for place, each in enumerate(alphabets) if len(each) > 1)
    if alphabets[first] == string.digits and "0" not in seen[first] and first - 1 not in digits:
        alphabets[first] = string.digits[1:]
    if len(digits) == len(seen) == len(str(2**63)) and len(alphabets[0]) > 1:
        # Keys of the type int64 stay within it.
        alphabets[0] = alphabets[0].replace("9", "") if max(texts) < str(2**63) else alphabets[0]
    return alphabets


def _counter(alphabets: list[str]) -> tuple[list[int], int]:
    """The places of the counter, and how many values they have."""
    places: list[int] = []
    space = 1
    for place, alphabet in reversed(list(enumerate(alphabets))):
        if space * len(alphabet) > 10**15:
            break
        if len(alphabet) > 1:
            places, space = [place, *places], space * len(alphabet)
    return places, space
