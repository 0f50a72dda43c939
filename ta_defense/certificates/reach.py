"""A word's reach is the set of entries that it can be read as, whatever a threat does to it."""

from collections.abc import Sequence
from dataclasses import dataclass

from ta_defense.certificates.lexicon import Lexicon
from ta_defense.certificates.word_list import WordList
from ta_defense.certificates.words import has_chinese, words_of

LONGEST_WORD = 1000
"""The typos of a longer word are too many to go through."""


@dataclass(frozen=True)
class Changes:
    """This is a threat with all of its data, so that it needs no other resource."""

    typos: bool
    stop_words: frozenset[str]
    """These words have no typos."""
    word_lists: dict[str, WordList]
    any_words: int
    """How many words may be replaced by any other, added or removed, after those changes."""

    @property
    def counts_repeats(self) -> bool:
        """Whether a repeated word is scored each time. Under `any:K` alone, once does better."""
        return self.typos or bool(self.word_lists)


def reach_of(words: Sequence[str], lexicon: Lexicon, changes: Changes) -> list[list[int] | None]:
    """Return each word's reach, or None if a change to it may be more than a change of entry."""
    reached = [{entry} for entry in lexicon.entries(words).tolist()]
    unbounded = set()
    if changes.typos:
        unbounded = {at for at, word in enumerate(words) if len(word) > LONGEST_WORD}
        places = [
            at
            for at, word in enumerate(words)
            if word not in changes.stop_words and at not in unbounded
        ]
        of_typos = lexicon.entries_of_typos([words[at] for at in places])
        for at, entries in zip(places, of_typos, strict=True):
            reached[at] |= entries
    replacements = [
        {new for listed in changes.word_lists.values() for new in listed.replacements(word)}
        for word in words
    ]
    entry_of = _entries_of_single_words(set().union(*replacements), lexicon)
    for at, listed in enumerate(replacements):
        if listed <= entry_of.keys():
            reached[at].update(entry_of[new] for new in listed)
        else:
            unbounded.add(at)
    return [None if at in unbounded else sorted(entries) for at, entries in enumerate(reached)]


def _entries_of_single_words(replacements: set[str], lexicon: Lexicon) -> dict[str, int]:
    """Read each replacement that is one word. It may have punctuation, as "Dr." has."""
    split = {new: words_of(new) for new in replacements if not has_chinese(new)}
    single = {new: words[0] for new, words in split.items() if len(words) == 1}
    return dict(zip(single, lexicon.entries(list(single.values())).tolist(), strict=True))
