"""A victim is loaded for a challenge, and the challenge's labels are paired with its own."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import torch

from ta_defense.attacks.options import default_score_shift
from ta_defense.data.challenges import Challenge, Labelled, Row
from ta_defense.data.examples import Dataset, Example, ModelInput, model_input
from ta_defense.data.label_matching import two_classes
from ta_defense.data.label_views import NAMELESS_CLASSES
from ta_defense.data.labels import spelling
from ta_defense.data.named import NAMED
from ta_defense.data.seen_rows import SeenRows
from ta_defense.data.splits import shuffled
from ta_defense.evaluation.challenge_labels import Classes, LabelPairing, suited_tasks
from ta_defense.evaluation.checks.challenge import ChallengeCheck
from ta_defense.evaluation.checks.trials import Trial
from ta_defense.evaluation.jobs import PROBES, Job
from ta_defense.evaluation.model_info import describe_model
from ta_defense.inference.run_folder import SEEN_ROWS_FILE
from ta_defense.records.schema import SampleInfo
from ta_defense.schemas.plan import EvalPlan
from ta_defense.support.digests import digest_of
from ta_defense.support.errors import InputError, Refusal, RequestFailed
from ta_defense.transforms.applying import Variant
from ta_defense.victims.base import Victim
from ta_defense.victims.decisions import ScoreShift, Threshold
from ta_defense.victims.one_label import OneLabel
from ta_defense.victims.spec import Loading, VictimSpec

Parts = Mapping[str, list[Row]]


@dataclass
class _ChallengeJob(Job):
    trials: Mapping[str, Sequence[Trial]]

    def first_rows(self, rows: int) -> SampleInfo:
        parts = [trials[:rows] for trials in self.trials.values()]
        ids = [trial.id for trials in parts for trial in trials]
        return self.sample.model_copy(update={"ids": ids, "fingerprint": _fingerprint(parts)})


def _fingerprint(parts: Iterable[Sequence[Trial]]) -> str:
    return digest_of(*([trial.changed.texts for trial in trials] for trials in parts))


def prepare_challenge(
    spec: VictimSpec,
    challenge: Challenge,
    data: Dataset | None,
    plan: EvalPlan,
    device: torch.device,
) -> tuple[Job, ChallengeCheck]:
    """Load the victim for a challenge. `data` is what the challenge was made from, if read."""
    dataset = data.name if data else str(plan.dataset or "").lower()
    if not dataset and spec.run and spec.run.data:
        dataset = spec.run.data.name
    data_labels = (data and data.labels) or (NAMED[dataset].labels if dataset in NAMED else ())
    parts: Parts = challenge.parts
    own = {task: parts[task] for task in parts if task.removesuffix("-mm") == dataset}
    if challenge.by_task and own:
        parts = own
    if not any(parts.values()):
        raise InputError(f"{challenge.name} has no changed texts. Give a challenge that has some.")

    spec, victim = _loaded(spec, parts, data_labels, plan, device)
    title, label_map = challenge.name, plan.label_map or spec.label_map
    if isinstance(victim, OneLabel):
        # Its name keeps one label's results from being ranked with another's.
        title, data_labels = f"{title} ({victim.label})", ()
        label_map = _with_and_without(victim, str(plan.named_label), label_map)
    elif plan.flagged is not None and not plan.asked:
        raise InputError("--flagged picks rows to attack, not a challenge's. Add --attacks.")
    names = LabelPairing(victim.labels, data_labels, label_map)
    try:
        if challenge.by_task and not own:
            parts = suited_tasks(parts, names)
        classes = names.classes_of([row for rows in parts.values() for row in rows])
        with suppress(Refusal, RequestFailed):  # That will be a row's error.
            victim.rows([model_input(rows[0].changed.texts) for rows in parts.values() if rows])
    except InputError as error:
        raise InputError(f"{spec.name} on {challenge.name}: {error}") from error
    if not victim.labels:
        scores = [score for (score,) in classes.values()]
        victim = victim.deciding(ScoreShift(plan.score_shift or default_score_shift(scores)))

    spec = spec.pinned_to(victim)
    trials = {title: _trials(rows, classes, plan) for title, rows in parts.items()}
    made = [trial for each in trials.values() for trial in each]
    model = describe_model(spec, victim)
    model.notes += challenge.notes + names.notes(classes) + _notes_on_seen_rows(spec, made)
    sample = SampleInfo(
        dataset=title,
        task="classification" if victim.labels else "regression",
        split="challenge",
        is_challenge=True,
        fingerprint=_fingerprint(trials.values()),
        subset=None,
        seed=plan.seed,
        ids=[trial.id for trial in made],
    )
    check = ChallengeCheck(trials, victim.decision.score_shift)
    return _ChallengeJob(victim, spec, device, model, sample, trials), check


def _with_and_without(victim: OneLabel, label: str, given: Mapping[str, str]) -> dict[str, str]:
    """Pair the challenge's names for a label and for its absence with the victim's classes."""
    own = {old: new for old, new in given.items() if spelling(new) in map(spelling, victim.labels)}
    names = [*NAMELESS_CLASSES, two_classes(label)]
    return {old: new for pair in names for old, new in zip(pair, victim.labels, strict=True)} | own


def _loaded(
    spec: VictimSpec,
    parts: Parts,
    data_labels: Sequence[str],
    plan: EvalPlan,
    device: torch.device,
) -> tuple[VictimSpec, Victim]:
    """Load the victim. AdvGLUE has single texts and pairs, and a wrapper may take only one kind."""
    rows = [row for each in parts.values() for row in each]
    labels = data_labels or {row.changed.label for row in rows}
    has_classes = len(labels) <= 2 and not any("." in label for label in labels)
    decision = None if plan.threshold is None else Threshold(plan.threshold)
    label = spec.name_for(plan.named_label, plan.label_map)
    loading = Loading(
        (), "fp32", has_classes, decision, label, labels=tuple(data_labels or sorted(labels))
    )
    by_arity: dict[int, list[ModelInput]] = {}
    for row in rows:
        by_arity.setdefault(len(row.changed.texts), []).append(model_input(row.changed.texts))
    *others, last = (
        replace(spec, loading=replace(loading, probes=tuple(probes[:PROBES])))
        for probes in by_arity.values()
    )
    for other in others:
        with suppress(InputError):
            return other, other.load(device)
    return last, last.load(device)


def _trials(rows: Sequence[Row], classes: Classes, plan: EvalPlan) -> list[Trial]:
    def variant(labelled: Labelled) -> Variant:
        return Variant(labelled.texts, classes[labelled.label])

    trials = [
        Trial(index, variant(row.original) if row.original else None, variant(row.changed))
        for index, row in enumerate(rows)
    ]
    return shuffled(trials, plan.seed)[: plan.n]


def _notes_on_seen_rows(spec: VictimSpec, trials: Sequence[Trial]) -> list[str]:
    if not (spec.run and spec.run.stores_seen_rows):
        return []
    rows = [
        Example(t.id, t.changed.texts, 0, t.original.texts if t.original else None) for t in trials
    ]
    count = SeenRows.read(spec.run_folder / SEEN_ROWS_FILE).count_fitted(rows)
    note = f"{count:,} of the {len(rows):,} rows are in its training data"
    if any(row.original for row in rows):
        note += ", or share an original with it"
    return [note] if count else []
