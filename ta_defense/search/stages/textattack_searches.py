"""These two stages run a TextAttack search, so they suit an attack of any kind."""

import copy
from collections.abc import Callable, Sequence

import numpy as np
from textattack import Attack
from textattack.constraints.semantics.sentence_encoders import SentenceEncoder
from textattack.search_methods import SearchMethod

from ta_defense.attacks.text_edits import succeeded
from ta_defense.attacks.validating import any_model_class
from ta_defense.data.examples import ModelInput
from ta_defense.search.oracle import is_fooled
from ta_defense.search.outcomes import attacked_text
from ta_defense.search.stages.base import AUDIT_SETTINGS, Finding, Survivor
from ta_defense.search.stages.margin_goal import Margin
from ta_defense.search.stages.random_walks import RandomWalks
from ta_defense.victims.outputs import Outputs
from ta_defense.victims.wrapper import VictimWrapper

Logits = Callable[[Sequence[ModelInput]], np.ndarray]


def repeat_by_margin(survivor: Survivor, saturated: bool) -> Finding | None:
    """Run the attack's own search again, scored by the margin."""
    if not survivor.victim.labels:  # A regression model's score has no scale to hide behind.
        return None
    attack = survivor.attack
    return run_search(survivor, copy.copy(attack.search_method), attack.goal_function.query_budget)


def walk_at_random(survivor: Survivor, saturated: bool) -> Finding | None:
    """Make random changes, where no threat can be searched or no labels can be followed."""
    victim, attack = survivor.victim, survivor.attack
    if survivor.space and (victim.labels or victim.traits.transparent):
        return None
    costly = any(isinstance(constraint, SentenceEncoder) for constraint in attack.constraints)
    return run_search(survivor, RandomWalks(costly), AUDIT_SETTINGS["random_queries"])


def run_search(
    survivor: Survivor, search: SearchMethod, budget: float, logits: Logits | None = None
) -> Finding:
    """Run a search with the attack's changes and constraints, by `logits` or the victim's own."""
    attack, victim, example = survivor.attack, survivor.victim, survivor.example
    goal = _margin_goal(survivor, logits) if victim.labels else copy.copy(attack.goal_function)
    goal.query_budget = budget
    constraints = attack.pre_transformation_constraints + attack.constraints
    staged = Attack(goal, constraints, attack.transformation, search)
    search.after_each_walk = staged.constraints_cache.clear  # It holds every candidate.
    initial, _ = goal.init_attack_example(attacked_text(example), example.label)
    result = search(initial)
    text = result.attacked_text.tokenizer_input
    broke = succeeded(result) and text != example.input
    if not victim.labels:
        return Finding(
            text if broke and is_fooled(victim, example, text) else None, goal.num_queries
        )
    # A network's own logits tie only where a change is past the token limit.
    saturated = not victim.traits.transparent and goal.saturated()
    return Finding(text if broke else None, goal.num_queries, saturated)


def _margin_goal(survivor: Survivor, logits: Logits | None) -> Margin:
    victim, found = survivor.victim, False

    def verdict(text: ModelInput) -> bool:
        nonlocal found
        # Once the search has won, it would only go on to pick the most alike of the winners.
        if found and victim.traits.randomised:
            return False
        found = is_fooled(victim, survivor.example, text)
        return found

    def own_logits(texts: Sequence[ModelInput]) -> np.ndarray:
        return victim.decision.adjusted(victim.search_logits(texts), Outputs.LOGITS)

    with any_model_class():
        return Margin(VictimWrapper(victim), logits or own_logits, verdict)
