"""Words of the same meaning, part of speech and inflection, from three sources."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from textattack.transformations import WordSwapEmbedding

from ta_defense.transforms import lexicon
from ta_defense.transforms.source import Source, budget
from ta_defense.transforms.words import Edit, Word, edited
from ta_defense.wrappers import shared

_NEIGHBOURS = 8
_CONTEXT_TOKENS = 512
_GUESSES = 40
# The share of a word's uses that a sense must have. With a second opinion, it may be rarer.
_MAIN_SENSE = 0.6
_NEAR_SENSE = 0.4
_SENSE_IN_CONTEXT = 0.25


def _claim(word: Word, new: str, claimed: dict[str, str]) -> list[Edit]:
    """A motorcycle and a bicycle must not both become a bike."""
    return word.swapped(new) if claimed.setdefault(new, word.lower) == word.lower else []


def _swap_among(source: Source, synonyms: Callable[[str, str], Sequence[str]]) -> list[Edit]:
    claimed: dict[str, str] = {}

    def propose(word: Word) -> list[Edit]:
        others = synonyms(word.lemma, word.part) if word.part else []
        if not others or word.in_compound:
            return []
        # A word that the example already uses could stand for something else there.
        inflected = map(word.inflected, others)
        options = [new for new in inflected if new and new not in source.vocabulary]
        return _claim(word, source.random.choice(options), claimed) if options else []

    return source.spread(0.1, propose)


@lexicon.remembered
def _synonyms(lemma: str, part: str, least_share: float) -> list[str]:
    """The words that share a sense with the lemma, and a usual one for both."""
    return [
        other
        for sense in lexicon.usual_senses(lemma, part, least_share)
        if lemma in (words := lexicon.synset_words(part, sense))  # And not only as a name.
        for other in words
        if other != lemma
        and sense in lexicon.usual_senses(other, part, least_share)
        and lexicon.lemmas(other).get(part) == other
    ]


@lexicon.remembered
def _nearest(lemma: str, part: str, resources: str) -> list[str]:
    """A vector blurs a word's senses, so "suit" is near "lawsuit". WordNet weeds those out."""
    if not _synonyms(lemma, part, _NEAR_SENSE):
        return []
    vectors = shared.synonym_embedding(resources)
    near = WordSwapEmbedding(_NEIGHBOURS, vectors)._get_replacement_words(lemma)
    return [other for other in near if other in _synonyms(lemma, part, _NEAR_SENSE)]


def wordnet(source: Source) -> list[Edit]:
    return _swap_among(source, lambda lemma, part: _synonyms(lemma, part, _MAIN_SENSE))


def neighbours(source: Source) -> list[Edit]:
    return _swap_among(source, lambda lemma, part: _nearest(lemma, part, source.helpers.resources))


def in_context(source: Source) -> Iterator[Edit]:
    """BERT's best guess is as often an opposite, so it chooses among WordNet's synonyms."""
    model = shared.masked_model(source.helpers.resources, source.helpers.device)
    mask = model.tokenizer.mask_token
    claimed: dict[str, str] = {}
    for text in source.texts:
        options = ((word, _inflected_synonyms(word, source)) for word in source.shuffled(text))
        usable = (each for each in options if each[1] and source.allows(each[0].swapped("a")))
        chosen = sorted(islice(usable, budget(text, 0.2)), key=lambda each: each[0].index)
        if not chosen or mask in text.string:
            continue
        (masked,) = edited([text.string], [Edit(0, w.start, w.end, mask) for w, _ in chosen])
        guesses = model.guesses_for_each_mask(masked, _CONTEXT_TOKENS)
        for (word, synonyms), likeliest in zip(chosen, guesses, strict=False):
            if new := next((guess for guess in likeliest[:_GUESSES] if guess in synonyms), None):
                yield from _claim(word, new, claimed)


def _inflected_synonyms(word: Word, source: Source) -> set[str | None]:
    swappable = word.part and not word.in_compound
    synonyms = _synonyms(word.lemma, word.part or "", _SENSE_IN_CONTEXT) if swappable else ()
    return set(map(word.inflected, synonyms)) - source.vocabulary - {None}
