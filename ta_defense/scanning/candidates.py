"""The candidates are the guards that could be put in front of a model, fitted as `guard` would."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate, takewhile
from typing import TYPE_CHECKING

import numpy as np

from ta_defense.data.copies import copy_key
from ta_defense.data.examples import Dataset, Example, ModelInput
from ta_defense.data.splits import Partition, partition, shuffled
from ta_defense.evaluation.jobs import DatasetJob
from ta_defense.guards.base import Guard, GuardContext, guarded
from ta_defense.guards.registry import WORKING_ORDER
from ta_defense.guards.spelling import Spelling
from ta_defense.scanning.report import Overhead
from ta_defense.support.errors import InputError
from ta_defense.victims.base import Victim
from ta_defense.victims.fitting_guards import guards_for
from ta_defense.victims.folder_spec import FolderSpec
from ta_defense.victims.guarded import GuardedSpec
from ta_defense.victims.one_label import OneLabel
from ta_defense.victims.outputs import Outputs
from ta_defense.victims.spec import VictimSpec

if TYPE_CHECKING:
    import torch

_FEWEST_ROWS_LEARNED = 50
_MOST_CHARACTERS_LEARNED, _MOST_CHARACTERS_TIMED = 500_000, 10_000
# Above this share of words that `spelling` would change, the texts are not English.
_MOST_CHANGED = 0.35


class Candidates:
    """This knows which guards fit the model of a job, and makes the model with each of them."""

    def __init__(self, spec: VictimSpec, job: DatasetJob) -> None:
        self.spec, self.job = spec, job
        self._guards: dict[tuple[str, ...], tuple[Guard, ...]] = {}
        others = job.others
        self._measured = [*job.rows, *(others.scored + others.calibration if others else ())]
        self.flagged = job.victim.labels[job.classes[others.flagged]] if others else None
        """The model's own name for the flagged class."""
        self._learned_from, self.learns_from_dataset = self._rows_to_learn_from()
        self.left_out = {name: why for name in WORKING_ORDER if (why := self._objection(name))}
        """The reason why each guard that does not fit is not measured."""
        self.names = [name for name in WORKING_ORDER if name not in self.left_out]

    def guarded_spec(self, names: Sequence[str]) -> VictimSpec:
        """Return the spec of the model behind these guards."""
        spec, job = self.spec, self.job
        # A network runs its guards itself. Any other model is loaded, and probed, only once.
        if not isinstance(spec, FolderSpec):
            spec = _LoadedSpec(name=spec.name, path=spec.path, run=spec.run, job=job)
        return GuardedSpec.around(spec, self._fitted(names), "+".join([spec.name, *names]))

    def overhead(self, names: Sequence[str]) -> Overhead:
        """Time the guards alone on honest rows, and count the texts that they pass to the model."""
        victim, passed = self.job.victim, []

        def count(inputs: Sequence[ModelInput]) -> np.ndarray:
            passed.append(len(inputs))
            return np.zeros((len(inputs), len(victim.labels)))

        guards = [guard for guard in self._fitted(names) if guard.name in names]
        classify = guarded(guards, count, GuardContext(victim.tokenizer, labels=victim.labels))
        inputs = [row.input for row in _within(self._measured, _MOST_CHARACTERS_TIMED)]
        classify(inputs)  # This fills the guards' tables of words, as a day's texts would.
        for guard in guards:
            if isinstance(guard, Spelling):
                guard.speller.forget_texts()  # A day's texts would be new ones.
        started = time.process_time()
        classify(inputs)
        return Overhead((time.process_time() - started) / len(inputs), passed[-1] / len(inputs))

    def _fitted(self, names: Sequence[str]) -> tuple[Guard, ...]:
        if (key := tuple(names)) not in self._guards:
            texts = [row.input for row in self._learned_from or ()]
            self._guards[key] = guards_for(self.spec, names, flagged=self.flagged, texts=texts)
        return self._guards[key]

    def _objection(self, name: str) -> str | None:
        if name in (each.name for each in self.spec.stored_guards()):
            return "already part of the model"
        gives_labels = self.job.victim.traits.outputs == Outputs.LABELS
        if name == "windows" and gives_labels and self.flagged is None:
            return "the model gives no scores, so it needs --flagged to choose among the pieces"
        if name != Spelling.name:
            return None
        if self._learned_from is None:
            return "it would learn from the run's own data, which has gone or changed"
        if (share := self._share_respelled()) > _MOST_CHANGED:
            return f"it is made for English, and would change {share:.0%} of these texts' words"
        return None

    def _share_respelled(self) -> float:
        (guard,) = (each for each in self._fitted([Spelling.name]) if isinstance(each, Spelling))
        rows = _within(self._measured, _MOST_CHARACTERS_TIMED)
        return guard.speller.share_changed(text for row in rows for text in row.texts)

    def _rows_to_learn_from(self) -> tuple[list[Example] | None, bool]:
        """Return the rows that `spelling` learns from, and whether `guard` needs --dataset for it.

        With no --dataset, `guard` learns from a run's own data, or else from nothing.
        """
        run, job, own_rows = self.spec.run, self.job, None
        if run and run.data:
            with suppress(InputError):
                own_rows = self._unmeasured(run.load_dataset(), run.data.partition)
        if own_rows is not None:
            return own_rows, False
        if not job.sample.own_answers:
            with suppress(InputError):  # It has no rows to train on.
                rows = self._unmeasured(job.dataset, jobs := partition(job.dataset))
                if len(rows) >= _FEWEST_ROWS_LEARNED and self._leaves_rows_to_calibrate(jobs):
                    return rows, True
        return (None if run and run.data else []), False

    def _leaves_rows_to_calibrate(self, jobs: Partition) -> bool:
        """Say whether a run that learned from the data could be scanned on the rest of it."""
        if not (rate := self.job.sample.calibrated_to) or not self.job.others:
            return True
        rows = jobs.rows(self.job.dataset, "validation")[1]
        return sum(row.label != self.job.others.flagged for row in rows) * rate >= 1

    def _unmeasured(self, dataset: Dataset, jobs: Partition) -> list[Example]:
        measured = {copy_key(row.texts) for row in self._measured}
        rows = _within(jobs.rows(dataset, "train")[1], _MOST_CHARACTERS_LEARNED)
        return [row for row in rows if copy_key(row.texts) not in measured]


def _within(rows: Sequence[Example], characters: int) -> list[Example]:
    """Draw rows until they hold this many characters."""
    drawn = shuffled(rows, 0)
    before = accumulate((len("".join(row.texts)) for row in drawn), initial=0)
    return drawn[: len(list(takewhile(lambda total: total < characters, before)))]


@dataclass(frozen=True, kw_only=True)
class _LoadedSpec(VictimSpec):
    """This gives the victim that a job has loaded."""

    job: DatasetJob = field(compare=False)

    def create(self, device: "torch.device") -> Victim:
        victim = self.job.victim
        return victim.whole if isinstance(victim, OneLabel) else victim

    def code(self) -> bytes:
        return self.job.spec.code()

    def files_digest(self, victim: Victim) -> str:
        return self.job.identity.files
