"""Grouping results that can be compared, and ranking the models within each group."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from ta_defense.record import AttackResult, ModelInfo, Record, SampleInfo


@dataclass
class Entry:
    """One model's row, which may draw on several records."""

    model: ModelInfo
    cells: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The summary of each attack."""


@dataclass
class Board:
    """Models that faced the same rows, the same resources and the same settings of each attack."""

    sample: SampleInfo
    resources: str
    attacks: dict[str, AttackResult] = field(default_factory=dict)
    """One result of each attack, for its title and settings."""
    entries: dict[tuple[str, str], Entry] = field(default_factory=dict)

    def admits(self, record: Record) -> bool:
        ours, theirs = self.sample, record.sample
        return (
            self.resources == record.resources
            and (ours.fingerprint, ours.seed, ours.ids)
            == (theirs.fingerprint, theirs.seed, theirs.ids)
            and all(self.attacks.get(r.attack, r).settings == r.settings for r in record.attacks)
        )

    def add(self, record: Record) -> None:
        key = (record.model.name, record.model.fingerprint)
        entry = self.entries.setdefault(key, Entry(record.model))
        for result in record.attacks:
            self.attacks.setdefault(result.attack, result)
            entry.cells[result.attack] = record.summary(result)

    def shared_attacks(self) -> list[str]:
        return [a for a in self.attacks if all(a in e.cells for e in self.entries.values())]

    def ranked(self) -> list[tuple[int | None, Entry]]:
        """By mean accuracy under the attacks that all faced. With none in common, no places."""
        shared = self.shared_attacks()
        if not shared:
            return [(None, entry) for entry in self.entries.values()]
        means = [
            (round(fmean(entry.cells[a]["accuracy_under_attack"] for a in shared), 12), entry)
            for entry in self.entries.values()
        ]
        means.sort(key=lambda pair: (-pair[0], pair[1].model.name))
        places: dict[float, int] = {}
        return [(places.setdefault(mean, i), entry) for i, (mean, entry) in enumerate(means, 1)]


def boards_of(records: Iterable[Record]) -> list[Board]:
    """Where a model faced an attack twice on one board, the later result stands."""
    boards: list[Board] = []
    for record in sorted(records, key=lambda record: record.created):
        board = next((board for board in boards if board.admits(record)), None)
        if board is None:
            board = Board(record.sample, record.resources)
            boards.append(board)
        board.add(record)
    return boards
