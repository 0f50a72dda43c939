"""The adversary holds the adversarial examples of training, and asks the defenses for new ones."""

import random
from collections.abc import Sequence
from typing import Any

import numpy as np
import textattack
import torch

from ta_defense.data.examples import sides_of
from ta_defense.data.splits import stratified
from ta_defense.defenses.adversarial import AdversarialTraining
from ta_defense.defenses.base import AttackRound, Defense
from ta_defense.defenses.selection import selection_score
from ta_defense.records.weak_class import weak_class_rate
from ta_defense.support.errors import InputError
from ta_defense.support.progress import say
from ta_defense.training.stock_loop import examples_in

HeldExample = tuple[Sequence[str], int | float]
"""The texts and the label of an adversarial example."""


class Adversary:
    """This class gives each epoch its adversarial examples, on the schedule of `TrainingArgs`.

    Unlike the stock trainer, it keeps them until the next attack that finds any, or for good
    if they `accumulate`.
    """

    def __init__(
        self,
        defenses: Sequence[Defense],
        model_wrapper: Any,
        train_dataset: Any,
        arguments: textattack.TrainingArgs,
        device: torch.device,
        resources: str | None,
    ) -> None:
        # Imported only now, so that other training does not wait for the engine and the attacks.
        from ta_defense.training.attacking import TrainingAttacker

        self.held: list[HeldExample] = []
        self._defenses, self._wrapper, self._arguments = defenses, model_wrapper, arguments
        self._columns = tuple(train_dataset.input_columns)
        self._examples = examples_in(train_dataset)
        # The defaults stand in where only a user's own defense attacks.
        self._settings = next(
            (each for each in defenses if isinstance(each, AdversarialTraining)),
            AdversarialTraining(),
        )
        self._attacker = TrainingAttacker(
            model_wrapper, self._examples, device, resources, arguments.query_budget_train
        )

    def check(self, epochs: int) -> None:
        """Refuse a training so short that it would never attack."""
        if self._arguments.num_clean_epochs >= epochs:
            raise InputError(
                f"With {epochs} epochs and num_clean_epochs={self._arguments.num_clean_epochs}, "
                "adversarial training would never attack. Train for longer, or lower that setting."
            )

    def most_examples(self, epoch: int) -> int:
        """Count the adversarial examples that an epoch, counted from 1, has at most."""
        attacks = sum(map(self._attacks_before, range(1, epoch + 1)))
        kept = attacks if self._settings.accumulate else min(attacks, 1)
        return kept * sum(map(self._wanted_by, self._defenses))

    def dataset_for(self, epoch: int) -> textattack.datasets.Dataset | None:
        """Return the examples for an epoch, counted from 1. New ones are made if they are due."""
        if self._attacks_before(epoch):
            found = [row for defense in self._defenses for row in self._ask(defense, epoch)]
            if found:
                self.held = [*self.held, *found] if self._settings.accumulate else found
            else:
                say(f"Warning: the attack before epoch {epoch} found nothing. Training goes on.")
        if not self.held:
            return None
        # The stock trainer knows an adversarial row by this last column.
        rows = [((*texts, "adversarial_example"), label) for texts, label in self.held]
        return textattack.datasets.Dataset(rows, input_columns=(*self._columns, "_example_type"))

    def scores_under_attack(self, epoch: int, validation: Any, accuracy: float) -> dict[str, float]:
        """Attack some validation rows of a classifier, and return the scores that choose its epoch.

        Clean accuracy does not show an epoch that ends leaning, so that only one class survives.
        """
        size = self._settings.attacked_validation_rows
        if not size or epoch <= self._arguments.num_clean_epochs:
            return {}
        rows = examples_in(validation)
        if len(rows) > size:
            rows = stratified(rows, size, seed=0)
        self._wrapper.model.eval()
        outcomes = self._attacker.outcomes(self._settings.attack, rows, seed=0)
        survived = np.array([outcome.verdict == "survived" for outcome in outcomes])
        weak = weak_class_rate(survived, [outcome.example.label for outcome in outcomes])
        return {"weak_class_under_attack": weak, "selection": selection_score(accuracy, weak)}

    def _attacks_before(self, epoch: int) -> bool:
        since_first = epoch - self._arguments.num_clean_epochs - 1
        return since_first >= 0 and since_first % self._arguments.attack_epoch_interval == 0

    def _wanted_by(self, defense: Defense) -> int:
        return defense.count_adversarial_examples(len(self._examples), self._arguments)

    def _ask(self, defense: Defense, epoch: int) -> list[HeldExample]:
        attack_round = AttackRound(
            model=self._wrapper.model.eval(),  # The stock loop turns dropout on again.
            tokenizer=self._wrapper.tokenizer,
            examples=self._examples,
            wanted=self._wanted_by(defense),
            random=random.Random(f"{self._arguments.random_seed}/{epoch}"),
            attack=self._attacker.attack,
        )
        made = defense.adversarial_examples(attack_round)
        advice = (
            f"{type(defense).__name__}.adversarial_examples must return a list of (input, label), "
            "where each input has as many texts as a training row."
        )
        try:
            rows = [(sides_of(texts), label) for texts, label in made]
        except (TypeError, ValueError) as error:
            raise InputError(advice) from error
        if any(len(texts) != len(self._columns) for texts, _ in rows):
            raise InputError(advice)
        return list(rows)
