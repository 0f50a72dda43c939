"""Other numbers, in figures or in words as the text had them."""

import re
from collections.abc import Iterator

from num2words import num2words

from ta_defense.transforms import lexicon
from ta_defense.transforms.source import Source
from ta_defense.transforms.words import Edit, Text, Word

# From two, since "one" is often a pronoun, and a noun after it would have to change too.
_SPELLED = {num2words(value): value for value in range(2, 21)}
_YEARS = range(1000, 2101)
_RATINGS = lexicon.listed("/ star stars rating rated grade score perfect")
_IMPLIES_A_COUNT = lexicon.listed(
    "both couple pair twins duo trio dozen one another other others crowd"
)
_LOOSE_BEFORE = lexicon.listed("than least most about around over under nearly almost some to")
_SCOPES = lexicon.NEGATORS | lexicon.listed("if or")


def _value(word: Word) -> int | None:
    value = int(word.text) if re.fullmatch(r"[1-9][0-9]{0,5}", word.text) else None
    return _SPELLED.get(word.lower, value)


def _numbers(text: Text) -> dict[Word, int]:
    values = {word: _value(word) or 0 for word in text.words}
    return {word: value for word, value in values.items() if value > 1 and value not in _YEARS}


def _written(word: Word, value: int) -> list[Edit]:
    return word.swapped(num2words(value) if word.lower in _SPELLED else str(value))


def _is_rating(word: Word) -> bool:
    near = {word.beside(offset) for offset in (-3, -2, -1, 1, 2)}
    on_a_scale = {"out", "of"} <= near or "scale" in word.owner.vocabulary
    return on_a_scale or bool(near & _RATINGS) or word.beside(-1) == "a"


def everywhere(source: Source) -> Iterator[Edit]:
    """One number changes wherever it stands. A pair must share it, and count nothing else."""
    numbers = {word: value for text in source.texts for word, value in _numbers(text).items()}
    if len(source.texts) == 2:
        shared = len({word.owner for word in numbers}) == 2 and len(set(numbers.values())) == 1
        if not shared or source.vocabulary & _IMPLIES_A_COUNT or _adds_one(source.texts[0]):
            return
    if not any(map(_is_rating, numbers)) and (values := sorted(set(numbers.values()))):
        old = source.random.choice(values)
        new = source.random.randrange(max(2, old // 2), old + max(old, 3))
        new += new >= old
        for word in (word for word, value in numbers.items() if value == old):
            yield from _written(word, new)


def in_second(source: Source) -> list[Edit]:
    """An exact number that both texts give grows in the second. A smaller one may be entailed."""
    first, second = map(_numbers, source.texts)
    if source.vocabulary & _SCOPES:
        return []
    for word, value in second.items():
        uses = [use for use, its in (first | second).items() if its == value]
        exact = not any(use.beside(-1) in _LOOSE_BEFORE for use in uses)
        if len(uses) != 2 or uses[0] not in first or not exact:
            continue
        if _counts_things(word) and _counts_nothing_else(source, first) and _coin(source):
            return [word.respelled(f"{source.random.choice(['more', 'fewer'])} than {word.lower}")]
        larger = value + source.random.randint(max(1, value // 2), max(value, 4))
        if source.meaning != "entailment" or _counts_nothing_else(source, first):
            return _written(word, larger)
    return []


def _coin(source: Source) -> bool:
    return source.random.random() < 0.5


def _counts_things(word: Word) -> bool:
    """As in "two dogs", where "more than" fits before it."""
    bare = word.tag_beside(-1) in ("", "IN", "VBP", "VBZ", "VBD", "VBG")
    return bare and "NNS" in (word.tag_beside(1), word.tag_beside(2))


def _counts_nothing_else(source: Source, numbers: dict[Word, int]) -> bool:
    first = source.texts[0]
    return len(numbers) == 1 and not first.vocabulary & _IMPLIES_A_COUNT and not _adds_one(first)


def _adds_one(text: Text) -> bool:
    """Two men and a woman are three people."""
    return any(word.lower == "and" and word.beside(1) in ("a", "an") for word in text.words)
