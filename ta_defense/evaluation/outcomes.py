"""What an attack did to one example, as the record and the example log keep it."""

import difflib
from dataclasses import dataclass
from typing import Any, Self

from ta_defense.data.examples import Example
from ta_defense.record import ExampleResult, Verdict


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

    @classmethod
    def from_log(cls, line: dict[str, Any]) -> Self:
        return cls(
            Example(line["id"], tuple(line["original"]), line["label"]),
            line["verdict"],
            line["prediction_before"],
            line["prediction_after"],
            line["perturbed"] and tuple(line["perturbed"]),
            line["queries"],
            line["words_changed"],
            line["error"],
        )


def share_changed(original: list[str], perturbed: list[str]) -> float:
    """The share of the original's words that are gone. A word split in two counts once."""
    if len(original) == len(perturbed):
        kept = sum(old == new for old, new in zip(original, perturbed, strict=True))
    else:
        matcher = difflib.SequenceMatcher(None, original, perturbed, autojunk=False)
        kept = sum(block.size for block in matcher.get_matching_blocks())
    return 1 - kept / len(original) if original else 0.0
