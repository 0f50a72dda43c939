"""Random walks rank no words by importance, and go on until the goal's budget is spent."""

import random
from collections.abc import Callable
from typing import Any

from textattack.goal_function_results import GoalFunctionResult
from textattack.search_methods import SearchMethod

from ta_defense.attacks.text_edits import succeeded

# One walk may draw only changes that the constraints reject. So many in a row do not.
_MOST_IDLE_WALKS = 5


class RandomWalks(SearchMethod):
    """This search changes word after word at random. It reads no scores, so none can mislead it.

    It asks about the later half of each walk, where most is changed. Where candidates are `costly`
    to make, it asks about all that it has made.
    """

    is_black_box = True
    after_each_walk: Callable[[], Any]

    def __init__(self, costly: bool) -> None:
        self.costly = costly

    def perform_search(self, initial_result: GoalFunctionResult) -> GoalFunctionResult:
        goal, idle = self.goal_function, 0
        while goal.num_queries < goal.query_budget and idle < _MOST_IDLE_WALKS:
            before = goal.num_queries
            if succeeded(result := self._walk(initial_result)):
                return result
            idle = idle + 1 if goal.num_queries == before else 0
            self.after_each_walk()
        return initial_result

    def _walk(self, initial: GoalFunctionResult) -> GoalFunctionResult:
        text = original = initial.attacked_text
        _, indices = self.get_indices_to_order(original)
        random.shuffle(indices)
        met: list[Any] = []
        for index in indices:
            if made := self.get_transformations(text, original, indices_to_modify=[index]):
                text = random.choice(made)
                met += made if self.costly else [text]
        asked = met if self.costly else met[len(met) // 2 :]
        results, _ = self.get_goal_results(asked[::-1])
        return next(filter(succeeded, reversed(results)), initial)
