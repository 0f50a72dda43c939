"""An evaluation follows its plan from the victims to their records."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest

import torch

from ta_defense.data.challenges import Challenge
from ta_defense.data.examples import Dataset
from ta_defense.evaluation.challenge_jobs import prepare_challenge
from ta_defense.evaluation.checks.attack import AttackCheck
from ta_defense.evaluation.checks.base import Check
from ta_defense.evaluation.checks.false_positives import FalsePositivesCheck
from ta_defense.evaluation.checks.transforms import TransformsCheck
from ta_defense.evaluation.expected_cost import announce_requests
from ta_defense.evaluation.jobs import DatasetJob, prepare_job
from ta_defense.evaluation.recording import Recording
from ta_defense.evaluation.replaying import replay
from ta_defense.evaluation.samples import Sample
from ta_defense.evaluation.together import Written, record_together
from ta_defense.schemas.plan import EvalPlan
from ta_defense.search.attack_setup import AttackSetup
from ta_defense.support.budget import Budget, BudgetSpent, spending
from ta_defense.support.errors import TaDefenseError
from ta_defense.support.progress import say
from ta_defense.transforms.source import Helpers
from ta_defense.victims.spec import VictimSpec
from ta_defense.workers.pool import Pool, opened_pool


@dataclass(frozen=True)
class Evaluation:
    """An evaluation is a plan whose names have been looked up."""

    plan: EvalPlan
    attacks: Sequence[str]
    transforms: Sequence[str]
    resources: str
    device: torch.device

    def run(
        self,
        specs: Sequence[VictimSpec],
        samples: Sequence[Sample],
        challenges: Sequence[Challenge],
        data: Dataset | None,
        budget: Budget,
    ) -> Written:
        """Write a record for each victim on its sample, if any, and on each challenge."""
        plan, sampled = self.plan, list(zip(specs, samples, strict=False))
        for spec, drawn in zip_longest(specs, samples):
            announce_requests(spec, plan, self.attacks, self.transforms, drawn, challenges)
        judges: list[VictimSpec] = []
        on_challenges = [
            partial(self._on_challenge, spec, challenge, data)
            for challenge in challenges
            for spec in specs
        ]
        makers = on_challenges + [partial(self._on_sample, *each, judges) for each in sampled]
        if not budget.is_limited:
            # A model that does not suit its data must not come to light after hours on the others.
            for spec, sample in sampled[1:]:
                self.checks(prepare_job(spec, sample, self.device, "packed", plan))
        with opened_pool(plan.workers, plan.ray, self.device, plan.device == "cpu") as pool:
            if pool and plan.max_queries:
                budget = replace(budget, meter=pool.shared_meter(plan.max_queries))
            # With no budget to share, each victim is loaded once, and has the memory to itself.
            groups = [makers] if budget.is_limited else [[each] for each in makers]
            written = [each for group in groups for each in _recorded(group, budget, pool)]
            on_samples = written[len(on_challenges) :]
            if self.attacks and plan.audit and len(on_samples) > 1:
                self._replay(on_samples, judges, budget)
        return on_samples + written[: len(on_challenges)]

    @property
    def _for_verdicts(self) -> str:
        return "fp32" if self.plan.precision == "fp32" else "packed"

    def _on_challenge(
        self, spec: VictimSpec, challenge: Challenge, data: Dataset | None
    ) -> Recording:
        job, check = prepare_challenge(spec, challenge, data, self.plan, self.device)
        return Recording(job, [check], self.resources, self.plan.out)

    def _on_sample(self, spec: VictimSpec, sample: Sample, judges: list[VictimSpec]) -> Recording:
        """Load the victim for its sample, and add to `judges` how to load it for the replay."""
        precision = self.plan.precision if self.attacks else self._for_verdicts
        job = prepare_job(spec, sample, self.device, precision, self.plan)
        loading = replace(job.spec.loading, precision=self._for_verdicts)
        judges.append(replace(spec, loading=loading))
        return Recording(job, self.checks(job), self.resources, self.plan.out)

    def _replay(self, written: Written, judges: Sequence[VictimSpec], budget: Budget) -> None:
        if any(record.stopped for record, _ in written):
            return
        try:
            with spending(budget):
                replay(written, lambda index: judges[index].load(self.device))
        except BudgetSpent as spent:
            say(f"{spent.limit.flag} ran out in the replay. The same command goes on from there.")

    def checks(self, job: DatasetJob) -> list[Check]:
        """Make the checks that the plan asks for on a job."""
        plan = self.plan
        checks: list[Check] = []
        for name in self.attacks:
            setup = AttackSetup.of(
                name,
                self.resources,
                self.device,
                perturb=plan.perturb if len(job.examples[0].texts) == 2 else None,
                query_budget=plan.query_budget,
                max_words_changed=plan.max_words_changed,
                rough_checks=plan.precision == "auto",
                protect=tuple(plan.protect),
                max_edits=plan.max_edits,
            )
            checks.append(AttackCheck(job, setup, plan.audit))
        if self.transforms:
            helpers = Helpers(self.resources, str(self.device), tuple(plan.translators))
            checks.append(TransformsCheck(job, self.transforms, helpers, plan.protect))
        if job.others and job.others.scored:
            checks.append(FalsePositivesCheck(job, job.others))
        return checks


def _recorded(
    makers: Sequence[Callable[[], Recording]], budget: Budget, pool: Pool | None
) -> Written:
    try:
        return record_together(makers, budget, pool)
    except BudgetSpent as spent:
        raise TaDefenseError(
            f"{spent.limit.flag} ran out before the first row was finished, so there are no "
            "figures. Allow more, or ask for fewer models or attacks."
        ) from None
