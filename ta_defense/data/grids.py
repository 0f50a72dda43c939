"""Turn rows of cells, as a spreadsheet has them, into a table."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from ta_defense.data.columns import count_known
from ta_defense.data.examples import ReadOptions, Table
from ta_defense.data.labels import MARKS, spelling
from ta_defense.data.numerals import number_in
from ta_defense.data.two_columns import SAMPLED_ROWS, is_unnamed

Row = Sequence[Any]

ROWS_ABOVE_A_HEADER = 30
"""How many rows at the top of a file are searched for its header."""


def _filled(row: Row) -> int:
    return sum(bool(str(cell).strip()) for cell in row)


def header_index(rows: Sequence[Row], reading: ReadOptions) -> int:
    """Return the index of the header, or else of the first row of data.

    Rows above it are titles.
    """
    known = [0 if reading.get("no_header") else count_known(row, reading) for row in rows]
    first_wide = next((index for index, row in enumerate(rows) if _filled(row) > 1), len(rows))
    # One usual name, such as "review", could as well be a cell of data or a title.
    for index, count in enumerate(known):
        if count > 1:
            return index
    with_one_name = [index for index, count in enumerate(known[: first_wide + 1]) if count]
    if with_one_name:
        return with_one_name[-1]
    return first_wide if first_wide < len(rows) else 0


def table_of(first: Row, rest: Iterable[Row], reading: ReadOptions) -> Table:
    """Return the table whose header is `first`. Each of the `rest` must be as wide.

    A row that repeats the header is dropped, since files that were joined each bring their own.
    """
    headers = (first, [f"\ufeff{first[0]}", *first[1:]])
    if reading.get("no_header"):
        names, body = [str(number + 1) for number in range(len(first))], [first, *rest]
    else:
        names, body = [str(cell) for cell in first], [row for row in rest if row not in headers]
        if _goes_on_below(names, body):
            below = body.pop(0)
            names = [str(b) if spelling(b) else a for a, b in zip(names, below, strict=True)]
    table: Table = {}
    for index, name in enumerate(names):
        while name in table:  # A repeated name is refused only if that column is needed.
            name += " "
        table[name] = [row[index] for row in body]
    return table


def _goes_on_below(names: Sequence[str], body: Sequence[Row]) -> bool:
    """Tell whether one name spans columns of 0 and 1, which the next row names one by one."""
    uses = Counter(names)
    spanned = {at for at, name in enumerate(names) if is_unnamed(name) or uses[name] > 1}

    def is_named_below(at: int) -> bool:
        name = spelling(body[0][at])
        if not name or name in MARKS or number_in(name) is not None:
            return False
        cells = [*filter(None, (spelling(row[at]) for row in body[1:SAMPLED_ROWS]))]
        return 2 * sum(cell in MARKS for cell in cells) > len(cells)

    if not body or not any(map(is_named_below, spanned)):
        return False
    return sum(map(is_named_below, range(len(names)))) > 1
