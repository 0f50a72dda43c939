"""A board's figures for each class, as a table of their own."""

from ta_defense.leaderboard.boards import Board
from ta_defense.leaderboard.layout import Layout, columns_of, percent, score_row, span
from ta_defense.leaderboard.standings import (
    Cell,
    Figure,
    Standing,
)


def lay_out_classes(board: Board, standings: list[Standing]) -> Layout | None:
    """A model can look robust just by leaning to one class whenever it is confused."""
    blocks = []
    for standing in standings:
        cells = [standing.cells.get(name) for name in board.attacks]
        known = [each for cell in cells if cell for each in cell.summaries if each["classes"]]
        if not known or len(known[0]["classes"]) < 2:
            continue
        rows = [[standing.name, *score_row("Macro F1, unaudited", "macro_f1", [None, *cells])[1:]]]
        for label, clean in known[0]["classes"].items():
            figures = [_of_class(next(filter(None, cells)), label, clean=True)]
            figures += [_of_class(cell, label, clean=False) for cell in cells]
            name = f"{label} ({clean['n']:,} rows)"
            rows.append(["", name, *(percent(f.rate if f else None) for f in figures)])
            rows.append(["", "  95% interval", *(span(f.interval) if f else "" for f in figures)])
        blocks.append(rows)
    header = ["Model", "Class", "Clean", *(columns_of(board)[name] for name in board.attacks)]
    return Layout("The same, for each class", header, blocks, [], (0, 1)) if blocks else None


def _of_class(cell: Cell | None, label: str, clean: bool) -> Figure | None:
    found = [s["classes"][label] for s in cell.summaries if label in s["classes"]] if cell else []
    if not cell or not found:
        return None
    attacked = "audited_accuracy" if cell.unaudited else "accuracy_under_attack"
    return Figure.of(
        [each["clean_accuracy" if clean else attacked] for each in found], found[0]["n"]
    )
