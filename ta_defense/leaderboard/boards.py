"""A board groups the results that can be compared with each other."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ta_defense.records.schema import (
    STAGES_OF_AUDIT,
    AttackResult,
    ModelInfo,
    Origin,
    Record,
    SampleInfo,
    Transformed,
    TransformGroup,
    TransformResult,
)
from ta_defense.records.summaries import Summary, audits_cut_short, false_positives, summary, tried


@dataclass(eq=False)
class Entry:
    """An entry holds one model's results on a board, which may come from several records."""

    model: ModelInfo
    cells: dict[str, Summary] = field(default_factory=dict)
    """The summary of each attack."""
    transforms: dict[str, Summary] = field(default_factory=dict)
    """The summary of each transform."""
    transformed: Transformed | None = None
    """The transforms' sample, with the model's clean figures on it."""
    results: dict[str, AttackResult] = field(default_factory=dict)
    """The result of each attack."""
    outcomes: dict[str, str] = field(default_factory=dict)
    """The outcomes of each transform, as one letter for each row."""
    records: dict[str, Path] = field(default_factory=dict)
    """The file that each attack's result came from."""
    false_positives: np.ndarray | None = None
    """Whether each clean row of the other classes was flagged, where one class was attacked."""
    origin: Origin | None = None
    hardware: set[str] = field(default_factory=set)
    """The machines that its records were made on."""
    widest: Transformed | None = None
    """The largest sample of the split, on any board, for which its clean answers are known."""


@dataclass
class Board:
    """A board holds the models that faced the same rows, resources, attack settings and audit."""

    sample: SampleInfo
    resources: str
    attacks: dict[str, AttackResult] = field(default_factory=dict)
    """One result of each attack, for its title and settings."""
    transforms: dict[str, TransformResult] = field(default_factory=dict)
    transform_ids: list[int] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    audit: int | None = None
    """The version of the audit behind all of its audited figures, if it has any."""

    @property
    def has_older_audit(self) -> bool:
        return self.audit is not None and self.audit < max(STAGES_OF_AUDIT)

    def admits(self, record: Record) -> bool:
        """Return whether a record with this board's sample and resources also has its settings."""
        same = all(self.attacks.get(r.attack, r).settings == r.settings for r in record.attacks)
        audits = {self.audit, *map(_audit_of, record.attacks)} - {None}
        return same and len(audits) < 2 and self._saw_the_same_texts(record)

    def entry_of(self, model: ModelInfo) -> Entry | None:
        return next((each for each in self.entries if _is_same(each.model, model)), None)

    def _saw_the_same_texts(self, record: Record) -> bool:
        if not record.transformed or not self.transforms:
            return True
        pairs = [(r.settings, self.transforms.get(r.attack, r).settings) for r in record.transforms]
        same = all(theirs == ours for theirs, ours in pairs if theirs and ours)
        return same and record.transformed.ids == self.transform_ids

    def add(self, record: Record, path: Path) -> None:
        entry = self.entry_of(record.model)
        if entry is None:
            self.entries.append(entry := Entry(record.model))
        entry.model = record.model  # The latest record's notes go with the latest figures.
        entry.origin = record.origin or entry.origin
        entry.hardware.add(record.hardware)
        if record.false_positives:
            entry.false_positives = false_positives(record)
        for result in record.attacks:
            self.attacks.setdefault(result.attack, result)
            self.audit = self.audit or _audit_of(result)
            if _rigour(result) >= _rigour(entry.results.get(result.attack, result)):
                entry.results[result.attack], entry.records[result.attack] = result, path
                entry.cells[result.attack] = summary(record, result)
        if record.transformed:
            self.transform_ids = record.transformed.ids
            entry.transformed = record.transformed
        for transform in record.transforms:
            # A transform that was not run this time must not replace an earlier result.
            if transform.outcomes or not self.transforms.get(transform.attack, transform).outcomes:
                self.transforms[transform.attack] = transform
            if transform.outcomes or not entry.outcomes.get(transform.attack):
                entry.transforms[transform.attack] = summary(record, transform)
                entry.outcomes[transform.attack] = transform.outcomes

    def narrowed_to(self, entries: list[Entry]) -> "Board":
        """Return the board of some of its entries, with only what those faced."""
        attacks = {name for entry in entries for name in entry.results}
        transforms = {name for entry in entries for name in entry.transforms}
        is_audited = any(each.audit for entry in entries for each in entry.results.values())
        return replace(
            self,
            attacks={name: each for name, each in self.attacks.items() if name in attacks},
            transforms={name: each for name, each in self.transforms.items() if name in transforms},
            entries=entries,
            audit=self.audit if is_audited else None,
        )

    def shared_transforms(self) -> list[str]:
        """Name the transforms that changed some rows for every model that faced any transform.

        BackTrans is left out: its labels are only as sound as the user's translators. The
        evasions are left out too, since they are no part of TextFlint.
        """
        ours = {n: r for n, r in self.transforms.items() if r.group is not TransformGroup.EVASIONS}
        faced = [each.transforms for each in self.entries if ours.keys() & each.transforms.keys()]
        return [
            name
            for name, result in ours.items()
            if "translators" not in result.settings
            and all(name in cells and cells[name]["n"] for cells in faced)
        ]

    def has_summary(self) -> bool:
        """Return whether the board has a ranking table.

        A challenge has none, because its parts are too unlike each other to be averaged.
        """
        return bool(self.attacks or (not self.sample.is_challenge and self.shared_transforms()))

    def shared_attacks(self) -> list[str]:
        """Name the attacks that changed some rows, and that every attacked model faced."""
        faced = [entry.cells for entry in self.entries if entry.cells]
        return [
            name
            for name, result in self.attacks.items()
            if tried(result).any() and all(name in cells for cells in faced)
        ]


