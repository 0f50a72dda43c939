"""Adversarial training attacks the model in training through the engine that `eval` uses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from ta_defense.attacks import attack_title
from ta_defense.attacks.options import default_score_shift
from ta_defense.data.examples import Example
from ta_defense.resources import active_profile
from ta_defense.search.attack_setup import AttackSetup
from ta_defense.search.engine import attack_examples
from ta_defense.search.outcomes import Outcome
from ta_defense.support.progress import say, track
from ta_defense.victims.decisions import ScoreShift
from ta_defense.victims.network import NetworkVictim


@dataclass(frozen=True)
class TrainingAttacker:
    """This runs named attacks on the model as its weights are at that moment."""

    model_wrapper: Any
    train_examples: Sequence[Example]
    device: torch.device
    resources: str | None
    query_budget: int | None

    def attack(self, name: str, examples: Sequence[Example], seed: int) -> list[Example]:
        """Return the examples that the attack broke, with their changed texts."""
        outcomes = self.outcomes(name, examples, seed)
        broken = [o for o in outcomes if o.verdict == "broken" and o.perturbed]
        say(f"{attack_title(name)} broke {len(broken):,} of {len(outcomes):,} train rows")
        return [replace(o.example, texts=o.perturbed or ()) for o in broken]

    def outcomes(self, name: str, examples: Sequence[Example], seed: int) -> list[Outcome]:
        victim = NetworkVictim(self.model_wrapper.model, self.model_wrapper.tokenizer, "auto")
        if not victim.labels:
            scores = [example.label for example in self.train_examples]
            victim = victim.deciding(ScoreShift(default_score_shift(scores)))
        resources = active_profile(self.resources)
        setup = AttackSetup(name, resources, self.device, "second", self.query_budget)
        running = attack_examples(setup, victim, examples, seed)
        outcomes = list(track(running, len(examples), attack_title(name)))
        if errors := [outcome.error for outcome in outcomes if outcome.error]:
            say(f"{attack_title(name)} raised an error on {len(errors):,} rows, first: {errors[0]}")
        return outcomes
