"""Recognise the names of splits, and divide a table that gives each row's split in a column."""

import re
from functools import cache

from ta_defense.data.examples import ReadOptions, Table
from ta_defense.data.label_column import find_label_columns
from ta_defense.support.errors import InputError

LONE_SPLIT = "all"
"""The one split of a dataset that is a single file."""
SPLITS = ("train", "validation", "test", "validation_mismatched")
SPLIT_ALIASES = dict.fromkeys(("dev", "val", "valid", "validation_matched"), "validation")
# A cell may spell a split as a file's name does, or in full.
_IN_CELLS = {"training": "train", "testing": "test", "development": "validation"}
_COLUMN = re.compile(r".*(split|set|partition)([\W_]?name)?|fold|usage|part|stage|phase|mode|type")


def split_called(name: str) -> str | None:
    split = SPLIT_ALIASES.get(name.lower(), name.lower())
    return split if split in SPLITS else None


def divided(table: Table, reading: ReadOptions) -> dict[str, Table]:
    """Divide a lone table by its column of splits, if it has one."""
    for column in (name for name in table if _COLUMN.fullmatch(name.strip().lower())):
        splits = [*map(cache(_split_in), (str(cell or "") for cell in table[column]))]
        if not _are_splits(set(splits), column) or column in find_label_columns(table, reading):
            continue
        if "" in splits:
            raise InputError(
                f"Row {splits.index('') + 1:,} names no split in {column!r}. Fill in train, "
                "validation or test, or remove that column."
            )
        rows: dict[str, list[int]] = {split: [] for split in SPLITS if split in splits}
        for row, split in enumerate(splits):
            rows.setdefault(split, []).append(row)
        return {
            split: {name: [cells[row] for row in rows[split]] for name, cells in table.items()}
            for split in rows
        }
    return {LONE_SPLIT: table}


def _are_splits(values: set[str], column: str) -> bool:
    if "split" in column.lower():
        return len(values) > 1 and not values.isdisjoint(SPLITS)
    # A column such as `type` may have "train" among other things.
    named = values - {""}
    return len(named) > 1 and named.issubset(SPLITS)


def _split_in(cell: str) -> str:
    name = cell.strip().lower()
    return split_called(name) or _IN_CELLS.get(name, name)
