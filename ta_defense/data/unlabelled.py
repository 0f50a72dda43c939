"""Texts to predict on, which need no labels."""

from collections.abc import Sequence
from pathlib import Path

from ta_defense.data.columns import find_text_columns
from ta_defense.data.examples import ModelInput, model_input
from ta_defense.data.loading import text_of
from ta_defense.data.tables import read_table, read_text


def read_inputs(
    path: Path, pairs: bool, text_columns: Sequence[str] | None, encoding: str | None
) -> list[ModelInput]:
    """The text columns of a table, or the lines of a `.txt` file."""
    if path.suffix.lower() in (".txt", ""):
        return inputs_from_lines(read_text(path, encoding), pairs)
    table = read_table(path, encoding)
    columns = [table[name] for name in find_text_columns(list(table), text_columns)]
    return [model_input([text_of(cell) for cell in row]) for row in zip(*columns, strict=True)]


def inputs_from_lines(text: str, pairs: bool) -> list[ModelInput]:
    """One input a line, blank lines too, so that outputs line up. A tab divides a pair."""
    lines = text.removesuffix("\n").split("\n") if text else []
    rows = [line.split("\t", 1) if pairs else [line] for line in lines]
    return [model_input([text_of(cell) for cell in row]) for row in rows]
