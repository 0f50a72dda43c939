"""Guards make many texts alike. Keys tell which, so that a search asks about only one of them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ta_defense.data.examples import ModelInput
from ta_defense.guards.base import Guard, GuardContext, Keys
from ta_defense.guards.registry import is_built_in


def guarded_keys(guards: Sequence[Guard], keys_of: Keys, context: GuardContext) -> Keys:
    """Turn a classifier's keys into those of the guarded classifier."""
    for guard in reversed(guards):
        # Nothing is known of what a user's guard does with a text, even if it derives from ours.
        known = is_built_in(guard)
        inner = partial(once_each, keys_of)
        keys_of = partial(guard.input_keys, keys_of=inner, context=context) if known else list
    return keys_of


def once_each(answer: Callable[[Sequence[ModelInput]], Any], inputs: Sequence[ModelInput]) -> list:
    """Answer all the inputs, by asking about each different one once."""
    # `spelling` leaves only a few different texts of a word's hundreds of typos.
    distinct = list(dict.fromkeys(inputs))
    answers = dict(zip(distinct, answer(distinct), strict=True))
    return [answers[each] for each in inputs]
