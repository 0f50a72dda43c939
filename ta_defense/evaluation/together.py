"""Recordings that share a budget go through their rows together, and end on the same rows."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import psutil
import torch

from ta_defense.evaluation.checks.attack_steps import forget_attacks
from ta_defense.evaluation.recording import Recording
from ta_defense.evaluation.rounds import round_ends
from ta_defense.evaluation.watching import Watcher
from ta_defense.records.schema import Record
from ta_defense.support.budget import Budget, BudgetSpent, Limit, spending
from ta_defense.support.progress import say, shown_live
from ta_defense.workers.pool import Pool

Written = list[tuple[Record, Path]]

# Above this, the other victims give up their memory while one has its turn.
_MOST_BYTES_TO_KEEP_ALL = 1.5e9
# The budget sets this much time aside for each line of an example log that is yet to be written.
_SECONDS_PER_LINE = 2e-4


def record_together(
    makers: Sequence[Callable[[], Recording]], budget: Budget, pool: Pool | None
) -> Written:
    """Make the recordings, run them until they end or the budget does, and write their records.

    It raises `BudgetSpent` if no row was finished.
    """
    with ExitStack() as stack:
        stack.callback(forget_attacks)
        watcher = Watcher(stack.enter_context(shown_live()), budget)
        by_path: dict[Path, Recording] = {}
        paths = []
        with spending(budget):
            for make in makers:
                _make_room(list(by_path.values()))
                recording = make()
                paths.append(recording.path)
                if by_path.setdefault(recording.path, recording) is recording:
                    stack.enter_context(recording.opened(pool, watcher.look))
        recordings, stopped_by = list(by_path.values()), None
        try:
            _run_rounds(recordings, budget, pool, watcher)
        except BudgetSpent as spent:
            stopped_by = spent.limit
        rows = _common_rows(recordings, stopped_by)
        written = {path: each.write(rows, stopped_by) for path, each in by_path.items()}
        return [written[path] for path in paths]


def _run_rounds(
    recordings: list[Recording], budget: Budget, pool: Pool | None, watcher: Watcher
) -> None:
    size = max(each.size for each in recordings)
    done = int(min(size, *(each.resumes_from() for each in recordings)))
    checks = [check for each in recordings for check in each.checks]
    in_turn = list(recordings)
    deadline, budget = budget.deadline, replace(budget)
    for rows in round_ends(size, done, pool.size if pool else 1, budget):
        lines = sum(min(rows, check.size) * check.lines_per_row for check in checks)
        budget.deadline = deadline - lines * _SECONDS_PER_LINE
        in_turn.reverse()  # The last victim is still loaded, so it goes first.
        with spending(budget):
            for recording in in_turn:
                if recording.reached() >= rows:
                    continue
                if not (pool or recording.job.is_loaded):
                    _make_room(recordings)
                    recording.job.load()
                watcher.watch(recording, recordings)
                recording.advance(rows)
                watcher.look()


def _make_room(recordings: Sequence[Recording]) -> None:
    """Unload the victims before another is loaded, unless memory is no concern."""
    if torch.cuda.is_initialized() or psutil.Process().memory_info().rss > _MOST_BYTES_TO_KEEP_ALL:
        forget_attacks()
        for recording in recordings:
            recording.job.unload()


def _common_rows(recordings: Sequence[Recording], stopped_by: Limit | None) -> int:
    """Count the first rows that all have finished, or if none, that all have attacked."""
    size = max(each.size for each in recordings)
    whole, attacked = (
        int(min(size, *(each.reached(audited) for each in recordings))) for audited in (True, False)
    )
    if stopped_by and whole < size:
        if not attacked:
            raise BudgetSpent(stopped_by)
        news = f"{whole or attacked:,} of {size:,} rows"
        if not whole:
            news += ", whose audit it cut short"
        say(f"{stopped_by.flag} ran out after {news}. The same command goes on from there.")
    return whole or attacked
