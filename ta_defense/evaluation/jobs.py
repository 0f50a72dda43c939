"""A job is one loaded victim with the rows to check it on, which are known to suit it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NoReturn

import numpy as np
import torch

from ta_defense.attacks.options import default_score_shift
from ta_defense.data.examples import Dataset, Example, ModelInput
from ta_defense.data.label_matching import match_labels, relabelled, two_classes
from ta_defense.data.label_order import check_label_order
from ta_defense.data.labels import spelling
from ta_defense.evaluation.calibration import calibrate, require_scores
from ta_defense.evaluation.model_info import describe_model
from ta_defense.evaluation.other_rows import OtherRows
from ta_defense.evaluation.references import reference_rows
from ta_defense.evaluation.samples import Sample
from ta_defense.records.schema import Calibration, ModelInfo, SampleInfo, StoredIdentity
from ta_defense.schemas.plan import Measurement
from ta_defense.speed.seeding import seeded
from ta_defense.support.errors import InputError, Refusal, RequestFailed, unknown
from ta_defense.transforms.tasks import TransformTask, task_of
from ta_defense.victims.base import Victim
from ta_defense.victims.decisions import ScoreShift, Threshold
from ta_defense.victims.one_label import OneLabel
from ta_defense.victims.spec import Loading, VictimSpec

PROBES = 32
"""How many rows a user's model is tried on before any check."""


class _Unloaded(Victim):
    """This keeps what a record says of a victim, while another has the memory."""

    def __init__(self, victim: Victim) -> None:
        self.labels, self.traits, self.decision = victim.labels, victim.traits, victim.decision
        self.precision, self.tokenizer = victim.precision, victim.tokenizer

    def scores(self, texts: Sequence[ModelInput]) -> NoReturn:
        raise AssertionError("A job's victim is loaded before its turn.")


@dataclass
class Job:
    """Each job gets one record."""

    victim: Victim
    spec: VictimSpec
    """It loads this very victim again in a worker."""
    device: torch.device
    model: ModelInfo
    sample: SampleInfo

    @property
    def identity(self) -> StoredIdentity:
        assert self.model.identity
        return self.model.identity

    @property
    def is_loaded(self) -> bool:
        return not isinstance(self.victim, _Unloaded)

    def unload(self) -> None:
        self.victim = _Unloaded(self.victim)

    def load(self) -> None:
        self.victim = self.spec.load(self.device)

    def first_rows(self, rows: int) -> SampleInfo:
        """Describe the sample that `-n` would give for this many rows."""
        ids, classes = self.sample.ids[:rows], self.sample.classes[:rows]
        return self.sample.model_copy(update={"ids": ids, "classes": classes})


@dataclass
class DatasetJob(Job):
    """This job's rows are a sample of a dataset."""

    examples: Sequence[Example]
    """The rows for attacks, labelled with the victim's own class indices."""
    rows: Sequence[Example]
    """The rows for transforms, labelled with the data's class indices."""
    classes: Sequence[int]
    """The victim's index for each of the data's classes."""
    task: TransformTask
    others: OtherRows | None
    """The rows of the other classes, where one is attacked alone."""
    dataset: Dataset

    @cached_property
    def references(self) -> Sequence[Example]:
        """Rows under the victim's class indices, to which the audit fits its stand-in model."""
        return reference_rows(self.dataset, self.classes)


def prepare_job(
    spec: VictimSpec, sample: Sample, device: torch.device, precision: str, plan: Measurement
) -> DatasetJob:
    """Load the victim, and pair its labels with the sample's."""
    labels = sample.dataset.labels
    loading = Loading(
        probes=tuple(row.input for row in [sample.examples[0], *sample.probe_rows[:PROBES]]),
        precision=precision,
        has_classes=0 < len(labels) <= 2,
        decision=None if plan.threshold is None else Threshold(plan.threshold),
        labels=tuple(labels),
        label=spec.name_for(sample.info.only_label, plan.label_map),
    )
    spec = replace(spec, loading=loading)
    victim = spec.load(device)
    if sample.named_by_flag and [*map(spelling, victim.labels[1:])] != [spelling(loading.label)]:
        raise unknown("label", str(plan.named_label), ["0", "1"])
    if isinstance(victim, OneLabel):
        label_map: Mapping[str, str] | None = _with_and_without(spec, victim, labels, plan)
    else:
        label_map = _label_map_for(spec, labels, victim.labels, plan.label_map)
    examples = _in_victims_classes(spec.name, victim, sample, label_map)
    if not victim.labels:
        victim = victim.deciding(ScoreShift(plan.score_shift or _usual_shift(sample.dataset)))
    classes = match_labels(labels, victim.labels, label_map)
    others = sample.others and _apart_for_the_victim(sample.others, classes)
    calibration = None
    if others and (rate := plan.false_positive_rate):
        try:
            victim, calibration = _calibrated(victim, sample, others, classes[others.flagged], rate)
        except InputError as error:
            raise InputError(f"{spec.name}: {error}") from error

    spec = spec.pinned_to(victim)
    model = describe_model(spec, victim)
    model.calibration = calibration
    model.only_predicts = _only_prediction(victim, sample.probe_rows)
    if note := sample.training_rows.note_on(spec.name, sample.examples):
        model.notes.append(note)
    paired = [victim.labels[index] for index in classes]
    names = list(map(spelling, paired))
    is_by_name = names == list(map(spelling, labels)) or (
        names and labels == two_classes(names[-1])
    )
    if not label_map and not is_by_name:
        pairs = ", ".join(map("=".join, list(zip(labels, paired, strict=True))[:5]))
        model.notes.append(f"labels were paired by position ({pairs}); --label-map changes that")
    task = task_of(sample.dataset, paired)
    return DatasetJob(
        victim,
        spec,
        device,
        model,
        sample.info,
        examples,
        sample.rows,
        classes,
        task,
        others,
        sample.dataset,
    )


