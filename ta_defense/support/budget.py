"""A budget limits an evaluation's time and queries. Victims charge the one that is in force."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol, Self

# This time is set aside for starting Python, and for writing and printing the results.
_SECONDS_ASIDE, _SHARE_ASIDE = 5, 0.02
# A short budget keeps at least this share for work.
_LEAST_SHARE = 0.75


class Limit(StrEnum):
    """A limit is named as its option is in Python."""

    MINUTES = "minutes"
    QUERIES = "max_queries"

    @property
    def flag(self) -> str:
        return "--" + self.replace("_", "-")


class BudgetSpent(BaseException):
    """This ends the work under way. It is no `Exception`, or it would pass for a row's error."""

    def __init__(self, limit: Limit) -> None:
        super().__init__(limit)
        self.limit = limit


class Meter(Protocol):
    """A meter counts down the queries that are left."""

    def take(self, count: int) -> int:
        """Subtract `count`, and return what is left. Below zero, the queries must not be made."""


class LocalMeter:
    """This meter serves the threads of one process."""

    def __init__(self, left: int) -> None:
        self._left, self._lock = left, threading.Lock()

    def take(self, count: int) -> int:
        with self._lock:
            self._left -= count
            return self._left


@dataclass
class Budget:
    deadline: float = math.inf
    """The reading of `time.monotonic` at which work stops."""
    meter: Meter | None = None

    @classmethod
    def of(cls, minutes: float | None, queries: int | None) -> Self:
        """Start the budget of a command that has just begun."""
        seconds = math.inf if minutes is None else 60 * minutes
        working = max(seconds * (1 - _SHARE_ASIDE) - _SECONDS_ASIDE, seconds * _LEAST_SHARE)
        return cls(time.monotonic() + working, None if queries is None else LocalMeter(queries))

    @property
    def is_limited(self) -> bool:
        return self.meter is not None or self.deadline < math.inf

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    @property
    def queries_left(self) -> float:
        return self.meter.take(0) if self.meter else math.inf


# A context variable would not reach the greenlets of searches, nor a victim's own threads.
_in_force = [Budget()]


@contextmanager
def spending(budget: Budget) -> Iterator[None]:
    """Put `budget` in force for the block."""
    _in_force.append(budget)
    try:
        yield
    finally:
        _in_force.pop()


def budget_in_force() -> Budget:
    return _in_force[-1]


def check_time() -> None:
    """Raise `BudgetSpent` if the time is up."""
    if budget_in_force().seconds_left <= 0:
        raise BudgetSpent(Limit.MINUTES)


def charge(queries: int) -> None:
    """Count inputs that are about to reach a victim, or raise `BudgetSpent` if they must not."""
    check_time()
    meter = budget_in_force().meter
    if meter and meter.take(queries) < 0:
        raise BudgetSpent(Limit.QUERIES)
