"""Where a file has no labels, the model's own answers stand in for them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import torch

from ta_defense.data.examples import Dataset, Example, sides_of
from ta_defense.data.label_matching import flagged_class
from ta_defense.data.split_names import LONE_SPLIT
from ta_defense.data.splits import shuffled
from ta_defense.data.unlabelled import Unlabelled
from ta_defense.evaluation.checks.predictions import PredictionStep
from ta_defense.evaluation.jobs import PROBES
from ta_defense.scanning.allowance import Allowance
from ta_defense.schemas.plan import EvalPlan
from ta_defense.support.budget import BudgetSpent
from ta_defense.support.errors import InputError
from ta_defense.victims.base import Victim
from ta_defense.victims.decisions import Threshold
from ta_defense.victims.spec import Loading, VictimSpec

NOTE = "the data has no labels, so its own answers stand in for them, and no figure is an accuracy"

_SHARE = 0.25
"""The most of the allowance that labelling may take."""
# Each batch doubles the rows, so that a slow model's next scan is likely to label the same ones.
_FIRST_BATCH = 16


def self_labelled(
    spec: VictimSpec, file: Unlabelled, plan: EvalPlan, device: torch.device, allowance: Allowance
) -> Dataset:
    """Have the model label the file's rows, in a random order, until there are enough to attack."""
    rows = shuffled([Example(i, sides_of(t), 0) for i, t in enumerate(file.texts)], plan.seed)
    rows = [row for row in rows if any(map(str.strip, row.texts))]
    loading = Loading(
        probes=tuple(row.input for row in rows[:PROBES]),
        has_classes=True,
        decision=None if plan.threshold is None else Threshold(plan.threshold),
        label=plan.flagged,
    )
    with allowance.turn():
        victim = replace(spec, loading=loading).load(device)
    if not victim.labels:
        raise InputError(f"{spec.name} gives a score, and `scan` is for classifiers. Use `eval`.")
    flagged = flagged_class(plan.flagged, victim.labels)
    labelled: list[Example] = []
    with suppress(BudgetSpent), allowance.turn(_SHARE):
        for batch in _batches(rows):
            labelled += _answered(batch, victim, plan.seed, device)
            if sum(flagged in (None, row.label) for row in labelled) >= (plan.n or len(rows)):
                break
    if not labelled and allowance.left < 1 - _SHARE / 2:
        raise BudgetSpent(allowance.stopped_by)
    if not any(flagged in (None, row.label) for row in labelled):
        answer = "gave an answer for" if flagged is None else f"gave {victim.labels[flagged]} to"
        raise InputError(
            f"{spec.name} {answer} none of the {len(labelled) or len(rows):,} rows of "
            f"{file.path.name} that it was asked about, so there is nothing to attack. "
            "Give texts that it should flag."
        )
    return Dataset(
        name=file.path.name,
        source=str(file.path.resolve()),
        task="classification",
        text_columns=("text", "text2")[: len(rows[0].texts)],
        label_column="",
        labels=tuple(victim.labels),
        splits={LONE_SPLIT: sorted(labelled, key=lambda row: row.id)},
        dropped={},
    )


def _batches(rows: Sequence[Example]) -> Iterator[Sequence[Example]]:
    start, end = 0, _FIRST_BATCH
    while start < len(rows):
        yield rows[start:end]
        start, end = end, 2 * end


def _answered(
    rows: Sequence[Example], victim: Victim, seed: int, device: torch.device
) -> list[Example]:
    answers = dict(PredictionStep(seed).run([row.texts for row in rows], lambda: victim, device))
    given = ((row, answers[row.texts].prediction) for row in rows)
    return [replace(row, label=label) for row, label in given if label is not None]
