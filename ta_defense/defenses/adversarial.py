"""Adversarial training follows Jin et al. (AAAI 2020), and equation 11 of Zhan et al. (2023)."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field, field_validator

from ta_defense.attacks.catalog import find_recipe, require_attacks
from ta_defense.data.examples import Example
from ta_defense.defenses.base import AttackRound, Defense, LabelledInput, share_of
from ta_defense.resources import active_profile


class AdversarialTraining(Defense):
    """This defense attacks training rows, and adds the successes to the epochs that follow.

    A setting that is left as None takes its value from `TrainingArgs`. The recipe `at` has
    stronger settings, and stored recipes rely on these defaults.
    """

    attack: str = "deepwordbug"
    share: float | None = Field(default=None, gt=0, le=1)
    """The share of rows to attack. Without it, attacks go on to `num_train_adv_examples`."""
    num_clean_epochs: int | None = Field(default=None, ge=0)
    attack_epoch_interval: int | None = Field(default=None, ge=1)
    query_budget_train: int | None = Field(default=None, ge=1)
    alpha: float | None = Field(default=None, ge=0)
    """The weight of an adversarial example's loss."""
    accumulate: bool = False
    """Whether an attack's successes are added to the earlier ones, or take their place."""
    attacked_validation_rows: int = Field(default=0, ge=0)
    """How many validation rows are attacked to choose a classifier's best epoch."""

    @field_validator("attack")
    @classmethod
    def _can_run(cls, name: str) -> str:
        if find_recipe(name).needs:
            require_attacks([name], active_profile())
        return name.lower()

    def trains_against(self) -> list[str]:
        return [self.attack]

    def training_arguments(self) -> dict[str, Any]:
        ours = {"attack", "share", "accumulate", "attacked_validation_rows"}
        return self.model_dump(exclude=ours, exclude_none=True)

    def conflict_with(self, other: Defense) -> str | None:
        if isinstance(other, AdversarialTraining):
            return "adversarial training is given twice"
        return None

    def count_adversarial_examples(self, rows: int, arguments: Any) -> int:
        if self.share:
            return share_of(rows, self.share)
        return super().count_adversarial_examples(rows, arguments)

    def adversarial_examples(self, attack_round: AttackRound) -> Sequence[LabelledInput]:
        examples, wanted = attack_round.examples, attack_round.wanted
        waiting = attack_round.random.sample(examples, wanted if self.share else len(examples))
        seed = attack_round.random.getrandbits(32)
        found: list[Example] = []
        while waiting and len(found) < wanted:
            missing = wanted - len(found)
            found += attack_round.attack(self.attack, waiting[:missing], seed)
            waiting = waiting[missing:]
        found.sort(key=lambda example: example.id)
        return [(example.input, example.label) for example in found]
