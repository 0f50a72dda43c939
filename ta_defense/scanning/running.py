"""A scan takes each of its models in turn, with an equal share of the budget that is left."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ta_defense.data.examples import Dataset
from ta_defense.data.unlabelled import Unlabelled
from ta_defense.evaluation.evaluating import Evaluation
from ta_defense.evaluation.samples import Sample, samples_for
from ta_defense.scanning.allowance import Allowance
from ta_defense.scanning.next_steps import Adviser, Asked
from ta_defense.scanning.own_answers import self_labelled
from ta_defense.scanning.report import Report
from ta_defense.scanning.scanner import Scanner
from ta_defense.support.budget import Budget, BudgetSpent
from ta_defense.support.errors import InputError, TaDefenseError
from ta_defense.support.progress import say
from ta_defense.victims.spec import VictimSpec

# Each guard is scored on the other classes' rows again, so a scan takes fewer than `eval` does.
_MOST_OTHER_ROWS = 1000


def scan_all(
    specs: Sequence[VictimSpec],
    data: Dataset | Unlabelled | None,
    evaluation: Evaluation,
    asked: Asked,
    budget: Budget,
) -> Iterator[Report]:
    """Scan each model on `data`, or without it on its run's own."""
    plan = evaluation.plan
    samples = [] if isinstance(data, Unlabelled) else samples_for(specs, data, plan.reading, plan)
    for sample in samples:
        if not sample.dataset.labels:
            name = sample.dataset.name
            raise InputError(f"{name} has scores, and `scan` is for classifiers. Use `eval`.")
    for index, (spec, model) in enumerate(zip(specs, asked.models, strict=True)):
        allowance = Allowance(budget, 1 / (len(specs) - index))
        try:
            if isinstance(data, Unlabelled):
                sample = _self_labelled_sample(spec, data, evaluation, allowance)
            else:
                sample = samples[index]
            scanner = Scanner(spec, _with_fewer_others(sample), evaluation, allowance)
            report = scanner.run()
        except BudgetSpent as spent:
            raise TaDefenseError(
                f"{spent.limit.flag} ran out before the first figure for {spec.name}. Allow more."
            ) from None
        except KeyboardInterrupt:
            say(f"Finished examples are kept in {plan.out}. Run the same command again to go on.")
            raise
        adviser = Adviser(asked, model, sample, scanner.candidates)
        yield replace(report, steps=adviser.steps(report, plan.out))
        del scanner, adviser  # They hold the model, whose memory the next one needs.


def _self_labelled_sample(
    spec: VictimSpec, file: Unlabelled, evaluation: Evaluation, allowance: Allowance
) -> Sample:
    if spec.server:
        say(f"{spec.name} is first asked to label up to {len(file.texts):,} texts.")
    dataset = self_labelled(spec, file, evaluation.plan, evaluation.device, allowance)
    (sample,) = samples_for([spec], dataset, {}, evaluation.plan)
    split = f"{sample.info.split}, labelled by the model itself"
    return replace(
        sample, info=sample.info.model_copy(update={"own_answers": True, "split": split})
    )


def _with_fewer_others(sample: Sample) -> Sample:
    if sample.others is None or sample.info.calibrated_to:
        return sample
    scored = sample.others.scored[:_MOST_OTHER_ROWS]
    return replace(sample, others=replace(sample.others, scored=scored))