def _apart_for_the_victim(others: OtherRows, classes: Sequence[int]) -> OtherRows:
    """Drop the rows that a label map gives the flagged class, since flagging them is right."""

    def apart(rows: Sequence[Example]) -> list[Example]:
        return [row for row in rows if classes[int(row.label)] != classes[others.flagged]]

    return replace(others, scored=apart(others.scored), calibration=apart(others.calibration))


def _calibrated(
    victim: Victim, sample: Sample, others: OtherRows, flagged: int, rate: float
) -> tuple[Victim, Calibration]:
    require_scores(victim, sample.probe_rows)
    decision, calibration = calibrate(victim, flagged, others.calibration, rate, others.source)
    return victim.deciding(decision), calibration


def _in_victims_classes(
    name: str, victim: Victim, sample: Sample, label_map: Mapping[str, str] | None
) -> list[Example]:
    """Return the sample's examples under the victim's class indices, if the two suit each other."""
    labels = sample.dataset.labels
    if labels and not victim.labels and not victim.traits.transparent:
        raise InputError(
            f"{name} gives one number for a text, and {sample.info.dataset} has classes. "
            "Make it give one for each, such as [1 - p, p]. For scores, add --task regression."
        )

    def decided_scores(texts: Sequence[ModelInput]) -> np.ndarray:
        return victim.decision.adjusted(victim.rows(texts), victim.traits.outputs)

    try:
        with suppress(Refusal, RequestFailed):  # That will be this row's error.
            victim.rows([sample.examples[0].input])
        examples = relabelled(sample.examples, labels, victim.labels, label_map)
        if labels and not label_map:
            with seeded(0):
                check_label_order(
                    sample.probe_rows, labels, victim.labels, decided_scores, victim.labels_by_place
                )
    except InputError as error:
        raise InputError(f"{name} on {sample.info.dataset}: {error}") from error
    return examples


def _usual_shift(dataset: Dataset) -> float:
    return default_score_shift([row.label for rows in dataset.splits.values() for row in rows])


def _only_prediction(victim: Victim, rows: Sequence[Example]) -> str | None:
    """Return the class that a model gives to all of `rows`, though they are of several."""
    if not victim.labels or len({row.label for row in rows}) < 2:
        return None
    given = set()
    with seeded(0):
        for row in rows:
            with suppress(Exception):  # That will be the example's error, when its turn comes.
                given.add(victim.prediction(row.input))
            if len(given) > 1:
                return None
    return victim.labels[int(given.pop())] if given else None


def _with_and_without(
    spec: VictimSpec, victim: OneLabel, data_labels: Sequence[str], plan: Measurement
) -> dict[str, str]:
    """Pair the attacked label with the classes that stand for it, and the rest with its absence."""
    attacked, (absent, present) = spelling(spec.loading.label), victim.labels
    return {
        label: present if spelling(spec.name_for(label, plan.label_map)) == attacked else absent
        for label in data_labels
    }


def _label_map_for(
    spec: VictimSpec,
    data_labels: Sequence[str],
    model_labels: Sequence[str],
    given: Mapping[str, str] | None,
) -> Mapping[str, str] | None:
    """Choose the given map, unless it is meant for another model, or else a run's own."""
    ours, theirs = set(map(spelling, data_labels)), set(map(spelling, model_labels))
    if given:
        meant_for_another = ours <= theirs and theirs.isdisjoint(map(spelling, given.values()))
        by_index = any(spelling(label).isdecimal() for label in given.values())
        return None if meant_for_another and not by_index else given
    return {label: name for label, name in spec.label_map.items() if spelling(label) in ours}
