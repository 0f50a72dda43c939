"""A challenge holds labelled texts made elsewhere: by TextFlint, TextAttack, AdvGLUE or anyone."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ta_defense.data.columns import find_text_columns
from ta_defense.data.decoding import read_text, suffix_of
from ta_defense.data.example_files import ORIGINAL_LABEL_COLUMN, WRITERS, attacks_in
from ta_defense.data.examples import ReadOptions, Table
from ta_defense.data.json_tables import read_json_lines
from ta_defense.data.label_column import find_label_columns
from ta_defense.data.labels import spelling
from ta_defense.data.loading import (
    DATA_VARIABLE,
    in_data_folder,
    load_dataset,
    text_of,
    texts_and_originals,
)
from ta_defense.data.named import NAMED
from ta_defense.data.splits import evaluation_rows
from ta_defense.data.tables import read_table
from ta_defense.support.errors import InputError

_LOG_COLUMNS = ("original_text", "perturbed_text", "ground_truth_output")
_COLUMN_PREFIX = re.compile(r"^\[*\w+\]*: ")
_CHANGED_WORD = re.compile(r"\[\[([^\[\]]*)\]\]")
# These transformations change what a pair means, and TextFlint often labels the result wrongly.
_UNSOUND_ON_PAIRS = re.compile(
    "Overlap|NumWord|SwapNum|ReverseNeg|SwapAntWordNet|SwapNamedEnt|Prejudice"
)


@dataclass(frozen=True)
class Labelled:
    texts: tuple[str, ...]
    label: str


@dataclass(frozen=True)
class Row:
    changed: Labelled
    original: Labelled | None = None


@dataclass(frozen=True)
class Challenge:
    name: str
    parts: dict[str, list[Row]]
    """The rows of each part. Each part is scored by itself."""
    by_task: bool = False
    """Whether the parts are different datasets, of which a model suits only some."""
    notes: list[str] = field(default_factory=list)


def locate_challenge(path: str | Path) -> Path:
    if not (found := Path(path) if Path(path).exists() else in_data_folder(path)):
        raise InputError(
            f"There is no file or folder {path}, here or under ${DATA_VARIABLE}. "
            "Put the challenge there, or correct its path."
        )
    return found


def read_challenges(paths: Sequence[str | Path], reading: ReadOptions) -> list[Challenge]:
    """Read each challenge once. Those that share a name are told apart by their folders."""
    distinct = {locate_challenge(path).resolve(): Path(path) for path in paths}
    return [
        replace(read_challenge(path, reading), name=_shortest_name(place, list(distinct)))
        for place, path in distinct.items()
    ]


def _shortest_name(path: Path, paths: Sequence[Path]) -> str:
    depth = 1
    while sum(each.parts[-depth:] == path.parts[-depth:] for each in paths) > 1:
        depth += 1
    return "/".join(path.parts[-depth:])


def read_challenge(path: Path, reading: ReadOptions) -> Challenge:
    path = locate_challenge(path)
    name, encoding = path.resolve().name, reading.get("encoding")
    if written := sorted(path.glob("trans_*.json")):
        return _textflint_folder(name, written, encoding)
    if path.match("trans_*.json"):
        return _textflint_folder(name, [path], encoding)
    if path.suffix.lower() == ".json" and (tasks := _advglue(path, encoding)):
        return Challenge(name, tasks, by_task=True)
    if path.is_file() and suffix_of(path) in WRITERS:
        table = read_table(path, reading)
        if suffix_of(path) == ".csv" and set(_LOG_COLUMNS) <= set(table):
            return Challenge(name, {path.stem: _attack_log(table)})
        if all(attacks_in(table)):
            return Challenge(name, _examples_file(table, reading, path))
    data = load_dataset(path, **reading)
    if data.task == "multi-label":
        raise InputError(
            f"{name} is multi-label data, and a challenge has one label for each row. Give it a "
            "column of 0 and 1 for one label, and name that with --label-column."
        )
    rows = [
        Row(Labelled(row.texts, data.labels[int(row.label)] if data.labels else str(row.label)))
        for row in evaluation_rows(data, None, None)[1]
    ]
    return Challenge(name, {path.stem: rows})


def _examples_file(table: Table, reading: ReadOptions, path: Path) -> dict[str, list[Row]]:
    """Return a part for each attack. A text that broke several models counts once."""
    columns = [table[column] for column in find_text_columns(table, reading)]
    labels = table[find_label_columns(table, reading)[0]]
    cells = zip(
        attacks_in(table),
        texts_and_originals(table, columns, path.name),
        map(spelling, labels),
        map(spelling, table.get(ORIGINAL_LABEL_COLUMN, labels)),
        strict=True,
    )
    parts = defaultdict(list)
    for attack, (texts, original), label, old_label in cells:
        before = Labelled(original, old_label or label) if original else None
        parts[str(attack)].append(Row(Labelled(texts, label), before))
    return {attack: list(dict.fromkeys(rows)) for attack, rows in parts.items()}


def _labelled(table: Table, label_column: str, path: Path) -> list[Labelled]:
    if not table:
        return []
    if label_column not in table or None in table[label_column]:
        raise InputError(f"Rows of {path} have no {label_column!r}. A challenge needs labels.")
    columns = ("x",) if "x" in table else find_text_columns(table, {})
    rows = zip(table[label_column], *(table[column] for column in columns), strict=True)
    return [Labelled(tuple(map(text_of, texts)), spelling(label)) for label, *texts in rows]


def _textflint_folder(name: str, files: Sequence[Path], encoding: str | None) -> Challenge:
    def by_sample(file: Path) -> list[tuple[str, Labelled]]:
        table = read_json_lines(file, encoding) if file.is_file() else {}
        rows = _labelled(table, "y", file)
        return list(
            zip(map(spelling, table.get("sample_id", [None] * len(rows))), rows, strict=True)
        )

    parts: dict[str, list[Row]] = {}
    for file in files:
        counted = file.stem.removeprefix("trans_")
        originals = dict(by_sample(file.with_name(f"ori_{counted}.json")))
        originals.pop("", None)  # Made-up pairs have no sample_id.
        title = re.sub(r"_\d+$", "", counted)
        rows = [Row(changed, originals.get(sample)) for sample, changed in by_sample(file)]
        parts[counted if title in parts else title] = [row for row in rows if _was_changed(row)]
    doubtful = [
        title
        for title, rows in parts.items()
        if _UNSOUND_ON_PAIRS.match(title) and any(len(row.changed.texts) > 1 for row in rows)
    ]
    note = f"scored on TextFlint's own labels, which are often wrong for {', '.join(doubtful)}"
    return Challenge(name, parts, notes=[note] if doubtful else [])


def _was_changed(row: Row) -> bool:
    """Return whether a row differs from its original in more than spacing.

    TextFlint joins its tokens again, which moves spaces in a text that it did not change.
    """

    def unspaced(version: Labelled) -> list[str]:
        return ["".join(text.split()) for text in version.texts]

    return row.original is None or unspaced(row.changed) != unspaced(row.original)


def _advglue(path: Path, encoding: str | None) -> dict[str, list[Row]]:
    """Return the rows of each task in an AdvGLUE file, or nothing if it is other JSON.

    Only some of AdvGLUE's rows have an original, so no original is read.
    """
    try:
        tasks: dict[str, list[dict[str, Any]]] = json.loads(read_text(path, encoding))
        tables = {
            task: {key: [row.get(key) for row in rows] for key in rows[0]}
            for task, rows in tasks.items()
        }
        names = {task: NAMED[task.removesuffix("-mm")].labels for task in tables}
    except (ValueError, AttributeError, LookupError, TypeError, RecursionError):
        return {}
    named = {task: {str(i): name for i, name in enumerate(names[task])} for task in tables}
    return {
        task: [
            Row(Labelled(row.texts, named[task].get(row.label, row.label)))
            for row in _labelled(table, "label", path)
        ]
        for task, table in tables.items()
    }


def _attack_log(table: Table) -> list[Row]:
    def plain(logged: str) -> tuple[str, ...]:
        texts = logged.split("<SPLIT>")
        if len(texts) > 1:
            texts = [_COLUMN_PREFIX.sub("", text) for text in texts]
        return tuple(_CHANGED_WORD.sub(r"\1", text).strip() for text in texts)

    return [
        Row(Labelled(plain(perturbed), spelling(label)), Labelled(plain(original), spelling(label)))
        for original, perturbed, label in zip(*(table[name] for name in _LOG_COLUMNS), strict=True)
        if plain(perturbed) != plain(original)
    ]
