"""A model that the user supplies, as a `Victim` or a TextAttack wrapper, is checked as it runs."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from cachetools import LRUCache
from transformers import PretrainedConfig, PreTrainedTokenizerFast

from ta_defense.data.examples import ModelInput
from ta_defense.models.heads import head_of, require_one_answer
from ta_defense.models.interface import labels_of
from ta_defense.models.label_thresholds import checked_thresholds
from ta_defense.speed.scheduler import gathered
from ta_defense.support.budget import charge
from ta_defense.support.errors import InputError, described, unknown
from ta_defense.victims.base import Traits, Victim
from ta_defense.victims.decisions import ScoreShift
from ta_defense.victims.outputs import Outputs, adds_up, as_logits, as_rows
from ta_defense.victims.probing import (
    asked_twice,
    check_a_batch,
    ignores_its_batch,
    looks_multi_label,
    observed_traits,
    same_scores,
)
from ta_defense.victims.sharing import SharedCalls

_UNKNOWN = Traits()
_STOCK_BATCH = 32
"""TextAttack never gives a wrapper more texts than this, so a wrapper may rely on it."""
_LARGEST_BATCH = 256
_CHARACTERS_REMEMBERED = 60_000_000
_CHARACTERS_PER_ENTRY = 300


def supplied_victim(
    model: object,
    probes: Sequence[ModelInput],
    source: str,
    known: Traits = _UNKNOWN,
    label: str | None = None,
) -> Victim:
    """Check a user's model, which must work on the first of `probes`. `source` names it.

    `known` says how its scores are read, where an earlier check has found that. TextAttack takes
    a wrapper's highest score for its class, so its scores alone make it multi-label only where one
    `label` is attacked.
    """
    may_guess = label is not None or not is_wrapper(model)
    with reporting_faults(source):
        if is_wrapper(model):
            from ta_defense.victims.from_wrapper import WrapperVictim
            from ta_defense.victims.wrapper import VictimWrapper

            if type(model) is VictimWrapper:  # It is a run's own, and is checked already.
                return model.victim
            model = WrapperVictim(model)
        if not isinstance(model, Victim):
            raise InputError(
                "`model` must be a ta_defense.Victim, a TextAttack ModelWrapper, a function of "
                "texts, or a scikit-learn pipeline."
            )
        return SuppliedVictim(model, probes, known, may_guess)


def is_wrapper(model: object) -> bool:
    """Tell whether this is a TextAttack wrapper, without the seconds of importing TextAttack."""
    wrappers = sys.modules.get("textattack.models.wrappers")
    return wrappers is not None and isinstance(model, wrappers.ModelWrapper)


@contextmanager
def reporting_faults(source: str) -> Iterator[None]:
    """Turn what a user's model raises as it is opened into an error that names `source`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
    except Exception as error:
        raise InputError(
            f"{source} failed to give a working model ({described(error)}). "
            "Its model must turn a list of texts into one row of scores for each."
        ) from error


