"""Render tables for a terminal and as Markdown. Names are escaped in each."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from ta_defense.leaderboard.table import Table
from ta_defense.support.text import printable

_COLUMNS = 100
"""The width of terminal that tables are made for. It is fixed, so all print the same."""
_LONGEST_NAME = 40
"""A longer name makes its table wider than the terminal, and does not split it further."""


def _legend(tables: Sequence[Table]) -> list[str]:
    """Return each line of the tables' legends once, with the terms before the marks."""
    lines = dict.fromkeys(line for table in tables for line in table.legend)
    return sorted(lines, key=lambda line: line[0].isalpha(), reverse=True)


def as_terminal(tables: Sequence[Table]) -> str:
    tables = [each if _spare(each, gap=1) >= 0 else each.abbreviated() for each in tables]
    parts = [part for table in tables for part in _paragraphs(table)]
    parts.append(_wrapped(_legend(tables)))
    return "\n\n".join(filter(None, parts)) + "\n"


def _width(cell: str) -> int:
    text = printable(cell)
    return len(text) if text.isascii() else cell_len(text)


def _spare(table: Table, gap: int) -> float:
    """Return how many of the terminal's columns a table leaves free."""
    return _COLUMNS - sum(table.widths(_width)) - gap * (len(table.header) - 1)


def _wrapped(paragraphs: Sequence[str], indent: str = "  ") -> str:
    wrapper = textwrap.TextWrapper(
        _COLUMNS, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(wrapper.fill(printable(each)) for each in paragraphs if each)


def _paragraphs(table: Table) -> Iterator[str]:
    yield _wrapped([table.title, table.caption])
    widths = [min(width, _LONGEST_NAME) + 1 for width in table.widths(_width)]
    for panel in table.panels(widths, _COLUMNS + 1):
        yield "\n".join(_lines(panel))
    yield _wrapped([" ".join(table.answer)], indent="")
    yield _wrapped(table.notes)
    if commands := [printable(each) for each in table.commands if each]:
        yield "\n  ".join(["These make the rows again:", *commands])


def _lines(table: Table) -> Iterator[str]:
    widths, gap = table.widths(_width), 2 if _spare(table, gap=2) >= 0 else 1

    def padded(index: int, cell: str) -> str:
        room = " " * int(widths[index] - _width(cell))
        return printable(cell) + room if index in table.text_columns else room + printable(cell)

    header, *rows = (
        (" " * gap).join(map(padded, range(len(row)), row)).rstrip()
        for row in (table.header, *table.rows)
    )
    yield from (header, "─" * int(sum(widths) + gap * (len(widths) - 1)), *rows)


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", printable(text))


def as_markdown(tables: Sequence[Table]) -> str:
    parts = []
    for table in tables:
        parts += [f"### {markdown_text(table.title)}", _paragraph(" ".join(table.answer))]
        parts += [_paragraph(table.caption), _grid(table), _bullets(table.notes)]
    if legend := _legend(tables):
        parts += ["### How to read the figures", _bullets(legend)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _paragraph(text: str) -> str:
    """Escape a text that may begin with a name, which must not open a heading or a list."""
    return re.sub(r"^(\d*)([#+=.)-])", r"\1\\\2", markdown_text(text).lstrip())


def _bullets(lines: Sequence[str]) -> str:
    return "\n".join(f"- {_paragraph(line)}" for line in lines)


def _grid(table: Table) -> str:
    rule = [":---" if i in table.text_columns else "---:" for i in range(len(table.header))]
    header, *rows = (
        [markdown_text(cell.strip()) for cell in row] for row in (table.header, *table.rows)
    )
    if table.commands:
        header.append("Reproduce")
        rule.append(":---")
        for row, command in zip(rows, table.commands, strict=True):
            row.append(_code(command or ""))
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def _code(command: str) -> str:
    # Code has no escapes, so a command that could end the code or the cell is plain text.
    is_safe = command and not re.search(r"[`|\\]", command)
    return f"`{printable(command)}`" if is_safe else markdown_text(command)
