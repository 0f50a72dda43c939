"""A user's function may take a list of texts, a pandas Series, or one text. Trying it tells."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import pandas as pd

from ta_defense.data.examples import ModelInput, model_input, sides_of
from ta_defense.support.budget import charge
from ta_defense.support.errors import InputError
from ta_defense.victims.local.answers import Answer, answer_of, answers_of

Function = Callable[..., Any]
Call = Callable[[Sequence[ModelInput]], list[Answer]]


def _with_a_list(function: Function, texts: Sequence[ModelInput]) -> list[Answer]:
    return answers_of(function(list(texts)), len(texts))


def _with_a_series(function: Function, texts: Sequence[ModelInput]) -> list[Answer]:
    return answers_of(function(pd.Series(list(texts), dtype=object)), len(texts))


def _with_each_text(function: Function, texts: Sequence[ModelInput]) -> list[Answer]:
    return [answer_of(function(text)) for text in texts]


def _with_each_side(function: Function, texts: Sequence[ModelInput]) -> list[Answer]:
    return [answer_of(function(*sides_of(text))) for text in texts]


def way_to_call(function: Function, probe: ModelInput) -> Call:
    """Find how the function is called. If no way works, raise the likeliest way's error."""
    ways = [_with_a_list, _with_a_series, _with_each_text]
    if not isinstance(probe, str):
        ways.append(_with_each_side)
    errors = {}
    for way in ways:
        try:
            _try(call := partial(way, function), probe)
            return call
        except Exception as error:
            errors[way] = error
    raise errors[_with_each_text if _seems_to_take_one(function) else _with_a_list]


def _try(call: Call, probe: ModelInput) -> None:
    """Raise unless this way of calling answers both two texts and three.

    A function of one text may return a row of two, or of three, for a list, but not both. And a
    function of a list that is given a text answers each letter, so its rows differ in length.
    """
    texts = [model_input([side + " a" * more for side in sides_of(probe)]) for more in range(3)]
    for count in (2, 3):
        charge(count)
        answers = call(texts[:count])
        if len(answers) != count:
            raise InputError(f"It returned {len(answers)} answers for {count} texts.")
        if len({len(each) for each in answers if isinstance(each, list)}) > 1:
            raise InputError("Its rows of scores differ in length.")


def _seems_to_take_one(function: Function) -> bool:
    with suppress(ValueError, TypeError, StopIteration):
        first = next(iter(inspect.signature(function).parameters.values()))
        is_plural = first.name.endswith(("s", "list", "batch", "X"))
        return first.annotation in (str, "str") or not is_plural
    return False
