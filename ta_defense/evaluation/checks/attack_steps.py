"""An attack's check has two steps: the attack itself, and the audit of its survivors."""

import uuid
from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import lru_cache

import torch
from textattack import Attack

from ta_defense.data.examples import Example, model_input
from ta_defense.evaluation.checks.attacked_rows import AttackedRow, RowAudit
from ta_defense.evaluation.journal import Line
from ta_defense.evaluation.runner import JournalledStep
from ta_defense.search.attack_setup import AttackSetup
from ta_defense.search.engine import attack_examples, audit_examples
from ta_defense.search.outcomes import Outcome
from ta_defense.speed.seeding import seeded
from ta_defense.victims.base import Traits, Victim
from ta_defense.workers.shards import Item


@lru_cache(1)
def _idle_attacks(victim: Victim) -> defaultdict[tuple[type, AttackSetup], list[Attack]]:
    """Keep the attacks that were built for the latest victim, for its next round or shard."""
    return defaultdict(list)


def forget_attacks() -> None:
    """Drop the attacks that were kept, which hold their victim in memory."""
    _idle_attacks.cache_clear()


@dataclass(frozen=True)
class _SearchStep(JournalledStep[Item, AttackedRow]):
    setup: AttackSetup
    seed: int

    def largest_shard(self, traits: Traits) -> int:
        # A victim that sees one search at a time gains nothing from a large shard.
        return 24 if traits.batchable else 2

    def line(self, result: AttackedRow) -> Line:
        return result.to_line()


@dataclass(frozen=True)
class AttackStep(_SearchStep[Example]):
    run_id: str = field(default_factory=lambda: uuid.uuid4().hex[:8])

    def run(
        self, items: Sequence[Example], load_victim: Callable[[], Victim], device: torch.device
    ) -> Generator[AttackedRow, None, None]:
        victim, setup = load_victim(), replace(self.setup, device=device)
        idle = _idle_attacks(victim)[AttackStep, setup]
        with closing(attack_examples(setup, victim, items, self.seed, idle=idle)) as outcomes:
            for outcome in outcomes:
                row = AttackedRow(setup.name, outcome)
                if not victim.traits.transparent and not outcome.error:
                    row = replace(row, run=self.run_id, outputs=final_outputs(victim, outcome))
                yield row

    def failed(self, item: Example, error: str) -> AttackedRow:
        return AttackedRow(self.setup.name, Outcome(item, "error", None, error=error))

    def timed(self, result: AttackedRow, seconds: float) -> AttackedRow:
        return replace(result, seconds=seconds)


@dataclass(frozen=True)
class AuditStep(_SearchStep[AttackedRow]):
    references: Sequence[Example]

    def run(
        self, items: Sequence[AttackedRow], load_victim: Callable[[], Victim], device: torch.device
    ) -> Generator[AttackedRow, None, None]:
        rows, setup = {row.example: row for row in items}, replace(self.setup, device=device)
        victim = load_victim()
        idle = _idle_attacks(victim)[AuditStep, setup]
        outcomes = audit_examples(setup, victim, list(rows), self.seed, self.references, idle=idle)
        with closing(outcomes):
            for outcome in outcomes:
                yield replace(rows[outcome.example], audit=RowAudit.of(outcome))

    def failed(self, item: AttackedRow, error: str) -> AttackedRow:
        return replace(item, audit=RowAudit.of(Outcome(item.example, "error", None, error=error)))

    def timed(self, result: AttackedRow, seconds: float) -> AttackedRow:
        assert result.audit
        return replace(result, audit=replace(result.audit, seconds=seconds))


def final_outputs(victim: Victim, outcome: Outcome) -> list[float] | None:
    """Return the victim's scores for the texts that a search began and ended with."""
    texts = [outcome.example.texts, outcome.perturbed or outcome.example.texts]
    try:
        with seeded(0):
            return victim.rows([model_input(each) for each in texts]).ravel().tolist()
    except Exception:  # That costs the right to reuse this result, and not the result.
        return None
