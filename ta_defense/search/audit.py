"""The audit searches again for each survivor, with the attack's own changes and constraints."""

from collections.abc import Callable

from textattack import Attack
from textattack.shared import utils

from ta_defense.data.examples import Example, sides_of
from ta_defense.search.attack_threats import threat_of
from ta_defense.search.outcomes import Outcome, attacked_text
from ta_defense.search.stages.base import Finding, Survivor
from ta_defense.search.stages.labels import search_by_labels
from ta_defense.search.stages.textattack_searches import repeat_by_margin, walk_at_random
from ta_defense.search.stages.threat import search_the_threat
from ta_defense.search.stand_in import StandIn
from ta_defense.search.threat_space import ThreatSpace
from ta_defense.victims.base import Victim

Stage = Callable[[Survivor, bool], Finding | None]
"""A stage is also told whether an earlier one found the scores saturated. None means not run."""

STAGES: dict[str, Stage] = {
    "margin": repeat_by_margin,
    "threat": search_the_threat,
    "labels": search_by_labels,
    "random": walk_at_random,
}


def audit(
    attack: Attack, victim: Victim, example: Example, seed: int, stand_in: StandIn
) -> Outcome:
    """Audit an example that has survived `attack` with this `seed`, until a stage breaks it."""
    threat = threat_of(attack, attacked_text(example))
    space = ThreatSpace(attack, threat, example, victim.traits.cheap) if threat else None
    survivor = Survivor(example, attack, victim, space, stand_in)
    queries: dict[str, int] = {}
    saturated, found, breaker = False, None, None
    left = list(STAGES)
    while left:
        # Flat scores leave `threat` blind, so it waits for the rows that `labels` cannot break.
        name = left.pop(left.index("labels") if saturated and "labels" in left else 0)
        utils.set_seed((seed + list(STAGES).index(name)) % 2**32)
        if (finding := STAGES[name](survivor, saturated)) is None:
            continue
        queries[name], saturated = finding.queries, saturated or finding.saturated
        if finding.text is not None:
            found, breaker = sides_of(finding.text), name
            break
    return Outcome(
        example,
        "broken" if breaker else "survived",
        example.label,
        perturbed=found,
        queries=sum(queries.values()),
        stage=breaker,
        stage_queries=queries,
        saturated=saturated,
    )
