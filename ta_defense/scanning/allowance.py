"""An allowance is one model's part of a budget, which is handed out a turn at a time."""

import math
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from ta_defense.support.budget import Budget, BudgetSpent, Limit, LocalMeter, spending

# Calls of fewer texts say little about the time that a large one takes.
_FEWEST_TEXTS_TIMED = 8
_CALLS_REMEMBERED = 8


class Allowance:
    """This meters one model's time and queries in one unit: their share of the allowance."""

    def __init__(self, budget: Budget, share: float) -> None:
        self.whole = budget.meter
        """The meter of the whole command."""
        self._seconds = max(budget.seconds_left * share, 1e-9)
        self._deadline, self._aside = time.monotonic() + self._seconds, 0.0
        self._queries = max(budget.queries_left * share, 1e-9)
        self._asked, self._turn = 0, LocalMeter(0)
        self._last_call = (0.0, 0)
        self._seconds_per_text: deque[float] = deque(maxlen=_CALLS_REMEMBERED)
        self.stopped_by = Limit.MINUTES
        """The limit that last ended a turn."""

    @property
    def seconds_left(self) -> float:
        return self._deadline - self._aside - time.monotonic()

    def keep_aside(self, seconds: float) -> None:
        """Leave at least this much time unspent, for the work after the last turn."""
        self._aside = max(self._aside, seconds)

    @property
    def left(self) -> float:
        """The share that is left of whichever runs out sooner, the time or the queries."""
        return min(self.seconds_left / self._seconds, 1 - self._asked / self._queries)

    def mark(self) -> tuple[float, int]:
        return time.monotonic(), self._asked

    def spent_since(self, mark: tuple[float, int]) -> float:
        now, asked = self.mark()
        return max((now - mark[0]) / self._seconds, (asked - mark[1]) / self._queries)

    @contextmanager
    def turn(self, share: float = math.inf) -> Iterator[None]:
        """Let the block spend this share, or all that is left. Past that, `BudgetSpent` ends it."""
        if share >= self.left:
            share = math.inf
        deadline = time.monotonic() + min(self.seconds_left, share * self._seconds)
        queries = min(share * self._queries, self._queries - self._asked, sys.maxsize)
        self._turn, self._last_call = LocalMeter(int(queries)), (0.0, 0)
        try:
            with spending(Budget(deadline, self)):
                yield
        except BudgetSpent as spent:
            self.stopped_by = spent.limit
            raise

    def take(self, count: int) -> int:
        """Count a call's queries, as the meter of a turn."""
        self._refuse_a_late_call(count)
        if (left := self._turn.take(count)) >= 0:
            self._asked += count
            if self.whole:
                self.whole.take(count)
        return left

    def _refuse_a_late_call(self, count: int) -> None:
        """Start no call that would end after the deadline, since nothing can interrupt it."""
        if not count:
            return
        now, (then, texts) = time.monotonic(), self._last_call
        if texts >= _FEWEST_TEXTS_TIMED:
            self._seconds_per_text.append((now - then) / texts)
        self._last_call = now, count
        # The time between two calls holds other work too, so the least is nearest to the model's.
        if count * min(self._seconds_per_text, default=0) > self.seconds_left:
            raise BudgetSpent(Limit.MINUTES)
