"""A model's config stores its guards, so that every saved copy of the model carries them."""

import json
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from ta_defense.guards.base import Guard
from ta_defense.guards.certified import Certified
from ta_defense.guards.registry import FORMAT_1_KEYS, WORKING_ORDER, build_guard, check_named
from ta_defense.support.errors import InputError, first_line, invalid

if TYPE_CHECKING:
    from transformers import PretrainedConfig

CONFIG_KEY = "guards"


class StoredGuard(BaseModel):
    """This is one entry of the config's list of guards."""

    model_config = ConfigDict(extra="forbid")

    name: str
    settings: dict[str, Any] = {}

    @classmethod
    def of(cls, guard: Guard) -> "StoredGuard":
        """Return the entry that stands for a guard."""
        try:
            return cls(name=guard.name, settings=guard.model_dump(mode="json"))
        except ValueError as error:
            raise InputError(
                f"The guard {guard.name} cannot be stored ({error}). "
                "Give it only settings that JSON can hold."
            ) from error


def recipe_settings(guard: Guard) -> dict[str, Any]:
    """Return the settings that a recipe holds for a guard: all but what it has learned."""
    settings = StoredGuard.of(guard).settings
    return {key: value for key, value in settings.items() if key not in guard.learned}


_ENTRIES = TypeAdapter(list[StoredGuard])


def stored_guards(config: object) -> list[StoredGuard]:
    """Read the names and settings of a model's guards, in order."""
    entries = getattr(config, CONFIG_KEY, None)
    if entries is None:
        entries = [
            {"name": name, "settings": getattr(config, key)}
            for key, name in FORMAT_1_KEYS.items()
            if getattr(config, key, None)
        ]
    try:
        return _ENTRIES.validate_python(entries)
    except ValidationError as error:
        complaint = invalid(f"`{CONFIG_KEY}` in the model's config", error)
        raise InputError(f"{complaint} It must be a list of `name` and `settings`.") from error


def guards_in_folder(folder: Path) -> list[StoredGuard]:
    """Read the guards in a saved model's config, without loading the model."""
    file = folder / "config.json"
    try:
        return stored_guards(SimpleNamespace(**json.loads(file.read_bytes())))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"Cannot read {file} ({first_line(error)}). Copy it again.") from error


def store_guards(config: "PretrainedConfig", entries: Sequence[StoredGuard]) -> None:
    """Replace the guards in a model's config. A model with none has no such key."""
    for key in (CONFIG_KEY, *FORMAT_1_KEYS):
        if hasattr(config, key):
            delattr(config, key)
    if entries:
        setattr(config, CONFIG_KEY, [entry.model_dump() for entry in entries])


def resolve_guards(stored: Sequence[StoredGuard], given: Sequence[Guard]) -> tuple[Guard, ...]:
    """Make the stored guards. A given guard stands in for the one of its name, or goes in front."""
    by_name = {guard.name: guard for guard in given}
    held = [by_name.get(each.name) or build_guard(each.name, each.settings) for each in stored]
    return merged_guards(held, given)


def merged_guards(held: Sequence[Guard], given: Sequence[Guard]) -> tuple[Guard, ...]:
    """Put each given guard in the place of the held one of its name, or else in front."""
    by_name, held_names = {guard.name: guard for guard in given}, {guard.name for guard in held}
    new = [guard for guard in given if guard.name not in held_names]
    return _in_working_order([*new, *(by_name.get(guard.name, guard) for guard in held)])


def checked_guards(guards: Sequence[Guard]) -> tuple[Guard, ...]:
    """Check that a user gave a list of guards whose names differ, and return them."""
    if not isinstance(guards, Sequence) or not all(isinstance(each, Guard) for each in guards):
        raise InputError("Give guards as a list of objects, such as guards=[MyGuard()].")
    names = [guard.name for guard in guards]
    for guard in guards:
        check_named(type(guard))
        if names.count(guard.name) > 1:
            raise InputError(f"The guard {guard.name} is given twice. Use one.")
    return _in_working_order(guards)


def _in_working_order(guards: Sequence[Guard]) -> tuple[Guard, ...]:
    """Sort the guards that work in only one order among their own places. The others stay."""
    ordered = (guard for name in WORKING_ORDER for guard in guards if guard.name == name)
    placed = [next(ordered) if guard.name in WORKING_ORDER else guard for guard in guards]
    # A certificate is about the raw text and the final logits, so nothing may stand before it.
    return tuple(sorted(placed, key=lambda guard: guard.name != Certified.name))
