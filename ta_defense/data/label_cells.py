"""Turn the label cells of every split into the labels of examples."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from ta_defense.data.examples import Task
from ta_defense.data.flag_columns import flagged_sets
from ta_defense.data.labels import (
    LabelScheme,
    label_scheme,
    refuse_ids,
    spelling,
    spellings_of,
)
from ta_defense.data.multi_label import LabelSet, label_sets, single_labels
from ta_defense.data.numerals import number_in
from ta_defense.support.errors import InputError


@dataclass(frozen=True)
class SplitCells:
    texts: Sequence[Sequence[Any]]
    """The cells of each column of texts."""
    labels: Mapping[str, Sequence[Any]]
    """The cells of each column of labels, by its name."""

    def spellings(self, cells: Sequence[Any]) -> list[str]:
        """Spell a column's cells as labels. A last row of totals gets none."""
        labels = spellings_of(cells)
        if len(labels) < 3 or number_in(labels[-1]) is None or labels.count(labels[-1]) > 1:
            return labels
        last = (str(texts[-1] or "").strip().lower() for texts in self.texts)
        is_total = all(re.fullmatch(r"(grand )?(totals?|sum)?:?", text) for text in last)
        return [*labels[:-1], ""] if is_total else labels


@dataclass(frozen=True)
class Labels:
    task: Task
    names: tuple[str, ...]
    of_rows: dict[str, list[Any]]
    """Each split's values for `Example.label`, with None for a row that has no label."""


def read_labels(
    splits: Mapping[str, SplitCells], task: Task | None, declared: Sequence[str]
) -> Labels:
    """Read the labels of all splits together. `declared` are names that are known beforehand."""
    column, *others = next(iter(splits.values())).labels
    if others:
        return _of_flag_columns(splits, [column, *others], declared)
    cells = {name: split.labels[column] for name, split in splits.items()}
    if (sets := label_sets([*chain(*cells.values())], task, column)) is not None:
        rest = iter(sets)
        by_split = {name: list(islice(rest, len(each))) for name, each in cells.items()}
        found = [label for labels in set(sets) for label in labels or ()]
        return _several(by_split, label_scheme(found, "multi-label", column, declared))
    spellings = {}
    for name, split in splits.items():
        written = single_labels(cells[name])
        if not declared:
            refuse_ids(written, task, column)
        spellings[name] = split.spellings(written)
    # A split whose labels are all withheld, as in GLUE's test sets, says nothing about classes.
    withheld = {name for name, each in spellings.items() if set(each) == {"-1"}}
    spellings |= {name: [""] * len(spellings[name]) for name in withheld}
    every_label = [cell for name in spellings if name not in withheld for cell in spellings[name]]
    scheme = label_scheme(every_label, task, column, declared)
    of_rows = {name: list(map(scheme.values.get, each)) for name, each in spellings.items()}
    return Labels(scheme.task, scheme.names, of_rows)


def _of_flag_columns(
    splits: Mapping[str, SplitCells], columns: Sequence[str], declared: Sequence[str]
) -> Labels:
    sets = {
        name: flagged_sets(
            {column: split.spellings(split.labels[column]) for column in columns},
            f"the {name} split" if len(splits) > 1 else "the data",
        )
        for name, split in splits.items()
    }
    scheme = label_scheme(list(map(spelling, columns)), "multi-label", columns[0], declared)
    return _several(sets, scheme)


def _several(sets: Mapping[str, Sequence[LabelSet]], scheme: LabelScheme) -> Labels:
    if len(scheme.names) < 2:
        raise InputError("Multi-label data needs two labels or more. Check --label-column.")

    def marks(labels: frozenset[str]) -> tuple[int, ...]:
        present = set(map(scheme.values.get, labels))
        return tuple(int(index in present) for index in range(len(scheme.names)))

    of_rows = {}
    for name, rows in sets.items():
        # A split in which no row has any label is one whose labels are withheld.
        known = {each: marks(each) for each in set(rows) if each is not None} if any(rows) else {}
        of_rows[name] = [None if each is None else known.get(each) for each in rows]
    return Labels("multi-label", scheme.names, of_rows)
