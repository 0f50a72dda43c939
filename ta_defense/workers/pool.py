"""A pool spreads a step's items over processes or a Ray cluster, and outlives their deaths."""

import math
import sys
import threading
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing, contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from pickle import PicklingError
from typing import Any, Protocol

import torch

from ta_defense.support.budget import BudgetSpent, Limit, Meter, budget_in_force
from ta_defense.support.errors import InputError, TaDefenseError
from ta_defense.support.progress import say
from ta_defense.victims.base import Traits
from ta_defense.workers.processes import ProcessPool
from ta_defense.workers.shards import Shard, ShardResults

_DEATHS_TO_BLAME_AN_ITEM = 3
_MOST_DEATHS_IN_A_ROW = 12
# Workers stop this much before a deadline, so that what they have finished arrives in time.
_SECONDS_TO_HAND_IN = 0.5


class Pool(Protocol):
    size: int
    deaths: tuple[type[Exception], ...]
    """What a future raises when its worker has died."""

    def submit(self, slot: int, shard: Shard) -> Future[ShardResults]: ...

    def shared_meter(self, queries: int) -> Meter:
        """Return a meter that this process and every worker charge, until the pool closes."""

    def close(self) -> None: ...


@contextmanager
def opened_pool(
    workers: int | None, ray: str | None, device: torch.device, cpu_only: bool
) -> Iterator[Pool | None]:
    """Open the pool that was asked for, or give None if this process does the work itself."""
    if ray:
        from ta_defense.workers.ray_pool import RayPool

        # Ray prints news of its workers to stdout, where our results go.
        with redirect_stdout(sys.stderr), closing(RayPool(ray, workers, cpu_only)) as cluster:
            yield cluster
    elif workers and workers > 1:
        with closing(ProcessPool(workers, device)) as processes:
            yield processes
    else:
        yield None


@dataclass(frozen=True)
class _Piece:
    """A piece holds some items of one of the wholes that are spread."""

    whole: int
    items: Sequence[Any]
    deaths: int = 0


def spread(
    pool: Pool, workers: int, wholes: Sequence[Shard], traits: Traits
) -> Generator[tuple[int, Any], None, None]:
    """Yield each item's result, after the index of its whole, as its shard ends.

    Only the pool's first `workers` take part. A dead worker's shard runs again, in halves. The
    budget in force holds for the workers too.
    """
    budget = budget_in_force()
    queue = deque(_Piece(index, whole.items) for index, whole in enumerate(wholes))
    running: dict[Future[ShardResults], tuple[int, _Piece]] = {}
    idle, deaths_in_a_row, stopped_by = list(range(workers)), 0, None
    while running or (queue and not stopped_by):
        while queue and idle and not stopped_by:
            whole = wholes[queue[0].whole]
            slot, piece = idle.pop(), _cut(queue, whole.step.largest_shard(traits), workers)
            seconds = budget.seconds_left - _SECONDS_TO_HAND_IN
            shard = replace(whole, items=piece.items, seconds=seconds, meter=budget.meter)
            running[pool.submit(slot, shard)] = slot, piece
        for future in _ended(list(running), budget.seconds_left):
            slot, piece = running.pop(future)
            whole, items = wholes[piece.whole], piece.items
            idle.append(slot)
            if not isinstance(future.exception(), pool.deaths):
                deaths_in_a_row, done = 0, _results(future, whole)
                stopped_by = stopped_by or done.stopped_by
                yield from ((piece.whole, result) for result in done.results)
                continue
            deaths_in_a_row += 1
            if deaths_in_a_row >= _MOST_DEATHS_IN_A_ROW * workers:
                raise TaDefenseError("Workers keep dying, perhaps for lack of memory. Use fewer.")
            say(f"A worker died with {len(items)} examples unfinished.")
            if len(items) > 1:
                queue.extend(_Piece(piece.whole, half) for half in (items[::2], items[1::2]))
            elif piece.deaths + 1 < _DEATHS_TO_BLAME_AN_ITEM:
                queue.append(replace(piece, deaths=piece.deaths + 1))
            else:
                yield piece.whole, whole.step.failed(items[0], "its worker died on every try")
    if stopped_by:
        raise BudgetSpent(stopped_by)


def _cut(queue: deque[_Piece], largest: int, workers: int) -> _Piece:
    """Take the next shard. Shards shrink with the queue, so that the workers end together."""
    size = min(largest, math.ceil(sum(len(piece.items) for piece in queue) / (2 * workers)))
    piece = queue.popleft()
    if len(piece.items) > size:
        queue.appendleft(replace(piece, items=piece.items[size:]))
    return replace(piece, items=piece.items[:size])


def _ended(running: list[Future[ShardResults]], seconds: float) -> set[Future[ShardResults]]:
    """Wait for at least one shard, for no longer than `seconds`."""
    timeout = None if seconds > threading.TIMEOUT_MAX else max(0, seconds)
    if not (done := wait(running, timeout, FIRST_COMPLETED).done):
        raise BudgetSpent(Limit.MINUTES)
    return done


def _results(future: Future[ShardResults], shard: Shard) -> ShardResults:
    error = future.exception()
    # Ray wraps an error in its worker's traceback, which ours have no need of.
    if isinstance(cause := getattr(error, "cause", None), TaDefenseError):
        raise cause
    if isinstance(error, PicklingError):
        raise InputError(
            f"{shard.victim.name} cannot be copied to a worker. Leave out the workers, or make it "
            "in a Python file that sets `model`, and give that file."
        ) from error
    return future.result()
