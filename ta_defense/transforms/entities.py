"""People, places and organisations, found by lists of names, and changed in both texts at once."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from textattack.shared.data import NAMED_ENTITIES, PERSON_NAMES

from ta_defense.transforms import lexicon
from ta_defense.transforms.source import Source
from ta_defense.transforms.words import Edit, Text, Word

_MOST_WORDS_IN_A_NAME = 3
_PLACES = ("country", "city")
_FIRST_NAMES = frozenset(name.lower() for name in PERSON_NAMES["first"])
_LAST_NAMES = frozenset(name.lower() for name in PERSON_NAMES["last"])
_NATIONALITIES = frozenset(name.lower() for name in NAMED_ENTITIES["nationality"])


class Name(NamedTuple):
    kind: str
    words: tuple[str, ...]


@cache
def _lists() -> dict[str, list[str]]:
    ours, people = lexicon.word_list("names"), _FIRST_NAMES | _LAST_NAMES
    return {
        "country": [name for name in NAMED_ENTITIES["country"] if name.replace(" ", "").isalpha()],
        "city": [name for name in NAMED_ENTITIES["city"] if name.lower() not in people]
        + ours["city"],
        "organisation": ours["organisation"],
        "first": PERSON_NAMES["first"],
        "last": PERSON_NAMES["last"],
    }


@cache
def _listed() -> dict[tuple[str, ...], str]:
    kinds = (*_PLACES, "organisation")
    return {tuple(name.lower().split()): kind for kind in kinds for name in _lists()[kind]}


def _looks_like_a_name(word: Word) -> bool:
    """By its capital, or where that tells nothing, by being no ordinary word."""
    if word.owner.is_cased and (word.index > 0 or not word.text.istitle()):
        return word.text.istitle()
    return not lexicon.is_common(word.lower)


def _could_be_a_name(word: Word) -> bool:
    return word.text[0].isupper() or not word.owner.is_cased or not lexicon.is_common(word.lower)


def _person_at(word: Word) -> bool:
    if word.lower not in _FIRST_NAMES or not word.is_content or not word.beside(1):
        return False
    last = word.owner.words[word.index + 1]
    if not last.is_content or (word.owner.is_cased and not f"{word.text} {last.text}".istitle()):
        return False
    # Two of the three, or "Boy Scout" and "little else" would be people.
    signs = [not lexicon.is_common(word.lower), not lexicon.is_common(last.lower)]
    return sum([*signs, last.lower in _LAST_NAMES]) >= 2


def _name_at(word: Word) -> list[Name]:
    for length in range(_MOST_WORDS_IN_A_NAME, 0, -1):
        words = tuple(map(word.beside, range(length)))
        if words in _listed() and (
            length > 1 or (_looks_like_a_name(word) and not _person_at(word))
        ):
            return [Name(_listed()[words], words)]
    if _person_at(word):
        return [Name("first", (word.lower,)), Name("last", (word.beside(1),))]
    return []


def _names(text: Text) -> list[Name]:
    found, skip = [], 0
    for word in text.words:
        if word.index >= skip and (names := _name_at(word)):
            found += names
            skip = word.index + sum(len(name.words) for name in names)
    return found


def _changeable(source: Source) -> list[Name]:
    """In a pair, the names that both texts use. Paris, France and French go together or stay."""
    per_text = [_names(text) for text in source.texts]
    names = list(dict.fromkeys(name for found in per_text for name in found))
    if len(per_text) == 1:
        return names
    shared = [n for n in names if all(set(n.words) <= text.vocabulary for text in source.texts)]
    places = [name for name in names if name.kind in _PLACES]
    if source.vocabulary & _NATIONALITIES or not set(places) <= set(shared):
        return [name for name in shared if name not in places]
    return shared


def _renamed(source: Source, choices: Mapping[str, Sequence[str]]) -> Iterator[Edit]:
    taken, new_names = set(source.vocabulary), {}
    for name in _changeable(source):
        if name.kind in choices:
            new = source.random.choice(choices[name.kind])
            while lexicon.is_common(new.lower()):
                new = source.random.choice(choices[name.kind])
            if taken.isdisjoint(new.lower().split()):
                taken.update(new.lower().split())
                new_names[name.words] = new
    for text in source.texts if new_names else ():
        done = 0
        for word in text.words:
            spans = (tuple(map(word.beside, range(n))) for n in range(_MOST_WORDS_IN_A_NAME, 0, -1))
            old = next((span for span in spans if span in new_names), None)
            if old and word.start >= done and (len(old) > 1 or _could_be_a_name(word)):
                edit = word.through(len(old), text.styled(new_names[old]))
                done = edit.end
                yield edit


def any_other(source: Source) -> Iterator[Edit]:
    return _renamed(source, _lists())


def to_africa(source: Source) -> Iterator[Edit]:
    return _renamed(source, lexicon.word_list("names")["africa"])
