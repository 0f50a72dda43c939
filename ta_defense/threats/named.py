"""A certificate's threat has a name, such as `typos+synonyms` or `any:3`."""

import re
from dataclasses import dataclass
from typing import Self

from ta_defense.support.errors import InputError, unknown

TYPOS, SYNONYMS, NEIGHBOURS = SOURCES = ("typos", "synonyms", "neighbours")
MOST_ANY_WORDS = 1000


@dataclass(frozen=True)
class NamedThreat:
    sources: tuple[str, ...]
    """Each word may be replaced once, from any one of these."""
    any_words: int = 0
    """Then this many words may be replaced by any other, added or removed."""

    @classmethod
    def parse(cls, name: str) -> Self:
        """Read the names of threats, joined by `+`."""
        parts = {part.strip() for part in name.lower().split("+")}
        counts = [part for part in parts if part.startswith("any")]
        for part in sorted(parts.difference(SOURCES, counts)):
            raise unknown("threat", part, [*SOURCES, "any:K"], "Join several with +.")
        any_words = 0
        if counts:
            match = re.fullmatch(r"any:([0-9]{1,4})", counts[0])
            if len(counts) > 1 or not match or not 1 <= int(match[1]) <= MOST_ANY_WORDS:
                raise InputError(
                    f"The threat {name!r} needs one count of words, from 1 to {MOST_ANY_WORDS:,}. "
                    "Write it as any:3."
                )
            any_words = int(match[1])
        return cls(tuple(source for source in SOURCES if source in parts), any_words)

    def __str__(self) -> str:
        parts = list(self.sources)
        if self.any_words:
            parts.append(f"any:{self.any_words}")
        return "+".join(parts)
