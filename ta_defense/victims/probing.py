"""A user's model is probed with a few texts, to find how it behaves."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

import numpy as np
import torch

from ta_defense.data.examples import ModelInput, model_input, sides_of
from ta_defense.speed.scheduler import random_state
from ta_defense.speed.seeding import seeded
from ta_defense.support.errors import InputError
from ta_defense.support.progress import say
from ta_defense.victims.base import SEARCH_DRAWS, Traits
from ta_defense.victims.outputs import Outputs, as_logits

Ask = Callable[[Sequence[ModelInput]], np.ndarray]
"""A function from texts to their checked rows of scores."""

_MOST_IN_THE_BATCH = 16
_FEWEST_DISTINCT_ANSWERS = 4
_ROUNDING = 2e-5


def check_a_batch(ask: Ask, probes: Sequence[ModelInput], width: int) -> None:
    """Refuse a model whose rows for several texts are not those that it gives them alone."""
    alone = {}
    with seeded(0):
        for probe in probes[:_MOST_IN_THE_BATCH]:
            with suppress(Exception):  # That will be the example's error, when its turn comes.
                alone[probe] = ask([probe]).reshape(width)
        # With a text twice, so that it cannot be dropped unseen. A square hides rows for columns.
        texts = [*alone, probes[0]]
        if len(texts) == width:
            texts.append(probes[0])
        together = ask(texts)
    expected = np.array([alone[text] for text in texts])
    if together.shape != expected.shape:
        raise InputError(
            f"The model gives {width} scores for a text alone, but {together.shape[1]} in a "
            "batch. It must return one row of scores for each text, all equally long."
        )
    close = partial(np.allclose, rtol=1e-3, atol=1e-5)
    if close(together, expected) or not close(np.sort(together, 0), np.sort(expected, 0)):
        return
    with seeded(0):  # A randomised model may do that by chance, but not every time.
        always = all(close(ask(texts), together) for _ in range(SEARCH_DRAWS))
    if always:
        raise InputError(
            "The model returns a batch's scores in another order than its texts. "
            "Make it return them in the order given."
        )


def asked_twice(ask: Ask, probes: Sequence[ModelInput], width: int) -> np.ndarray:
    """Return two answers (2, probes, width) to each probe that the model can answer."""
    pairs = []
    with seeded(0):
        for probe in probes:
            with suppress(Exception):  # That will be the example's error, when its turn comes.
                pairs.append([ask([probe]).reshape(width) for _ in range(2)])
    return np.reshape(pairs, (-1, 2, width)).transpose(1, 0, 2)


def observed_traits(stated: Traits, first: np.ndarray, second: np.ndarray) -> Traits:
    """Complete and correct what a model states, from two answers to the same probes."""
    outputs = stated.outputs or kind_of(first)
    first, second = as_logits(first, outputs), as_logits(second, outputs)
    size = np.nanmax(np.abs(first), initial=0)
    repeats = np.allclose(first, second, rtol=0, atol=1e-6 * size, equal_nan=True)
    randomised = stated.randomised or not repeats
    # In a shared batch, one example's draws would depend on the others'.
    batchable = False if randomised else stated.batchable
    return replace(
        stated, outputs=outputs, randomised=randomised, batchable=batchable, transparent=False
    )


def looks_multi_label(ask: Ask, probes: Sequence[ModelInput], rows: np.ndarray) -> bool:
    """Tell whether scores from 0 to 1 that do not add up are a multi-label model's, and say so.

    Where only one score ever moves, as in [0.5, p], the others are bars for it to pass.
    """
    if len(set(probes)) == 1:
        with seeded(0), suppress(Exception):
            rows = np.concatenate([rows, ask([model_input(["a" for _ in sides_of(probes[0])])])])
    several_move = bool(np.count_nonzero(np.ptp(rows, axis=0)) > 1)
    _say_how_scores_are_read(several_move)
    return several_move


@cache
def _say_how_scores_are_read(as_multi_label: bool) -> None:
    reading = "so each is taken for its own label's probability"
    if not as_multi_label:
        reading = "and at most one of them moves, so the highest is taken for its class"
    say(
        f"Note: a model's scores do not add up to 1, {reading}. If that is wrong, give it "
        f"traits = ta_defense.Traits(multi_label={not as_multi_label})."
    )


def ignores_its_batch(
    ask: Ask, probes: Sequence[ModelInput], alone: np.ndarray, outputs: Outputs | None
) -> bool:
    """Tell whether the probes get their answers `alone` in other company too.

    The company holds a short text and a long one, since padding is what most often leaks.
    """
    # Coarse answers, such as labels, would hide a small dependence.
    if len(alone) != len(probes) or len(np.unique(alone, axis=0)) < _FEWEST_DISTINCT_ANSWERS:
        return False
    probes, alone = probes[:_MOST_IN_THE_BATCH], alone[:_MOST_IN_THE_BATCH]
    sides = sides_of(max(probes, key=lambda probe: len("".join(probe))))
    short = model_input([side.strip().partition(" ")[0] for side in sides])
    long = model_input([f"{side} {side}" for side in sides])
    try:
        with seeded(0):
            before = generators_mark()
            even, odd = ask([long, *probes[::2]])[1:], ask([*probes[1::2], short])[:-1]
            drew = generators_mark() != before
        return (
            not drew
            and same_scores(even, alone[::2], outputs)
            and same_scores(odd, alone[1::2], outputs)
        )
    except Exception:  # It is then asked as TextAttack would ask it.
        return False


def same_scores(first: np.ndarray, second: np.ndarray, outputs: Outputs | None) -> bool:
    """Tell whether two answers differ by no more than float32's rounding."""
    first, second = as_logits(first, outputs), as_logits(second, outputs)
    return np.allclose(first, second, rtol=_ROUNDING, atol=_ROUNDING)


def generators_mark() -> Hashable:
    """Return a value that changes whenever Python's, NumPy's or PyTorch's generator is drawn on."""
    python, (_, words, *position) = random_state()
    return python, words.tobytes(), *position, torch.get_rng_state().numpy().tobytes()


def kind_of(rows: np.ndarray) -> Outputs:
    """Tell probabilities, or percentages, from logits."""
    in_range = (rows <= 1).all() or np.allclose(rows.sum(1), 100, rtol=0, atol=1)
    if rows.shape[1] > 1 and (rows >= 0).all() and in_range:
        return Outputs.PROBABILITIES
    return Outputs.LOGITS
