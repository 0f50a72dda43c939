"""`load_dataset` turns a name, an id or a path into examples."""

import difflib
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import repeat
from pathlib import Path
from typing import Any, Unpack, get_args

from ta_defense.data.columns import cells_called, find_text_columns
from ta_defense.data.decoding import suffix_of
from ta_defense.data.example_files import ORIGINAL_COLUMNS, attacks_in
from ta_defense.data.examples import Dataset, Example, ReadOptions, Table, Task, Texts
from ta_defense.data.label_cells import SplitCells, read_labels
from ta_defense.data.label_column import find_label_columns
from ta_defense.data.movie_reviews import mr_tables
from ta_defense.data.named import NAMED
from ta_defense.data.sources import (
    HubDatasetError,
    hub_tables,
    tables_at,
    twitter_url_tables,
)
from ta_defense.data.tables import SUFFIXES
from ta_defense.support.errors import InputError, unknown
from ta_defense.support.limits import MOST_CHARACTERS
from ta_defense.support.patching import collector_paused

DATA_VARIABLE = "TA_DEFENSE_DATA"


@collector_paused()
def load_dataset(dataset: str | Path, **reading: Unpack[ReadOptions]) -> Dataset:
    """Read a named dataset, a Hugging Face id, a file, or a folder of splits or classes.

    The keywords `text_columns`, `label_column`, `encoding` and `task` override what is found.
    With `no_header`, the columns of a CSV file or a workbook are named 1, 2, 3.
    """
    if strays := set(reading).difference(ReadOptions.__annotations__):
        raise unknown("option", strays.pop(), ReadOptions.__annotations__)
    if (task := reading.get("task")) and task not in get_args(Task):
        raise unknown("task", task, get_args(Task))
    name, path = str(dataset), Path(dataset)
    if isinstance(dataset, str) and name.lower() in NAMED:
        return _load_named(name.lower(), reading)
    local = path if path.exists() else _local_copy(name)
    if local:
        local = local.resolve()
        return _build(local.name, str(local), tables_at(local, reading), reading)
    if suffix_of(path) in SUFFIXES or name.startswith((".", "/")):
        raise InputError(f"There is no file or folder {name}. Check the path.")
    hint = "A file, a folder or a Hugging Face id such as owner/name works too."
    if "/" not in name and difflib.get_close_matches(name.lower(), NAMED):
        raise unknown("dataset", name, NAMED, hint)
    try:
        tables, class_names = hub_tables(name)
    except HubDatasetError as error:
        raise unknown("dataset", name, NAMED, f"{hint} {error}") from error
    # A column for each label declares only its own two classes.
    label_column = ",".join(find_label_columns(next(iter(tables.values())), reading))
    return _build(name, name, tables, reading, class_names.get(label_column, ()))


def in_data_folder(name: str | Path) -> Path | None:
    root = os.environ.get(DATA_VARIABLE)
    return Path(root, name) if root and Path(root, name).exists() else None


def _local_copy(name: str) -> Path | None:
    return found if (found := in_data_folder(name)) and found.is_dir() else None


def _load_named(name: str, reading: ReadOptions) -> Dataset:
    named = NAMED[name]
    if local := _local_copy(name):
        read = twitter_url_tables if name == "twitter_url" else tables_at
        tables = read(local, reading)
    else:
        tables = _published_tables(name)
    reading = {**reading, "task": reading.get("task") or named.task}
    dataset = _build(name, name, tables, reading, named.labels)
    subsets = {
        split: f"{len(examples):,} rows, where the published split has {named.rows[split]:,}"
        for split, examples in dataset.splits.items()
        if len(examples) != named.rows.get(split, len(examples))
    }
    return replace(dataset, subsets=subsets)


def _published_tables(name: str) -> dict[str, Table]:
    if name == "mr":
        return mr_tables()
    named = NAMED[name]
    mend = f"{named.files} in a folder named {name}, and set ${DATA_VARIABLE} to its parent."
    if named.hub_id is None:
        raise InputError(f"{name} has no stable public source. {mend}")
    try:
        tables, _ = hub_tables(named.hub_id)
    except HubDatasetError as error:
        raise InputError(f"Cannot fetch {name}: {error} {mend}") from error
    return {split: table for split, table in tables.items() if split in named.rows}


