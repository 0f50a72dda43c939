"""Render layouts for a terminal, as Markdown and as LaTeX. Names are escaped in each."""

import re
from collections.abc import Iterable, Iterator

from rich.cells import cell_len

from ta_defense.leaderboard.layout import LABEL_COLUMN, Layout, Row
from ta_defense.support.text import printable

_LATEX = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    **{character: f"{{{character}}}" for character in "[]*-"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "±": r"$\pm$",
    "†": r"\dag{}",
    "↓": r"$\downarrow$",
}
# pdfLaTeX stops at these characters, unless a paper loads fonts for them.
_BEYOND_LATEX = re.compile("[^ -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿ±†↓]")
_ROWS_IN_A_FLOAT = 45
"""The most rows in one LaTeX table. A longer one continues in the next."""
_FLOATS_IN_WAITING = 10
"""How many tables may wait for a place before the page is cleared. LaTeX's queue is finite."""


def as_terminal(layouts: Iterable[Layout]) -> str:
    return "\n".join(line.rstrip() for each in layouts for line in _lines(each)).rstrip() + "\n"


def _lines(layout: Layout) -> Iterator[str]:
    blocks = [
        [[printable(cell) for cell in row.indented()] for row in block]
        for block in [[Row(layout.header)], *layout.blocks]
    ]
    columns = zip(*(row for block in blocks for row in block), strict=True)
    widths = [max(map(cell_len, set(column))) for column in columns]

    def padded(index: int, cell: str) -> str:
        room = " " * (widths[index] - (len(cell) if cell.isascii() else cell_len(cell)))
        return cell + room if index in layout.text_columns else room + cell

    yield from (printable(layout.title), "")
    for number, block in enumerate(blocks):
        if number:
            yield "─" * (sum(widths) + len(widths) - 1)
        yield from (" ".join(map(padded, range(len(row)), row)) for row in block)
        if number and layout.commands and (command := layout.commands[number - 1]):
            yield f"{'':{widths[0]}}   {printable(command)}"
    yield ""
    if layout.notes:
        yield from map(printable, layout.notes)
        yield ""


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", printable(text))


def as_markdown(layouts: Iterable[Layout]) -> str:
    parts = []
    for layout in layouts:
        rule = [":---" if i in layout.text_columns else "---:" for i in range(len(layout.header))]
        rows = [layout.header, *(row.cells for block in layout.blocks for row in block)]
        escaped = {cell: markdown_text(cell.strip()) for cell in {c for row in rows for c in row}}
        cells = [[escaped[cell] for cell in row] for row in rows]
        if layout.commands:
            rule.append(":---")
            for row, last in zip(cells, _command_column(layout), strict=True):
                row.append(last)
        lines = [f"| {' | '.join(row)} |" for row in (cells[0], rule, *cells[1:])]
        # A note may begin with a name, which must not open a heading or a list.
        notes = [re.sub(r"^\s*(\d*)([#+=.)-])", r"\1\\\2", markdown_text(n)) for n in layout.notes]
        parts += [f"### {markdown_text(layout.title)}", "\n".join(lines), *notes]
    return "\n\n".join(parts) + "\n"


def _command_column(layout: Layout) -> Iterator[str]:
    yield "Reproduce"
    for block, command in zip(layout.blocks, layout.commands, strict=True):
        # Code has no escapes, so a command that could end the code or the cell is plain text.
        is_code = command and not re.search(r"[`|\\]", command)
        yield f"`{printable(command or '')}`" if is_code else markdown_text(command or "")
        yield from [""] * (len(block) - 1)


def _latex(text: str) -> str:
    if re.fullmatch(r"[\d.]+-[\d.]+", text):
        return text.replace("-", "--")
    plain = _BEYOND_LATEX.sub(lambda match: f"[U+{ord(match[0]):04X}]", printable(text))
    return plain.translate(str.maketrans(_LATEX))


def as_latex(layouts: Iterable[Layout]) -> str:
    floats = [text for layout in layouts for text in _floats(layout)]
    for index in range(_FLOATS_IN_WAITING, len(floats), _FLOATS_IN_WAITING):
        floats[index] = "\\clearpage\n" + floats[index]
    return "% Needs \\usepackage{booktabs}.\n" + "\n".join(floats)


def _latex_line(row: Row) -> str:
    cells = [_latex(cell.strip()) for cell in row.cells]
    if row.is_detail:
        cells[LABEL_COLUMN] = rf"\quad {cells[LABEL_COLUMN]}"
        cells = [rf"\scriptsize {cell}" if cell else "" for cell in cells]
    return " & ".join(cells) + r" \\"


def _floats(layout: Layout) -> Iterator[str]:
    """Yield a layout as LaTeX tables that each fit on a page."""
    pages: list[list[str]] = [[]]
    for block in layout.blocks:
        if pages[-1] and len(pages[-1]) + len(block) > _ROWS_IN_A_FLOAT:
            pages.append([])
        pages[-1] += [r"\addlinespace" if pages[-1] else r"\midrule", *map(_latex_line, block)]
    aligns = "".join("l" if i in layout.text_columns else "r" for i in range(len(layout.header)))
    for page in pages:
        lines = [
            r"\begin{table*}[tp]",
            r"\centering\footnotesize\setlength{\tabcolsep}{3pt}",
            rf"\caption{{{_latex(layout.title)}{'' if page is pages[0] else ' (continued)'}.}}",
            r"\smallskip",
            rf"\begin{{tabular}}{{{aligns}}}",
            r"\toprule",
            _latex_line(Row(layout.header)),
            *page,
            r"\bottomrule",
            r"\end{tabular}",
        ]
        if page is pages[-1] and layout.notes:
            lines += [r"\par\smallskip\raggedright\scriptsize", *map(_latex, layout.notes)]
        yield "\n".join([*lines, r"\end{table*}", ""])
