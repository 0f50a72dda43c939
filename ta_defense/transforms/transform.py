"""A transform has a rule for each kind of task that it suits."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from ta_defense.records.schema import TransformGroup
from ta_defense.support.errors import InputError
from ta_defense.transforms.tasks import KINDS, ON_PAIRS, Kind, TransformTask


class Helper(StrEnum):
    """A helper is a model or a set of vectors that a transform needs, beyond the dictionaries."""

    SYNONYMS = "synonyms"
    MASKED_MODEL = "masked_model"
    TRANSLATORS = "translators"


@dataclass(frozen=True)
class Rule:
    function: str
    """The `module.function` in this package that turns a `Source` into edits."""
    labels: Mapping[str, str] | None = None
    """The new meaning of each label that it works on. None keeps every label."""


@dataclass(frozen=True)
class Transform:
    title: str
    summary: str
    rules: Mapping[Kind, Rule]
    example: tuple[str, ...]
    """A made-up input that the transform changes. A pair is an entailment or a paraphrase."""
    helper: Helper | None = None
    group: TransformGroup = TransformGroup.TEXTFLINT

    def description(self) -> str:
        kinds = [kind for kind in self.rules if kind not in ("texts", "pairs")]
        suits = "Any task" if len(self.rules) == len(KINDS) else " and ".join(kinds).capitalize()
        changes = [kind for kind, rule in self.rules.items() if rule.labels]
        label = "changes the label" if changes else "keeps the label"
        if 0 < len(changes) < len(self.rules):
            label = f"keeps the label, except on {' and '.join(changes)}"
        if self.group is TransformGroup.EVASIONS:
            label += f"; one of the {self.group}"
        return f"{self.summary}. {suits}; {label}"

    def objection(self, task: TransformTask) -> str | None:
        """Return why the transform cannot run on `task`, or None if it can."""
        if task.kind in self.rules:
            return None
        suits = f"it suits {' and '.join(self.rules)} only"
        if task.regression:
            return f"{suits}, and this is regression"
        if self.might_suit(task):
            names = " or ".join(_TELLING_NAMES[kind] for kind in self.rules)
            return (
                f"{suits}, and the labels' names do not tell that this is such a task "
                f"(they would be like {names})"
            )
        return f"{suits}, and this is {_DESCRIPTIONS[task.kind]}"

    def require_suited(self, task: TransformTask, dataset: str) -> None:
        """Refuse a transform that was asked for by name and does not suit the dataset's task."""
        if objection := self.objection(task):
            names_would_help = self.might_suit(task) and not task.regression
            advice = "Rename the labels, or see" if names_would_help else "See"
            raise InputError(
                f"{self.title} cannot run on {dataset}: {objection}. "
                f"{advice} `ta-defense list transforms`."
            )

    def might_suit(self, task: TransformTask) -> bool:
        """Return whether the task could be one that it suits, under uninformative label names."""
        on_pairs = any(kind in ON_PAIRS for kind in self.rules)
        return task.kind == ("pairs" if on_pairs else "texts")


_TELLING_NAMES = {
    "sentiment": "negative, positive",
    "inference": "entailment, neutral, contradiction",
    "paraphrase": "not_paraphrase, paraphrase",
}
_DESCRIPTIONS = {
    "texts": "a task on single texts",
    "pairs": "a task on pairs",
    "sentiment": "sentiment, on single texts",
    "inference": "inference, on pairs",
    "paraphrase": "paraphrase, on pairs",
}
