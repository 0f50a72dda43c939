"""A runner runs the steps of one job's checks, here or on workers, and journals their results."""

import time
from abc import abstractmethod
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, Generic

from ta_defense.evaluation.jobs import Job
from ta_defense.evaluation.journal import Journal, Line
from ta_defense.records.schema import FORMAT_VERSION
from ta_defense.support.budget import check_time
from ta_defense.support.digests import digest_of
from ta_defense.support.environment import versions
from ta_defense.workers.pool import Pool, spread
from ta_defense.workers.shards import Item, Result, Shard, Step


class JournalledStep(Step[Item, Result]):
    """The results of this step can be written as lines of the journal."""

    @abstractmethod
    def line(self, result: Result) -> Line:
        """Return the result's line, which must have an `error`, if only None."""

    def timed(self, result: Result, seconds: float) -> Result:
        """Return the result with the time since the one before, if it has a place for that."""
        return result


@dataclass(frozen=True)
class Task(Generic[Item, Result]):
    """A task is a step with the items to run it on."""

    step: JournalledStep[Item, Result]
    items: Sequence[Item]
    key: str
    take: Callable[[Result], None]
    """It is given each result as that ends."""
    is_slow_to_start: bool = False
    """Whether it loads helper models. Other tasks go first, so that their figures show early."""


@dataclass(frozen=True)
class Runner:
    job: Job
    journal: Journal
    pool: Pool | None
    on_result: Callable[[], None]

    def key(self, *conditions: Any) -> str:
        """Digest the victim, how and with what libraries it is run, and a step's `conditions`."""
        job = self.job
        running = versions(), job.device.type, job.spec.loading.precision, job.victim.precision
        decision = job.victim.decision
        flagging = () if decision.margin is None else (repr(decision),)
        # The data decides whether a model's one output is a score, or a sigmoid of two classes.
        victim = job.identity.model_dump(), len(job.victim.labels), decision.threshold, *flagging
        return digest_of(FORMAT_VERSION, *victim, *running, *conditions)[:20]

    def run(
        self, step: JournalledStep[Item, Result], items: Sequence[Item], key: str
    ) -> list[Result]:
        """Return the items' results, in the order in which they ended."""
        results: list[Result] = []
        self.run_together([Task(step, items, key, results.append)])
        return results

    def run_together(self, tasks: Sequence[Task[Any, Any]]) -> None:
        """Run the tasks. A worker that is done with one goes on to the next without waiting."""
        tasks = sorted((task for task in tasks if task.items), key=lambda t: t.is_slow_to_start)
        if self.pool:
            spec, size = self.job.spec, self.pool.size
            workers = min(size, spec.server.concurrency) if spec.server else size
            spec = replace(spec, loading=replace(spec.loading, workers=workers))
            wholes = [Shard(spec, task.step, task.items) for task in tasks]
            running = spread(self.pool, workers, wholes, self.job.victim.traits)
        else:
            running = self._run_here(tasks)
        clock = time.perf_counter()
        with closing(running):
            for index, untimed in running:
                task, now = tasks[index], time.perf_counter()
                result, clock = task.step.timed(untimed, now - clock), now
                self.journal.note(task.key, task.step.line(result))
                task.take(result)
                self.on_result()

    def _run_here(self, tasks: Sequence[Task[Any, Any]]) -> Generator[tuple[int, Any], None, None]:
        job = self.job
        for index, task in enumerate(tasks):
            check_time()
            with closing(task.step.run(task.items, lambda: job.victim, job.device)) as results:
                for result in results:
                    yield index, result
                    check_time()
