"""A word that both texts of a pair share becomes its opposite."""

from collections.abc import Iterator

from ta_defense.transforms import lexicon
from ta_defense.transforms.source import Source
from ta_defense.transforms.words import Edit, Word

# Under these, a sentence and the one with an opposite in it can both be true.
_SCOPES = lexicon.NEGATORS | lexicon.listed("if or unless whether either ?")


@lexicon.remembered
def _antonym(lemma: str, part: str) -> str | None:
    """That of the word's most frequent sense, if the two can never hold together."""
    if lemma in lexicon.word_list("antonyms")["compatible"]:
        return None
    opposites = [
        other
        for sense in lexicon.senses(lemma, part)[:1]
        for other in sense.antonyms()
        # To unwrap is to undo wrapping, not to contradict it.
        if other.name().isalpha() and not (part == "VERB" and other.name() == f"un{lemma}")
    ]
    uses = {o.name(): lexicon.uses(o.name(), part, o.synset().offset()) for o in opposites}
    return max(uses, key=uses.__getitem__, default=None)


@lexicon.remembered
def _stands_for(word: str) -> frozenset[str]:
    """The word's lemmas, and what it is a case of: a "lady" is a "woman"."""
    own = {word, *lexicon.lemmas(word).values()}
    kinds = lexicon.word_list("antonyms")["kinds"]
    return frozenset(own | {kind for kind, cases in kinds.items() if own.intersection(cases)})


def _shared(source: Source) -> Iterator[tuple[Word, Word, str]]:
    """In random order: a word of the first text, the same in the second, and its opposite."""
    first, second = source.texts
    if source.vocabulary & _SCOPES:
        return
    shared = [word for word in source.shuffled(first) if word.lower in second.vocabulary]
    # Nouns come last, or nearly every caption would swap "man" and "woman".
    for word in sorted(shared, key=lambda word: word.part == "NOUN"):
        if not (part := word.part):
            continue
        uses = [other for other in source.words if other.lower == word.lower]
        if len(uses) > 2 or uses[1].part != part or any(use.in_compound for use in uses):
            continue
        opposite = _antonym(word.lemma, part)
        # "A man and a woman" entails "a woman" as much as "a man".
        if not opposite or any(opposite in _stands_for(other) for other in source.vocabulary):
            continue
        if new := word.inflected(opposite):
            yield word, uses[1], new


def in_first(source: Source) -> list[Edit]:
    return next((word.swapped(new) for word, _, new in _shared(source)), [])


def in_second(source: Source) -> list[Edit]:
    return next((word.swapped(new) for _, word, new in _shared(source)), [])


def in_both(source: Source) -> list[Edit]:
    adjectives = (each for each in _shared(source) if each[0].part == "ADJ")
    return next((one.swapped(new) + other.swapped(new) for one, other, new in adjectives), [])