def _audit_of(result: AttackResult) -> int | None:
    return result.audit.version if result.audit else None


def _rigour(result: AttackResult) -> tuple[bool, bool]:
    """Return a key that puts a whole audit above one that was cut short, and that above none."""
    return bool(result.audit), not audits_cut_short(result)


def _is_same(first: ModelInfo, second: ModelInfo) -> bool:
    if (first.name, first.threshold) != (second.name, second.threshold):
        return False
    if first.identity and second.identity:
        return first.identity == second.identity
    # A record of format 4 has only the fingerprint, which misses weights that cannot be seen.
    identity = first.identity or second.identity
    return first.fingerprint == second.fingerprint and not (identity and identity.outputs)


def _rows_faced(record: Record) -> Hashable:
    """Return a key that is equal for records with the same sampled rows and resources."""
    sample = record.sample
    # A challenge's fingerprint leaves out its labels, so two with the same texts differ by name.
    name = sample.dataset if sample.is_challenge else None
    return record.resources, name, sample.fingerprint, sample.seed, tuple(sample.ids)


def _operating_point(record: Record) -> Hashable:
    """Return a key that is equal for thresholds that were set for one rate, with the same rows."""
    if record.sample.calibrated_to is None:
        return None
    scored = record.false_positives.ids if record.false_positives else []
    return record.sample.calibrated_to, tuple(scored)


def _parts(record: Record) -> list[Record]:
    """Split a record into what is placed separately: each audit's attacks, and the transforms.

    Models that faced the same attacks may have faced different transformed texts.
    """
    by_audit = defaultdict(list)
    for result in record.attacks:
        by_audit[_audit_of(result)].append(result)
    changes: list[dict] = [{"attacks": each, "transformed": None} for each in by_audit.values()]
    if record.transformed:
        changes.append({"attacks": []})
    return [record.model_copy(update=change) for change in changes]


def _share_untried(records: list[Record]) -> None:
    """Give one set of untried rows to all the results of an attack, as format 4 has none.

    They depend on the texts alone, but a row that raised an error was never looked at.
    """
    alike: defaultdict[Hashable, list[AttackResult]] = defaultdict(list)
    for record in records:
        rows = _rows_faced(record)
        for result in record.attacks:
            alike[rows, result.attack, frozenset(result.settings.items())].append(result)
    for results in alike.values():
        if known := {result.untried for result in results if result.untried is not None}:
            untried = "".join("U" if "U" in row else "-" for row in zip(*known, strict=True))
            for result in results:
                result.untried = untried


def _find_widest_samples(boards: list[Board]) -> None:
    """Give each entry the largest sample of its split on which its model was run clean."""
    alike: defaultdict[Hashable, list[Entry]] = defaultdict(list)
    for board in boards:
        sample = board.sample
        split = sample.fingerprint, sample.only_label, sample.calibrated_to
        for entry in board.entries if not sample.is_challenge else []:
            alike[split, entry.model.name].append(entry)
    for entries in alike.values():
        for entry in entries:
            own = [each.transformed for each in entries if _is_same(each.model, entry.model)]
            known = [each for each in own if each and each.clean_outcomes]
            entry.widest = max(known, key=lambda each: len(each.ids), default=None)


def _newest_audits(records: list[Record]) -> dict[str, int]:
    """Return the newest audit that each audited model met, by its fingerprint."""
    met = [(r.model.fingerprint, a.audit.version) for r in records for a in r.attacks if a.audit]
    return dict(sorted(met))


def _mixes_audited_models(board: Board, record: Record, audits: dict[str, int]) -> bool:
    """Return whether a table of transforms alone would join models whose attacks stand apart.

    A recipe that was trained again for a new audit would else meet its old self, as two baselines.
    """
    if board.attacks or record.attacks:
        return False
    models = [record.model, *(entry.model for entry in board.entries)]
    return len({audits.get(model.fingerprint) for model in models} - {None}) > 1


def boards_of(records: Iterable[tuple[Record, Path]]) -> list[Board]:
    """Sort the records into boards.

    If a model faced an attack twice on one board, an audited result replaces an unaudited one.
    Otherwise the later result replaces the earlier. A model with results of two audits is on two
    boards. A result with no audit joins the newest audit's board, or first one with its model.
    """
    boards: list[Board] = []
    by_sample: defaultdict[Hashable, list[Board]] = defaultdict(list)
    in_order = sorted(records, key=lambda each: each[0].created)
    _share_untried([record for record, _ in in_order])
    audits = _newest_audits([record for record, _ in in_order])
    for record, path in in_order:
        alike = by_sample[_rows_faced(record), _operating_point(record)]
        preferred = [b for b in alike if not _mixes_audited_models(b, record, audits)]
        if len({board.audit for board in alike} - {None}) > 1:
            preferred.sort(key=lambda each: (not each.entry_of(record.model), -(each.audit or 0)))
        last: list[Board] = []
        for part in _parts(record):
            board = next((board for board in last + preferred if board.admits(part)), None)
            if board is None:
                board = Board(record.sample, record.resources)
                boards.append(board)
                alike.append(board)
            board.add(part, path)
            last = [board]
    _find_widest_samples(boards)
    return boards