class SuppliedVictim(Victim):
    """This victim checks a user's own, and remembers its scores so that the audit asks less."""

    def __init__(
        self, stated: Victim, probes: Sequence[ModelInput], known: Traits, may_guess: bool
    ) -> None:
        self._stated, self._may_guess = stated, may_guess
        self.model, self.differentiable = stated.model, stated.differentiable
        # A user's class may keep anything under this name, such as a function that splits words.
        if stated.differentiable or isinstance(stated.tokenizer, PreTrainedTokenizerFast):
            self.tokenizer = stated.tokenizer
        self._remembered: LRUCache[ModelInput, tuple[bytes, int]] = LRUCache(
            _CHARACTERS_REMEMBERED, getsizeof=lambda entry: entry[1]
        )
        answer = self._answer(probes[:1])
        # TextAttack makes float32 of a list, and trips over 16-bit scores.
        self._gives_float64 = str(getattr(answer, "dtype", "")).endswith("float64")
        width = as_rows(answer, 1).shape[1]
        check_a_batch(self._ask, probes, width)
        first, second = asked_twice(self._ask, probes, width)
        outputs, multi_label = stated.traits.outputs or known.outputs, known.multi_label
        traits = observed_traits(replace(stated.traits, outputs=outputs), first, second)
        if multi_label is None:
            multi_label = self._is_multi_label(probes, first, traits.outputs)
        self.traits = replace(traits, multi_label=multi_label)
        self._shared: SharedCalls | None = None
        if self.traits.batchable is None:
            found = ignores_its_batch(self._ask, probes, first, self.traits.outputs)
            self.traits = replace(self.traits, batchable=found)
            self._shared = SharedCalls(self._in_batches) if found else None
        self.labels, self.labels_by_place = self._labels(width), stated.labels_by_place
        if self.traits.multi_label:
            self.thresholds = checked_thresholds(self._stated_thresholds(), self.labels)
        self.decision = self.deciding(stated.decision).decision if self.labels else ScoreShift()

    def scores(self, texts: Sequence[ModelInput]) -> np.ndarray:
        if self._shared:
            return self._shared(texts)
        if self.traits.batchable:
            return gathered(self._in_batches, texts)
        return self._in_batches(texts)

    def search_scores(self, texts: Sequence[ModelInput]) -> np.ndarray:
        rows = self._remember(texts, self.scores(texts))
        return rows if self._gives_float64 else rows.astype(np.float32)

    def search_logits(self, texts: Sequence[ModelInput]) -> np.ndarray:
        if self.traits.randomised:
            return super().search_logits(texts)
        known = self._remembered
        rows = {text: np.frombuffer(known[text][0]) for text in texts if text in known}
        if new := [text for text in texts if text not in rows]:
            rows.update(zip(new, self._remember(new, self.scores(new)), strict=True))
        return as_logits(
            np.stack([rows[text] for text in texts]), self.traits.outputs, self.traits.multi_label
        )

    def verdict_scores(self, texts: Sequence[ModelInput]) -> np.ndarray:
        """Ask about each text alone where calls are shared, and stop sharing if that matters."""
        if not self._shared:
            return self.rows(texts)
        rows = np.concatenate([self._ask([text]) for text in texts])
        known = self._remembered
        earlier = dict(zip(texts, rows, strict=True))
        earlier |= {text: np.frombuffer(known[text][0]) for text in texts if text in known}
        if not same_scores(rows, np.stack([earlier[text] for text in texts]), self.traits.outputs):
            self._shared.stop("gave one text two different answers")
        return rows

    def _remember(self, texts: Sequence[ModelInput], rows: np.ndarray) -> np.ndarray:
        if not self.traits.randomised:
            for text, row in zip(texts, rows, strict=True):
                size = len("".join(text)) + row.nbytes + _CHARACTERS_PER_ENTRY
                self._remembered[text] = row.tobytes(), size
        return rows

    def _in_batches(self, texts: Sequence[ModelInput]) -> np.ndarray:
        size = _LARGEST_BATCH if self.traits.batchable and not self._shared else _STOCK_BATCH
        return np.concatenate([self._ask(texts[i : i + size]) for i in range(0, len(texts), size)])

    def _ask(self, texts: Sequence[ModelInput]) -> np.ndarray:
        return as_rows(self._answer(texts), len(texts))

    def _answer(self, texts: Sequence[ModelInput]) -> Any:
        charge(len(texts))
        answer = self._stated.scores(list(texts))
        if self._stated.traits.outputs == Outputs.LABELS:
            return _marks(
                answer, list(map(str, self._stated.labels)), self._stated.traits.multi_label
            )
        return answer

    def _is_multi_label(
        self, probes: Sequence[ModelInput], rows: np.ndarray, outputs: Outputs | None
    ) -> bool:
        """Go by what the victim states, else by its model's config, else by its answers `rows`."""
        found, config = self._stated.traits.multi_label, getattr(self.model, "config", None)
        if found is None and self._stated.thresholds:
            found = True
        # Two numbers that add up to 1 may be what a wrapper made of a single output.
        if found is None and rows.shape[1] > 1 and not adds_up(rows):
            if isinstance(config, PretrainedConfig) and config.num_labels == rows.shape[1]:
                require_one_answer(self.model, "Its model")
                found = head_of(self.model) == "multi-label"
            if not found and outputs == Outputs.PROBABILITIES and rows.max() <= 1:
                found = self._may_guess and looks_multi_label(self._ask, probes, rows)
        are_logits = self._stated.traits.outputs == Outputs.LOGITS or rows.min() < 0
        if found and (rows.shape[1] < 2 or (rows.max() > 1 and not are_logits)):
            raise InputError(
                "A multi-label model must give, for each of two or more labels, a probability "
                'between 0 and 1. If its scores are logits, state Traits(outputs="logits").'
            )
        return bool(found)

    def _stated_thresholds(self) -> Mapping[str, float]:
        in_config = getattr(getattr(self.model, "config", None), "label_thresholds", None)
        return self._stated.thresholds or in_config or {}

    def _labels(self, width: int) -> tuple[str, ...]:
        if stated := tuple(map(str, self._stated.labels)):
            if len(stated) != width or width == 1:
                raise InputError(
                    f"The model names {len(stated)} labels, and gives {width} scores for a text. "
                    "It must give one for each of two or more labels, such as [1 - p, p]."
                )
            return stated
        if len(getattr(getattr(self.model, "config", None), "id2label", ())) == width:
            return labels_of(self.model)
        return tuple(map(str, range(width))) if width > 1 else ()


def _marks(answers: Sequence[Any], labels: list[str], multi_label: bool | None) -> np.ndarray:
    """Give 1 to each answer's label, or to each in the list that a multi-label model gives."""
    if not labels:
        raise InputError("A model that gives labels must list them all in its `labels`.")
    marks = np.zeros((len(answers), len(labels)))
    for row, answer in zip(marks, answers, strict=True):
        is_several = multi_label and not isinstance(answer, str | int)
        for name in map(str, answer if is_several else [answer]):
            if name not in labels:
                raise unknown("label from the model", name, labels)
            row[labels.index(name)] = 1
    return marks
