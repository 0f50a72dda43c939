"""A certificate stands beside an attack only if its threat holds all of that attack's changes."""

from collections.abc import Sequence

import numpy as np

from ta_defense.attacks.catalog import find_recipe
from ta_defense.attacks.threat_lists import word_list
from ta_defense.certificates.reach import Changes
from ta_defense.certificates.word_sums import UNIT
from ta_defense.data.examples import Example, Texts
from ta_defense.search.attack_setup import AttackSetup
from ta_defense.search.engine import BETWEEN_TEXTS
from ta_defense.support.errors import TaDefenseError
from ta_defense.support.progress import say
from ta_defense.threats.named import NEIGHBOURS, SYNONYMS
from ta_defense.threats.words import stop_words
from ta_defense.victims.base import Victim
from ta_defense.victims.outputs import Outputs

_WORD_LISTS = {"pwws": SYNONYMS, "textfooler": NEIGHBOURS}


def certified_examples(
    victim: Victim, setup: AttackSetup, examples: Sequence[Example]
) -> set[Example] | None:
    """Return the examples that provably survive the attack, or None if nothing covers it."""
    sums = victim.word_sums
    if sums is None or not covers(sums.changes, setup):
        return None
    # TextAttack drops all that follows this mark, and no change of a word can make one.
    rows = [row for row in examples if len(row.texts) == 1 and BETWEEN_TEXTS not in row.texts[0]]
    labels = [int(each.label) for each in rows]
    leads = sums.least_leads([each.texts[0] for each in rows], labels)
    # A threshold adds a constant to one class's logit, and so to its leads.
    (shifts,) = victim.decision.adjusted(np.zeros((1, leads.shape[1])), Outputs.LOGITS)
    margins = (leads + shifts[labels, None] - shifts).min(1)
    # Half a unit is far more than float32 can round a shifted lead by.
    return {row for row, margin in zip(rows, margins, strict=True) if margin > 0.5 / UNIT}


def covers(changes: Changes, setup: AttackSetup) -> bool:
    """Say whether the attack, on today's resources, can make nothing outside the stored threat."""
    if setup.file:
        return False
    has_typos = changes.typos and changes.stop_words <= stop_words()
    if setup.name == "deepwordbug":
        return has_typos
    if setup.name == "pruthi":
        return has_typos or changes.any_words >= 1
    if setup.name in ("charmer", "charmer-fast"):
        # An edit can split a word or join two, and either is a change to two words.
        edits = find_recipe(setup.name, setup.max_edits).arguments["max_edits"]
        return changes.any_words >= 2 * edits
    source = _WORD_LISTS.get(setup.name)
    if source is None or source not in changes.word_lists:
        return False
    if changes.word_lists[source] != word_list(source, setup.resources):
        say(f"Note: the model was certified for other {source} than {setup.name} has here.")
        return False
    return True


def false_certificate(attack: str, example: Example, broken_by: Texts | None) -> TaDefenseError:
    (text,) = broken_by or example.texts
    return TaDefenseError(
        f"A certificate is false: row {example.id} was certified against {attack}, but the model "
        f"gets {text!r} wrong. Trust none of this model's certificates, and report this as a bug."
    )
