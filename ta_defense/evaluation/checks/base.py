"""A check tests a victim on examples, and gives its part of the result record."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TextIO

from ta_defense.data.examples import ModelInput
from ta_defense.evaluation.journal import Line, keyed
from ta_defense.evaluation.runner import Runner, Task
from ta_defense.records.schema import AttackResult, FalsePositives, Transformed


@dataclass
class Findings:
    """The findings are what checks fill in: the example log, and the parts of a record."""

    log: TextIO
    attacks: list[AttackResult] = field(default_factory=list)
    transformed: Transformed | None = None
    false_positives: FalsePositives | None = None

    def keep(self, key: str, line: Line) -> None:
        self.log.write(keyed(key, line))


class Check(ABC):
    """A check is made for one job. It goes through its rows in order, a round at a time.

    A round runs the `attacks` of all checks, then each one's `score`, then all their `audits`.
    Each is given `rows`, the number of first rows to finish, which may be more than `size`.
    """

    size: int
    """How many rows it has."""
    lines_per_row = 1
    """The most lines that a row adds to the example log."""

    @abstractmethod
    def conditions(self) -> list[Any]:
        """List what decides the check's results, beside the victim and the sample."""

    @abstractmethod
    def inputs(self, rows: int) -> Sequence[ModelInput]:
        """Return the texts that the check starts from."""

    @abstractmethod
    def start(self, runner: Runner) -> None:
        """Take up whatever earlier logs hold."""

    def attacks(self, rows: int) -> list[Task[Any, Any]]:
        return []

    def score(self, rows: int) -> None:
        """Ask the victim about texts that take no search."""
        return

    def audits(self, rows: int) -> list[Task[Any, Any]]:
        return []

    @abstractmethod
    def reached(self, audited: bool = True) -> int:
        """Count the first rows that are all finished, if need be without their audits."""

    def resumes_from(self, last_round: int) -> int:
        """Count the first rows that need no new work, given where an earlier try's rounds ended."""
        return last_round

    @abstractmethod
    def seconds_left(self) -> float:
        """Estimate the time of the unfinished rows from that of the finished ones."""

    def figures(self) -> str | None:
        """Write the figures so far as one line, if there are any."""
        return None

    @abstractmethod
    def report(self, rows: int, findings: Findings) -> None:
        """Add the results of rows that were `reached` to `findings`. This asks no victim."""
