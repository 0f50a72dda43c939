"""This check runs one attack and its audit, going on from whatever earlier logs hold."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np

from ta_defense.attacks import attack_title
from ta_defense.data.examples import Example, ModelInput, model_input
from ta_defense.evaluation.checks.attack_steps import AttackStep, AuditStep, final_outputs
from ta_defense.evaluation.checks.attacked_rows import AttackedRow, RowAudit
from ta_defense.evaluation.checks.base import Check, Findings
from ta_defense.evaluation.checks.certificate import certified_examples, false_certificate
from ta_defense.evaluation.jobs import DatasetJob
from ta_defense.evaluation.rounds import FIRST_ROUND
from ta_defense.evaluation.runner import Runner, Task
from ta_defense.records.metrics import score
from ta_defense.records.schema import AttackResult, Audit, Unanswered, verdict_letter
from ta_defense.records.statistics import wilson
from ta_defense.search.attack_setup import AttackSetup
from ta_defense.search.outcomes import Outcome
from ta_defense.search.stages.base import AUDIT_SETTINGS, AUDIT_VERSION
from ta_defense.support.errors import Refusal, RequestFailed
from ta_defense.support.progress import say
from ta_defense.victims.base import Victim

Rows = dict[Example, AttackedRow]
"""The key is the whole example, so a row whose text or label has changed is attacked again."""

_BREAKS_ASKED_AGAIN = 8


class AttackCheck(Check):
    def __init__(self, job: DatasetJob, setup: AttackSetup, audit: bool) -> None:
        self._job, self._setup, self._audit = job, setup, audit
        self._is_substitute = setup.check(job.victim)
        self._settings = setup.settings(job.victim.decision)
        self._title = f"{attack_title(setup.name)} on {job.model.name}"
        self._attack_step = AttackStep(setup, job.sample.seed)
        self._certified = certified_examples(job.victim, setup, job.examples)
        self._rows: Rows = {}
        self.size = len(job.examples)

    def conditions(self) -> list[Any]:
        labels = [example.label for example in self._job.examples]
        audit = [AUDIT_VERSION, AUDIT_SETTINGS] if self._audit else None
        return [self._setup.name, self._settings, labels, audit]

    def inputs(self, rows: int) -> list[ModelInput]:
        return [example.input for example in self._job.examples[:rows]]

    def start(self, runner: Runner) -> None:
        setup = self._setup
        self._key = runner.key(setup.name, self._settings, setup.resources, self._job.sample.seed)
        for row in self._reusable(runner, self._key).values():
            # A reused row may bring an audit that is stale, or that was not asked for.
            self._take(row if self._audit and row.is_audited else replace(row, audit=None))
        if self._rows:
            say(f"{self._title}: {len(self._rows):,} of {self.size:,} examples are already done")

    def attacks(self, rows: int) -> list[Task[Any, Any]]:
        left = [example for example in self._job.examples[:rows] if example not in self._rows]
        return [Task(self._attack_step, left, self._key, self._take, self._setup.has_helpers)]

    def audits(self, rows: int) -> list[Task[Any, Any]]:
        if not (left := list(filter(self._awaits_audit, self._attacked()[:rows]))):
            return []
        step = AuditStep(self._setup, self._job.sample.seed, self._job.references)
        return [Task(step, left, self._key, self._take, self._setup.has_helpers)]

    def reached(self, audited: bool = True) -> int:
        return len(self._finished() if audited else self._attacked())

    def resumes_from(self, last_round: int) -> int:
        return self.reached()

    def seconds_left(self) -> float:
        rows, finished = self._rows.values(), self._finished()
        attacking = sum(row.seconds for row in rows) / max(1, len(rows))
        auditing = sum(row.audit.seconds for row in finished if row.audit) / max(1, len(finished))
        return attacking * (self.size - len(rows)) + auditing * (self.size - len(finished))

    def figures(self) -> str | None:
        # Only first rows count, since the rows that end out of turn are the quick ones.
        attacked, finished = self._attacked(), self._finished()
        fewest = min(FIRST_ROUND, self.size)
        if len(attacked) < fewest:
            return None
        plain = _holding(attacked, lambda row: row.survived_a_try)
        line = f"{attack_title(self._setup.name)}: {plain} hold"
        if self._audit and len(finished) >= fewest:
            line += f", and after the audit {_holding(finished, lambda r: r.audit_letter in 'SP')}"
        return line

    def report(self, rows: int, findings: Findings) -> None:
        first = self._attacked()[:rows]
        for row in first:
            findings.keep(self._key, row.to_line())
        findings.attacks.append(self._result(first))
        tried = [row for row in first if not row.outcome.untried]
        seconds = sum(row.seconds for row in tried)
        _report(self._title, {row.example: row.outcome for row in tried}, seconds)
        if untried := len(first) - len(tried):
            say(f"  It proposes no change to {untried:,} more.")
        if self._audit:
            audits = {row.example: row.audit for row in first if row.audit}
            seconds = sum(audit.seconds for audit in audits.values())
            _report(f"Auditing {self._title}", audits, seconds)
            if proved := sum(audit.verdict == "certified" for audit in audits.values()):
                say(f"  {proved:,} of them are certified, and needed no search.")

    def _take(self, row: AttackedRow) -> None:
        if row.example in (self._certified or ()):
            for result in (row.outcome, row.audit):
                if result and result.verdict in ("broken", "misclassified"):
                    raise false_certificate(self._setup.name, row.example, result.perturbed)
            if self._audit and row.survived_a_try:
                row = replace(row, audit=RowAudit.certified())
        self._rows[row.example] = row

    def _awaits_audit(self, row: AttackedRow) -> bool:
        return self._audit and row.survived_a_try and row.audit is None

    def _attacked(self) -> list[AttackedRow]:
        """Return the sample's rows, up to the first that has not been attacked."""
        examples = takewhile(self._rows.__contains__, self._job.examples)
        return [self._rows[example] for example in examples]

    def _finished(self) -> list[AttackedRow]:
        """Return the sample's rows, up to the first that awaits its attack or its audit."""
        return list(takewhile(lambda row: not self._awaits_audit(row), self._attacked()))

    def _reusable(self, runner: Runner, key: str) -> Rows:
        victim, wanted = self._job.victim, set(self._job.examples)
        by_run: defaultdict[str | None, Rows] = defaultdict(dict)
        # Little shows that a randomised server has changed, so only unfinished work is taken up.
        wavers = victim.traits.remote and victim.traits.randomised
        lines = runner.journal.interrupted(key) if wavers else runner.journal.earlier(key)
        for row in map(AttackedRow.from_line, lines):
            rival = by_run[row.run].get(row.example)
            if row.example in wanted and not (rival and rival.is_audited):
                by_run[row.run][row.example] = row
        found: Rows = {}
        for rows in by_run.values():
            if _is_unchanged(victim, list(rows.values())):
                found |= rows
            else:
                name = self._job.model.name
                say(f"{name} no longer gives the outputs of {len(rows):,} logged examples.")
        return found

    def _result(self, rows: Sequence[AttackedRow]) -> AttackResult:
        name, outcomes = self._setup.name, [row.outcome for row in rows]
        clean_scores, attacked_scores = _scores(outcomes, len(self._job.victim.labels))
        return AttackResult(
            attack=name,
            title=attack_title(name),
            settings=self._settings,
            substitute=self._is_substitute,
            seconds=sum(row.seconds for row in rows),
            clean_scores=clean_scores,
            attacked_scores=attacked_scores,
            verdicts="".join(verdict_letter(o.verdict, o.correct, o.cut_short) for o in outcomes),
            queries=[outcome.queries for outcome in outcomes],
            words_changed=[outcome.words_changed for outcome in outcomes],
            audit=_audit_of(rows) if self._audit else None,
            untried="".join("U" if outcome.untried else "-" for outcome in outcomes),
            certified=self._certified_letters(rows),
            unanswered=_unanswered(rows),
        )

    def _certified_letters(self, rows: Sequence[AttackedRow]) -> str | None:
        if self._certified is None:
            return None
        # A row on which the attack raised an error counts in no figure, so not in this one.
        return "".join(
            "P" if row.example in self._certified and row.survived_a_try else "-" for row in rows
        )


