"""Mend texts that were written without quotes, and so spill into the cells on their right."""

from collections import Counter
from collections.abc import Sequence

from ta_defense.data.columns import find_text_columns
from ta_defense.data.examples import ReadOptions
from ta_defense.data.grids import Row, table_of
from ta_defense.data.label_column import find_label_columns
from ta_defense.data.labels import spellings_of
from ta_defense.data.two_columns import SAMPLED_ROWS, is_unnamed, text_and_label
from ta_defense.support.errors import InputError


def rejoined(
    header: Row, rows: Sequence[Row], delimiter: str, reading: ReadOptions
) -> Sequence[Row]:
    """Give each text its stray cells back, in the rows where it is plain which cells those are.

    No row may be shorter than the header.
    """
    width = max((at + 1 for at, name in enumerate(header) if not is_unnamed(name)), default=0)
    tidy = [row for row in rows if _length(row) <= width]
    if len(tidy) == len(rows):
        return rows
    # Cells under a blank name are a column if every row has one, or if a gap sets them apart.
    if len(header) > width and not (tidy and any(str(row[width]).strip() for row in rows)):
        return rows
    places = _places(header[:width], [row[:width] for row in rows[:SAMPLED_ROWS]], reading)
    if places is None:
        return rows
    text, label = places
    labels = set(spellings_of([row[label] for row in tidy]))
    if text < label:  # Every text of a class may spill.
        ends = [row[label + _length(row) - width] for row in rows if _length(row) > width]
        labels |= {cell for cell, count in Counter(spellings_of(ends)).items() if count > 1}

    def mended(row: Row) -> Row:
        surplus = _length(row) - width
        if surplus <= 0:
            return row
        here, pushed = spellings_of([row[label], row[label + surplus]])
        # Under a blank name, the cell after a label may be a note.
        may_be_whole = here in labels and _length(row) <= len(header)
        label_was_pushed = text < label and pushed in labels and not may_be_whole
        if text < width - 1 and not label_was_pushed:
            return row
        end = text + surplus + 1
        whole = delimiter.join(map(str, row[text:end]))
        return [*row[:text], whole, *row[end:], *[""] * surplus][: len(header)]

    return [mended(row) for row in rows]


def _length(row: Row) -> int:
    """Count a row's cells, less the blank ones at its end."""
    return next((at + 1 for at in reversed(range(len(row))) if str(row[at]).strip()), 0)


def _places(header: Row, rows: list[Row], reading: ReadOptions) -> tuple[int, int] | None:
    """Return the indices of the text column and the label column, if there is one of each."""
    table = table_of(header, rows, reading)
    if not any(table.values()):
        return None
    found: tuple[str, ...] | None
    try:
        found = (*find_text_columns(table, reading), *find_label_columns(table, reading))
    except InputError:
        found = text_and_label(table)  # The header may yet turn out to be a row.
    if found is None or len(found) != 2:
        return None
    return list(table).index(found[0]), list(table).index(found[1])
