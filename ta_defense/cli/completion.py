"""Complete arguments in the shell: with our own names where some fit, and otherwise with files."""

from collections.abc import Callable, Iterable
from functools import partial

import click
from click.shell_completion import CompletionItem

from ta_defense.attacks import MAIN_ATTACKS
from ta_defense.data.named import NAMED
from ta_defense.guards.registry import WORKING_ORDER
from ta_defense.records.schema import TransformGroup
from ta_defense.schemas.recipe_layers import shipped_recipes
from ta_defense.schemas.suite import shipped_suites
from ta_defense.transforms.catalog import TRANSFORMS

_NAMES: dict[str, Callable[[], Iterable[str]]] = {
    "attacks": lambda: ["all", *MAIN_ATTACKS, *TransformGroup, *TRANSFORMS],
    "dataset": lambda: NAMED,
    "guards": lambda: WORKING_ORDER,
    "recipe": shipped_recipes,
    "suite": shipped_suites,
}
_JOINED_BY = {"attacks": ",", "guards": ",", "recipe": "+"}


def add_completion(command: click.Command) -> None:
    for parameter in command.params:
        if not isinstance(parameter.type, click.Choice):
            parameter.shell_complete = partial(_complete, parameter)  # type: ignore[method-assign]


def _complete(parameter: click.Parameter, _: click.Context, typed: str) -> list[CompletionItem]:
    name, metavar = parameter.name or "", parameter.metavar or ""
    names: Iterable[str] = []
    if name in _NAMES:
        names = _NAMES[name]()
    elif metavar.islower() and "|" in metavar:
        names = metavar.strip("[]").split("|")
    # In a list such as `pwws,ba`, only the last item is completed.
    earlier, separator, last = typed.rpartition(_JOINED_BY.get(name, "\0"))
    matches = [each for each in names if each.startswith(last)]
    if not matches:
        return [CompletionItem(typed, "file")]
    return [CompletionItem(earlier + separator + each) for each in matches]
