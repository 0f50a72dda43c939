"""A stage is given a survivor, and says what it found."""

from dataclasses import dataclass
from typing import Final

from textattack import Attack

from ta_defense.data.examples import Example, ModelInput
from ta_defense.search.stand_in import StandIn
from ta_defense.search.threat_space import ThreatSpace
from ta_defense.victims.base import SEARCH_DRAWS, VERDICT_DRAWS, Victim

AUDIT_VERSION: Final = 2
"""This rises whenever a change to the stages may change a figure."""
AUDIT_SETTINGS = {
    "threat_queries": 30_000,
    "labels_queries": 20_000,
    "random_queries": 1000,
    "spent_percent": 50,
    "close_percent": 15,
    "search_draws": SEARCH_DRAWS,
    "verdict_draws": VERDICT_DRAWS,
}

_USUAL_CHARACTERS = 150
_SMALLEST_SHARE_OF_BUDGET = 0.1


@dataclass(frozen=True)
class Survivor:
    """A survivor is an example that an attack did not break, with all that stages need for it."""

    example: Example
    attack: Attack
    victim: Victim
    space: ThreatSpace | None
    """It is None for an attack that does more than swap words."""
    stand_in: StandIn

    def budget(self, setting: str) -> int:
        return stage_budget(setting, self.example, self.victim.traits.randomised)


def stage_budget(setting: str, example: Example, randomised: bool) -> int:
    """Return a stage's budget, which is smaller where each query costs more."""
    share = min(1, _USUAL_CHARACTERS / max(1, sum(map(len, example.texts))))
    if randomised:
        share /= SEARCH_DRAWS
    return round(AUDIT_SETTINGS[setting] * max(share, _SMALLEST_SHARE_OF_BUDGET))


@dataclass(frozen=True)
class Finding:
    text: ModelInput | None
    """The text that broke the victim, if any did."""
    queries: int
    saturated: bool = False
    """Whether the victim's scores hardly ever moved."""
