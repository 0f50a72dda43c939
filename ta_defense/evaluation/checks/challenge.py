"""This check scores a victim on a challenge: labelled texts that were changed elsewhere."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from ta_defense.data.examples import ModelInput, model_input
from ta_defense.evaluation.checks.base import Findings
from ta_defense.evaluation.checks.scoring import ScoringCheck
from ta_defense.evaluation.checks.trials import Trial
from ta_defense.records.schema import Transformed, TransformResult


class ChallengeCheck(ScoringCheck):
    """`parts` holds the trials of each of the challenge's parts, by its title.

    The parts go side by side, so the check's first rows are the first of each part.
    """

    def __init__(self, parts: Mapping[str, Sequence[Trial]], score_shift: float | None) -> None:
        self._parts, self._score_shift = parts, score_shift
        self._part_seconds = dict.fromkeys(parts, 0.0)
        self.size, self.lines_per_row = max(map(len, parts.values())), len(parts)

    def conditions(self) -> list[Any]:
        trials = self._first(self.size)
        originals = [t.original and (t.original.texts, t.original.labels) for t in trials]
        labels = [trial.changed.labels for trial in trials]
        return [list(self._parts), originals, labels, self._score_shift]

    def inputs(self, rows: int) -> list[ModelInput]:
        return [model_input(trial.changed.texts) for trial in self._first(rows)]

    def _ask(self, start: int, end: int) -> None:
        for title, trials in self._parts.items():
            started = time.perf_counter()
            self._scorer.ask(trials[start:end])
            self._part_seconds[title] += time.perf_counter() - started

    def figures(self) -> str | None:
        return self._scorer.figures("Challenge")

    def report(self, rows: int, findings: Findings) -> None:
        findings.transformed = Transformed(
            ids=[trial.id for trial in self._first(rows)],
            clean_accuracy=None,
            results=[self._result(title, rows, findings) for title in self._parts],
        )

    def _first(self, rows: int) -> list[Trial]:
        return [trial for trials in self._parts.values() for trial in trials[:rows]]

    def _result(self, title: str, rows: int, findings: Findings) -> TransformResult:
        name, trials = f"challenge:{title.lower()}", self._parts[title][:rows]
        return TransformResult(
            attack=name,
            title=title,
            settings=self._scorer.settings,
            reason=None if trials else "none of its texts differs from the original",
            **self._scorer.scored(name, trials, findings),
            seconds=self._part_seconds[title],
        )
