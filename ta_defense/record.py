"""The result record: one model's evaluation. It holds no dataset text, so it can be published."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from pydantic import BaseModel, Field

from ta_defense.formats import read_stored

FORMAT_VERSION = 1
RESULTS = Path("results")

Verdict = Literal["misclassified", "broken", "survived", "error"]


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
    format_version: Literal[1]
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

    def summary(self, result: AttackResult) -> dict[str, Any]:
        """One attack's figures, under the names that `eval --json` prints."""
        examples = result.examples
        verdicts = Counter(example.verdict for example in examples)
        attacked = [e for e in examples if e.verdict in ("broken", "survived")]
        has_classes = self.sample.task == "classification"
        return {
            "model": self.model.name,
            "dataset": self.sample.dataset,
            "split": self.sample.split,
            "attack": result.attack,
            "settings": result.settings,
            "resources": self.resources,
            "substitute": result.substitute,
            "n": len(examples),
            "errors": verdicts["error"],
            "truncated": self.truncated,
            "clean_accuracy": _mean([e.correct for e in examples]) if has_classes else None,
            "accuracy_under_attack": verdicts["survived"] / len(examples),
            "audited_accuracy": None,
            "attack_success_rate": _mean([e.verdict == "broken" for e in attacked]),
            "mean_queries": _mean([e.queries for e in attacked]),
            "mean_words_changed": _mean(
                [e.words_changed for e in attacked if e.words_changed is not None]
            ),
            "clean_scores": result.clean_scores,
            "attacked_scores": result.attacked_scores,
            "seconds": result.seconds,
            "notes": self.model.notes,
        }


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None


def read_record(path: Path) -> Record:
    return read_stored(path, Record, FORMAT_VERSION, "result record")
