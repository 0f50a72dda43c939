"""These functions gather what several defenses and guards ask of one training."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ta_defense.guards.base import Guard
from ta_defense.guards.registry import register_guard
from ta_defense.guards.storage import (
    StoredGuard,
    checked_guards,
    resolve_guards,
    store_guards,
    stored_guards,
)
from ta_defense.support.errors import InputError, unknown

if TYPE_CHECKING:
    from transformers import PreTrainedModel

    from ta_defense.defenses.base import Defense


def combined_guards(guards: Sequence[Guard], defenses: Sequence["Defense"]) -> tuple[Guard, ...]:
    """Return the given guards, followed by those that the defenses bring."""
    brought = [guard for defense in defenses for guard in defense.inference_guards()]
    return checked_guards([*checked_guards(guards), *brought])


def attach_guards(model: "PreTrainedModel", guards: Sequence[Guard]) -> None:
    """Store guards in a model, with any that it has, and register them so that it can be opened."""
    from ta_defense.models.interface import labels_of  # It imports PyTorch.

    for guard in guards:
        guard.check_labels(labels_of(model))
        register_guard(type(guard))
    combined = resolve_guards(stored_guards(model.config), guards)
    store_guards(model.config, [StoredGuard.of(guard) for guard in combined])


def combined_arguments(defenses: Sequence["Defense"], arguments: Any) -> dict[str, Any]:
    """Return the fields of `TrainingArgs` that the defenses replace. They must agree on each."""
    changes: dict[str, Any] = {}
    for defense in defenses:
        for name, value in defense.training_arguments().items():
            if name not in vars(arguments):
                raise unknown(
                    f"training argument of {type(defense).__name__}", name, vars(arguments)
                )
            if changes.setdefault(name, value) != value:
                raise InputError(
                    f"Two defenses set {name}, to {changes[name]} and to {value}. Make them agree."
                )
    return changes
