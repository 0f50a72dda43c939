"""A trial scores a victim on a changed text, beside the original that it came from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ta_defense.evaluation.checks.base import Findings
from ta_defense.evaluation.checks.predictions import Answer, Answers
from ta_defense.evaluation.journal import Line
from ta_defense.evaluation.runner import Runner
from ta_defense.records.metrics import score
from ta_defense.records.schema import OUTCOMES, Unanswered
from ta_defense.transforms.applying import Variant
from ta_defense.victims.decisions import Decision


@dataclass(frozen=True)
class Trial:
    """A trial's labels are the victim's own class indices."""

    id: int
    original: Variant | None
    changed: Variant


@dataclass(frozen=True)
class AnsweredTrial:
    trial: Trial
    before: Answer
    """The answer to the original. It is empty if the trial has none."""
    after: Answer

    @property
    def error(self) -> str | None:
        return self.before.error or self.after.error

    def letter(self, decision: Decision) -> str:
        """Return the trial's letter in a record: one of `OUTCOMES`, or `E` for an error."""
        original, changed = self.trial.original, self.trial.changed
        before, after = self.before.prediction, self.after.prediction
        if self.error or after is None:
            return "E"
        if decision.score_shift is None:
            was_right = before in original.labels if original else None
            return OUTCOMES[was_right, after in changed.labels]
        if before is None:
            return OUTCOMES[None, not decision.differs(changed.labels[0], after)]
        return OUTCOMES[True, not decision.differs(before, after)]

    def to_line(self, name: str, decision: Decision) -> Line:
        trial, error = self.trial, self.error
        return {
            "attack": name,
            "id": trial.id,
            "outcome": self.letter(decision),
            "original": trial.original and trial.original.texts,
            "perturbed": trial.changed.texts,
            "label": trial.original and trial.original.labels[0],
            "new_labels": trial.changed.labels,
            "label_name": trial.original and trial.original.label_name,
            "new_label_name": trial.changed.label_name,
            "prediction_before": None if error else self.before.prediction,
            "prediction_after": None if error else self.after.prediction,
            "error": error,
        }


class Scorer:
    """A scorer puts trials to one job's victim, and writes them to the example log."""

    def __init__(self, runner: Runner) -> None:
        self._labels, self._decision = runner.job.victim.labels, runner.job.victim.decision
        self.answers = Answers(runner)
        self._letters: Counter[str] = Counter()

    @property
    def settings(self) -> dict[str, str | float]:
        """The settings of the decision that a record must show."""
        shift = self._decision.score_shift
        return {"score_shift": shift} if shift else {}

    def ask(self, trials: Sequence[Trial]) -> None:
        """Get the answers to some trials, and count them in `figures`."""
        self._letters.update(each.letter(self._decision) for each in self._answered(trials))

    def figures(self, title: str) -> str | None:
        if not (texts := self._letters.total()):
            return None
        right = sum(self._letters[letter] for letter in "HFh")
        return f"{title}: {right / texts:.1%} of {texts:,} changed texts hold"

    def scored(
        self, name: str, trials: Sequence[Trial | None], findings: Findings
    ) -> dict[str, Any]:
        """Return the `outcomes` and scores of a `TransformResult`. None is an unchanged row."""
        decision = self._decision
        answered = self._answered([trial for trial in trials if trial])
        for each in answered:
            findings.keep(self.answers.key, each.to_line(name, decision))
        letters = (each.letter(decision) for each in answered)
        sound = [each for each in answered if not each.error]
        return {
            "outcomes": "".join(next(letters) if trial else "-" for trial in trials),
            "unanswered": Unanswered.among(each.error for each in answered),
            "clean_scores": self.metrics([(each.trial.original, each.before) for each in sound]),
            "attacked_scores": self.metrics([(each.trial.changed, each.after) for each in sound]),
        }

    def metrics(self, rows: Sequence[tuple[Variant | None, Answer]]) -> dict[str, float]:
        """Return the task's usual metrics, or none if there are too few rows or one has no text."""
        labels = self._labels
        guesses, truth = [], []
        for variant, answer in rows:
            if variant is None or answer.prediction is None:
                return {}
            guesses.append(answer.prediction)
            is_right = answer.prediction in variant.labels
            truth.append(answer.prediction if is_right else variant.labels[0])
        if len(rows) < (1 if labels else 2):
            return {}
        return score(guesses, truth, len(labels))

    def _answered(self, trials: Sequence[Trial]) -> list[AnsweredTrial]:
        befores = iter(self.answers.to([t.original.texts for t in trials if t.original]))
        afters = self.answers.to([trial.changed.texts for trial in trials])
        return [
            AnsweredTrial(trial, next(befores) if trial.original else Answer(), after)
            for trial, after in zip(trials, afters, strict=True)
        ]
