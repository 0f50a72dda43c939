"""A replay tries on each model the adversarial texts that were found against the others."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from ta_defense.data.examples import Texts, model_input
from ta_defense.evaluation.checks.attacked_rows import AttackedRow
from ta_defense.evaluation.checks.certificate import false_certificate
from ta_defense.evaluation.journal import read_log
from ta_defense.records.schema import Record, Replay, write_record
from ta_defense.speed.seeding import example_seed, seeded
from ta_defense.support.errors import row_error
from ta_defense.support.files import sole_writer
from ta_defense.victims.base import Victim

Found = dict[tuple[str, Texts], list[tuple[int, Texts]]]
"""For an attack and an original, each record that was broken on it, with the texts that did it."""


def replay(done: Sequence[tuple[Record, Path]], load: Callable[[int], Victim]) -> None:
    """Add a replay to each record that shares its sample. `load` gives a record's victim."""
    found = _adversarial_texts([path for _, path in done])
    for index, (record, path) in enumerate(done):
        others = {
            source: other.model.name
            for source, (other, _) in enumerate(done)
            if source != index and other.sample == record.sample
        }
        if not others:
            continue
        victim = load(index)
        replays = {
            result.attack: Replay(sources=[*others.values()], broken={})
            for result in record.attacks
        }
        for row in _rows(path):
            if row.audit is None or row.audit.verdict not in ("survived", "certified"):
                continue
            tried = found[row.attack, row.example.texts]
            named = [(others[source], texts) for source, texts in tried if source in others]
            with seeded(example_seed(record.sample.seed, row.attack, row.example.id)):
                _try_on(victim, row, named, replays[row.attack])
        for result in record.attacks:
            assert result.audit is not None
            result.audit.replay = replays[result.attack]
        with sole_writer(path):
            write_record(path, record)


def _adversarial_texts(records: Sequence[Path]) -> Found:
    found: Found = defaultdict(list)
    for source, path in enumerate(records):
        for row in _rows(path):
            for result in (row.outcome, row.audit):
                if result and result.verdict == "broken" and result.perturbed:
                    found[row.attack, row.example.texts].append((source, result.perturbed))
    return found


def _rows(record: Path) -> Iterator[AttackedRow]:
    lines = read_log(record.with_suffix(".jsonl"))
    return (AttackedRow.from_line(line) for line in lines if "verdict" in line)


def _try_on(
    victim: Victim, row: AttackedRow, named: Sequence[tuple[str, Texts]], replayed: Replay
) -> None:
    """Try each source's texts on a survivor. An error or a refusal breaks nothing."""
    assert row.outcome.before is not None and row.audit
    errors = []
    for source, texts in named:
        try:
            after = victim.prediction(model_input(texts))
        except Exception as error:
            errors.append(row_error(error))
            continue
        if victim.decision.differs(row.outcome.before, after):
            if row.audit.verdict == "certified":
                raise false_certificate(row.attack, row.example, texts)
            replayed.broken[row.example.id] = source
            return
    if errors:
        replayed.errors.append(row.example.id)
