"""Words and sentences that add nothing."""

from collections.abc import Iterator

from ta_defense.transforms import lexicon
from ta_defense.transforms.source import Source
from ta_defense.transforms.words import Edit, Text, Word

_OPENERS = (
    "By the way,",
    "For the record,",
    "As it happens,",
    "To put it briefly,",
    "In case you were wondering,",
    "While we are on the subject,",
    "As I was saying,",
    "Just so you know,",
)
_ASIDES = (
    "A week has seven days.",
    "Rivers run down to the sea.",
    "Autumn follows summer.",
    "Bread is made from flour.",
    "The moon goes round the earth.",
    "A map has north at the top.",
    "Trains run on rails.",
    "Tea is brewed from leaves.",
)
_WORDS_FOR_AN_ASIDE = 10
_TRUISM = "A circle is round."
# None of them says when, how or how likely, so none changes what a sentence claims.
_ADVERBS = ("actually", "indeed", "in fact", "really", "truly", "certainly")


def _with_sentence(text: Text, sentence: str) -> Edit:
    edit = text.suffixed(sentence)
    return edit._replace(new=f".{edit.new}") if text.string[-1].isalnum() else edit


def asides(source: Source) -> Iterator[Edit]:
    """A pair gets no aside, which would be a claim that one text makes and the other does not."""
    for text in source.texts:
        yield text.prefixed(source.random.choice(_OPENERS))
        if len(source.texts) == 1 and len(text.words) >= _WORDS_FOR_AN_ASIDE:
            yield _with_sentence(text, source.random.choice(_ASIDES))


def truism(source: Source) -> list[Edit]:
    return [_with_sentence(source.texts[1], _TRUISM)]


def adverbs(source: Source) -> Iterator[Edit]:
    for word in filter(_takes_adverb, source.words):
        yield Edit(word.owner.side, word.start, word.start, f"{source.random.choice(_ADVERBS)} ")


def _takes_adverb(word: Word) -> bool:
    return (
        word.index > 0
        and word.is_content
        and word.part == "VERB"
        and word.beside(-1) not in lexicon.NEGATORS  # "Not really" is weaker than "not".
        and word.tag_beside(-1) not in ("DT", "PRP$", "JJ", "IN", "RB", "POS")
    )
