"""Each column's kind and spelling, from the header, the user's settings and noisy counts alone."""

import collections
import dataclasses
import functools
import json
import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_kgan.reading import DataSettings
from keras_kgan.tables.io import header
from keras_kgan.tables.io.source import Source
from keras_kgan.tables.kinds import detection, people
from keras_kgan.tables.kinds.base import KINDS, Column
from keras_kgan.tables.kinds.categories import BOOLEANS
from keras_kgan.tables.kinds.numbers import Numbers
from keras_kgan.tables.kinds.spelling import Spelling
from keras_kgan.tables.kinds.times import DURATION_HEADER
from keras_kgan.tables.private import forms, public
from keras_kgan.tables.private.curator import Curator
from keras_kgan.tables.private.forms import Form

# For each common group of a column's cells: the spellings that they may have, and their count.
Seen = list[tuple[list[dict], float]]
# The names of these measurements begin so.
PREFIX = "form of "
# About so many random rows are looked at. More would only take time.
_LOOKED_AT = 50_000
# The noise that is aimed at, as a share of the rows, and the least and most of the budget for it.
_FORMS_NOISE, _FORMS_SHARES = 0.01, (0.01, 0.06)
_SPELLING_NOISE, _SPELLINGS_SHARE, _ONE_SPELLING_SHARE = 0.005, 0.08, 0.03
_REPEATS_SHARE, _NAMED_REPEATS_SHARE = 0.03, 0.06
# In units of the noise: the counts that are taken as more than 0, and those that are acted on.
_VISIBLE, EVIDENT = 3.0, 4.5
# A column is of a kind if this share of its cells are.
_MOST, _FEW = 2 / 3, 0.05
_MANY_VALUES, _ROWS_OF_A_SUBJECT = 20, 20
_KINDS_FORMS = {
    "number": (Form.WHOLE, Form.LONG_WHOLE, Form.NUMBER),
    "date": (Form.DATE,),
    "time": (Form.TIME, Form.DURATION),
    "boolean": (Form.YES_NO, Form.TRUE_FALSE),
    "email": (Form.EMAIL,),
    "phone": (Form.PHONE,),
    "ip": (Form.IP,),
}
_FORMS_OF_KEYS = [
    *(Form.LONG_WHOLE, Form.PADDED_DIGITS, Form.CODE, Form.OTHER_WORDS),
    *(Form.EMAIL, Form.PHONE, Form.IP),
]


@dataclasses.dataclass
class _Looks:
    """What is known of one column. `counts` has each form's, and 0 where that may be noise."""

    place: int
    name: Any
    asked: str | None
    counts: np.ndarray
    noise: float
    distinct_share: float = 0.0

    @functools.cached_property
    def header(self) -> detection.Profile:
        return detection.Profile.of_header(self.name)

    def share(self, *some: Form) -> float:
        return float(self.counts[list(some)].sum() / max(self.counts.sum(), 1))

    def has(self, form: Form) -> bool:
        return bool(self.counts[form] > EVIDENT * self.noise)

    def misfits(self, family: str) -> float:
        """The share of cells that are evidently not of this kind."""
        fitting = (*_KINDS_FORMS[family], Form.MISSING)
        return self.share(*(form for form in Form if form not in fitting and self.has(form)))

    @property
    def is_named_as_key(self) -> bool:
        own = self.header
        is_plain = own.header in ("name", "email", "e mail", "phone") or own.is_named_as_id
        return own.is_named_as_person or (is_plain and not own.is_named_as_group)

    @property
    def may_be_key(self) -> bool:
        if self.asked is not None:
            return self.asked in ("id", "email", "phone")
        if self.header.is_time or self.header.is_named_as_measure:
            return False
        is_like_keys = self.share(*_FORMS_OF_KEYS) > 0.5 and not self.header.is_named_as_group
        return is_like_keys or self.is_named_as_key or self.header.is_named_as_id


