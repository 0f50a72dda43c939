"""A report holds what a scan found about one model. The page and the summary both show it."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

import numpy as np

from ta_defense.data.example_files import AdversarialExample
from ta_defense.records.schema import Record
from ta_defense.records.statistics import Interval, wilson
from ta_defense.support.budget import Limit

Written = tuple[Record, Path]

_OPEN_SHARE = 0.1
"""A trick that gets this much through is left open."""


@dataclass(frozen=True)
class Share:
    count: int
    of: int

    @classmethod
    def marked_in(cls, marks: np.ndarray) -> "Share":
        return cls(int(marks.sum()), len(marks))

    @property
    def rate(self) -> float:
        return self.count / self.of if self.of else 0

    @property
    def interval(self) -> Interval:
        return wilson(self.rate, self.of) if self.of else (0, 1)


@dataclass(frozen=True)
class Finding:
    """A finding says how much one trick, a fixed rewrite or a search, gets through."""

    name: str
    is_search: bool
    through: Share = Share(0, 0)
    """Of the texts that the model got right and the trick changed, those that it then got wrong."""
    unmeasured: str | None = None
    """Why there is no figure."""
    failed: int = 0
    """How many texts got no answer, and are in no figure."""
    is_a_floor: bool = False
    """Whether some survivors were not audited, so that more may get through."""
    substitute: bool = False
    examples: list[AdversarialExample] = field(default_factory=list)


@dataclass(frozen=True)
class Change:
    """A change sets a figure without and with a guard side by side, on the same rows."""

    before: Share
    after: Share
    is_clear: bool
    """Whether the difference is more than luck would give."""
    is_audited: bool = True

    @property
    def rise(self) -> float:
        return self.after.rate - self.before.rate


@dataclass(frozen=True)
class Overhead:
    seconds: float
    """The guards' own processor time for a text."""
    calls: float
    """How many texts reach the model for each one that is sent."""


class Verdict(StrEnum):
    HELPS = "helps"
    COSTLY = "helps, but costs too much"
    UNCLEAR = "no clear gain"
    UNMEASURED = "not run"


@dataclass(frozen=True)
class Remedy:
    """A remedy is one guard, or several together, with what it wins back and what it costs."""

    guards: tuple[str, ...]
    verdict: Verdict
    through: dict[str, Change] = field(default_factory=dict)
    """The change under each trick that both models faced."""
    right: Change | None = None
    false_positives: Change | None = None
    overhead: Overhead | None = None

    @property
    def name(self) -> str:
        return "+".join(self.guards)

    @property
    def gains(self) -> list[str]:
        return [name for name, each in self.through.items() if each.is_clear and each.rise < 0]

    @property
    def losses(self) -> list[str]:
        return [name for name, each in self.through.items() if each.is_clear and each.rise > 0]


@dataclass(frozen=True)
class Step:
    """A step is something to do next, with the shell command that does it."""

    purpose: str
    command: str | None


@dataclass(frozen=True)
class Report:
    records: list[Written]
    """The unguarded model's records come first. There is at least one."""
    flagged: str | None
    right: Share | None
    """The texts that the model gets right as they were written."""
    false_positives: Share | None
    findings: list[Finding]
    """The worst comes first."""
    remedies: list[Remedy]
    left_out: dict[str, str]
    """Why each guard that does not fit was not measured."""
    recommended: Remedy | None
    stopped_by: Limit | None
    steps: list[Step] = field(default_factory=list)

    @property
    def record(self) -> Record:
        return self.records[0][0]

    @property
    def measured(self) -> list[Finding]:
        return [each for each in self.findings if not each.unmeasured]

    @property
    def unmeasured(self) -> list[Finding]:
        return [each for each in self.findings if each.unmeasured]

    @property
    def left_open(self) -> list[Finding]:
        """The tricks that work, and that the recommended guards, if any, are not shown to stop."""
        changes = self.recommended.through if self.recommended else {}

        def share(finding: Finding) -> Share:
            change = changes.get(finding.name)
            return change.after if change and change.is_clear else finding.through

        return [each for each in self.measured if share(each).rate >= _OPEN_SHARE]
