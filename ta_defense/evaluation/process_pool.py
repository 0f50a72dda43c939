"""Workers on this machine. Each has an executor of its own, so one's death spares the others."""

import os
import signal
import threading
import time
from concurrent.futures import BrokenExecutor, Future

import loky
import torch

from ta_defense.evaluation.outcomes import Outcome
from ta_defense.evaluation.shards import Shard, run_shard


class ProcessPool:
    deaths: tuple[type[Exception], ...] = (BrokenExecutor,)

    def __init__(self, size: int, device: torch.device) -> None:
        self.size, self._device = size, device
        self._executors: dict[int, loky.ProcessPoolExecutor] = {}

    def submit(self, slot: int, shard: Shard) -> Future[list[Outcome]]:
        device = str(self._device)
        if device == "cuda":
            device = f"cuda:{slot % torch.cuda.device_count()}"
        try:
            return self._executors[slot].submit(run_shard, shard, device)
        except (KeyError, BrokenExecutor):
            # Unlike multiprocessing, loky does not run the caller's script again in each worker.
            self._executors[slot] = loky.ProcessPoolExecutor(
                1,
                initializer=_follow,
                initargs=(os.getpid(),),
                env={"OMP_NUM_THREADS": str(max(1, torch.get_num_threads() // self.size))},
            )
            return self._executors[slot].submit(run_shard, shard, device)

    def close(self) -> None:
        for executor in self._executors.values():
            executor.shutdown(kill_workers=True)


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, however it does."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
