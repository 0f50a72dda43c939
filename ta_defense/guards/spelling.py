"""The guard `spelling` maps typos to words, so that few distinct strings reach the model."""

import sys
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import ClassVar, Self

from pydantic import Field, field_validator

from ta_defense.guards.base import Guard, GuardContext
from ta_defense.guards.english import english_words
from ta_defense.guards.lexicon import Lexicon
from ta_defense.guards.speller import Speller, words_in
from ta_defense.models.storable_words import storable_words

# A short English word of a later rank is left out. It is a typo of many common words, and so of
# more use to an attacker than to a writer.
_SHORT, _RAREST_SHORT = 4, 30_000


class Spelling(Guard):
    """This guard mends typos and split or joined words, and writes one token for all the rest."""

    name: ClassVar[str] = "spelling"
    learned: ClassVar[frozenset[str]] = frozenset({"words"})

    margin: float = Field(default=10, ge=1)
    """How far a word must outrank its rivals to be chosen for a typo. At 1, the first always is."""
    unknown: str | None = Field(default="[UNK]", pattern=r"^(\[[A-Z]{3,4}\]|<[a-z]{1,4}>|)$")
    """What is written for a word that cannot be mended. With `None`, such a word stays."""
    words: str = Field(default="", repr=False)
    """The vocabulary, with spaces between its words and the most frequent first."""

    @field_validator("words")
    @classmethod
    def _interned(cls, words: str) -> str:
        return sys.intern(words)  # So that finding the speller compares no long strings.

    @property
    def speller(self) -> Speller:
        """This does the guard's work, and is shared by equal guards."""
        return _speller(self.words, self.margin, self.unknown)

    def rewrite(self, text: str, context: GuardContext) -> str:
        return self.speller.rewrite(text)

    def fitted(self, texts: Iterable[str]) -> Self:
        if self.words:
            return self
        common = storable_words(map(words_in, texts), public=())
        return self.model_copy(update={"words": _vocabulary(common)})


@lru_cache(2)
def _lexicon(words: str) -> Lexicon:
    return Lexicon((words or _vocabulary(())).split())


@lru_cache(2)
def _speller(words: str, margin: float, unknown: str | None) -> Speller:
    return Speller(_lexicon(words), margin, unknown)


def _vocabulary(common: Sequence[str]) -> str:
    """Rank the words that are `common` in the user's texts first, and then English's others."""
    english = english_words()
    # Their order is English's own, so it says nothing more about the texts.
    own = sorted(common, key=lambda word: english.get(word, len(english) + 1))
    public = [word for word, rank in english.items() if len(word) > _SHORT or rank <= _RAREST_SHORT]
    contractions = [word for word in english if "'" in word]
    return sys.intern(" ".join(dict.fromkeys([*own, *public, *contractions])))
