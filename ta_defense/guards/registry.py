"""The registry finds a guard's class by its name.

A name that a saved model or a recipe gives is only ever looked up here. It is never imported.
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from ta_defense.guards.base import Guard
from ta_defense.guards.certified import Certified
from ta_defense.guards.plugins import PLUGINS_VARIABLE, full_name, import_plugins
from ta_defense.guards.ranmask import RandomMasking
from ta_defense.guards.spelling import Spelling
from ta_defense.guards.unicode import Unicode
from ta_defense.guards.windows import Windows
from ta_defense.support.errors import InputError, unknown
from ta_defense.support.settings import with_settings

_KINDS: list[type[Guard]] = [Certified, RandomMasking, Spelling, Unicode, Windows]
BUILT_IN = {kind.name: kind for kind in _KINDS}
WORKING_ORDER = (Unicode.name, Spelling.name, Windows.name)
"""Each of these guards needs the text as the earlier ones leave it."""
FORMAT_1_KEYS = {"random_masking": RandomMasking.name}
"""The guard whose settings a run of format 1 kept under each key of its config."""

_registered: dict[str, type[Guard]] = {}

GuardClass = TypeVar("GuardClass", bound=type[Guard])


def register_guard(kind: GuardClass) -> GuardClass:
    """Let recipes and saved models name this guard. Use it as a class decorator."""
    if not (isinstance(kind, type) and issubclass(kind, Guard)):
        raise InputError(f"{kind!r} is not a class of guard. Derive it from ta_defense.Guard.")
    check_named(kind)
    holder = BUILT_IN.get(kind.name) or _registered.get(kind.name)
    # A class that is defined again, as in a notebook, replaces its earlier self.
    if holder and full_name(holder) != full_name(kind):
        raise InputError(
            f"The guard name {kind.name!r} belongs to {full_name(holder)}. "
            f"Give {kind.__name__} another `name`."
        )
    if kind.name not in BUILT_IN:
        _registered[kind.name] = kind
    return kind


def registered_guards() -> list[type[Guard]]:
    """List the guards that the user has registered in this process."""
    return list(_registered.values())


def is_built_in(guard: Guard) -> bool:
    """Say whether this guard's code is the package's own. A user's subclass is not."""
    return type(guard) in BUILT_IN.values()


def reads_all(guards: Sequence[Guard]) -> bool:
    """Say whether these guards let any part of a long text change a model's answer."""
    # `windows` reads on. The others shorten a text, and so draw its later words into view.
    return any(guard.name in (*WORKING_ORDER, Certified.name) for guard in guards)


def check_named(kind: type[Guard]) -> None:
    """Refuse a class of guard that has no name."""
    if not (isinstance(kind.name, str) and kind.name):
        raise InputError(f'The guard {kind.__name__} has no name. Set `name = "..."` in its class.')


def guard_class(name: str) -> type[Guard]:
    """Find a guard among the built-in ones, the registered ones and the user's plugins."""
    if name not in BUILT_IN | _registered:
        import_plugins()
    known = BUILT_IN | _registered
    if name not in known:
        advice = (
            "If it is your own, decorate its class with ta_defense.register_guard, and import its "
            f"module first or name that module in ${PLUGINS_VARIABLE}."
        )
        raise unknown("guard", name, known, advice)
    return known[name]


def build_guard(name: str, settings: Mapping[str, Any]) -> Guard:
    """Make the named guard, and check its settings."""
    return with_settings(guard_class(name), name, settings)
