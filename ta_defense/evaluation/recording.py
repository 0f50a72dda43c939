"""A recording runs a job's checks, and writes two files: the example log, and then the record."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from ta_defense.evaluation.checks.base import Check, Findings
from ta_defense.evaluation.jobs import Job
from ta_defense.evaluation.journal import Journal
from ta_defense.evaluation.runner import Runner
from ta_defense.models.interface import count_truncated
from ta_defense.records.schema import FORMAT_VERSION, Record, Stopped, write_record
from ta_defense.support.budget import Limit
from ta_defense.support.digests import digest_of
from ta_defense.support.environment import hardware, versions
from ta_defense.support.files import safe_name, sole_writer, staged_file
from ta_defense.support.progress import say
from ta_defense.workers.pool import Pool

_ROUND_KEY = "round"


class Recording:
    """A recording names its record by a digest, and so replaces only the same evaluation's."""

    def __init__(self, job: Job, checks: Sequence[Check], resources: str, folder: Path) -> None:
        self.job, self.checks, self._resources = job, checks, resources
        self.size = max(check.size for check in checks)
        digest = digest_of(
            job.identity.model_dump(),
            job.model.threshold,
            job.victim.precision,
            job.sample.model_dump(),
            resources,
            [check.conditions() for check in checks],
        )
        self.path = folder / f"{safe_name(job.model.name)[-60:]}-{digest[:10]}.json"
        # It has a name of its own, so that a part of the rows never replaces all of them.
        self._stopped_path = self.path.with_stem(f"{self.path.stem}-stopped")
        self._journal_path = self.path.with_suffix(".partial.jsonl")
        self._is_whole = False
        self.keeps_journal = False
        """Whether the journal outlasts a whole record, as it is a part of some unfinished work."""

    @contextmanager
    def opened(self, pool: Pool | None, on_result: Callable[[], None]) -> Iterator[None]:
        """Lock the record and start the checks. The journal is kept until the record is whole."""
        with sole_writer(self.path):
            try:
                with self._journal_path.open("a", encoding="utf-8") as growing:
                    self._runner = Runner(self.job, Journal(growing), pool, on_result)
                    for check in self.checks:
                        check.start(self._runner)
                    yield
            except (KeyboardInterrupt, OSError):
                kept = self._journal_path
                say(f"Finished examples are kept in {kept}. Run the same command again to go on.")
                raise
            if self._is_whole:
                stopped = self._stopped_path
                for path in (stopped, stopped.with_suffix(".jsonl")):
                    path.unlink(missing_ok=True)
                if not self.keeps_journal:
                    self._journal_path.unlink(missing_ok=True)

    def advance(self, rows: int, audited: bool = True) -> None:
        """Run one round, which finishes the first `rows` rows of every check.

        Unless they are to be `audited`, the survivors are left for a later round.
        """
        runner, checks = self._runner, self.checks
        runner.run_together([task for check in checks for task in check.attacks(rows)])
        for check in checks:
            check.score(rows)
        if audited:
            runner.run_together([task for check in checks for task in check.audits(rows)])
        runner.journal.note(_ROUND_KEY, {"rows": rows, "error": None})

    def reached(self, audited: bool = True) -> float:
        """Count the first rows that every check has finished. With all done, it is infinite."""
        return self._fewest(lambda check: check.reached(audited))

    def resumes_from(self) -> float:
        """Count the first rows that need no new work. If none does, it is infinite."""
        rounds = (line["rows"] for line in self._runner.journal.interrupted(_ROUND_KEY))
        last_round = max(rounds, default=0)
        return self._fewest(lambda check: check.resumes_from(last_round))

    def write(self, rows: int, stopped_by: Limit | None) -> tuple[Record, Path]:
        """Write the record of the first `rows` rows, which all checks have reached."""
        is_whole = rows >= self.size and self.reached() == math.inf
        path = self.path if is_whole else self._stopped_path
        unfinished = path.with_name(f".{path.stem}.writing")
        with (
            staged_file(path.with_suffix(".jsonl"), unfinished),
            unfinished.open("w", encoding="utf-8") as log,
        ):
            findings = Findings(log)
            for check in self.checks:
                check.report(rows, findings)
            record = self._record(rows, findings, None if is_whole else stopped_by)
        write_record(path, record)
        self._is_whole = is_whole
        return record, path

    def _fewest(self, rows_of: Callable[[Check], int]) -> float:
        """Return the least count of rows, leaving out each check for which that is all it has."""
        counts = (rows for check in self.checks if (rows := rows_of(check)) < check.size)
        return min(counts, default=math.inf)

    def _record(self, rows: int, findings: Findings, stopped_by: Limit | None) -> Record:
        job, tokenizer = self.job, self.job.victim.tokenizer
        inputs = self.checks[0].inputs(rows)
        return Record(
            format_version=FORMAT_VERSION,
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            model=job.model,
            sample=job.first_rows(rows),
            truncated=count_truncated(tokenizer, inputs) if tokenizer else None,
            resources=self._resources,
            precision=job.victim.precision,
            versions=versions(),
            hardware=hardware(job.device),
            attacks=findings.attacks,
            transformed=findings.transformed,
            false_positives=findings.false_positives,
            stopped=Stopped(by=stopped_by, sample_size=len(job.sample.ids)) if stopped_by else None,
        )
