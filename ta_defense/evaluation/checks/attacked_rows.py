"""An attacked row holds what an attack and its audit did to one example, as the log keeps it."""

from dataclasses import asdict, dataclass
from typing import Literal, Self

from ta_defense.data.examples import Example, Texts
from ta_defense.evaluation.journal import Line
from ta_defense.records.schema import Verdict
from ta_defense.search.outcomes import Outcome
from ta_defense.search.stages.base import AUDIT_SETTINGS, AUDIT_VERSION


@dataclass(frozen=True)
class RowAudit:
    verdict: Verdict | Literal["certified"]
    stage: str | None
    perturbed: Texts | None
    queries: int
    stage_queries: dict[str, int]
    saturated: bool
    error: str | None
    version: int
    settings: dict[str, int]
    seconds: float = 0
    refusals: int = 0

    @classmethod
    def of(cls, outcome: Outcome) -> Self:
        return cls(
            outcome.verdict,
            outcome.stage,
            outcome.perturbed,
            outcome.queries,
            outcome.stage_queries,
            outcome.saturated,
            outcome.error,
            AUDIT_VERSION,
            AUDIT_SETTINGS,
            refusals=outcome.refusals,
        )

    @classmethod
    def certified(cls) -> Self:
        """Return the audit of a row that provably survives, and so needs no search."""
        return cls("certified", None, None, 0, {}, False, None, AUDIT_VERSION, AUDIT_SETTINGS)

    @property
    def letter(self) -> str:
        """The letter of the stage that broke the row, or the capital of its verdict."""
        if self.verdict == "certified":
            return "P"  # For proved, since C is for cut short.
        return (self.stage or self.verdict.upper())[0]


@dataclass(frozen=True)
class AttackedRow:
    attack: str
    outcome: Outcome
    seconds: float = 0
    audit: RowAudit | None = None
    run: str | None = None
    """The evaluation that made the row, for a victim that may change unseen."""
    outputs: list[float] | None = None
    """Such a victim's scores for the original and the perturbed texts."""

    @property
    def example(self) -> Example:
        return self.outcome.example

    @property
    def survived_a_try(self) -> bool:
        return self.outcome.verdict == "survived" and not self.outcome.untried

    @property
    def error(self) -> str | None:
        return self.audit.error if self.audit else self.outcome.error

    @property
    def refusals(self) -> int:
        return self.outcome.refusals + (self.audit.refusals if self.audit else 0)

    @property
    def is_audited(self) -> bool:
        """Whether today's audit has searched the row to its end. A certificate is no search."""
        if self.audit is None or self.audit.error or self.audit.verdict == "certified":
            return False
        return (self.audit.version, self.audit.settings) == (AUDIT_VERSION, AUDIT_SETTINGS)

    @property
    def audit_letter(self) -> str:
        """The row's letter in an audit. A survivor has none only if a budget cut it short."""
        if self.audit:
            return self.audit.letter
        return "C" if self.survived_a_try else "-"

    def to_line(self) -> Line:
        outcome = self.outcome
        line = {
            "attack": self.attack,
            "id": outcome.example.id,
            "verdict": outcome.verdict,
            "correct": outcome.correct,
            "queries": outcome.queries,
            "words_changed": outcome.words_changed,
            "cut_short": outcome.cut_short,
            "untried": outcome.untried,
            "original": outcome.example.texts,
            "perturbed": outcome.perturbed,
            "label": outcome.example.label,
            "prediction_before": outcome.before,
            "prediction_after": outcome.after,
            "error": outcome.error,
            "seconds": self.seconds,
        }
        if outcome.refusals:
            line["refusals"] = outcome.refusals
        if self.run:
            line |= {"run": self.run, "outputs": self.outputs}
        if self.audit:
            line["audit"] = asdict(self.audit)
        return line

    @classmethod
    def from_line(cls, line: Line) -> Self:
        outcome = Outcome(
            Example(line["id"], tuple(line["original"]), line["label"]),
            line["verdict"],
            line["prediction_before"],
            line["prediction_after"],
            _texts(line["perturbed"]),
            line["queries"],
            line["words_changed"],
            line["error"],
            line["cut_short"],
            line["untried"],
            refusals=line.get("refusals", 0),
        )
        audit = None
        if fields := line.get("audit"):
            audit = RowAudit(**fields | {"perturbed": _texts(fields["perturbed"])})
        return cls(
            line["attack"], outcome, line["seconds"], audit, line.get("run"), line.get("outputs")
        )


def _texts(listed: list[str] | None) -> Texts | None:
    return None if listed is None else tuple(listed)
