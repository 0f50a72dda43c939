"""Attacking one example, with randomness of its own and a verdict in float32."""

import difflib
import hashlib
import random
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from textattack import Attack
from textattack.attack_results import SkippedAttackResult, SuccessfulAttackResult
from textattack.shared import AttackedText, utils

from ta_defense.data.examples import Example
from ta_defense.evaluation.victims import Victim
from ta_defense.record import ExampleResult, Verdict
from ta_defense.wrappers.datasets import column_names


@dataclass(frozen=True)
class Outcome:
    example: Example
    verdict: Verdict
    before: int | float | None
    after: int | float | None = None
    """The predictions on the clean text and on `perturbed`."""
    perturbed: tuple[str, ...] | None = None
    """Where the search ended, whether or not it succeeded."""
    queries: int = 0
    words_changed: float | None = None
    error: str | None = None

    def for_record(self) -> ExampleResult:
        label = self.example.label
        return ExampleResult(
            id=self.example.id,
            verdict=self.verdict,
            correct=self.before == label if isinstance(label, int) else self.before is not None,
            queries=self.queries,
            words_changed=self.words_changed,
        )

    def for_log(self) -> dict[str, Any]:
        return self.for_record().model_dump() | {
            "original": self.example.texts,
            "perturbed": self.perturbed,
            "label": self.example.label,
            "prediction_before": self.before,
            "prediction_after": self.after,
            "error": self.error,
        }


def example_seed(seed: int, attack_name: str, example_id: int) -> int:
    digest = hashlib.sha256(f"{seed}/{attack_name}/{example_id}".encode()).digest()
    return int.from_bytes(digest[:4])


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the global generators that TextAttack draws from, and put them back afterwards."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    gpus_in_use = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    with torch.random.fork_rng(devices=gpus_in_use):
        utils.set_seed(seed)
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)


def attack_example(attack: Attack, victim: Victim, example: Example, seed: int) -> Outcome:
    """Never raises: an attack's failure on one example is that example's outcome."""
    before = None
    try:
        with seeded(seed):
            before = victim.prediction(example.input)
        if victim.labels and before != example.label:
            return Outcome(example, "misclassified", before)
        outcome = _search(attack, victim, example, before, seed)
        in_float32 = "survived" if outcome.after == before else "broken"
        if victim.precision == "bf16" and outcome.verdict != in_float32:
            with victim.in_float32():
                return _search(attack, victim, example, before, seed)
        return outcome
    except Exception as error:
        return Outcome(example, "error", before, error=f"{type(error).__name__}: {error}")
    finally:
        attack.clear_cache()


def _search(
    attack: Attack, victim: Victim, example: Example, before: int | float, seed: int
) -> Outcome:
    original = AttackedText(
        OrderedDict(zip(column_names(example.texts), example.texts, strict=True))
    )
    with seeded(seed):
        result = attack.attack(original, example.label)
        final = result.perturbed_result.attacked_text
        after = victim.prediction(final.tokenizer_input)
    if isinstance(result, SkippedAttackResult):  # A randomised model, wrong on its second draw.
        return Outcome(example, "misclassified", result.original_result.output)
    broken = isinstance(result, SuccessfulAttackResult)
    texts = final.tokenizer_input
    return Outcome(
        example,
        "broken" if broken else "survived",
        before,
        after,
        perturbed=(texts,) if isinstance(texts, str) else texts,
        queries=result.num_queries,
        words_changed=share_changed(original.words, final.words) if broken else None,
    )


def share_changed(original: list[str], perturbed: list[str]) -> float:
    """The share of the original's words that are gone. A word split in two counts once."""
    if len(original) == len(perturbed):
        kept = sum(old == new for old, new in zip(original, perturbed, strict=True))
    else:
        matcher = difflib.SequenceMatcher(None, original, perturbed, autojunk=False)
        kept = sum(block.size for block in matcher.get_matching_blocks())
    return 1 - kept / len(original) if original else 0.0
