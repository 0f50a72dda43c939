"""This module defines what a guard is, and how several guards wrap one classifier."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar, Self, cast

import numpy as np
from pydantic import BaseModel, ConfigDict

from ta_defense.data.examples import ModelInput, sides_of
from ta_defense.support.errors import InputError

Classify = Callable[[Sequence[ModelInput]], np.ndarray]
"""A function from texts or pairs to their logits (inputs, classes)."""
Keys = Callable[[Sequence[ModelInput]], Sequence[Hashable]]
"""A function from texts or pairs to keys. Inputs with the same key get the same logits."""

MEAN_DRAWS = 8
"""How many draws of a randomised guard are averaged to guide a search."""


def _global_generator() -> np.random.RandomState:
    # The module's functions are the methods of NumPy's global generator.
    return cast(np.random.RandomState, np.random)


@dataclass(frozen=True)
class GuardContext:
    """A guard is given this beside its texts."""

    tokenizer: Any
    """The model's Hugging Face tokenizer. It is None where the model shows none."""
    random: np.random.RandomState = field(default_factory=_global_generator)
    """The generator that a guard must draw from. Each example under attack has its own state."""
    labels: Sequence[str] = ()
    """The model's classes, in the order of its logits. They are given to `logits` alone."""
    multi_label: bool = False
    """Whether each logit stands alone, so that a text can have several labels."""
    dtype: type = np.float32
    """The number format of the model's logits, which a guard's are given too."""
    rewritten: dict[tuple[str, str], str] | None = None
    """If given, this keeps each rewrite by the guard's name and the text, so none is made twice."""


class Guard(BaseModel):
    """A guard is a defense that acts at inference. A subclass's fields are its settings.

    Most guards override `rewrite` alone. A guard that asks the classifier several times for one
    input overrides `logits`.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: ClassVar[str] = ""
    """The name by which recipes and saved models refer to this guard."""
    randomised: ClassVar[bool] = False
    """Whether the guard draws from `context.random`."""
    learned: ClassVar[frozenset[str]] = frozenset()
    """The fields that `fitted` fills. A model stores them, and its recipe leaves them out."""

    def fitted(self, texts: Iterable[str]) -> Self:
        """Return this guard with what it learns from honest texts, such as their words."""
        return self

    def check_labels(self, labels: Sequence[str]) -> None:
        """Raise `InputError` if this guard cannot serve a model with these classes."""

    def rewrite(self, text: str, context: GuardContext) -> str:
        """Return the text that the classifier reads in place of this one.

        It is called for each side of a pair, and in training too.
        """
        return text

    def logits(
        self, inputs: Sequence[ModelInput], classify: Classify, context: GuardContext
    ) -> np.ndarray:
        """Return the logits (inputs, classes). `classify` runs the later guards and the network."""
        return classify(rewrite_inputs([self], inputs, context))

    def mean_logits(
        self, inputs: Sequence[ModelInput], classify: Classify, context: GuardContext
    ) -> np.ndarray:
        """Estimate the mean of `logits` over the guard's draws. The audit's searches follow it."""
        if not self.randomised:
            return self.logits(inputs, classify, context)
        repeated = [each for each in inputs for _ in range(MEAN_DRAWS)]
        return self.logits(repeated, classify, context).reshape(len(inputs), MEAN_DRAWS, -1).mean(1)

    def input_keys(
        self, inputs: Sequence[ModelInput], keys_of: Keys, context: GuardContext
    ) -> Sequence[Hashable]:
        """Return a key for each input, from the keys of what `logits` would ask about."""
        return keys_of(inputs if self.randomised else rewrite_inputs([self], inputs, context))


def rewrite_inputs(
    guards: Sequence[Guard], inputs: Sequence[ModelInput], context: GuardContext
) -> list[ModelInput]:
    """Pass every text, and each side of every pair, through the guards' rewrites in order."""
    rewritten = list(inputs)
    for guard in guards:
        rewritten = [_rewrite_input(guard, each, context) for each in rewritten]
    return rewritten


def rewrite_without_draws(
    guards: Sequence[Guard], inputs: Sequence[ModelInput], context: GuardContext
) -> list[ModelInput]:
    """Rewrite the inputs by those of the guards that are not randomised."""
    return rewrite_inputs([guard for guard in guards if not guard.randomised], inputs, context)


def fitted_guards(
    guards: Sequence[Guard], inputs: Sequence[ModelInput], context: GuardContext
) -> tuple[Guard, ...]:
    """Fit each guard on the inputs, as the earlier guards that are not randomised rewrite them."""
    fitted: list[Guard] = []
    for guard in guards:
        # A generator, so that nothing is rewritten for a guard that learns nothing.
        rewritten = (rewrite_without_draws(fitted, [each], context)[0] for each in inputs)
        fitted.append(guard.fitted(side for each in rewritten for side in sides_of(each)))
    return tuple(fitted)


def guarded(guards: Sequence[Guard], classify: Classify, context: GuardContext) -> Classify:
    """Wrap a classifier in the guards' `logits`. The first guard sees the input first."""
    for guard in reversed(guards):
        classify = partial(_checked_logits, guard, guard.logits, classify, context)
    return classify


def guarded_mean(guards: Sequence[Guard], classify: Classify, context: GuardContext) -> Classify:
    """Wrap a classifier in the guards' `mean_logits`."""
    for guard in reversed(guards):
        classify = partial(_checked_logits, guard, guard.mean_logits, classify, context)
    return classify


def _checked_logits(
    guard: Guard,
    method: Callable[[Sequence[ModelInput], Classify, GuardContext], np.ndarray],
    classify: Classify,
    context: GuardContext,
    inputs: Sequence[ModelInput],
) -> np.ndarray:
    if not len(inputs):  # So that no guard has to mind an empty list.
        return classify(inputs)
    logits: np.ndarray = np.asarray(method(inputs, classify, context), dtype=context.dtype)
    if logits.ndim != 2 or len(logits) != len(inputs):
        raise InputError(
            f"The guard {guard.name} gave logits of shape {logits.shape} for {len(inputs)} inputs. "
            "Make it return one row for each input."
        )
    return logits


def _rewrite_input(guard: Guard, text: ModelInput, context: GuardContext) -> ModelInput:
    if not isinstance(text, str):
        return tuple(_rewrite_text(guard, side, context) for side in text)
    return _rewrite_text(guard, text, context)


def _rewrite_text(guard: Guard, text: str, context: GuardContext) -> str:
    known = None if guard.randomised else context.rewritten
    if known and (guard.name, text) in known:
        return known[guard.name, text]
    rewritten = guard.rewrite(text, context)
    if not isinstance(rewritten, str):
        raise InputError(
            f"The guard {guard.name} returned a {type(rewritten).__name__} from `rewrite`. "
            "Make it return the new text."
        )
    if known is not None:
        known[guard.name, text] = rewritten
    return rewritten
