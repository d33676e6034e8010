"""Telling what is a quantity or a category from what names rows or people, or is free text."""

import re

import numpy as np
import pandas as pd

from keras_kgan.tables.cells import MISSING, Typed
from keras_kgan.tables.quantities import split

MAX_CATEGORIES = 10_000
_ID = re.compile(
    r"\b(id|uuid|guid|key|no|nr|num|number|ssn|iban|serial|ref|reference|passport)$|^id\b|^$"
    r"|^(index|idx|row|rownames|account|unnamed \d+)$|\w{4}id$"
)
_COUNT = re.compile(
    r"^(num|number|no|n) |\b(of|count|total|amount)\b|(pa|val|liqu|hum|ac|hybr|gr)id$"
)
_CODE = re.compile(
    r"\b(zip|zipcode|postcode|postal|plz|code|fips|sku|icd\d*|naics|sic|isbn|ean|upc)\b"
)
_PHONE = re.compile(r"\b(\w*phone|tel|mobile|cell|fax|telefon|msisdn)\b")
_PERSON = re.compile(
    r"^(name|surname|forename|[fl]name|vorname|nachname)$|\b(first|last|full|given|family|middle|"
    r"maiden|customer|client|contact|employee|patient|"
    r"student|person|owner|member|passenger) ?name\b"
)
_EMAIL = r"[^@\s]+@[^@\s]+\.\w{2,}"
_PHONE_NUMBER = r"\+\d[\d ().-]{7,}|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}(?: ?x\d+)?"
_FULL_NAME = r"[^\W\d_a-z][^\W\d_]*[.,]?(?:[ '-][^\W\d_]+\.?){1,3}"


def _words(name: str) -> str:
    """`customerID` as `customer id`."""
    return " ".join(
        re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.replace("#", " no")))
    ).lower()


def _most(texts: pd.Index, pattern: str) -> bool:
    return bool(texts[:500].str.fullmatch(pattern).mean() > 0.7)


def _are_people(texts: pd.Index) -> bool:
    from faker.providers.person import en

    known = set(en.Provider.first_names)
    return bool(np.mean([not known.isdisjoint(t.title().split()) for t in texts[:500]]) > 0.4)


def _of_integers(words: str, values: np.ndarray) -> str | None:
    distinct = np.unique(values)
    if len(distinct) < 3 or distinct[0] < 0 or _COUNT.search(words):
        return None
    if _PHONE.search(words) and distinct[0] >= 10**6:
        return "phone"
    rows, unique = len(values), len(distinct) == len(values)
    if _ID.search(words) and (len(distinct) > 0.9 * rows or len(distinct) > max(rows / 5, 50)):
        return "id"
    if distinct[0] >= 1800 and distinct[-1] <= 2100:
        return None
    span = np.ptp(distinct) / np.gcd.reduce((distinct - distinct[0]).astype(np.int64))
    # So many measurements within this span would almost surely have a pair in common.
    if unique and rows**2 > 40 * span:
        return "id"
    # Seconds since 1970 are of one length too, but do not range over all its values.
    spread = (
        len(f"{distinct[0]:.0f}") == len(f"{distinct[-1]:.0f}") >= 8
        and distinct[-1] > 4 * distinct[0]
    )
    if unique and rows >= 20 and spread and span > np.ptp(distinct) / 2:
        return "id"
    return (
        "category" if _CODE.search(words) or (words.endswith("id") and len(distinct) > 12) else None
    )


def kind_of(name: str, typed: Typed) -> str:
    """The kind of a column whose cells were read as `typed`."""
    words = _words(name)
    if typed.kind == "integer":
        values = split(typed.values)[0]
        kind = _of_integers(words, values[~np.isnan(values)])
        many = kind == "category" and typed.values.nunique() > MAX_CATEGORIES
        return "id" if many else kind or "integer"
    if typed.kind == "number" and _CODE.search(words):
        return "category"
    if typed.kind != "category":
        return typed.kind
    counts = typed.values.value_counts()
    counts = counts[~counts.index.astype(str).str.lower().isin(MISSING)]
    texts, rows = counts.index.astype(str), int(counts.sum())
    if not rows:
        return "category"
    if _most(texts, _EMAIL):
        return "email"
    if _most(texts, _PHONE_NUMBER) or (
        _PHONE.search(words) and _most(texts, r"[\d+(][\d ().x/-]{6,}")
    ):
        return "phone"
    # The commonest value is set aside, since it may be a word for "none".
    once, varied = texts[counts == 1], 2 * len(counts) > rows - int(counts.iloc[0])
    if _PERSON.search(words) and (words != "name" or (varied and _are_people(texts))):
        return "name"
    if (
        len(counts) > 10
        and _most(texts, _FULL_NAME)
        and _are_people(texts)
        and 5 * len(counts) > rows
    ):
        return "name"
    if len(counts) >= 3 and 2 * len(once) > len(counts) and np.mean(once.str.count(" ")) >= 3:
        return "text"
    named = _ID.search(words) and (len(counts) == rows > 2 or len(counts) > max(rows / 5, 50))
    coded = _CODE.search(words) and (len(counts) < 0.9 * rows or rows <= 10)
    if len(counts) <= MAX_CATEGORIES and not named and (coded or not (varied and len(counts) > 10)):
        return "category"
    # Job titles, say, have a long tail, but several rows share each of the common ones.
    common = counts[counts >= 3]
    if not named and len(common) >= 3 and len(counts) <= MAX_CATEGORIES and common.sum() > rows / 4:
        return "category"
    patterned = _most(texts, r".*\d.*") and not _most(texts, r".*[^\W\d]{3} .*|.* [^\W\d]{3}.*")
    return "id" if patterned or (named and _most(texts, r"\S+")) else "text"
