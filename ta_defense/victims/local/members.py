"""A user's Python file defines many things, and one of them is the model."""

import inspect
from collections.abc import Mapping
from typing import Any

from ta_defense.support.errors import InputError, unknown
from ta_defense.victims.base import Victim
from ta_defense.victims.local.estimator import is_estimator
from ta_defense.victims.supplied import is_wrapper

_USUAL_NAMES = ("predict", "predict_proba", "classify")


def model_in(members: Mapping[str, Any], name: str | None, file: str) -> object:
    """Return the member `name`, or else the one that is plainly the model. Never guess."""
    functions = [
        key
        for key, each in members.items()
        if inspect.isfunction(each) and each.__module__ == members["__name__"]
        if not key.startswith("_") and key != "main"
    ]
    if name:
        if name not in members:
            raise unknown("name", name, functions or ["model"])
        return members[name]
    model = members.get("model")
    if isinstance(model, Victim) or is_wrapper(model) or inspect.isroutine(model):
        return model
    # A function beside a loaded model often cleans the text or applies a threshold.
    choices = [key for key in _USUAL_NAMES if callable(members.get(key))]
    if not choices:
        choices = [*functions, "model"] if is_estimator(model) or callable(model) else functions
    if len(choices) > 1:
        raise InputError(
            f"Its model could be {' or '.join(choices)}. Name it, as in {file}:{choices[-1]}"
        )
    return members[choices[0]] if choices else model
