"""A typo inserts, replaces or deletes one character of a word, or swaps two neighbours."""

import string
from dataclasses import dataclass
from enum import StrEnum


class Slip(StrEnum):
    INSERT = "insert"
    REPLACE = "replace"
    DELETE = "delete"
    SWAP = "swap"


@dataclass(frozen=True)
class Typos:
    """This source gives every typo of one kind. A word of one character has none."""

    slip: Slip
    letters: str = string.ascii_letters
    """The characters that may be inserted, or put in another's place."""
    keeps_first: bool = False
    keeps_last: bool = False

    def __call__(self, word: str) -> list[str]:
        if len(word) < 2:
            return []
        places = range(int(self.keeps_first), len(word) - int(self.keeps_last))
        match self.slip:
            case Slip.INSERT:  # It goes before a character, so never at the word's end.
                return [word[:at] + new + word[at:] for new in self.letters for at in places]
            case Slip.REPLACE:
                return [word[:at] + new + word[at + 1 :] for new in self.letters for at in places]
            case Slip.DELETE:
                return [word[:at] + word[at + 1 :] for at in places]
            case Slip.SWAP:
                return [word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in places[:-1]]
