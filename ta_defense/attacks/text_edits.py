"""These are the bases of our own attacks, which edit a text as a string and not word by word."""

import copy
from abc import abstractmethod
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from textattack.constraints import PreTransformationConstraint
from textattack.goal_function_results import GoalFunctionResult, GoalFunctionResultStatus
from textattack.search_methods import SearchMethod
from textattack.shared import AttackedText
from textattack.transformations import Transformation

from ta_defense.attacks.changes import kept_words, texts_of


class TextEdit(Transformation):
    """This transformation rewrites whole strings. A search names the edits that it wants.

    If it names none, as the audit's random walks do, it gets a few at random.
    """

    deterministic = False

    def __call__(
        self,
        current_text: AttackedText,
        pre_transformation_constraints: Sequence[PreTransformationConstraint] = (),
        indices_to_modify: Iterable[int] | None = None,
        shifted_idxs: bool = False,
        return_indices: bool = False,
        **choice: Any,
    ) -> Any:
        allowed = super().__call__(
            current_text, pre_transformation_constraints, indices_to_modify, shifted_idxs, True
        )
        if return_indices:
            return allowed
        return self._get_transformations(current_text, allowed, **choice)

    def _edited(self, text: AttackedText, side: int, new: str, edit: Any) -> AttackedText:
        """Return `text` with one side replaced, and with the `edit` that did it.

        It is a copy, since the constructor would split each of thousands of candidates into words.
        """
        edited = copy.copy(text)
        edited._text_input = OrderedDict(text._text_input, **{text.column_labels[side]: new})
        edited._words = edited._words_per_input = edited._pos_tags = edited._ner_tags = None
        edited.attack_attrs = text.attack_attrs | {
            "previous_attacked_text": text,
            "last_transformation": self,
            "edit": edit,
        }
        return edited


def open_sides(text: AttackedText, allowed: set[int]) -> Iterator[tuple[int, str, range]]:
    """Yield the number, the string and the words' indices of each side that may change."""
    sides, first = texts_of(text), 0
    for side, words in enumerate(text.words_per_input):
        indices = range(first, first + len(words))
        if not allowed.isdisjoint(indices) or (len(sides) == 1 and not words):
            yield side, sides[side], indices
        first = indices.stop


class TextEditSearch(SearchMethod):
    """This search asks the goal about the candidates of a `TextEdit`, within the query budget."""

    is_black_box = True

    def perform_search(self, initial_result: GoalFunctionResult) -> GoalFunctionResult:
        self._original, self._over = initial_result.attacked_text, False
        result = self._search(initial_result)
        if result is not initial_result:
            _align(result.attacked_text, self._original)
        return result

    @abstractmethod
    def _search(self, start: GoalFunctionResult) -> GoalFunctionResult:
        """Return a result that meets the goal, or else the nearest."""

    def _ask(self, text: AttackedText, **choice: Any) -> list[GoalFunctionResult]:
        """Return the results of the chosen edits that the constraints admit, best first.

        Once the goal is met or the budget is spent, nothing more is asked.
        """
        if self._over:
            return []
        candidates = self.get_transformations(text, original_text=self._original, **choice)
        if not candidates:
            return []
        results, out_of_queries = self.get_goal_results(candidates)
        self._over = out_of_queries or any(map(succeeded, results))
        return sorted(results, key=merit, reverse=True)


def succeeded(result: GoalFunctionResult) -> bool:
    return result.goal_status == GoalFunctionResultStatus.SUCCEEDED


def merit(result: GoalFunctionResult) -> tuple[bool, float]:
    """Rank a result. With three classes, a success can score lower than a failure."""
    return succeeded(result), result.score


def edit_of(result: GoalFunctionResult) -> Any:
    return result.attacked_text.attack_attrs["edit"]


def _align(text: AttackedText, original: AttackedText) -> None:
    """Note which words changed, which TextAttack reads to print a result."""
    kept = kept_words(original.words, text.words)
    places = [kept.get(index, -1) for index in range(original.num_words)]
    text.attack_attrs["original_index_map"] = np.array(places, dtype=int)
    text.attack_attrs["modified_indices"] = set(range(text.num_words)) - set(kept.values())
