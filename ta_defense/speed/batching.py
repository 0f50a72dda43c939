"""Call a model on many inputs: cache its outputs, and batch inputs of similar length."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from cachetools import LRUCache

from ta_defense.speed.scheduler import gathered
from ta_defense.support.budget import check_time

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

_TOKENS_PER_BATCH = {"cpu": 1024, "cuda": 16384}
# Each cache entry is taken to cost this many bytes beside its key and its array.
_BYTES_PER_ENTRY = 400


class Remembered(Generic[K]):
    """This wraps a function from keys to arrays, and caches up to `megabytes` of its results.

    New keys go through the scheduler, so that concurrent tasks share one call.
    """

    def __init__(
        self,
        compute: Callable[[list[K]], Any],
        megabytes: float,
        key_bytes: Callable[[Any], int] = len,
    ) -> None:
        self._compute, self._key_bytes = compute, key_bytes
        self._results: LRUCache[K, tuple[np.ndarray, int]] = LRUCache(
            int(megabytes * 1e6), getsizeof=itemgetter(1)
        )

    def __call__(self, keys: Sequence[K]) -> list[np.ndarray]:
        if all(key in self._results for key in keys):
            return self._results_for(list(keys))
        return gathered(self._results_for, keys)

    def _results_for(self, keys: list[K]) -> list[np.ndarray]:
        found = {key: self._results[key][0] for key in keys if key in self._results}
        if new := [key for key in dict.fromkeys(keys) if key not in found]:
            # Copied, or one remembered row would keep its whole batch in memory.
            found.update(zip(new, map(np.copy, self._compute(new)), strict=True))
        for key in new:
            size = found[key].nbytes + self._key_bytes(key) + _BYTES_PER_ENTRY
            if size <= self._results.maxsize:
                self._results[key] = found[key], size
        return [found[key] for key in keys]


@dataclass
class Batcher:
    """A batcher sorts inputs by length, and cuts them into batches of a limited size."""

    tokens: int
    """A batch holds at most this many tokens, counting padding.

    When a GPU runs out of memory, it drops to half the size of the batch that failed, for good.
    """

    @classmethod
    def for_device(cls, device: torch.device) -> "Batcher":
        return cls(_TOKENS_PER_BATCH.get(device.type, _TOKENS_PER_BATCH["cpu"]))

    def run(
        self,
        compute: Callable[[list[V]], np.ndarray],
        rows: Sequence[V],
        lengths: Sequence[int],
        padded: bool = True,
    ) -> list[np.ndarray]:
        """Return `compute`'s output for each row, in the order of `rows`.

        `compute` is given the rows of a batch from short to long. If `padded` is false, the rows of
        a batch are all equally long.
        """
        outputs: dict[int, np.ndarray] = {}
        while left := [index for index in range(len(rows)) if index not in outputs]:
            for batch in self._batches(sorted(left, key=lengths.__getitem__), lengths, padded):
                check_time()
                try:
                    outputs.update(zip(batch, compute([rows[i] for i in batch]), strict=True))
                except torch.OutOfMemoryError:
                    if len(batch) == 1:
                        raise
                    self.tokens = len(batch) * lengths[batch[-1]] // 2
                    break
        return [outputs[index] for index in range(len(rows))]

    def _batches(
        self, order: list[int], lengths: Sequence[int], padded: bool
    ) -> Iterator[list[int]]:
        batch: list[int] = []
        for index in order:
            full = (len(batch) + 1) * max(lengths[index], 1) > self.tokens
            if batch and (full or (not padded and lengths[index] != lengths[batch[0]])):
                yield batch
                batch = []
            batch.append(index)
        yield batch
