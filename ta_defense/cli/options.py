"""The command line's options are made from the fields of `EvalPlan`."""

from collections.abc import Callable, Iterable
from typing import Any

import click

from ta_defense.schemas.plan import EvalPlan, choices_of, flag_of, option_of

Decorator = Callable[[Any], Any]


def assignments(items: Iterable[str]) -> dict[str, str]:
    """Read items of the form NAME=VALUE, and refuse two values for one name."""
    pairs: dict[str, str] = {}
    for item in items:
        key, equals, value = item.partition("=")
        if not equals:
            raise click.BadParameter(f"write {item!r} as NAME=VALUE.")
        key, value = key.strip(), value.strip()
        if pairs.setdefault(key, value) != value:
            raise click.BadParameter(f"{key} is set to both {pairs[key]} and {value}. Choose one.")
    return pairs


def from_plan(*names: str) -> Decorator:
    """Give a command the options of these fields of the plan."""

    def decorate(command: Any) -> Any:
        for name in reversed(names):
            command = _option(name)(command)
        return command

    return decorate


def _option(name: str, **changes: Any) -> Decorator:
    option, default = option_of(name), EvalPlan.model_fields[name].default
    settings: dict[str, Any] = {"metavar": option.metavar, "help": option.help}
    if option.default:
        settings["help"] += f"  [default: {option.default}]"
    if option.parse is bool:  # The flag, such as --no-audit, turns the field's default round.
        settings |= {"is_flag": True, "callback": lambda _, __, given: given != default}
    elif option.parse is list:
        settings |= {"multiple": True, "callback": lambda _, __, given: list(given) or default}
    elif option.parse is dict:
        settings |= {"multiple": True, "callback": lambda _, __, given: _pairs(given) or None}
    else:
        choices = choices_of(name)
        settings["type"] = click.Choice(choices) if choices else option.parse
        settings |= {"default": default, "show_default": default is not None}
    return click.option(flag_of(name), name, **settings | changes)


def attacks(described: str) -> Decorator:
    """Return `--attacks` with other help than `eval`'s."""
    return _option("attacks", help=described)


def _pairs(lists: Iterable[str]) -> dict[str, str]:
    return assignments(item for each in lists if each for item in each.split(","))


models = click.argument("models", nargs=-1, metavar="[MODEL]...")
reads_texts = from_plan("text_columns", "encoding", "no_header")
reads_labels = from_plan("label_column", "task")
one_label = click.option("--flagged", metavar="LABEL", help="One label of a multi-label model.")
label_map = from_plan("label_map")
device = from_plan("device")
resources = from_plan("resources")
