"""A scoring check asks a victim about texts that take no search."""

import time
from abc import abstractmethod

from ta_defense.evaluation.checks.base import Check
from ta_defense.evaluation.checks.trials import Scorer
from ta_defense.evaluation.runner import Runner


class ScoringCheck(Check):
    """This check finishes all of a round's rows together."""

    _reached = 0
    _seconds = 0.0

    def start(self, runner: Runner) -> None:
        self._runner, self._scorer = runner, Scorer(runner)

    @abstractmethod
    def _ask(self, start: int, end: int) -> None:
        """Get the victim's answers for the rows from `start` up to `end`."""

    def score(self, rows: int) -> None:
        end, started = min(rows, self.size), time.perf_counter()
        if end > self._reached:
            self._ask(self._reached, end)
            self._reached = end
            self._seconds += time.perf_counter() - started

    def reached(self, audited: bool = True) -> int:
        return self._reached

    def seconds_left(self) -> float:
        return self._seconds / max(1, self._reached) * (self.size - self._reached)
