"""Grouping results that can be compared, and ranking the models within each group."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from ta_defense.record import (
    CHALLENGE,
    AttackResult,
    ModelInfo,
    Record,
    SampleInfo,
    TransformResult,
)


@dataclass
class Entry:
    """One model's row, which may draw on several records."""

    model: ModelInfo
    cells: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The summary of each attack."""
    transforms: dict[str, dict[str, Any]] = field(default_factory=dict)
    clean_accuracy: float | None = None
    """On the transforms' sample."""

    def mean(self, names: Sequence[str], key: str = "accuracy_under_attack") -> float | None:
        """Over attacks or transforms, each of which counts alike."""
        cells = self.cells | self.transforms
        values: list[Any] = [cells[name][key] if name in cells else None for name in names]
        return fmean(values) if values and None not in values else None


@dataclass
class Board:
    """Models that faced the same rows, the same resources and the same settings of each attack."""

    sample: SampleInfo
    resources: str
    attacks: dict[str, AttackResult] = field(default_factory=dict)
    """One result of each attack, for its title and settings."""
    transforms: dict[str, TransformResult] = field(default_factory=dict)
    transform_ids: list[int] = field(default_factory=list)
    entries: dict[tuple[str, str], Entry] = field(default_factory=dict)

    def admits(self, record: Record) -> bool:
        ours, theirs = self.sample, record.sample
        return (
            self.resources == record.resources
            and (ours.fingerprint, ours.seed, ours.ids)
            == (theirs.fingerprint, theirs.seed, theirs.ids)
            and all(self.attacks.get(r.attack, r).settings == r.settings for r in record.attacks)
            and self._saw_the_same_texts(record)
        )

    def _saw_the_same_texts(self, record: Record) -> bool:
        if not record.transformed or not self.transforms:
            return True
        pairs = [(r.settings, self.transforms.get(r.attack, r).settings) for r in record.transforms]
        same = all(theirs == ours for theirs, ours in pairs if theirs and ours)
        return same and record.transformed.ids == self.transform_ids

    def add(self, record: Record) -> None:
        key = (record.model.name, record.model.fingerprint)
        entry = self.entries.setdefault(key, Entry(record.model))
        entry.model = record.model  # Its notes belong to the figures that stand.
        for result in record.attacks:
            self.attacks.setdefault(result.attack, result)
            entry.cells[result.attack] = record.summary(result)
        if record.transformed:
            self.transform_ids = record.transformed.ids
            entry.clean_accuracy = record.transformed.clean_accuracy
        for transform in record.transforms:
            # That it was not run this time takes nothing from a time when it was.
            if transform.outcomes or transform.attack not in self.transforms:
                self.transforms[transform.attack] = transform
            if transform.outcomes or transform.attack not in entry.transforms:
                entry.transforms[transform.attack] = record.summary(transform)

    def names(self) -> dict[int, str]:
        """By the entry's `id`. A run trained again has one name for two sets of weights."""
        uses = Counter(name for name, _ in self.entries)
        return {
            id(entry): name if uses[name] == 1 else f"{name} ({fingerprint[:6]})"
            for (name, fingerprint), entry in self.entries.items()
        }

    def shared_transforms(self) -> list[str]:
        """Those that changed some rows, for every model that faced any transform.

        BackTrans is left out: its labels are only as sound as the user's translators.
        """
        faced = [entry.transforms for entry in self.entries.values() if entry.transforms]
        return [
            name
            for name, result in self.transforms.items()
            if "translators" not in result.settings
            and all(name in cells and cells[name]["n"] for cells in faced)
        ]

    def has_summary(self) -> bool:
        """A challenge's parts are unlike each other, so they are never summed up."""
        return bool(self.attacks or (self.sample.split != CHALLENGE and self.shared_transforms()))

    def shared_attacks(self) -> list[str]:
        faced = [entry.cells for entry in self.entries.values() if entry.cells]
        return [name for name in self.attacks if all(name in cells for cells in faced)]

    def ranked(self) -> list[tuple[int | None, Entry]]:
        """By mean accuracy under the attacks that all faced, or on a board of none, the transforms.

        A model that faced none of them has no place.
        """
        shared = self.shared_attacks() if self.attacks else self.shared_transforms()
        scored = [(entry.mean(shared), entry) for entry in self.entries.values()]
        means = [(round(mean, 12), entry) for mean, entry in scored if mean is not None]
        means.sort(key=lambda pair: (-pair[0], pair[1].model.name))
        places: dict[float, int] = {}
        placed = [(places.setdefault(mean, i), entry) for i, (mean, entry) in enumerate(means, 1)]
        return [*placed, *((None, entry) for mean, entry in scored if mean is None)]


def boards_of(records: Iterable[Record]) -> list[Board]:
    """Where a model faced an attack twice on one board, the later result stands."""
    boards: list[Board] = []
    for record in sorted(records, key=lambda record: record.created):
        # Apart, since models that faced the same attacks may have faced other transformed texts.
        parts = [record.model_copy(update={"transformed": None})] if record.attacks else []
        parts += [record.model_copy(update={"attacks": []})] if record.transformed else []
        last: list[Board] = []
        for part in parts:
            board = next((board for board in last + boards if board.admits(part)), None)
            if board is None:
                board = Board(record.sample, record.resources)
                boards.append(board)
            board.add(part)
            last = [board]
    return boards
