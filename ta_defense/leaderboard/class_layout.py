"""Lay out a board's figures for each class as a table of their own."""

import numpy as np

from ta_defense.leaderboard.boards import Board
from ta_defense.leaderboard.layout import Layout, Row, columns_of, percent, scores_of, span
from ta_defense.leaderboard.standings import Cell, Figure, Standing, mean_of
from ta_defense.records.summaries import tried


def lay_out_classes(board: Board, standings: list[Standing]) -> Layout | None:
    """Return the table of each class, or None if no model has figures for two classes.

    It exposes a model that looks robust only because it leans to one class whenever it is confused.
    """
    blocks = []
    for standing in standings:
        cells = [standing.cells.get(name) for name in board.attacks]
        known = [each for cell in cells if cell for each in cell.summaries if each["classes"]]
        if not known or len(known[0]["classes"]) < 2:
            continue
        rows = [Row([standing.name, "Macro F1, unaudited", *scores_of("macro_f1", [None, *cells])])]
        for label, clean in known[0]["classes"].items():
            figures = [_clean(next(filter(None, cells)), label)]
            figures += [_attacked(board, standing, name, label) for name in board.attacks]
            name = f"{label} ({clean['n']:,} rows)"
            rates = [percent(figure.rate if figure else None) for figure in figures]
            intervals = [span(figure.interval) if figure else "" for figure in figures]
            rows += [Row(["", name, *rates]), Row.detail("95% interval", intervals)]
            floors = [_certified(cell, label) for cell in cells]
            if any(floors):
                rows.append(Row.detail("certified floor", ["", *floors]))
        blocks.append(rows)
    if not blocks:
        return None
    header = ["Model", "Class", "Clean", *(columns_of(board)[name] for name in board.attacks)]
    return Layout("The same, for each class", header, blocks, notes=[], text_columns=(0, 1))


def _clean(cell: Cell, label: str) -> Figure | None:
    found = [each["classes"][label] for each in cell.summaries if label in each["classes"]]
    return Figure.of([each["clean_accuracy"] for each in found], found[0]["n"]) if found else None


def _certified(cell: Cell | None, label: str) -> str:
    if cell is None or cell.certified is None:
        return ""
    found = [each["classes"][label] for each in cell.summaries if label in each["classes"]]
    return percent(mean_of(found, "certified_accuracy"))


def _attacked(board: Board, standing: Standing, attack: str, label: str) -> Figure | None:
    cell, sample = standing.cells.get(attack), board.sample
    if cell is None or cell.right is None or label not in sample.labels:
        return None
    classes = np.array(sample.classes)[tried(board.attacks[attack])]
    right = cell.right[:, classes == sample.labels.index(label)]
    return Figure.of(right.mean(1).tolist(), right.shape[1]) if right.size else None
