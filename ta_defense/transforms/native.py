"""Offer the transforms that keep labels as TextAttack `Transformation`s."""

import difflib
import random
from collections import OrderedDict
from collections.abc import Iterator, Sequence

import numpy as np
from textattack.shared import AttackedText, utils
from textattack.transformations import Transformation, WordSwap

from ta_defense.resources import active_profile
from ta_defense.support.errors import InputError, unknown
from ta_defense.support.protected import checked_patterns
from ta_defense.transforms.applying import rewrite
from ta_defense.transforms.catalog import TRANSFORMS, check_translators, transform_name
from ta_defense.transforms.source import Helpers
from ta_defense.transforms.tasks import ON_PAIRS
from ta_defense.transforms.transform import Helper, Rule
from ta_defense.transforms.translation import why_untranslatable


class LabelKeepingTransformation(WordSwap):
    """This transformation gives one candidate: the text as the transform rewrites it.

    It gives none for its own output, so an `Augmenter` applies it once. It is a `WordSwap` because
    TextAttack's constraints ignore any other transformation.
    """

    def __init__(
        self, name: str, rules: dict[int, Rule], helpers: Helpers, protect: Sequence[str]
    ) -> None:
        super().__init__()
        self.name, self._rules, self._helpers = name, rules, helpers
        self._protect = tuple(protect)

    @property
    def deterministic(self) -> bool:
        return False

    def extra_repr_keys(self) -> list[str]:
        return ["name"]

    def _get_transformations(
        self, current_text: AttackedText, indices_to_modify: set[int]
    ) -> list[AttackedText]:
        texts = tuple(current_text._text_input.values())
        if len(texts) not in self._rules:
            suits = "single texts" if len(texts) > 1 else "pairs"
            raise InputError(f"{self.name} is for {suits}.")
        if current_text.attack_attrs.get("last_transformation") is self:
            return []
        spans = enumerate(_word_spans(texts, current_text.words_per_input))
        protected = [span for index, span in spans if index not in indices_to_modify]
        own_random = random.Random(random.getrandbits(64))  # So that TextAttack's seed holds.
        rule = self._rules[len(texts)]
        new = rewrite(texts, rule, None, own_random, self._helpers, protected, self._protect)
        return [_successor(current_text, new)] if new else []


def _word_spans(texts: Sequence[str], words: list[list[str]]) -> Iterator[tuple[int, int, int]]:
    for side, text in enumerate(texts):
        end = 0
        for word in words[side]:
            start = text.index(word, end)
            end = start + len(word)
            yield side, start, end


def _successor(old: AttackedText, texts: tuple[str, ...]) -> AttackedText:
    """Return the new text, with the record of changed words that constraints read.

    TextAttack makes that record only when words are swapped, and a transform may change anything.
    """
    new = AttackedText(OrderedDict(zip(old.column_labels, texts, strict=True)))
    moved = dict(enumerate(range(new.num_words))) if new.num_words == old.num_words else {}
    if not moved:
        blocks = difflib.SequenceMatcher(None, old.words, new.words).get_matching_blocks()
        moved = {a + i: b + i for a, b, size in blocks for i in range(size)}
    kept = {after for before, after in moved.items() if old.words[before] == new.words[after]}
    changed = set(range(new.num_words)) - kept
    earlier = {moved[index] for index in old.attack_attrs["modified_indices"] if index in moved}
    origins = [moved.get(index, -1) for index in old.attack_attrs["original_index_map"]]
    new.attack_attrs |= {
        "previous_attacked_text": old,
        "newly_modified_indices": changed,
        "modified_indices": changed | earlier,
        "original_index_map": np.array(origins),
    }
    return new


def build_transformation(
    name: str,
    resources: str | None = None,
    *,
    translators: Sequence[str] = (),
    protect: str | Sequence[str] = (),
) -> Transformation:
    """Return a transform that keeps labels, for `textattack.augmentation.Augmenter`.

    `translators` are BackTrans's two models. Helper models go on TextAttack's device.
    The matches of the regular expressions in `protect` stay whole.
    """
    check_translators(translators)
    patterns = checked_patterns(protect)
    known = transform_name(name)
    if known is None:
        raise unknown("transform", name, TRANSFORMS)
    transform = TRANSFORMS[known]
    rules = {
        2 if kind in ON_PAIRS else 1: rule
        for kind, rule in transform.rules.items()
        if not rule.labels
    }
    if not rules:
        raise InputError(
            f"{transform.title} changes the label, which a TextAttack Transformation cannot do. "
            f"Use it in `ta-defense eval --attacks {known}`."
        )
    helpers = Helpers(active_profile(resources), str(utils.device), tuple(translators))
    if transform.helper is Helper.TRANSLATORS and (reason := why_untranslatable(helpers)):
        raise InputError(f"{transform.title} cannot run: {reason}.")
    return LabelKeepingTransformation(transform.title, rules, helpers, patterns)
