"""The result record: one model's evaluation. It holds no dataset text, so it can be published."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from pydantic import BaseModel, Field

from ta_defense.formats import read_stored

FORMAT_VERSION = 2
RESULTS = Path("results")
CHALLENGE = "challenge"

Verdict = Literal["misclassified", "broken", "survived", "error"]
OUTCOMES = {
    (True, True): "H",
    (True, False): "B",
    (False, True): "F",
    (False, False): "W",
    (None, True): "h",
    (None, False): "w",
}
"""Held, broken, fixed and wrong, by whether it was right before (if known) and after."""


class ExampleResult(BaseModel):
    id: int
    verdict: Verdict
    correct: bool
    """Whether the clean text was classified correctly, which an `error` leaves open."""
    queries: int = 0
    words_changed: float | None = None
    """The share of words that a successful attack changed."""


class AttackResult(BaseModel):
    attack: str
    title: str
    settings: dict[str, str | float]
    substitute: bool
    seconds: float
    clean_scores: dict[str, float]
    attacked_scores: dict[str, float]
    """The task's usual metrics before and after the attack, over examples that raised no error."""
    examples: list[ExampleResult] = Field(min_length=1)


class TransformResult(BaseModel):
    """One transform, or one part of a challenge."""

    attack: str
    title: str
    settings: dict[str, str | float] = {}
    substitute: bool = False
    reason: str | None = None
    """Why it was not run."""
    seconds: float = 0
    clean_scores: dict[str, float] = {}
    attacked_scores: dict[str, float] = {}
    outcomes: str = Field(default="", pattern="^[-HBFWhwE]*$")
    """A letter for each row: see `OUTCOMES`. `E` is an error, and `-` a row left unchanged."""


class Transformed(BaseModel):
    ids: list[int]
    """The sampled rows, which begin with those that attacks get."""
    clean_accuracy: float | None
    results: list[TransformResult]


class ModelInfo(BaseModel):
    name: str
    fingerprint: str
    recipe: str | None = None
    base: str | None = None
    seed: int | None = None
    training_seconds: float | None = None
    notes: list[str] = []


class SampleInfo(BaseModel):
    dataset: str
    task: Literal["classification", "regression"]
    split: str
    fingerprint: str
    """Of all the rows that the sample was drawn from."""
    subset: str | None
    seed: int
    ids: list[int]


class Record(BaseModel):
    format_version: Literal[1, 2]
    created: str
    model: ModelInfo
    sample: SampleInfo
    truncated: int | None
    """How many sampled inputs exceed the model's token limit, if that is known."""
    resources: str
    precision: str
    versions: dict[str, str]
    hardware: str
    attacks: list[AttackResult]
    transformed: Transformed | None = None

    @property
    def transforms(self) -> list[TransformResult]:
        return self.transformed.results if self.transformed else []

    def summaries(self) -> list[dict[str, Any]]:
        return [*map(self.summary, self.attacks), *map(self.summary, self.transforms)]

    def summary(self, result: AttackResult | TransformResult) -> dict[str, Any]:
        """One attack's or transform's figures, under the names that `eval --json` prints."""
        if isinstance(result, AttackResult):
            figures = _attack_figures(result.examples)
        else:
            figures = _transform_figures(result)
        if self.sample.task == "regression":
            figures["clean_accuracy"] = None
        return {
            "model": self.model.name,
            "dataset": self.sample.dataset,
            "split": self.sample.split,
            "attack": result.attack,
            "settings": result.settings,
            "resources": self.resources,
            "substitute": result.substitute,
            **figures,
            "audited_accuracy": None,
            "truncated": self.truncated,
            "clean_scores": result.clean_scores,
            "attacked_scores": result.attacked_scores,
            "seconds": result.seconds,
            "notes": self.model.notes,
        }


def _attack_figures(examples: list[ExampleResult]) -> dict[str, Any]:
    verdicts = Counter(example.verdict for example in examples)
    attacked = [e for e in examples if e.verdict in ("broken", "survived")]
    return {
        "n": len(examples),
        "errors": verdicts["error"],
        "clean_accuracy": _mean([e.correct for e in examples]),
        "accuracy_under_attack": verdicts["survived"] / len(examples),
        "attack_success_rate": _mean([e.verdict == "broken" for e in attacked]),
        "mean_queries": _mean([e.queries for e in attacked]),
        "mean_words_changed": _mean(
            [e.words_changed for e in attacked if e.words_changed is not None]
        ),
    }


def _transform_figures(result: TransformResult) -> dict[str, Any]:
    """An example that raised an error is wrong both before and after."""
    count = Counter(result.outcomes.replace("-", ""))
    changed, right_before = count.total(), count["H"] + count["B"]
    after = (count["H"] + count["F"] + count["h"]) / changed if changed else None
    before = right_before / changed if changed and not count["h"] + count["w"] else None
    return {
        "n": changed,
        "errors": count["E"],
        "clean_accuracy": before,
        "accuracy_under_attack": after,
        "drop": None if before is None or after is None else before - after,
        "attack_success_rate": count["B"] / right_before if right_before else None,
        "mean_queries": None,
        "mean_words_changed": None,
        "reason": result.reason,
    }


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None


def read_record(path: Path) -> Record:
    return read_stored(path, Record, FORMAT_VERSION, "result record")
