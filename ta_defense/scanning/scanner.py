"""A scanner takes one model, and the same model behind each guard, through the scan's checks."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial

from ta_defense.attacks import attack_title
from ta_defense.attacks.catalog import find_recipe
from ta_defense.attacks.files import names_a_file
from ta_defense.evaluation.checks.attack_steps import forget_attacks
from ta_defense.evaluation.evaluating import Evaluation
from ta_defense.evaluation.expected_cost import announce_requests
from ta_defense.evaluation.jobs import DatasetJob, prepare_job
from ta_defense.evaluation.recording import Recording
from ta_defense.evaluation.samples import Sample
from ta_defense.records.schema import write_record
from ta_defense.scanning.allowance import Allowance
from ta_defense.scanning.candidates import Candidates
from ta_defense.scanning.findings import findings_of
from ta_defense.scanning.marks import Marks
from ta_defense.scanning.own_answers import NOTE
from ta_defense.scanning.remedies import Guards, best_guards, remedy_of, worth_combining
from ta_defense.scanning.report import Overhead, Report, Share, Written
from ta_defense.scanning.turns import Lane, Sheet, take_turns
from ta_defense.scanning.wording import named
from ta_defense.support.budget import BudgetSpent, Limit
from ta_defense.support.progress import hushed, say
from ta_defense.support.text import listed
from ta_defense.transforms.catalog import ALL_TRANSFORMS
from ta_defense.victims.spec import VictimSpec

# Each stage may take this share of what the earlier ones have left. What it does not finish goes on
# in the later ones.
_REWRITES, _GUARDED_REWRITES, _SEARCHES, _AUDITS = 0.15, 0.4, 0.25, 0.5
# The lanes share the allowance by these weights. Those of the unguarded model count double.
_REWRITE_WEIGHT, _SEARCH_WEIGHT, _AUDIT_WEIGHT = 6, 1, 4
_SECONDS_BETWEEN_NEWS = 60
_SECONDS_TO_LOAD = 15
"""About how long a search may take to load its word lists or helper models."""


@dataclass(frozen=True)
class _Subject:
    """A subject is the model with some guards or none. It has a sheet for each check."""

    rewrites: Lane
    searches: list[Lane]
    audits: list[Lane]
    overhead: Overhead | None

    @property
    def lanes(self) -> list[Lane]:
        return [self.rewrites, *self.searches, *self.audits]

    @property
    def sheets(self) -> list[Sheet]:
        return [lane.sheet for lane in (self.rewrites, *self.searches)]


class Scanner:
    """This scans one model with the searches and rewrites of `evaluation`, into its folder."""

    def __init__(
        self, spec: VictimSpec, sample: Sample, evaluation: Evaluation, allowance: Allowance
    ) -> None:
        self._spec, self._sample = spec, sample
        self._evaluation, self._allowance = evaluation, allowance
        self._subjects: dict[Guards, _Subject] = {}
        self._not_loaded: list[Guards] = []
        self._seconds_to_add = 0.0
        self._stack = ExitStack()
        self._last_news = time.monotonic()
        self.candidates: Candidates

    def run(self) -> Report:
        """Scan the model. It raises `BudgetSpent` if the allowance ends before any figure."""
        try:
            self._stack.callback(forget_attacks)
            self._measure()
            written = self._write()
        except BaseException as error:
            with hushed():  # Each recording would name its own journal.
                self._stack.__exit__(type(error), error, error.__traceback__)
            raise
        is_whole = self._is_whole()
        for sheet in self._sheets():
            if sheet.recording:
                sheet.recording.keeps_journal = not is_whole
        self._stack.close()
        if not written[()]:
            raise BudgetSpent(self._allowance.stopped_by)
        return self._report(written)

    def _measure(self) -> None:
        if self._spec.server:
            asked = self._evaluation
            announce_requests(self._spec, asked.plan, asked.attacks, asked.transforms, self._sample)
            say("Each guard may add as many again, and `windows` more.")
        with self._allowance.turn():
            job = self._job(self._spec)
        plain = self._subjects[()] = self._subject(job, None)
        self._stage("clean texts and disguises", [plain.rewrites], _REWRITES)
        self.candidates = Candidates(self._spec, job)
        for name in self.candidates.names:
            self._add((name,))
        subjects = self._subjects.values()
        guarded = [each.rewrites for each in subjects if each is not plain]
        self._stage("the same behind each guard", guarded, _GUARDED_REWRITES)
        by_search = zip(*(each.searches for each in subjects), strict=True)
        self._stage("searches", [lane for lanes in by_search for lane in lanes], _SEARCHES)
        self._stage("audits", [lane for each in subjects for lane in each.lanes], _AUDITS)
        marks = _marks_of(self._write())
        if len(combined := worth_combining(marks.pop(()), marks)) > 1:
            self._add(combined)
            news = f"{listed(combined)} together"
            if subject := self._subjects.get(combined):
                self._stage(news, [subject.rewrites], _GUARDED_REWRITES)
        self._stage("more rows", [lane for each in subjects for lane in each.lanes], 1)

    def _job(self, spec: VictimSpec) -> DatasetJob:
        plan, device = self._evaluation.plan, self._evaluation.device
        job = prepare_job(spec, self._sample, device, plan.precision, plan)
        if job.sample.own_answers:
            job.model.notes.append(NOTE)
        return job

    def _add(self, guards: Guards) -> None:
        started = time.monotonic()
        try:
            with self._allowance.turn():
                # Loading cannot be interrupted, and is of no use with no time left for rows.
                if self._allowance.seconds_left <= 2 * self._seconds_to_add:
                    raise BudgetSpent(Limit.MINUTES)
                overhead = self.candidates.overhead(guards)
                job = self._job(self.candidates.guarded_spec(guards))
        except BudgetSpent:
            self._not_loaded.append(guards)
        else:
            self._subjects[guards] = self._subject(job, overhead)
            self._seconds_to_add = time.monotonic() - started

    def _subject(self, job: DatasetJob, overhead: Overhead | None) -> _Subject:
        evaluation, plain = self._evaluation, self._subjects.get(())

        def sheet(job: DatasetJob, attacks: Sequence[str], transforms: Sequence[str]) -> Sheet:
            part = replace(evaluation, attacks=attacks, transforms=transforms)
            return Sheet(partial(_recording, part, job), len(job.examples), self._stack)

        # The false positives are counted once, beside the rewrites.
        sheets = [sheet(replace(job, others=None), [name], []) for name in evaluation.attacks]
        for name, each in zip(evaluation.attacks, sheets, strict=True):
            if not plain and _loads_resources(name):
                each.seconds_to_open = _SECONDS_TO_LOAD
        subject = _Subject(
            Lane(sheet(job, [], evaluation.transforms), True, _REWRITE_WEIGHT),
            [Lane(each, False, _SEARCH_WEIGHT) for each in sheets],
            [Lane(each, True, _AUDIT_WEIGHT) for each in sheets if evaluation.plan.audit],
            overhead,
        )
        for index, lane in enumerate(subject.lanes):
            if plain:
                lane.leader = plain.lanes[index]
            else:
                lane.weight *= 2
        return subject

    def _stage(self, news: str, lanes: Sequence[Lane], share: float) -> None:
        def tell(seconds_since_news: float = _SECONDS_BETWEEN_NEWS) -> None:
            if time.monotonic() - self._last_news >= seconds_since_news:
                left = timedelta(seconds=round(max(self._allowance.seconds_left, 0)))
                say(f"Scanning {named(self._spec.name)}: {news} (at most {left} left)")
                self._last_news = time.monotonic()

        if self._allowance.left > 0 and any(lane.has_work for lane in lanes):
            tell(0)
            take_turns(lanes, self._allowance, share, tell)
            self._write()

    def _write(self) -> dict[Guards, list[Written]]:
        """Write each record that has grown, and keep as much time aside for doing so again."""
        started = time.monotonic()
        written = {guards: self._records(each) for guards, each in self._subjects.items()}
        self._allowance.keep_aside(time.monotonic() - started)
        return written

    def _records(self, subject: _Subject) -> list[Written]:
        stopped_by = self._allowance.stopped_by
        written = [each for sheet in subject.sheets if (each := sheet.write(stopped_by))]
        for record, path in written[1:]:
            if record.false_positives != (counted := written[0][0].false_positives):
                record.false_positives = counted
                write_record(path, record)
        return written

    def _sheets(self) -> list[Sheet]:
        return [sheet for each in self._subjects.values() for sheet in each.sheets]

    def _is_whole(self) -> bool:
        return not self._not_loaded and all(each.reached() == each.size for each in self._sheets())

    def _report(self, written: dict[Guards, list[Written]]) -> Report:
        guarded = _marks_of(written)
        plain, evaluation = guarded.pop(()), self._evaluation
        remedies = {}
        for guards in [*guarded, *self._not_loaded]:
            remedy = remedy_of(guards, plain, guarded.get(guards) or Marks.of([]))
            subject = self._subjects.get(guards)
            remedies[guards] = replace(remedy, overhead=subject.overhead if subject else None)
        best = best_guards(plain, guarded)
        searches = [attack_title(n) if names_a_file(n) else n for n in evaluation.attacks]
        rewrites = [name for name in evaluation.transforms if name != ALL_TRANSFORMS]
        right, wrongly = (
            Share.marked_in(marked) if len(marked) else None
            for marked in (plain.right, plain.flagged_wrongly)
        )
        return Report(
            records=[each for records in written.values() for each in records],
            flagged=self._sample.info.only_label,
            right=right,
            false_positives=wrongly,
            findings=findings_of(written[()], plain, searches, rewrites),
            remedies=list(remedies.values()),
            left_out=self.candidates.left_out,
            recommended=remedies[best] if best else None,
            stopped_by=None if self._is_whole() else self._allowance.stopped_by,
        )


def _loads_resources(attack: str) -> bool:
    if names_a_file(attack):
        return False
    recipe = find_recipe(attack)
    return recipe.wordnet or recipe.synonym_vectors or recipe.masked_model


def _recording(evaluation: Evaluation, job: DatasetJob) -> Recording:
    return Recording(job, evaluation.checks(job), evaluation.resources, evaluation.plan.out)


def _marks_of(written: dict[Guards, list[Written]]) -> dict[Guards, Marks]:
    return {guards: Marks.of([each for each, _ in records]) for guards, records in written.items()}
