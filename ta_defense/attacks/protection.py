"""These constraints keep whole the spans that `--protect` names."""

from collections.abc import Sequence

from textattack import Attack
from textattack.constraints import Constraint, PreTransformationConstraint
from textattack.shared import AttackedText
from textattack.transformations import Transformation

from ta_defense.attacks.changes import original_of, texts_of, word_starts
from ta_defense.attacks.padding import Padding
from ta_defense.support.protected import keeps_spans, protected_spans


class UnprotectedWords(PreTransformationConstraint):
    """This constraint lets only the words change that overlap no protected span."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self.patterns = list(patterns)

    def _get_modifiable_indices(self, current_text: AttackedText) -> set[int]:
        texts = texts_of(current_text)
        originals = texts_of(original_of(current_text))
        free = []
        for text, original, words in zip(
            texts, originals, current_text.words_per_input, strict=True
        ):
            inside = self._protected_characters(text, original)
            for start, word in zip(word_starts(text, words), words, strict=True):
                free.append(inside.isdisjoint(range(start, start + len(word))))
        return {index for index, is_free in enumerate(free) if is_free}

    def _protected_characters(self, text: str, original: str) -> set[int]:
        # A match that the attack made itself, such as a digit in a typo, locks nothing.
        spans = protected_spans(text, self.patterns)
        kept = ((start, end) for start, end in spans if text[start:end] in original)
        return {place for span in kept for place in range(*span)}

    def check_compatibility(self, transformation: Transformation) -> bool:
        return not isinstance(transformation, Padding)  # It changes no word.

    def extra_repr_keys(self) -> list[str]:
        return ["patterns"]


class WholeSpans(Constraint):
    """This constraint admits a text that has all of the original's spans, with nothing glued on."""

    def __init__(self, patterns: Sequence[str]) -> None:
        super().__init__(compare_against_original=False)  # It finds the original itself.
        self.patterns = list(patterns)

    def _check_constraint(
        self, transformed_text: AttackedText, reference_text: AttackedText
    ) -> bool:
        originals = texts_of(original_of(reference_text))
        return keeps_every_span(originals, texts_of(transformed_text), self.patterns)

    def extra_repr_keys(self) -> list[str]:
        return ["patterns"]


def keeps_every_span(
    originals: Sequence[str], changed: Sequence[str], patterns: Sequence[str]
) -> bool:
    return all(keeps_spans(*sides, patterns) for sides in zip(originals, changed, strict=True))


def protecting(attack: Attack, patterns: Sequence[str]) -> Attack:
    if patterns:
        attack.pre_transformation_constraints.append(UnprotectedWords(patterns))
        attack.constraints.insert(0, WholeSpans(patterns))  # Ahead of the costly checks.
    return attack
