"""This check finds which clean rows of the other classes a victim gives the flagged class."""

import math
from collections.abc import Sequence
from typing import Any

from ta_defense.data.examples import Example, ModelInput
from ta_defense.evaluation.checks.base import Findings
from ta_defense.evaluation.checks.predictions import Answer
from ta_defense.evaluation.checks.scoring import ScoringCheck
from ta_defense.evaluation.jobs import DatasetJob
from ta_defense.evaluation.other_rows import OtherRows
from ta_defense.records.schema import FalsePositives, Unanswered


class FalsePositivesCheck(ScoringCheck):
    """This check keeps pace with the sample: for half of that, it scores half of its own rows."""

    def __init__(self, job: DatasetJob, others: OtherRows) -> None:
        self._flagged, self._rows = job.classes[others.flagged], others.scored
        self.size = len(job.examples)

    def conditions(self) -> list[Any]:
        return ["false positives", self._flagged, [row.id for row in self._rows]]

    def inputs(self, rows: int) -> list[ModelInput]:
        return [row.input for row in self._first(rows)]

    def _ask(self, start: int, end: int) -> None:
        self._scorer.answers.to([row.texts for row in self._first(end)])

    def report(self, rows: int, findings: Findings) -> None:
        scored = self._first(rows)
        answers = self._scorer.answers.to([row.texts for row in scored])
        findings.false_positives = FalsePositives(
            ids=[row.id for row in scored],
            outcomes="".join(map(self._letter, answers)),
            unanswered=Unanswered.among(answer.error for answer in answers),
        )

    def _first(self, rows: int) -> Sequence[Example]:
        return self._rows[: math.ceil(len(self._rows) * rows / self.size)]

    def _letter(self, answer: Answer) -> str:
        if answer.error:
            return "E"
        return "F" if answer.prediction == self._flagged else "-"
