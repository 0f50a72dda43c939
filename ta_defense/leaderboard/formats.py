"""Boards as a terminal table, Markdown or JSON. Names stay text in each."""

import io
import json
import re
from collections.abc import Callable, Iterator

from rich import box
from rich.console import Console
from rich.table import Table

from ta_defense.leaderboard.boards import Board
from ta_defense.leaderboard.layout import Layout, lay_out
from ta_defense.leaderboard.transform_layout import lay_out_transforms
from ta_defense.text import printable


def _layouts(boards: list[Board], detail: bool) -> Iterator[Layout]:
    for board in boards:
        if board.has_summary():
            yield lay_out(board)
        if board.transforms and (detail or not board.has_summary()):
            yield lay_out_transforms(board)


def as_table(boards: list[Board], detail: bool) -> str:
    output = io.StringIO()
    # Wide enough that no figure is ever cut short.
    console = Console(file=output, width=10_000, markup=False, emoji=False, color_system=None)
    for layout in _layouts(boards, detail):
        table = Table(box=box.HORIZONTALS, show_edge=False, padding=0)
        for index, heading in enumerate(layout.header):
            is_text = index in layout.text_columns
            table.add_column(printable(heading), justify="left" if is_text else "right")
        for block in layout.blocks:
            for row in block:
                table.add_row(*map(printable, row), end_section=row is block[-1])
        console.print(printable(layout.title), "", table, "", sep="\n")
        console.print(*map(printable, layout.notes), "", sep="\n")
    return "\n".join(line.rstrip() for line in output.getvalue().rstrip().split("\n")) + "\n"


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", printable(text))


def as_markdown(boards: list[Board], detail: bool) -> str:
    parts = []
    for layout in _layouts(boards, detail):
        rule = [":---" if i in layout.text_columns else "---:" for i in range(len(layout.header))]
        rows = [layout.header, *(row for block in layout.blocks for row in block)]
        cells = [[_escaped(cell.strip()) for cell in row] for row in rows]
        lines = [f"| {' | '.join(row)} |" for row in (cells[0], rule, *cells[1:])]
        parts += [f"### {_escaped(layout.title)}", "\n".join(lines), *map(_escaped, layout.notes)]
    return "\n\n".join(parts) + "\n"


def as_json(boards: list[Board], _detail: bool) -> str:
    rows = [
        {"board": number, "rank": place, **cell}
        for number, board in enumerate(boards, start=1)
        for place, entry in board.ranked()
        for cell in (entry.cells | entry.transforms).values()
    ]
    return json.dumps(rows, indent=1) + "\n"


FORMATS: dict[str, Callable[[list[Board], bool], str]] = {
    "table": as_table,
    "md": as_markdown,
    "json": as_json,
}