def _holding(rows: Sequence[AttackedRow], holds: Callable[[AttackedRow], bool]) -> str:
    """Write the share of the tried rows that hold, with its interval."""
    tried = [row for row in rows if not row.outcome.untried]
    if not tried:
        return "no row tried"
    rate = sum(map(holds, tried)) / len(tried)
    low, high = wilson(rate, len(tried))
    return f"{rate:.1%} of {len(tried):,} rows ({100 * low:.1f}-{100 * high:.1f})"


def _report(title: str, results: Mapping[Example, Outcome | RowAudit], seconds: float) -> None:
    survived = sum(result.verdict in ("survived", "certified") for result in results.values())
    say(f"{title}: {survived} of {len(results)} survived ({seconds:.0f} s)")
    if failed := [(example.id, each.error) for example, each in results.items() if each.error]:
        say(f"  {len(failed)} raised an error, first row {failed[0][0]}: {failed[0][1]}")


def _unanswered(rows: Sequence[AttackedRow]) -> Unanswered | None:
    held = [row for row in rows if row.survived_a_try and row.audit_letter in "SPC"]
    return Unanswered.among(
        (row.error for row in rows),
        refused_candidates=sum(row.refusals for row in rows),
        survivors_with_refusals=sum(row.refusals > 0 for row in held),
    )


