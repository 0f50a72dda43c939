"""The model's files travel to Ray's workers with the work, so no disk is shared."""

import logging
import tempfile
from concurrent.futures import Future
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from ta_defense.support.budget import BudgetSpent, Limit, LocalMeter
from ta_defense.support.errors import InputError, first_line
from ta_defense.victims.spec import VictimSpec
from ta_defense.workers.shards import Shard, ShardResults, run_shard

# In a worker, the files of the one model that it holds.
_unpacked: dict[str, tempfile.TemporaryDirectory[str]] = {}


@dataclass(frozen=True)
class _ActorMeter:
    """This meter is a `LocalMeter` in a Ray actor."""

    actor: Any

    def take(self, count: int) -> int:
        try:
            return _awaited(self.actor.take.remote(count))
        except ray.exceptions.RayActorError as error:  # With the count lost, no query is safe.
            raise BudgetSpent(Limit.QUERIES) from error


class RayPool:
    deaths: tuple[type[Exception], ...] = (
        ray.exceptions.WorkerCrashedError,
        ray.exceptions.NodeDiedError,
        ray.exceptions.LocalRayletDiedError,
        ray.exceptions.ObjectLostError,
        ray.exceptions.OutOfMemoryError,
    )

    def __init__(self, address: str, size: int | None, cpu_only: bool) -> None:
        self._connected_here = not ray.is_initialized()
        try:
            if self._connected_here:
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
            reason = first_line(error)
            raise InputError(
                f"Cannot join a Ray cluster at {address} ({reason}). Start one with "
                "`ray start --head`, and give --ray the address that it prints."
            ) from error
        offered = ray.cluster_resources()
        gpus = 0 if cpu_only else int(offered.get("GPU", 0))
        self.size = size or gpus or max(1, int(offered.get("CPU", 0)))
        self._device = "cuda" if gpus else "cpu"
        # A dead worker's shard is run again by our own rule, not Ray's.
        self._run = ray.remote(num_gpus=min(gpus, 1), max_calls=0, max_retries=0)(_run_shipped)
        self._shipped: dict[VictimSpec, Any] = {}

    def submit(self, slot: int, shard: Shard) -> Future[ShardResults]:
        spec = shard.victim
        if spec not in self._shipped:
            self._shipped = {spec: ray.put({file.name: file.read_bytes() for file in spec.files()})}
        # Inside a list, Ray hands over the reference, so the files are fetched only if needed.
        return self._run.remote(shard, [self._shipped[spec]], self._device).future()

    def shared_meter(self, queries: int) -> _ActorMeter:
        # On this node, it outlives the death of any other.
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=True)
        meters: Any = ray.remote(num_cpus=0, scheduling_strategy=here)(LocalMeter)
        return _ActorMeter(meters.remote(queries))

    def close(self) -> None:
        if self._connected_here:
            ray.shutdown()


def _awaited(reference: Any) -> Any:
    """Wait for a value. `ray.get` would lend this worker's CPU to another, slow to start."""
    return reference.future().result()


def _run_shipped(shard: Shard, files: list[Any], device: str) -> ShardResults:
    key = files[0].hex()
    if key not in _unpacked:
        _unpacked.clear()
        folder = tempfile.TemporaryDirectory()
        for name, content in _awaited(files[0]).items():
            Path(folder.name, name).write_bytes(content)
        _unpacked[key] = folder
    victim = shard.victim.moved_to(Path(_unpacked[key].name))
    return run_shard(replace(shard, victim=victim), device)
