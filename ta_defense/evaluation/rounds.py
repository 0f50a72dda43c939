"""An evaluation goes through its rows in rounds. This chooses where each round ends."""

import math
from collections.abc import Iterator

from ta_defense.support.budget import Budget

FIRST_ROUND = 4
"""How many rows each process gets in the first round."""
# Batches run empty at the end of a round, so with nothing to lose there are few rounds.
_GROWTH = 4
# A budget loses the round under way, so a round takes at most this share of what is left.
_SHARE_OF_THE_REST = 0.5
# Earlier rounds count for less in the cost of a row, since they also loaded the helper models.
_FADING = 0.7


def round_ends(size: int, done: int, processes: int, budget: Budget) -> Iterator[int]:
    """Yield how many rows are to be finished after each round, up to `size`.

    The first `done` rows need no new work. The caller runs each round before it asks for the next.
    """
    first = FIRST_ROUND * processes
    if budget.is_limited:
        return _within(budget, size, done, first, processes)
    return _growing(size, done + first)


def _growing(size: int, end: int) -> Iterator[int]:
    while 2 * end < size:
        yield end
        end *= _GROWTH
    yield size


def _within(budget: Budget, size: int, done: int, first: int, fewest: int) -> Iterator[int]:
    if done:
        yield done
    end, step = done, first
    rows, costs = 0.0, [0.0, 0.0]
    while end < size:
        before, end = _left(budget), min(size, end + step)
        yield end
        rows, affordable = rows * _FADING + step, math.inf
        for index, left in enumerate(_left(budget)):
            if left < math.inf:
                costs[index] = costs[index] * _FADING + before[index] - left
            if costs[index]:
                affordable = min(affordable, left * rows / costs[index])
        step = int(max(fewest, min(end - done, _SHARE_OF_THE_REST * affordable)))


def _left(budget: Budget) -> tuple[float, float]:
    return budget.seconds_left, budget.queries_left
