"""A template from a model's YAML file is filled with a text, and with the environment's keys.

Each string is filled in one pass, so nothing in a text or a key is ever read as a placeholder.
"""

import os
import re
from collections.abc import Mapping
from typing import Any

from ta_defense.data.examples import ModelInput, sides_of
from ta_defense.support.errors import InputError, VictimUnusable

PLACEHOLDER = re.compile(r"\$(\$|env:[A-Za-z_][A-Za-z0-9_]*|(?:texts|text_pair|text)\b)")
SIDES = ("text", "text_pair")
_VARIABLE = "env:"


def placeholders(template: Any) -> set[str]:
    """Find the names, such as `text` and `env:KEY`, in a string or in nested lists and mappings."""
    if isinstance(template, dict):
        template = list(template.values())
    if isinstance(template, list):
        return set().union(*map(placeholders, template))
    return set(PLACEHOLDER.findall(template)) - {"$"} if isinstance(template, str) else set()


def text_placeholders(template: Any) -> set[str]:
    return {name for name in placeholders(template) if not name.startswith(_VARIABLE)}


def filled(template: Any, values: Mapping[str, Any]) -> Any:
    """Put `values` in the place of their names. `$texts` is a list, so it stands alone."""
    if isinstance(template, dict):
        return {key: filled(value, values) for key, value in template.items()}
    if isinstance(template, list):
        return [filled(value, values) for value in template]
    if template == "$texts":
        return values["texts"]
    if isinstance(template, str):
        return PLACEHOLDER.sub(lambda found: values.get(found[1], "$"), template)
    return template


def environment_values(template: Any, source: str) -> dict[str, str]:
    """Read each `$env:NAME` of a template. `source` names the template in messages."""
    values = {}
    for name in sorted(placeholders(template) - text_placeholders(template)):
        variable = name.removeprefix(_VARIABLE)
        values[name] = os.environ.get(variable, "").strip()
        if not values[name]:
            raise InputError(f"{source} needs the environment variable {variable}. Set it.")
    return values


def text_values(text: ModelInput, names: set[str], source: str) -> dict[str, str]:
    """Name a text, or the two of a pair, for a template whose text placeholders are `names`."""
    values = dict(zip(SIDES, sides_of(text), strict=False))
    if values.keys() != names:
        raise VictimUnusable(
            f"{source} has $text_pair, but the data has single texts. Take it out."
            if isinstance(text, str)
            else f"The data has pairs of texts. Give {source} a $text_pair for the second."
        )
    return values