def _audit_of(rows: Sequence[AttackedRow]) -> Audit:
    audits = [row.audit for row in rows]
    stage_queries: Counter[str] = Counter()
    for audit in filter(None, audits):
        stage_queries.update(audit.stage_queries)
    return Audit(
        version=AUDIT_VERSION,
        stage_queries=stage_queries,
        settings=AUDIT_SETTINGS,
        seconds=sum(audit.seconds for audit in audits if audit),
        verdicts="".join(row.audit_letter for row in rows),
        queries=[audit.queries if audit else 0 for audit in audits],
        saturated=sum(audit.saturated for audit in audits if audit),
    )


def _is_unchanged(victim: Victim, rows: Sequence[AttackedRow]) -> bool:
    """Ask again about logged rows, since a victim may read files that no digest of ours covers."""
    if victim.traits.remote:
        still_break = _ask_about_breaks(victim, rows)  # It raises if the cache is stale.
        if victim.traits.randomised:  # A text near its boundary may go either way.
            return 2 * sum(still_break) >= len(still_break)
    return victim.traits.transparent or all(_still_holds(victim, row) for row in rows)


def _ask_about_breaks(victim: Victim, rows: Sequence[AttackedRow]) -> list[bool]:
    """Put a few logged breaks to a server itself, as a mended model differs on these above all.

    A verdict looks past the victim's cache, and so shows whether that is stale.
    """
    breaks = [
        (row.outcome.before, each.perturbed)
        for row in rows
        for each in (row.outcome, row.audit)
        if each and each.verdict == "broken" and each.perturbed
    ]
    still_break = []
    for before, texts in breaks[:: len(breaks) // _BREAKS_ASKED_AGAIN + 1]:
        with suppress(Refusal, RequestFailed):
            still_break.append(victim.prediction(model_input(texts)) != before)
    return still_break


def _still_holds(victim: Victim, row: AttackedRow) -> bool:
    now, then = final_outputs(victim, row.outcome), row.outputs
    if now is None or then is None or len(now) != len(then):
        return False
    return np.allclose(now, then, rtol=1e-5, atol=1e-7)


def _scores(outcomes: Sequence[Outcome], classes: int) -> tuple[dict[str, float], dict[str, float]]:
    """Return the task's usual metrics before and after the attack."""
    rows = [
        (o.example.label, o.before, o.before if o.after is None else o.after)
        for o in outcomes
        if o.before is not None and not o.error
    ]
    if not rows:
        return {}, {}
    truth, before, after = zip(*rows, strict=True)
    return score(before, truth, classes), score(after, truth, classes)
