"""An outcome says what an attack or its audit did to one example."""

from collections import OrderedDict
from dataclasses import dataclass, field

from textattack.shared import AttackedText

from ta_defense.attacks.changes import count_changed
from ta_defense.data.examples import Example
from ta_defense.records.schema import Verdict
from ta_defense.wrappers.datasets import column_names


@dataclass(frozen=True)
class Outcome:
    example: Example
    verdict: Verdict
    before: int | float | None
    after: int | float | None = None
    """`before` is the prediction on the clean text, and `after` that on `perturbed`."""
    perturbed: tuple[str, ...] | None = None
    """Where the search ended, whether or not it succeeded."""
    queries: int = 0
    words_changed: float | None = None
    error: str | None = None
    cut_short: bool = False
    """It survived until the budget of queries ran out."""
    untried: bool = False
    """The attack proposes no change at all to its texts."""
    stage: str | None = None
    """The stage of the audit that broke it."""
    stage_queries: dict[str, int] = field(default_factory=dict)
    saturated: bool = False
    refusals: int = 0
    """How many candidates the victim refused, which the search passed over."""

    @property
    def correct(self) -> bool:
        label = self.example.label
        return self.before == label if isinstance(label, int) else self.before is not None


def attacked_text(example: Example) -> AttackedText:
    return AttackedText(OrderedDict(zip(column_names(example.texts), example.texts, strict=True)))


def share_changed(original: list[str], perturbed: list[str]) -> float:
    """Return the share of the original's words that are gone. A word split in two counts once.

    If words were only added, they count instead, up to as many as the original has.
    """
    return min(1.0, count_changed(original, perturbed) / len(original)) if original else 0.0