def _build(
    name: str,
    source: str,
    tables: dict[str, Table],
    reading: ReadOptions,
    class_names: Sequence[str] = (),
) -> Dataset:
    first = next(iter(tables.values()))
    text_columns = find_text_columns(first, reading)
    label_columns = find_label_columns(first, reading)
    if both := [column for column in label_columns if column in text_columns]:
        raise InputError(f"{both[0]!r} is both the text and the label. Name another column.")
    cells = {
        split: _cells_of(table, text_columns, label_columns, f"The {split} split of {name}")
        for split, table in tables.items()
    }
    labels = read_labels(cells, reading.get("task"), class_names)
    splits = {}
    for split, of_rows in labels.of_rows.items():
        if of_rows.count(None) < len(of_rows):
            rows = texts_and_originals(tables[split], cells[split].texts, name)
            splits[split] = [
                Example(index, row, label, original)
                for index, (label, (row, original)) in enumerate(zip(of_rows, rows, strict=True))
                if label is not None
            ]
    label_column = ",".join(label_columns)
    if not splits:
        raise InputError(f"No row of {name} has a label in {label_column!r}. Check --label-column.")
    dropped = {split: of_rows.count(None) for split, of_rows in labels.of_rows.items()}
    return Dataset(
        name, source, labels.task, text_columns, label_column, labels.names, splits, dropped
    )


def _cells_of(
    table: Table, text_columns: Sequence[str], label_columns: Sequence[str], subject: str
) -> SplitCells:
    """Find a split's columns. It may lack its labels, but not just some of them."""
    found = {column: cells_called(table, column) for column in (*text_columns, *label_columns)}
    is_labelled = any(found[column] for column in label_columns)
    for column in found if is_labelled else text_columns:
        if found[column] is None:
            raise InputError(f"{subject} has no column {column!r}. Add it.")
    texts = [found[column] or [] for column in text_columns]
    return SplitCells(
        texts, {name: found[name] or [None] * len(texts[0]) for name in label_columns}
    )


def texts_and_originals(
    table: Table, columns: Sequence[Sequence[Any]], origin: str
) -> Iterator[tuple[Texts, Texts | None]]:
    """Yield each row's texts, whose cells are `columns`, and its original if it has one."""
    # An attack may have put spaces at the ends of its text, so they stay.
    exact = [bool(attack) for attack in attacks_in(table)]
    rows = zip(*(texts_in(cells, origin, exact) for cells in columns), strict=True)
    names = ORIGINAL_COLUMNS[: len(columns)]
    if not all(name in table for name in names):
        return ((texts, None) for texts in rows)
    originals = zip(*(map(text_of, table[name], exact) for name in names), strict=True)
    return zip(rows, (texts if any(texts) else None for texts in originals), strict=True)


def texts_in(cells: Sequence[Any], origin: str, exact: Sequence[bool] = ()) -> list[str]:
    texts = list(map(text_of, cells, exact or repeat(False)))
    for number, (cell, text) in enumerate(zip(cells, texts, strict=True), start=1):
        if len(text) > MOST_CHARACTERS:
            raise InputError(
                f"Row {number:,} of {origin} has a text of {len(text):,} characters, and the limit "
                f"is {MOST_CHARACTERS:,}. Shorten it, or check --text-column."
            )
        if isinstance(cell, list | dict):
            raise InputError(
                f"Row {number:,} of {origin} has a {type(cell).__name__} where a text should be. "
                "Join it into one text, or check --text-column."
            )
    return texts


def text_of(cell: Any, exact: bool = False) -> str:
    text = "" if cell is None else str(cell)
    if not exact:
        text = text.strip()
    # JSON can hold half of an emoji, which no tokenizer takes.
    return text if text.isascii() else text.encode(errors="replace").decode()
