"""A user's own wrapper as a victim: loading its file, and finding what its outputs are like."""

import runpy
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from textattack.models.wrappers import ModelWrapper

from ta_defense.data.examples import ModelInput
from ta_defense.errors import InputError, described
from ta_defense.evaluation.adapters import (
    AsTensor,
    Noting,
    as_logits,
    rows_from,
)
from ta_defense.evaluation.seeding import seeded
from ta_defense.evaluation.victims import Victim
from ta_defense.models.interface import labels_of
from ta_defense.wrappers.classifier import ClassifierWrapper


def victim_from_file(path: Path, probes: Sequence[ModelInput]) -> Victim:
    """The `model` that a Python file defines, as for TextAttack's `--model-from-file`.

    It must work on the first of `probes`. The others show what kind of outputs it gives.
    """
    try:
        wrapper = runpy.run_path(str(path)).get("model")
        if not isinstance(wrapper, ModelWrapper):
            raise InputError(
                f"{path} must set `model` to a textattack.models.wrappers.ModelWrapper."
            )
        width = rows_from(wrapper, probes[:1]).shape[1]
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{path} failed to give a working model ({described(error)}). "
            "Its wrapper must turn a list of texts into one row of scores for each."
        ) from error
    if not hasattr(wrapper, "model"):
        wrapper.model = None  # TextAttack's goal functions read this attribute.
    first, second = _asked_twice(wrapper, probes, width)
    in_range = (first <= 1).all() or np.allclose(first.sum(1), 100, rtol=0, atol=1)
    gives_probabilities = width > 1 and bool((first >= 0).all() and in_range)
    first, second = (as_logits(rows, gives_probabilities) for rows in (first, second))
    size = np.nanmax(np.abs(first), initial=0)
    randomised = not np.allclose(first, second, rtol=0, atol=1e-6 * size, equal_nan=True)
    return Victim(
        wrapper,
        AsTensor(wrapper) if randomised else Noting(wrapper),
        _labels(wrapper.model, width),
        "as given",
        wrapper.tokenizer if isinstance(wrapper, ClassifierWrapper) else None,
        code=path.read_bytes(),
        randomised=randomised,
        gives_probabilities=gives_probabilities,
    )


def _asked_twice(wrapper: ModelWrapper, probes: Sequence[ModelInput], width: int) -> np.ndarray:
    pairs = []
    with seeded(0):
        for probe in probes:
            with suppress(Exception):  # That will be the example's error, when its turn comes.
                pairs.append([rows_from(wrapper, [probe]).reshape(width) for _ in range(2)])
    return np.reshape(pairs, (-1, 2, width)).transpose(1, 0, 2)


def _labels(model: Any, width: int) -> tuple[str, ...]:
    if len(getattr(getattr(model, "config", None), "id2label", ())) == width:
        return labels_of(model)
    return tuple(map(str, range(width))) if width > 1 else ()
