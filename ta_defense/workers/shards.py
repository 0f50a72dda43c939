"""A shard is a piece of one step's work, which is sent to a worker."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any, Generic, TypeVar

import torch

from ta_defense.models.loading import pick_device
from ta_defense.support.budget import Budget, BudgetSpent, Limit, Meter, check_time, spending
from ta_defense.victims.base import Traits, Victim
from ta_defense.victims.spec import VictimSpec

Item = TypeVar("Item")
Result = TypeVar("Result")


class Step(ABC, Generic[Item, Result]):
    """A step gives a result for each item, whichever process runs it and in whatever company."""

    @abstractmethod
    def run(
        self, items: Sequence[Item], load_victim: Callable[[], Victim], device: torch.device
    ) -> Generator[Result, None, None]:
        """Yield each item's result as it ends."""

    @abstractmethod
    def failed(self, item: Item, error: str) -> Result:
        """Return the result of an item on which workers keep dying."""

    @abstractmethod
    def largest_shard(self, traits: Traits) -> int:
        """Return the most items that a worker takes at once. An interruption loses them."""


@dataclass(frozen=True)
class Shard:
    victim: VictimSpec
    step: Step[Any, Any]
    items: Sequence[Any]
    seconds: float = math.inf
    """How long the worker may take. Its clock may differ from ours, so this is no time of day."""
    meter: Meter | None = None


@dataclass
class ShardResults:
    results: list[Any] = field(default_factory=list)
    stopped_by: Limit | None = None
    """The limit that was reached before all the items had a result."""


@lru_cache(1)
def _loaded(victim: VictimSpec, device: torch.device) -> Victim:
    return victim.load(device)


def run_shard(shard: Shard, device_name: str) -> ShardResults:
    device = pick_device(device_name)
    if device.type == "cuda" and device.index is not None:
        torch.cuda.set_device(device)  # A user's wrapper will put its model there.
    done = ShardResults()
    running = shard.step.run(shard.items, partial(_loaded, shard.victim, device), device)
    try:
        with spending(Budget(time.monotonic() + shard.seconds, shard.meter)), closing(running):
            for result in running:
                done.results.append(result)
                check_time()
    except BudgetSpent as spent:
        done.stopped_by = spent.limit
    return done
