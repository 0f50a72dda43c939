"""Turn the unguarded model's records into findings, each with real examples."""

from collections.abc import Sequence

from ta_defense.data.example_files import AdversarialExample
from ta_defense.evaluation.successes import successes_in
from ta_defense.scanning.marks import Marks, TrickMarks
from ta_defense.scanning.report import Finding, Share, Written

_EXAMPLES = 2
# Texts of about this length show a change best.
_BEST_LENGTH = 60


def findings_of(
    records: Sequence[Written], marks: Marks, searches: Sequence[str], rewrites: Sequence[str]
) -> list[Finding]:
    """Return a finding for each trick that was planned, whether it ran or not, worst first."""
    broken = [
        example
        for record, path in records
        for example in successes_in(record, path.with_suffix(".jsonl")).examples
    ]
    broken.sort(key=lambda example: abs(len("".join(example.original)) - _BEST_LENGTH))
    findings = [
        _finding(name, name in searches, marks.tricks.get(name), broken)
        for name in dict.fromkeys([*rewrites, *searches, *marks.tricks])
    ]
    return sorted(findings, key=lambda each: (-each.through.rate, -each.through.of))


def _finding(
    name: str, is_search: bool, marks: TrickMarks | None, broken: Sequence[AdversarialExample]
) -> Finding:
    if marks is None:
        return Finding(name, is_search, unmeasured="the scan ended before it")
    through = Share(int((marks.at_stake & ~marks.held).sum()), int(marks.at_stake.sum()))
    failed, unmeasured = int(marks.failed.sum()), None
    if not through.of:
        unmeasured = (
            "the model gave no answer" if failed else "it changed no text that the model got right"
        )
    return Finding(
        name,
        is_search,
        through,
        unmeasured,
        failed,
        is_a_floor=bool((marks.at_stake & marks.held)[marks.audited :].any()),
        substitute=marks.substitute,
        examples=[each for each in broken if each.attack == name][:_EXAMPLES],
    )
