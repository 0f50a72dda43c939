"""This module makes the guards that a user names."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel

from ta_defense.guards.base import Guard
from ta_defense.guards.registry import BUILT_IN, build_guard, guard_class
from ta_defense.guards.storage import checked_guards
from ta_defense.support.errors import InputError, unknown

Part = TypeVar("Part", bound=BaseModel)


def chosen_guards(
    guards: str | Sequence[str | Guard], settings: Mapping[str, Any]
) -> tuple[Guard, ...]:
    """Make guards from names and objects. A key of `settings` is `guard.key`, or `key` alone."""
    if isinstance(guards, str):
        guards = [name for name in guards.replace("+", ",").split(",") if name.strip()]
    if not isinstance(guards, Sequence) or not guards:
        raise InputError(f"Give a list of guards, from {', '.join(sorted(BUILT_IN))}.")
    values: dict[str, dict[str, Any]] = {g.strip(): {} for g in guards if isinstance(g, str)}
    paths = {f"{name}.{key}": name for name in values for key in guard_class(name).model_fields}
    for key, value in settings.items():
        matches = [path for path in paths if key in (path, path.rpartition(".")[2])]
        if len(matches) != 1:
            raise unknown("setting", key, matches or paths)
        values[paths[matches[0]]][matches[0].rpartition(".")[2]] = value
    return checked_guards(
        [build_guard(g.strip(), values[g.strip()]) if isinstance(g, str) else g for g in guards]
    )


def takes_flagged(part: BaseModel) -> bool:
    """Say whether a guard or a defense has a setting for the flagged class."""
    return "flagged" in type(part).model_fields


def with_flagged(part: Part, label: str | None) -> Part:
    """Tell a guard or a defense the flagged class, if there is one and it has a use for it."""
    if label is None or not takes_flagged(part):
        return part
    return part.model_copy(update={"flagged": str(label)})
