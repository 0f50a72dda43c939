"""This check scores a victim on its sample's clean rows, and on each transform of them."""

import hashlib
import json
import time
from collections.abc import Sequence
from functools import cached_property
from statistics import fmean
from typing import Any

from ta_defense.data.examples import Example, ModelInput
from ta_defense.evaluation.checks.base import Findings
from ta_defense.evaluation.checks.rewrites import RewriteStep
from ta_defense.evaluation.checks.scoring import ScoringCheck
from ta_defense.evaluation.checks.trials import Trial
from ta_defense.evaluation.jobs import DatasetJob
from ta_defense.records.schema import OUTCOMES, Transformed, TransformResult, Unanswered
from ta_defense.resources.profiles import MASKED_MODEL, SYNONYM_VECTORS
from ta_defense.support.progress import say
from ta_defense.support.protected import protect_setting
from ta_defense.transforms.applying import Variant
from ta_defense.transforms.catalog import ALL_TRANSFORMS, TRANSFORMS, transforms_for
from ta_defense.transforms.source import Helpers
from ta_defense.transforms.tasks import TransformTask, meaning_of
from ta_defense.transforms.transform import Helper
from ta_defense.transforms.translation import published_name, why_untranslatable


class TransformsCheck(ScoringCheck):
    """`textflint` among the `names` stands for all the transforms that suit the task."""

    def __init__(
        self, job: DatasetJob, names: Sequence[str], helpers: Helpers, protect: Sequence[str] = ()
    ) -> None:
        self._job, self._helpers = job, helpers
        self._protect = tuple(sorted(set(protect)))
        chosen = []
        for name in names:
            if name == ALL_TRANSFORMS:
                chosen += transforms_for(job.task)
            else:
                TRANSFORMS[name].require_suited(job.task, job.sample.dataset)
                chosen.append(name)
        self._names = list(dict.fromkeys(chosen))
        self._transform_seconds = dict.fromkeys(self._names, 0.0)
        self.size, self.lines_per_row = len(job.rows), len(self._names)

    def conditions(self) -> list[Any]:
        job = self._job
        shift = job.victim.decision.score_shift
        conditions = [self._names, self._helpers.translators, len(job.rows), job.classes, shift]
        return [*conditions, *self._protect]

    def inputs(self, rows: int) -> list[ModelInput]:
        return [row.input for row in self._job.rows[:rows]]

    def _ask(self, start: int, end: int) -> None:
        rows = self._job.rows[start:end]
        self._scorer.answers.to([row.texts for row in rows])
        for name in (name for name in self._names if not self._objections[name]):
            started = time.perf_counter()
            trials = self._trials(rows, self._step(name).variants(self._runner, rows))
            self._scorer.ask([trial for trial in trials if trial])
            self._transform_seconds[name] += time.perf_counter() - started

    def figures(self) -> str | None:
        return self._scorer.figures("Transforms")

    def report(self, rows: int, findings: Findings) -> None:
        job, scorer, first = self._job, self._scorer, self._job.rows[:rows]
        answers = scorer.answers.to([row.texts for row in first])
        clean = list(zip(map(self._original, first), answers, strict=True))
        right = [answer.prediction in row.labels for row, answer in clean if job.classes]
        findings.transformed = Transformed(
            ids=[row.id for row in first],
            clean_accuracy=fmean(right) if right else None,
            clean_scores=scorer.metrics([(row, each) for row, each in clean if not each.error]),
            clean_outcomes="".join(OUTCOMES[None, each] for each in right),
            unanswered=Unanswered.among(answer.error for answer in answers),
            results=[self._result(name, first, findings) for name in self._names],
        )

    @cached_property
    def _objections(self) -> dict[str, str | None]:
        """For each transform, why it cannot run."""
        return {
            name: why_untranslatable(self._helpers)
            if TRANSFORMS[name].helper is Helper.TRANSLATORS
            else TRANSFORMS[name].objection(self._job.task)
            for name in self._names
        }

    def _step(self, name: str) -> RewriteStep:
        job = self._job
        return RewriteStep(name, job.task, job.sample.seed, self._helpers, self._protect)

    def _trials(
        self, rows: Sequence[Example], variants: Sequence[Variant | None]
    ) -> list[Trial | None]:
        return [
            Trial(row.id, self._original(row), self._in_model_classes(variant)) if variant else None
            for row, variant in zip(rows, variants, strict=True)
        ]

    def _result(self, name: str, rows: Sequence[Example], findings: Findings) -> TransformResult:
        job, helpers, scorer, transform = self._job, self._helpers, self._scorer, TRANSFORMS[name]
        if reason := self._objections[name]:
            return TransformResult(
                attack=name, title=transform.title, group=transform.group, reason=reason
            )

        variants = self._step(name).made_before(self._runner, rows)
        trials = self._trials(rows, variants)
        settings = self._helper_used(name) | scorer.settings
        if self._protect:
            settings["protect"] = protect_setting(self._protect)
        result = TransformResult(
            attack=name,
            title=transform.title,
            group=transform.group,
            # The digest keeps apart, on a leaderboard, models that did not see the same texts.
            settings=settings | {"texts": _digest(variants)},
            substitute=transform.helper is Helper.SYNONYMS and helpers.resources == "portable",
            reason=None if any(trials) else "it found nothing to change in these rows",
            **scorer.scored(name, trials, findings),
            seconds=self._transform_seconds[name],
        )
        changes = sum(map(bool, trials))
        say(f"{transform.title} on {job.model.name}: {changes:,} changed ({result.seconds:.0f} s)")
        return result

    def _helper_used(self, name: str) -> dict[str, str | float]:
        used = {
            Helper.SYNONYMS: SYNONYM_VECTORS[self._helpers.resources],
            Helper.MASKED_MODEL: MASKED_MODEL,
            Helper.TRANSLATORS: ", ".join(map(published_name, self._helpers.translators)),
        }
        helper = TRANSFORMS[name].helper
        return {helper: used[helper]} if helper else {}

    def _original(self, row: Example) -> Variant:
        return self._in_model_classes(Variant(row.texts, (row.label,)))

    def _in_model_classes(self, variant: Variant) -> Variant:
        job = self._job
        if not job.classes:
            return Variant(variant.texts, variant.labels)
        name = job.sample.labels[int(variant.labels[0])] if len(variant.labels) == 1 else None
        labels: tuple[int | float, ...] = tuple(job.classes[int(each)] for each in variant.labels)
        has_more_classes = len(job.victim.labels) > len(job.classes)
        if variant.meaning and job.task.kind == "inference" and has_more_classes:
            # Data of two classes has no contradiction, but this model may.
            models_own = TransformTask("inference", tuple(map(meaning_of, job.victim.labels)))
            labels = models_own.classes(variant.meaning) or labels
        return Variant(variant.texts, labels, label_name=name)


def _digest(variants: Sequence[Variant | None]) -> str:
    digest = hashlib.sha256()
    for variant in variants:
        digest.update(json.dumps(variant and [variant.texts, variant.labels]).encode())
    return digest.hexdigest()[:16]
