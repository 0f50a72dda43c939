"""Defenses act in training. Each has one short module, and a line in the registry here."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from itertools import permutations
from typing import TYPE_CHECKING, Any, TypeVar

from ta_defense.guards.plugins import PLUGINS_VARIABLE, full_name, import_plugins
from ta_defense.support.errors import InputError, unknown
from ta_defense.support.settings import with_settings

if TYPE_CHECKING:
    from ta_defense.defenses.base import Defense

# These are paths, so that only the defenses in use are imported.
REGISTRY = {
    "at": "ta_defense.defenses.adversarial.AdversarialTraining",
    "flooding": "ta_defense.defenses.flooding.Flooding",
    "freelb": "ta_defense.defenses.freelb.FreeLB",
    "harden": "ta_defense.defenses.harden.Harden",
    "label-smoothing": "ta_defense.defenses.label_smoothing.LabelSmoothing",
    "ranmask": "ta_defense.defenses.ranmask.RanMask",
    "siwcon": "ta_defense.defenses.siwcon.SIWCon",
}

_registered: "dict[str, type[Defense]]" = {}

DefenseClass = TypeVar("DefenseClass", bound="type[Defense]")


def register_defense(name: str) -> Callable[[DefenseClass], DefenseClass]:
    """Return a class decorator that lets recipes call a defense by this short name."""
    if not isinstance(name, str) or not name or "." in name:
        raise InputError('Give the defense a name with no dot: @register_defense("my-defense").')

    def register(kind: DefenseClass) -> DefenseClass:
        _check_is_defense(kind, repr(kind))
        holder = full_name(_registered[name]) if name in _registered else REGISTRY.get(name)
        if holder not in (None, full_name(kind)):
            raise InputError(f"The defense name {name!r} belongs to {holder}. Choose another.")
        _registered[name] = kind
        return kind

    return register


def defense_class(name: str) -> "type[Defense]":
    """Find a defense by its short name, or import a user's own by its dotted path."""
    path = REGISTRY.get(name, name)
    if "." in path:
        return _import_defense(path)
    if name not in _registered:
        import_plugins()
    if name not in _registered:
        advice = (
            "Name your own as package.module.Class, or decorate it with "
            f"ta_defense.register_defense and name its module in ${PLUGINS_VARIABLE}."
        )
        raise unknown("defense", name, [*REGISTRY, *_registered], advice)
    return _registered[name]


def build_defense(name: str, settings: Mapping[str, Any]) -> "Defense":
    """Make the named defense, and check its settings."""
    return with_settings(defense_class(name), name, settings)


def check_together(defenses: Sequence["Defense"], task: str | None) -> None:
    """Refuse defenses that conflict with each other or with the task."""
    for first, second in permutations(defenses, 2):
        if reason := first.conflict_with(second):
            names = f"{type(first).__name__} and {type(second).__name__}"
            raise InputError(f"{names} do not combine: {reason}. Use one.")
    for defense in defenses:
        name = type(defense).__name__
        if task == "multi-label" and not defense.fits_multi_label:
            _check_one_label(defense, name)
        if defense.needs_classes and task == "regression":
            raise InputError(f"{name} needs classes, and these labels are scores. Leave it out.")


def _check_one_label(defense: "Defense", name: str) -> None:
    """Refuse a defense for classes, unless it can be shown its flagged label as two of them."""
    from ta_defense.defenses.base import makes_adversarial_examples
    from ta_defense.guards.choosing import takes_flagged

    if not takes_flagged(defense) or makes_adversarial_examples(defense):
        raise InputError(
            f"{name} cannot train on multi-label data. Choose harden, freelb, flooding or ranmask, "
            "or train on one label's column of 0 and 1, with --label-column."
        )
    if getattr(defense, "flagged", None) is None:
        raise InputError(f"{name} defends one label of multi-label data. Add --flagged LABEL.")


def _import_defense(path: str) -> "type[Defense]":
    module, _, class_name = path.rpartition(".")
    try:
        found = getattr(importlib.import_module(module), class_name)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise InputError(
            f"Cannot import the defense {path} ({error}). Install it, or add it to $PYTHONPATH."
        ) from error
    _check_is_defense(found, path)
    return found


def _check_is_defense(kind: object, name: str) -> None:
    from ta_defense.defenses.base import Defense

    if not (isinstance(kind, type) and issubclass(kind, Defense)):
        raise InputError(f"{name} is not a defense. Derive it from ta_defense.Defense.")
