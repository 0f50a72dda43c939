"""A threat's space holds the texts that it can make of one example, within an attack's limits."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass

from cachetools import LRUCache
from textattack import Attack
from textattack.shared import AttackedText

from ta_defense.attacks.changes import texts_of
from ta_defense.data.examples import Example, ModelInput, model_input
from ta_defense.search.attack_threats import swaps_in_context
from ta_defense.search.outcomes import attacked_text
from ta_defense.threats.threat import Threat

Changes = tuple[tuple[int, str], ...]
"""Each change is a word's index in the original and its replacement, in the order of making."""

_MARKER = "qzxjqzxj"
"""This word holds a replacement's place while a text is split around it."""
_MOST_CHECKED_AHEAD = 64
"""Up to this many replacements meet the constraints before the victim, and more only after it."""
_CHECKED_AT_ONCE = 4


@dataclass(frozen=True)
class _Changed:
    text: AttackedText
    added_words: tuple[tuple[int, int], ...] = ()
    """The original index of each word that was split, and how many words that added."""

    def index_of(self, place: int) -> int:
        return place + sum(added for split, added in self.added_words if split < place)


class ThreatSpace:
    """A search may revise any change, since the attack could have made the final ones in turn.

    Candidates are plain strings. Only those that a search would take meet the constraints,
    but a short list meets them first, unless the victim `is_cheap` to ask.
    """

    def __init__(
        self, attack: Attack, threat: Threat, example: Example, is_cheap: bool = False
    ) -> None:
        self._attack, self._threat = attack, threat
        self._original = attacked_text(example)
        self._in_context = swaps_in_context(attack)
        # A list that holds in every context is checked only once, which is always worth it.
        self._checks_ahead = not (is_cheap and self._in_context)
        self._changed: LRUCache[Changes, _Changed] = LRUCache(256)
        self._reachable: dict[Changes, bool] = {}
        """Whether the attack could make the last change after the others. That takes an open
        place and a proposal there, beside the constraints."""
        self._proposed: dict[tuple[Changes, int], list[str]] = {}
        self._passed: set[Changes] = set()
        """The last change of each has met the constraints, which are too dear to ask twice."""
        self._refusals: defaultdict[tuple[int, str], list[Changes]] = defaultdict(list)
        """For each change, the other changes beside which the constraints have refused it."""
        self.places = sorted(self._open_indices(self._original))
        """The indices of the words that may change."""

    @property
    def depends_on_context(self) -> bool:
        return bool(self._in_context)

    def word(self, place: int) -> str:
        return self._original.words[place]

    def text(self, changes: Changes) -> ModelInput:
        return self._apply(changes).text.tokenizer_input

    def options(self, changes: Changes, place: int, but: Container[str] = ()) -> list[str]:
        """List the replacements of a word that `changes` leave alone, `but` for some."""
        context = changes if self.depends_on_context else ()
        words = [word for word in self._proposals(context, place) if word not in but]
        if not self._checks_ahead or len(words) > _MOST_CHECKED_AHEAD:
            return words
        return self._within_constraints(context, place, words)

    def not_refused(self, changes: Changes, place: int, words: Sequence[str]) -> list[str]:
        """Leave out the words that the constraints have refused beside some of these changes.

        Further changes only take a text further from the original.
        """
        made = set(changes)
        return [
            word
            for word in words
            if not any(map(made.issuperset, self._refusals.get((place, word), ())))
        ]

    def texts_with(self, changes: Changes, place: int, words: Sequence[str]) -> list[ModelInput]:
        """Return the changed text with each of `words` at `place`."""
        changed, marker = self._apply(changes), _MARKER
        while marker in changed.text.text:
            marker += "k"
        sides = texts_of(changed.text.replace_word_at_index(changed.index_of(place), marker))
        return [model_input(tuple(side.replace(marker, w) for side in sides)) for w in words]

    def making_room(self, changes: Changes, place: int, order: Sequence[int]) -> Changes:
        """Undo any change at `place`, and those latest in `order` until another may be made."""
        kept = [change for change in changes if change[0] != place]
        while kept and not self._threat.has_room([(self.word(at), new) for at, new in kept]):
            kept.remove(max(kept, key=lambda change: order.index(change[0])))
        return tuple(kept)

    def first_allowed(self, changes: Changes, place: int, words: Sequence[str]) -> Changes | None:
        """Extend `changes` by the first of `words` that the attack could go on to."""
        if not words or not self._can_reach(changes):
            return None
        words = self.not_refused(changes, place, words)
        for start in range(0, len(words), _CHECKED_AT_ONCE):
            some = words[start : start + _CHECKED_AT_ONCE]
            if some[0] == self.word(place):
                return changes
            if allowed := self._next_steps(changes, place, some):
                extended = (*changes, (place, allowed[0]))
                self._reachable[extended] = True
                return extended
        return None

    def _can_reach(self, changes: Changes) -> bool:
        """Return whether the attack could make these changes, one after another."""
        for length in range(1, len(changes) + 1):
            before, (place, word) = changes[: length - 1], changes[length - 1]
            if changes[:length] not in self._reachable:
                self._reachable[changes[:length]] = bool(self._next_steps(before, place, [word]))
            if not self._reachable[changes[:length]]:
                return False
        return True

    def _next_steps(self, changes: Changes, place: int, words: Sequence[str]) -> list[str]:
        changed = self._apply(changes)
        if changed.index_of(place) not in self._open_indices(changed.text):
            return []
        if self.depends_on_context:
            proposed = set(self._proposals(changes, place))
            words = [word for word in words if word in proposed]
        return self._within_constraints(changes, place, words)

    def _within_constraints(self, changes: Changes, place: int, words: Sequence[str]) -> list[str]:
        if not self._attack.constraints:
            return list(words)
        words = self.not_refused(changes, place, words)
        if new := [word for word in words if (*changes, (place, word)) not in self._passed]:
            self._check(changes, place, new)
        return [word for word in words if (*changes, (place, word)) in self._passed]

    def _check(self, changes: Changes, place: int, words: Sequence[str]) -> None:
        changed = self._apply(changes)
        texts = [self._replaced(changed, place, word) for word in words]
        passed = self._attack.filter_transformations(texts, changed.text, self._original)
        self._attack.constraints_cache.clear()  # It would hold every candidate.
        kept = {text.text for text in passed}
        for word, text in zip(words, texts, strict=True):
            if text.text in kept:
                self._passed.add((*changes, (place, word)))
            else:
                self._refusals[place, word].append(changes)

    def _proposals(self, changes: Changes, place: int) -> list[str]:
        if (changes, place) not in self._proposed:
            alone = self._threat.replacements(self.word(place))
            self._proposed[changes, place] = alone + self._words_in_context(changes, place)
        return self._proposed[changes, place]

    def _words_in_context(self, changes: Changes, place: int) -> list[str]:
        """Ask the attack's own parts, and keep the swaps of this one word for one other."""
        changed = self._apply(changes)
        index, words = changed.index_of(place), []
        for part in self._in_context:
            for made in part(changed.text, indices_to_modify=[index]):
                word = made.words[index] if index < made.num_words else self.word(place)
                if self._replaced(changed, place, word).text == made.text != changed.text.text:
                    words.append(word)
        return list(dict.fromkeys(words))

    def _open_indices(self, text: AttackedText) -> set[int]:
        indices = set(range(text.num_words))
        for constraint in self._attack.pre_transformation_constraints:
            indices &= constraint(text, self._attack.transformation)
        return indices

    def _replaced(self, changed: _Changed, place: int, word: str) -> AttackedText:
        text = changed.text.replace_word_at_index(changed.index_of(place), word)
        text.attack_attrs["last_transformation"] = self._attack.transformation
        return text

    def _apply(self, changes: Changes) -> _Changed:
        known = len(changes)
        while known and changes[:known] not in self._changed:
            known -= 1
        changed = self._changed[changes[:known]] if known else _Changed(self._original)
        for length in range(known + 1, len(changes) + 1):
            place, word = changes[length - 1]
            text, splits = self._replaced(changed, place, word), changed.added_words
            if added := text.num_words - changed.text.num_words:
                splits = (*splits, (place, added))
            changed = self._changed[changes[:length]] = _Changed(text, splits)
        return changed
