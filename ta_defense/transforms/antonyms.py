"""These transforms replace a word that both texts of a pair share with its antonym."""

from collections.abc import Iterator

from ta_defense.transforms import lexicon
from ta_defense.transforms.source import Source
from ta_defense.transforms.words import Edit, Text, Word, edited

# With one of these words in it, a sentence and its version with an antonym can both be true.
_SCOPES = lexicon.NEGATORS | lexicon.word_set("if or unless whether either ?")


@lexicon.memoised
def _antonym(lemma: str, pos: str) -> str | None:
    """Return the antonym of the lemma's most frequent sense, if the two exclude each other."""
    if lemma in lexicon.word_list("antonyms")["compatible"]:
        return None
    opposites = [
        other
        for sense in lexicon.senses(lemma, pos)[:1]
        for other in sense.antonyms()
        # To unwrap is to undo wrapping, not to contradict it.
        if other.name().isalpha() and not (pos == "VERB" and other.name() == f"un{lemma}")
    ]
    uses = {o.name(): lexicon.uses(o.name(), pos, o.synset().offset()) for o in opposites}
    return max(uses, key=uses.__getitem__, default=None)


@lexicon.memoised
def _lemmas_and_hypernyms(word: str) -> frozenset[str]:
    """Return the word, its lemmas and the kinds that it belongs to: a "lady" is a "woman"."""
    own = {word, *lexicon.lemmas(word).values()}
    kinds = lexicon.word_list("antonyms")["kinds"]
    return frozenset(own | {kind for kind, cases in kinds.items() if own.intersection(cases)})


def _shared(source: Source) -> Iterator[tuple[Word, Word, str]]:
    """Yield, in random order, a word of the first text, the same in the second, and its antonym."""
    first, second = source.texts
    if source.vocabulary & _SCOPES:
        return
    shared = [word for word in source.shuffled(first) if word.lower in second.vocabulary]
    # Nouns come last, or nearly every caption would swap "man" and "woman".
    for word in sorted(shared, key=lambda word: word.pos == "NOUN"):
        if not (pos := word.pos):
            continue
        uses = [other for other in source.words if other.lower == word.lower]
        if len(uses) > 2 or uses[1].pos != pos or any(use.in_compound for use in uses):
            continue
        opposite = _antonym(word.lemma, pos)
        # "A man and a woman" entails "a woman" as much as "a man".
        if not opposite or any(opposite in _lemmas_and_hypernyms(w) for w in source.vocabulary):
            continue
        if new := word.inflected(opposite):
            yield word, uses[1], new


def _copied(word: Word, new: str, over: Text) -> list[Edit]:
    """Return the edit that turns the text `over` into the word's own text, with `new` for the word.

    The pair then differs in one word alone, which misleads a model that goes by shared words.
    """
    text = word.owner
    edits = (edit._replace(side=0) for edit in word.swapped(new))
    return [over.rewritten(*edited([text.string], edits))]


def first_over_second(source: Source) -> list[Edit]:
    return next((_copied(one, new, other.owner) for one, other, new in _shared(source)), [])


def second_over_first(source: Source) -> list[Edit]:
    return next((_copied(other, new, one.owner) for one, other, new in _shared(source)), [])


def in_both(source: Source) -> list[Edit]:
    adjectives = (each for each in _shared(source) if each[0].pos == "ADJ")
    return next((one.swapped(new) + other.swapped(new) for one, other, new in adjectives), [])
