"""Read texts that need no labels, to predict on or to scan."""

import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ta_defense.data.columns import by_content, count_known, find_text_columns
from ta_defense.data.decoding import read_lines, read_text, suffix_of
from ta_defense.data.examples import ModelInput, ReadOptions, model_input
from ta_defense.data.label_column import label_candidates
from ta_defense.data.loading import text_of, texts_in
from ta_defense.data.tables import POLARITIES, read_table
from ta_defense.support.errors import InputError


@dataclass(frozen=True)
class Unlabelled:
    """These are the texts of a file with no labels. A row's id is its place in `texts`."""

    path: Path
    texts: list[ModelInput]


def read_unlabelled(path: Path, reading: ReadOptions) -> Unlabelled:
    """Read a file as `read_inputs` does. A table's only column may have any name."""
    if not _is_lines(path, reading) and len(table := read_table(path, reading)) == 1:
        reading = {**reading, "text_columns": reading.get("text_columns") or list(table)}
    texts = read_inputs(path, False, reading)
    if not any(map("".join, texts)):
        raise InputError(f"{path} has no texts. Check the file, or --text-column.")
    return Unlabelled(path, texts)


def has_no_labels(path: Path, reading: ReadOptions) -> bool:
    """Tell whether a file that cannot be read as a dataset simply has nothing like labels."""
    if not path.is_file() or reading.get("label_column"):
        return False
    try:
        table = read_table(path, reading)
    except InputError:  # Lines of prose make no table, and any other file fails again when read.
        return not _begins_as_labelled(path, reading)
    named = label_candidates(table)
    if named:
        return not any(text_of(cell) for name in named for cell in table[name])
    return by_content(table) is None


def _begins_as_labelled(path: Path, reading: ReadOptions) -> bool:
    """Tell a damaged table from plain lines by its header, or by a tab in each first line."""
    top = list(islice(filter(str.strip, read_lines(path, reading.get("encoding"))), 5))
    if not top or all("\t" in line for line in top):
        return True
    return count_known(re.split("[,;]", top[0]), reading) > 1


def read_inputs(path: Path, pairs: bool, reading: ReadOptions) -> list[ModelInput]:
    """Read the text columns of a table, or the lines of a `.txt` file."""
    if _is_lines(path, reading):
        return inputs_from_lines(read_text(path, reading.get("encoding")), pairs)
    table = read_table(path, reading)
    columns = [texts_in(table[name], path.name) for name in find_text_columns(table, reading)]
    return [model_input(row) for row in zip(*columns, strict=True)]


def _is_lines(path: Path, reading: ReadOptions) -> bool:
    return suffix_of(path) in (".txt", "", *POLARITIES) and not reading.get("text_columns")


def inputs_from_lines(text: str, pairs: bool) -> list[ModelInput]:
    """Return an input for each line, even a blank one, so outputs line up. A tab divides a pair."""
    lines = text.removesuffix("\n").split("\n") if text else []
    texts = texts_in(lines, "the input")
    if pairs:
        return [model_input([side.strip() for side in line.split("\t", 1)]) for line in lines]
    return list(texts)
