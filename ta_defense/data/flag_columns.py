"""Read a column of 0 and 1 for each label, as the Jigsaw toxic comments have."""

from collections.abc import Mapping, Sequence

from ta_defense.data.labels import BLANKS, TRUTH, spelling
from ta_defense.data.multi_label import LabelSet
from ta_defense.support.errors import InputError

_MEANINGS = {"0": "0", "1": "1", "no": "0", "yes": "1", "x": "1", "-1": "-1"} | TRUTH
_MEANINGS |= dict.fromkeys(BLANKS, "")


def flagged_sets(columns: Mapping[str, Sequence[str]], where: str) -> list[LabelSet]:
    """Return each row's labels, from the spellings of each column's cells.

    A row with a blank or -1 was not labelled. Where no cell is 0, a blank stands for 0.
    """
    for name, cells in columns.items():
        if strays := set(cells).difference(_MEANINGS):
            row = next(row for row, cell in enumerate(cells) if cell in strays)
            raise InputError(
                f"Row {row + 1:,} of {where} has {cells[row][:40]!r} in {name!r}, where 0 or 1 "
                "should be. Mend it, or name the columns of labels with --label-column A,B,..."
            )
    rows = list(zip(*columns.values(), strict=True))
    distinct = {row: [_MEANINGS[cell] for cell in row] for row in set(rows)}
    has_zeros = any("0" in row for row in distinct.values())
    missing = {"-1", ""} if has_zeros else {"-1"}
    names = list(map(spelling, columns))
    sets = {
        written: frozenset(name for name, cell in zip(names, row, strict=True) if cell == "1")
        for written, row in distinct.items()
        if missing.isdisjoint(row)
    }
    return [sets.get(row) for row in rows]
