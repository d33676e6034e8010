"""Words that name things, and first names. They are Faker's, which is slow to import."""

import calendar
import functools
import re

_WORDS_IN_A_NAME = 4


def names_a_thing(text: str) -> bool:
    """Whether it is a place, or prose, or at least half everyday words."""
    words = words_of(text)
    known = sum(map(common_words().__contains__, words))
    return text.lower() in places() or len(words) > _WORDS_IN_A_NAME or 2 * known >= len(words) > 0


def words_of(text: str) -> list[str]:
    """In lower case. `AliceBlue` and `alice_blue` have two each."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())


@functools.cache
def places() -> frozenset[str]:
    """Countries, and the states of the USA, as names and as codes."""
    from faker.providers.address import en_US

    own = en_US.Provider
    codes = *own.alpha_2_country_codes, *own.alpha_3_country_codes, *own.states_abbr
    return frozenset(name.lower() for name in (*own.countries, *own.states, *codes))


@functools.cache
def common_words() -> frozenset[str]:
    """Everyday English, and the words of colours, jobs, cities, languages and the calendar."""
    from faker.providers import color, geo, job, person
    from faker.providers.lorem import en_US

    phrases = [
        *en_US.Provider.word_list,
        *(word for words in en_US.Provider.parts_of_speech.values() for word in words),
        *color.Provider.all_colors,
        *job.Provider.jobs,
        *(city for _, _, city, _, _ in geo.Provider.land_coords),
        *person.Provider.language_names,
        *calendar.month_name,
        *calendar.month_abbr,
        *calendar.day_name,
        *calendar.day_abbr,
    ]
    words = {word for phrase in phrases for word in words_of(phrase) if len(word) > 1}
    return frozenset(words | {f"{word}s" for word in words})


@functools.cache
def first_names(rare_ones_too: bool = False) -> frozenset[str]:
    from faker.providers.person import en, en_GB, en_US

    lists = [en] if rare_ones_too else [en_US, en_GB]
    return frozenset(name.lower() for each in lists for name in each.Provider.first_names)
