"""A stand-in is a typo or a WordNet synonym that `harden` may put in a word's place."""

import random
import string
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from functools import cached_property, lru_cache

from transformers import PreTrainedTokenizerBase

from ta_defense.guards.base import Guard, GuardContext, rewrite_inputs
from ta_defense.models.words import tokens_of_words
from ta_defense.threats.threat import Threat
from ta_defense.threats.typos import Slip, Typos
from ta_defense.threats.words import stop_words, wordnet_synonyms

StandIns = dict[tuple[int, ...], str]
"""This maps the token ids of each stand-in to its text. Those that read alike appear once."""

# A transformer reads nearly every typo differently, and all of them would fill the memory.
_MOST_KEPT_TYPOS = 128
_WORD_START_MARKS = "Ġ▁"


class Change(Enum):
    TYPO = auto()
    SYNONYM = auto()


@lru_cache(2**16)
def synonyms(word: str) -> tuple[str, ...]:
    """Return those of PWWS's synonyms that are plain words, and differ in more than case."""
    names = wordnet_synonyms(word)
    return tuple(name for name in names if name.isalpha() and name.lower() != word.lower())


def typo(word: str) -> str:
    """Insert, replace, swap or delete one random letter. A word is never left empty."""
    at, letter = random.randrange(len(word)), random.choice(string.ascii_lowercase)
    before, here, after = word[:at], word[at], word[at + 1 :]
    slips = [letter + here + after, letter + after, after[:1] + here + after[1:], after]
    return before + random.choice(slips) or word


def stand_ins(word: str, most_synonyms: int, typos: int) -> list[str]:
    """Draw some synonyms and some typos of a word."""
    known = synonyms(word) if most_synonyms else ()
    chosen = random.sample(known, min(most_synonyms, len(known)))
    return chosen + [typo(word) for _ in range(typos)]


class Noise:
    """This class gives each word's stand-ins as the network reads them behind its guards.

    Args:
        uses: how often each word stands in the training texts.
    """

    def __init__(
        self,
        tokenizer: PreTrainedTokenizerBase,
        most_synonyms: int,
        typos: int,
        guards: Sequence[Guard] = (),
        uses: Counter[str] | None = None,
    ) -> None:
        self.tokenizer, self.uses = tokenizer, uses or Counter()
        self._most_synonyms, self._typos = most_synonyms, typos
        # A randomised guard has already drawn for the text in which the stand-ins are put.
        self._guards = [guard for guard in guards if not guard.randomised]
        self._listed: dict[tuple[str, Change], StandIns] = {}

    def drawn(self, word: str) -> StandIns:
        """Return a few stand-ins of both kinds, which are new at each call."""
        if not word.isalpha() or word.lower() in stop_words():
            return {}
        return self._read(stand_ins(word, self._most_synonyms, self._typos))

    def listed(self, word: str, change: Change) -> StandIns:
        """Return what the threat of one kind can make of a word. This never varies."""
        if (word, change) not in self._listed:
            self._listed[word, change] = self._list(word, change)
        return self._listed[word, change]

    def _list(self, word: str, change: Change) -> StandIns:
        if not any(map(str.isalnum, word)):
            return {}
        generator = random.Random(word)
        if change is Change.SYNONYM:
            found = Threat((wordnet_synonyms,), stop_words()).replacements(word)
            return self._read(generator.sample(found, min(self._most_synonyms, len(found))))
        found = self._typo_threat.replacements(word) if self._typos else []
        other_words = [each for each in found if each in self._vocabulary]
        wanted = 2 if self._reads_typos_alike else self._typos * max(self.uses[word], 1)
        read = self._read(other_words + generator.sample(found, min(wanted, len(found))))
        return dict(list(read.items())[: len(other_words) + _MOST_KEPT_TYPOS])

    def _read(self, texts: Sequence[str]) -> StandIns:
        guarded = rewrite_inputs(self._guards, texts, GuardContext(self.tokenizer))
        distinct = list(dict.fromkeys(map(str, guarded)))
        return dict(zip(self._tokens(distinct), distinct, strict=True)) if distinct else {}

    def _tokens(self, words: Iterable[str]) -> list[tuple[int, ...]]:
        return list(map(tuple, tokens_of_words(self.tokenizer, words)))

    @cached_property
    def _typo_threat(self) -> Threat:
        letters = string.ascii_lowercase if self._folds_case else string.ascii_letters
        return Threat(tuple(Typos(slip, letters) for slip in Slip), stop_words())

    @cached_property
    def _folds_case(self) -> bool:
        return len(set(self._tokens(["the", "The"]))) == 1

    @cached_property
    def _vocabulary(self) -> frozenset[str]:
        words = {token.lstrip(_WORD_START_MARKS) for token in self.tokenizer.get_vocab()}
        if self._folds_case:
            words |= {cased for word in words for cased in (word.capitalize(), word.upper())}
        return frozenset(words)

    @cached_property
    def _reads_typos_alike(self) -> bool:
        """Say whether every typo that is no word is the unknown token, as in a bare word model."""
        return not self._guards and self._tokens(["qzxjv"]) == [(self.tokenizer.unk_token_id,)]
