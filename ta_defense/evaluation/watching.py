"""A watcher shows an evaluation's figures as they grow, with the time left."""

import time
from collections.abc import Sequence
from datetime import timedelta

from ta_defense.evaluation.recording import Recording
from ta_defense.support.budget import Budget
from ta_defense.support.progress import Show

# Working out the figures must take no time to speak of, however many rows there are.
_MOST_TIME_SHARE, _FREE_SECONDS = 0.01, 0.1


class Watcher:
    """A watcher shows the recording whose turn it is, and the time that all of them have left."""

    def __init__(self, show: Show, budget: Budget) -> None:
        self._show, self._budget = show, budget
        self._current: Recording | None = None
        self._began, self._seconds_looking = time.monotonic(), 0.0

    def watch(self, current: Recording, together: Sequence[Recording]) -> None:
        self._current, self._together = current, together

    def look(self) -> None:
        started = time.monotonic()
        allowed = _MOST_TIME_SHARE * (started - self._began) + _FREE_SECONDS
        if self._current is None or self._seconds_looking > allowed:
            return
        job, checks = self._current.job, self._current.checks
        figures = [line for check in checks if (line := check.figures())]
        self._show(f"{job.model.name} on {job.sample.dataset}: {self._time_left()}", figures)
        self._seconds_looking += time.monotonic() - started

    def _time_left(self) -> str:
        allowed = self._budget.seconds_left
        if all(each.reached() for each in self._together):
            needed = sum(check.seconds_left() for each in self._together for check in each.checks)
            return f"about {_clock(min(needed, allowed))} left"
        if allowed < float("inf"):
            return f"at most {_clock(allowed)} left"
        return "the time left is known after the first rows"


def _clock(seconds: float) -> timedelta:
    return timedelta(seconds=max(0, round(seconds)))