class Description:
    """Asks the curator what the columns look like. `asked` has the kinds that are given."""

    def __init__(
        self, curator: Curator, names: Sequence[Any], asked: dict[Any, str], rows: float
    ) -> None:
        self._curator, self._budget = curator, curator.budget
        self._chance = min(_LOOKED_AT / rows, 1.0)
        self._rows = rows * self._chance
        least, most = (share * self._budget.rho / len(names) for share in _FORMS_SHARES)
        rho = float(np.clip(self._budget.cost(_FORMS_NOISE * self._rows), least, most))
        series = header.series_among([*map(str, names)])
        self._columns = []
        for place, name in enumerate(names):
            form_of = functools.partial(
                forms.form_of, name=str(name), name_may_be_a_cell=str(name) not in series
            )
            counts, noise = curator.forms(
                f"{PREFIX}column {place + 1}", rho, place, form_of, Form.MISSING, self._chance
            )
            counts = np.where(counts > _VISIBLE * noise, counts, 0)
            counts *= counts.sum() > EVIDENT * noise
            self._columns.append(_Looks(place, name, asked.get(name), counts, noise))

    @property
    def header_is_a_row(self) -> bool:
        """Whether a name is like many cells below it, and those are not its column's only ones."""
        alike = [c for c in self._columns if c.asked is None and c.has(Form.LIKE_HEADER)]
        return any(c.share(Form.LIKE_HEADER) < 1 or re.search(r"\d", str(c.name)) for c in alike)

    @property
    def does_not_decode(self) -> bool:
        return any(each.has(Form.UNDECODED) for each in self._columns)

    def repeated_keys(self, leaving_out: Any) -> list[Any]:
        """The columns that seem to name people who have several rows."""
        candidates = [c for c in self._columns if c.may_be_key and c.name != leaving_out]
        are_named = any(each.is_named_as_key for each in candidates)
        share, found = _NAMED_REPEATS_SHARE if are_named else _REPEATS_SHARE, []
        for each in candidates:
            question = f"{PREFIX}column {each.place + 1}, repeats"
            rho = share * self._budget.rho / len(candidates)
            answer = self._curator.repeats(question, rho, each.place, _ROWS_OF_A_SUBJECT)
            (distinct, early, late), noise = answer
            each.distinct_share = distinct / max(distinct + early + late, noise)
            values = max(distinct - EVIDENT * noise, (early - EVIDENT * noise) / _ROWS_OF_A_SUBJECT)
            has_many = values >= _MANY_VALUES or each.is_named_as_key or each.asked
            repeats = max(early, late) > EVIDENT * noise
            if has_many and repeats and not each.header.is_named_as_group:
                found.append(each.name)
        return found

    def columns(
        self, names: Sequence[Any], settings: DataSettings, ranged: set[Any], table: Source
    ) -> list[Column]:
        """The columns with these names. `ranged` are those whose range is given."""
        chosen = [each for each in self._columns if each.name in names]
        pairs = [(each, _kind(each, each.name in ranged)) for each in chosen]
        spelled = [each.place for each, kind in pairs if _has_spelling(each, kind)]
        most = self._budget.rho * min(_SPELLINGS_SHARE / max(len(spelled), 1), _ONE_SPELLING_SHARE)
        rho = min(self._budget.cost(_SPELLING_NOISE * self._rows), most)
        seen = [self._spellings(e, kind, rho) if e.place in spelled else [] for e, kind in pairs]
        # What one column settles holds for those that can be read two ways.
        decimal = _agreed(seen, lambda each: each.get("decimal") if each.get("places") else None)
        usual = {"decimal": decimal, "day_first": _agreed(seen, _day_first)}
        for each, kind in pairs:
            _warn_of_misfits(each, kind)
        return [
            _column(each, kind, own, settings, usual, table)
            for (each, kind), own in zip(pairs, seen, strict=True)
        ]

    def _spellings(self, looks: _Looks, kind: str, rho: float) -> Seen:
        question, share = f"{PREFIX}column {looks.place + 1}, spelling", 1 / len(self._columns)
        form_of = functools.partial(forms.spellings_of, kind=kind)
        counts, _ = self._curator.common_forms(
            question, rho, share, looks.place, form_of, self._chance
        )
        return [(found, count) for text, count in counts.items() if (found := json.loads(text))]


