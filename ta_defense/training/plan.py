"""A plan holds the checked inputs of a training run, and the rows that it will use."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from ta_defense.data.examples import Dataset, Example, ModelInput
from ta_defense.data.label_matching import match_labels, relabelled
from ta_defense.data.splits import Partition, stratified
from ta_defense.defenses.base import Defense
from ta_defense.guards.base import Guard
from ta_defense.guards.choosing import with_flagged
from ta_defense.resources import WordVectors
from ta_defense.schemas.recipe import Recipe


@dataclass(frozen=True, kw_only=True)
class Plan:
    """This is a training run whose inputs have all been checked."""

    recipe: Recipe
    defenses: dict[str, Defense]
    guards: tuple[Guard, ...]
    """The guards that the recipe lists. The defenses may bring more."""
    pretrained: Path | None
    """The folder of the model to start from, unless it is a new word model."""
    vectors: WordVectors | None
    """The vectors of a new word model."""
    data: Dataset
    partition: Partition
    reading: dict[str, Any]
    label_map: dict[str, str]
    resources: str
    flagged: int | None = None
    """The data's class that an attacker would disguise."""
    unlabelled: Sequence[ModelInput] = ()
    """More texts to train on, which the starting classifier labels."""

    def flagging(self, labels: tuple[str, ...]) -> Self:
        """Give the flagged class, as the model's `labels` name it, to the parts that take one."""
        if self.flagged is None:
            return self
        name = labels[match_labels(self.data.labels, labels, self.label_map)[self.flagged]]
        defenses = {key: with_flagged(defense, name) for key, defense in self.defenses.items()}
        guards = tuple(with_flagged(guard, name) for guard in self.guards)
        return replace(self, defenses=defenses, guards=guards)


@dataclass(frozen=True)
class Rows:
    """These are the examples that a run trains on, chooses its epoch on, and is scored on."""

    train: list[Example]
    validation: list[Example]
    test: list[Example]
    available: int
    """How many training rows there were before the recipe's `train_rows` took a sample."""
    self_labelled: int = 0
    """How many of the training rows have the starting classifier's answer for a label."""

    @classmethod
    def of(cls, plan: Plan) -> Self:
        train, validation, test = (
            plan.partition.rows(plan.data, job)[1] for job in ("train", "validation", "test")
        )
        available, wanted = len(train), plan.recipe.train_rows
        if wanted and wanted < available:
            train = stratified(train, wanted, seed=0)
        return cls(train, validation, test, available)

    def with_labels(self, labels: tuple[str, ...], plan: Plan) -> Self:
        """Return the same rows with their classes numbered as the model's `labels` are."""
        train, validation, test = (
            relabelled(examples, plan.data.labels, labels, plan.label_map)
            for examples in (self.train, self.validation, self.test)
        )
        return replace(self, train=train, validation=validation, test=test)

    def subset_notes(self, data: Dataset) -> list[str]:
        """Say in what ways the training rows are fewer than the dataset's."""
        notes = []
        if subset := data.subsets.get("train"):
            notes.append(f"trained on a subset of {data.name} ({subset})")
        if (labelled := len(self.train) - self.self_labelled) < self.available:
            notes.append(f"trained on {labelled:,} of {self.available:,} rows")
        return notes
