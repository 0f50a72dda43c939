"""`load_dataset`: from a name, an id or a path to examples."""

import difflib
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack, get_args

from ta_defense.data.columns import find_label_column, find_text_columns
from ta_defense.data.examples import Dataset, Example, ReadOptions, Task
from ta_defense.data.labels import label_scheme, spelling
from ta_defense.data.named import NAMED
from ta_defense.data.sources import (
    HubDatasetError,
    hub_tables,
    mr_tables,
    tables_at,
    twitter_url_tables,
)
from ta_defense.data.tables import SUFFIXES, Table
from ta_defense.errors import InputError, unknown

DATA_VARIABLE = "TA_DEFENSE_DATA"


def load_dataset(dataset: str | Path, **reading: Unpack[ReadOptions]) -> Dataset:
    """Read a named dataset, a Hugging Face id, a file, or a folder of split files.

    The keywords `text_columns`, `label_column`, `encoding` and `task` override what is found.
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
        return _build(local.name, str(local), tables_at(local, reading.get("encoding")), reading)
    if path.suffix.lower() in SUFFIXES or name.startswith((".", "/")):
        raise InputError(f"There is no file or folder {name}. Check the path.")
    hint = "A file, a folder or a Hugging Face id such as owner/name works too."
    if "/" not in name and difflib.get_close_matches(name.lower(), NAMED):
        raise unknown("dataset", name, NAMED, hint)
    try:
        tables, class_names = hub_tables(name)
    except HubDatasetError as error:
        raise unknown("dataset", name, NAMED, f"{hint} {error}") from error
    label_column = find_label_column(list(next(iter(tables.values()))), reading.get("label_column"))
    return _build(name, name, tables, reading, class_names.get(label_column, ()))


def _local_copy(name: str) -> Path | None:
    root = os.environ.get(DATA_VARIABLE)
    return Path(root, name) if root and Path(root, name).is_dir() else None


def _load_named(name: str, reading: ReadOptions) -> Dataset:
    named = NAMED[name]
    if local := _local_copy(name):
        read = twitter_url_tables if name == "twitter_url" else tables_at
        tables = read(local, reading.get("encoding"))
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
    columns = list(next(iter(tables.values())))
    text_columns = find_text_columns(columns, reading.get("text_columns"))
    label_column = find_label_column(columns, reading.get("label_column"))
    spellings = {}
    for split, table in tables.items():
        if missing := [column for column in text_columns if column not in table]:
            raise InputError(f"The {split} split of {name} has no column {missing[0]!r}. Add it.")
        cells = table.get(label_column) or [None] * len(table[text_columns[0]])
        spellings[split] = [spelling(cell) for cell in cells]
    # A split whose labels are all withheld, as in GLUE's test sets, says nothing about classes.
    labelled = {split: cells for split, cells in spellings.items() if set(cells) != {"-1"}}
    scheme = label_scheme(
        (cell for cells in labelled.values() for cell in cells), reading.get("task"), class_names
    )
    splits = {}
    for split, cells in labelled.items():
        rows = zip(cells, *(tables[split][column] for column in text_columns), strict=True)
        examples = [
            Example(index, tuple(map(text_of, texts)), scheme.values[cell])
            for index, (cell, *texts) in enumerate(rows)
            if cell in scheme.values
        ]
        if examples:
            splits[split] = examples
    if not splits:
        raise InputError(f"No row of {name} has a label in {label_column!r}. Check --label-column.")
    dropped = {split: len(cells) - len(splits.get(split, ())) for split, cells in spellings.items()}
    return Dataset(
        name, source, scheme.task, text_columns, label_column, scheme.names, splits, dropped
    )


def text_of(cell: Any) -> str:
    return "" if cell is None else str(cell).strip()