def _kind(looks: _Looks, is_ranged: bool) -> str:
    if looks.asked == "boolean" and not looks.share(Form.YES_NO, Form.TRUE_FALSE):
        return "category"
    if looks.asked:
        return "category" if looks.asked == "code" else looks.asked
    own = looks.header
    shares = {kind: looks.share(*some) for kind, some in _KINDS_FORMS.items()}
    best = max(("number", "date", "time") if is_ranged else shares, key=shares.__getitem__)
    if not is_ranged:
        is_label = shares["date"] + shares["boolean"] + looks.share(Form.NUMBER) < _MOST
        if own.is_named_as_persons_key and is_label:
            return "id"
        if people.is_named_as_name(own.header):
            return "name"
        if is_label and best not in ("email", "phone", "ip") and looks.distinct_share > _MOST:
            if own.is_named_as_id or own.is_perhaps_named_as_id or looks.share(Form.CODE) > _MOST:
                return "id"
            if own.header == "name" or own.is_named_as_person:
                return "name"
        is_code = best == "number" and (own.is_named_as_code or looks.has(Form.PADDED_DIGITS))
        if shares[best] < _MOST or is_code or (best == "boolean" and looks.misfits(best)):
            return "category"
    if best == "time":
        is_duration = looks.has(Form.DURATION) or DURATION_HEADER.search(str(looks.name))
        return "duration" if is_duration else "time"
    return "integer" if best == "number" and not looks.share(Form.NUMBER) else best


def _has_spelling(looks: _Looks, kind: str) -> bool:
    if kind == "integer":
        return bool(looks.share(Form.NUMBER))
    return kind == "boolean" or KINDS[kind].dimension is not None


def _column(
    looks: _Looks,
    kind: str,
    seen: Seen,
    settings: DataSettings,
    usual: dict[str, Any],
    table: Source,
) -> Column:
    name, is_text, delimiter = looks.name, table.is_text, table.dialect.delimiter
    if not KINDS[kind].is_learned:
        return public.stand_in(name, kind)
    if kind == "integer" and not seen:
        return Numbers(name, kind, True, Spelling(decimal=settings.decimal or "."), decimals=0)
    if kind in Numbers.names:
        spelling, decimals = _of_numbers(name, seen, settings.decimal, usual["decimal"], delimiter)
        kind = looks.asked or ("integer" if decimals == 0 else "number")
        # Noise alone at times has plain whole numbers measured, which must then come out the same.
        plain = Spelling(decimal=settings.decimal or ".")
        if kind == "integer" and spelling == dataclasses.replace(plain, places=0, fewest=0):
            spelling = plain
        return Numbers(name, kind, True, spelling, decimals=0 if kind == "integer" else decimals)
    if KINDS[kind].dimension:
        spelling = _of_times(name, kind, seen, settings, usual["day_first"])
        fraction = re.search(r"%(\d)f", spelling.date)
        own: dict[str, Any] = {"decimals": 0 if not fraction else 3 if fraction[1] <= "3" else 6}
        if not is_text and " days " in spelling.date:
            own["dtype"] = "timedelta64[us]"
        return KINDS[kind](name, kind, True, spelling, **own)
    own = {}
    if kind == "boolean":
        case = _commonest(seen, "case", "title")
        pair = BOOLEANS[int(looks.share(Form.YES_NO) > looks.share(Form.TRUE_FALSE))]
        own["choices"] = sorted(getattr(word, case)() for word in pair)
        if not is_text and own["choices"] == ["False", "True"]:
            own |= {"originals": [], "dtype": "bool"}
    elif not is_text and looks.share(*_KINDS_FORMS["number"]) > _MOST:
        own = {"originals": [], "dtype": "objects: mixed"}
    return KINDS[kind](name, kind, True, Spelling(), **own)


def _commonest(seen: Seen, key: str, default: Any) -> Any:
    """The commonest value of an argument that is not empty, in each group's first spelling."""
    totals = collections.Counter[Any]()
    for spellings, count in seen:
        totals[spellings[0].get(key)] += round(count)
    return next((value for value, _ in totals.most_common() if value), default)


