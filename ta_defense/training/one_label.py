"""A defense that has a flagged class is shown that label of a multi-label model as two classes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar

from torch import Tensor
from transformers import PreTrainedModel

from ta_defense.data.examples import Example
from ta_defense.data.label_matching import two_classes
from ta_defense.data.label_views import label_index
from ta_defense.defenses.base import Defense, Step, Training
from ta_defense.models.heads import head_of, two_logit_tensor
from ta_defense.models.interface import labels_of
from ta_defense.support.patching import replaced

T = TypeVar("T")


def loss_under(defense: Defense, step: Step, loss: Tensor) -> Tensor:
    """Return the defense's loss.

    The cross-entropy of the two classes is the label's own term of the task's loss, so a defense
    that reshapes it leaves the other labels' terms as they are.
    """
    if (index := _its_label(defense, step.model)) is None:
        return defense.loss(step, loss)
    shown = replace(
        step, logits=two_logit_tensor(step.logits[:, index]), targets=step.targets[:, index]
    )
    with _as_two_classes(step.model, index):
        return defense.loss(shown, loss)


def shown_to(defense: Defense, hook: Callable[[Training], T], training: Training) -> T:
    """Call one of the defense's hooks with the training."""
    if (index := _its_label(defense, training.model)) is None:
        return hook(training)

    def of_two_classes(rows: Sequence[Example]) -> list[Example]:
        return [replace(row, label=int(row.label[index])) for row in rows]

    train, validation = of_two_classes(training.train), of_two_classes(training.validation)
    with _as_two_classes(training.model, index):
        return hook(replace(training, train=train, validation=validation))


def scores_after_epoch(defense: Defense, training: Training) -> dict[str, float]:
    """Return the defense's validation scores. One label's do not choose the epoch."""
    scores = shown_to(defense, defense.after_epoch, training)
    if _its_label(defense, training.model) is None:
        return scores
    return {name: score for name, score in scores.items() if name != "selection"}


def _its_label(defense: Defense, model: PreTrainedModel) -> int | None:
    if defense.fits_multi_label or head_of(model) != "multi-label":
        return None
    return label_index(getattr(defense, "flagged", None), labels_of(model), "This")


@contextmanager
def _as_two_classes(model: PreTrainedModel, index: int) -> Iterator[None]:
    def narrow(_model: Any, _inputs: Any, output: Any) -> None:
        output["logits"] = two_logit_tensor(output["logits"][:, index])

    classes = dict(enumerate(two_classes(labels_of(model)[index])))
    with (
        replaced(model.config, "id2label", classes),
        replaced(model.config, "problem_type", "single_label_classification"),
        model.register_forward_hook(narrow),
    ):
        yield
