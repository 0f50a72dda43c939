"""Each worker on this machine has an executor of its own, so one's death spares the others."""

import os
import tempfile
from concurrent.futures import BrokenExecutor, Future
from dataclasses import dataclass
from pathlib import Path

import loky
import torch
from filelock import FileLock

from ta_defense.workers.shards import Shard, ShardResults, run_shard
from ta_defense.workers.start import follow


@dataclass(frozen=True)
class _FileMeter:
    """This meter is a number in a file. Its lock is released even if a worker is killed."""

    path: Path

    def take(self, count: int) -> int:
        lock = FileLock(self.path.with_suffix(".lock"))
        with lock.acquire(poll_interval=0.001), self.path.open("r+b") as file:
            left = int(file.read()) - count
            file.seek(0)
            file.write(b"%30d" % left)
        return left


class ProcessPool:
    deaths: tuple[type[Exception], ...] = (BrokenExecutor,)

    def __init__(self, size: int, device: torch.device) -> None:
        self.size, self._device = size, device
        self._executors: dict[int, loky.ProcessPoolExecutor] = {}
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)

    def submit(self, slot: int, shard: Shard) -> Future[ShardResults]:
        device = str(self._device)
        if device == "cuda":
            device = f"cuda:{slot % torch.cuda.device_count()}"
        try:
            return self._executors[slot].submit(run_shard, shard, device)
        except (KeyError, BrokenExecutor):
            # Unlike multiprocessing, loky does not run the caller's script again in each worker.
            self._executors[slot] = loky.ProcessPoolExecutor(
                1,
                initializer=follow,
                initargs=(os.getpid(),),
                env={
                    "OMP_NUM_THREADS": str(max(1, torch.get_num_threads() // self.size)),
                    "LOKY_MAX_MEMORY_LEAK_SIZE": str(2**60),  # Loading BERT is no leak.
                },
            )
            return self._executors[slot].submit(run_shard, shard, device)

    def shared_meter(self, queries: int) -> _FileMeter:
        path = Path(self._folder.name, "queries")
        path.write_bytes(b"%d" % queries)
        return _FileMeter(path)

    def close(self) -> None:
        for executor in self._executors.values():
            executor.shutdown(kill_workers=True)
        self._folder.cleanup()