def _chosen(seen: Seen, choice_of: Any, given: Any) -> tuple[Any, Seen]:
    """The choice of a convention, if it is given or some cells allow only one, and their cells."""
    sure = collections.Counter[Any]()
    for spellings, count in seen:
        if len(choices := {*map(choice_of, spellings)}) == 1:
            sure[choices.pop()] += round(count)
    sure.pop(None, None)
    choice = given if given is not None else max(sure, key=sure.__getitem__, default=None)
    kept = [([s for s in each if choice_of(s) in (choice, None)], count) for each, count in seen]
    return choice, [(spellings, count) for spellings, count in kept if spellings]


def _agreed(seen: list[Seen], choice_of: Any) -> Any:
    """The one choice of a convention that columns settle by themselves, or `None`."""
    choices = {_chosen(each, choice_of, None)[0] for each in seen} - {None}
    return choices.pop() if len(choices) == 1 else None


def _warn_of_misfits(looks: _Looks, kind: str) -> None:
    family = {"integer": "number", "duration": "time"}.get(kind, kind)
    if family not in ("number", "date", "time") or looks.asked or not looks.counts.any():
        return
    if (share := looks.misfits(family)) > _FEW:
        warnings.warn(
            f"About {share:.0%} of the cells of {looks.name!r} are no {family}, and count as "
            "missing. To keep them, give the column the kind category in a new run.",
            stacklevel=2,
        )


def _unsettled(name: Any, setting: str) -> ValueError:
    return ValueError(f"Column {name!r} can be read two ways. Set data.{setting}.")


def _of_numbers(
    name: Any, seen: Seen, given: str | None, usual: str | None, delimiter: str
) -> tuple[Spelling, int | None]:
    """The spelling and the decimals. If no spelling is common, numbers get two decimals."""
    mark, kept = _chosen(seen, lambda each: each["decimal"], given)
    if mark is None:
        is_unclear = any(one["places"] != other["places"] for (one, other), _ in seen)
        if is_unclear and delimiter != "," and usual is None:
            raise _unsettled(name, 'decimal to "." or ","')
        mark, kept = _chosen(seen, lambda each: each["decimal"], usual or ".")
    units = {each[0][key].strip() for each, _ in kept for key in ("prefix", "suffix")} - {""}
    if len(units) > 1:
        raise ValueError(
            f"Column {name!r} mixes the units {' and '.join(sorted(units))}. Convert them to one."
        )
    places = {spellings[0]["places"] for spellings, _ in kept} or {0, 2}
    style = {key: _commonest(kept, key, "") for key in ("grouping", "prefix", "suffix")}
    if max(places) > forms.MOST_PLACES:
        return Spelling(decimal=mark, **style), None
    style |= {"places": max(places) if len(places) == 1 else None, "fewest": min(places)}
    return Spelling(decimal=mark, **style), max(places)


def _day_first(spelling: dict) -> bool | None:
    """Whether the day comes before the month, if they are numbers that begin the date."""
    found = re.match(r"%-?([dm])\W?%-?[dm]", spelling.get("date", ""))
    return found[1] == "d" if found else None


def _of_times(
    name: Any, kind: str, seen: Seen, settings: DataSettings, usual: bool | None
) -> Spelling:
    if kind == "date":
        day_first, kept = _chosen(seen, _day_first, settings.day_first)
        if day_first is None and len(kept) < len(seen):
            if usual is None and not any("." in each[0]["date"][:4] for each, _ in seen):
                raise _unsettled(name, "day_first to true or false")
            _, kept = _chosen(seen, _day_first, usual is not False)
        # ISO 8601 is read beside any other format.
        seen = [each for each in kept if not each[0][0]["date"].startswith("%Y-%m-%d")] or kept
    form = _commonest(seen, "date", "%Y-%m-%d" if kind == "date" else "%H:%M:%S")
    others = [spellings[0]["date"] for spellings, _ in seen]
    if kind == "duration":
        form = max([form, *others], key=lambda each: each.count("%"))
    # A cell shows that a field has no leading zero only where its value is below 10.
    for field in set(re.findall(r"%-(\w)", "".join(others))):
        form = form.replace(f"%{field}", f"%-{field}")
    return Spelling(date=form, first_year=public.first_year(settings))
