"""Render tables as LaTeX floats that fit the page of `article`, and need only booktabs.

LaTeX cannot shrink a table without another package, so widths are reckoned here, in ems of
Computer Modern. Times and most other fonts are narrower.
"""

import math
import re
from collections.abc import Iterator, Sequence

from ta_defense.leaderboard.table import Table
from ta_defense.support.text import printable

_MARKS = {
    "±": r"$\pm$",
    "†": r"\dag{}",
    "↓": r"$\downarrow$",
    "▲": r"$\scriptstyle\bigtriangleup$",
    "▼": r"$\scriptstyle\bigtriangledown$",
    "≈": r"$\approx$",
    "◐": r"$\circ$",
}
_ESCAPES = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    **{character: f"{{{character}}}" for character in "[]*-"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    **_MARKS,
}
# pdfLaTeX stops at these characters, unless a paper loads fonts for them.
_BEYOND_LATEX = re.compile(f"[^ -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿ{''.join(_MARKS)}]")
_EMS = {
    character: width
    for characters, width in {
        ".,:;!'il[]|": 0.28,
        " -fjI": 0.37,
        "()rst": 0.4,
        "cez†": 0.45,
        "0123456789*/?ago↓◐": 0.5,
        "bdhknpquvxyJS": 0.56,
        "wBCEFLPTZ": 0.73,
        "m#%M▲▼": 0.92,
        "WÆ": 1.03,
    }.items()
    for character in characters
}
_USUAL_EM = 0.79
"""The most that any other character takes."""
_GAP = 0.5
_ROOM = {r"\footnotesize": 40.5, r"\scriptsize": 43.2}
"""The ems in a line of `article`, which is 345 points wide, at each size of type."""
_NARROWEST_NAMES = 5.5
"""The ems to which a column of names is squeezed, before its table is split."""
_LINES_IN_A_FLOAT = 48
_FLOATS_IN_WAITING = 10
"""How many tables may wait for a place before the page is cleared. LaTeX's queue is finite."""


def as_latex(tables: Sequence[Table]) -> str:
    floats = [text for table in tables for text in _floats(table)]
    for index in range(_FLOATS_IN_WAITING, len(floats), _FLOATS_IN_WAITING):
        floats[index] = "\\clearpage\n" + floats[index]
    needs = "% Needs \\usepackage{booktabs}. In a two-column paper, each table spans both.\n"
    return needs + "\n".join(floats)


def _plain(text: str) -> str:
    return _BEYOND_LATEX.sub(lambda match: f"[U+{ord(match[0]):04X}]", printable(text.strip()))


def _width(text: str) -> float:
    """Return the ems that a cell takes, with the gap beside it."""
    plain = _plain(text)
    en_dash = 0.15 if re.fullmatch(r"[\d.]+-[\d.]+", plain) else 0
    return sum(_EMS.get(character, _USUAL_EM) for character in plain) + en_dash + _GAP


def _escaped(text: str) -> str:
    if re.fullmatch(r"[\d.]+-[\d.]+", text):
        return text.replace("-", "--")
    return _plain(text).translate(str.maketrans(_ESCAPES))


def _breakable(text: str, longest: float) -> str:
    """Escape a text, and let its words of over `longest` ems break, after a sign if they can."""

    def word(plain: str) -> str:
        if _width(plain) <= longest:
            return plain.translate(str.maketrans(_ESCAPES))
        parts = re.findall(r"[^\W_]+[\W_]?|.", plain)
        pieces = [p for part in parts for p in ([part] if _width(part) <= longest else part)]
        return r"\allowbreak{}".join(each.translate(str.maketrans(_ESCAPES)) for each in pieces)

    return " ".join(map(word, _plain(text).split()))


def _floats(table: Table) -> Iterator[str]:
    """Yield a table as floats that each fit on a page."""
    fitting = (size for size, room in _ROOM.items() if sum(table.widths(_width)) - _GAP <= room)
    if (size := next(fitting, None)) is None:
        size, table = r"\scriptsize", table.abbreviated()
    room = _ROOM[size] + _GAP
    blocks = [
        block for panel in table.panels(_squeezed(table), room) for block in _tabulars(panel, room)
    ]
    for notes in filter(None, (table.answer, table.notes, table.legend)):
        blocks += [(_breakable(each, room / 2), _width(each) / room + 0.25) for each in notes]
        blocks.append((r"\par\smallskip", 0))

    pages: list[list[str]] = []
    used = math.inf
    for text, lines in blocks:
        if used + lines > _LINES_IN_A_FLOAT:
            pages.append([])
            used = 0
        pages[-1].append(text)
        used += lines
    for page in pages:
        more = table.caption if page is pages[0] else "Continued."
        yield "\n".join(
            [
                r"\begin{table*}[tp]",
                rf"\caption{{{_breakable(f'{table.title}. {more}', 10)}}}",
                rf"\smallskip{size}\raggedright\setlength{{\tabcolsep}}{{{_GAP / 2}em}}",
                *page,
                r"\end{table*}",
                "",
            ]
        )


def _squeezed(table: Table) -> list[float]:
    """Return each column's width, with the names broken over as many lines as they may be."""
    return [
        min(width, _NARROWEST_NAMES + _GAP) if index in table.text_columns else width
        for index, width in enumerate(table.widths(_width))
    ]


def _tabulars(table: Table, room: float) -> Iterator[tuple[str, float]]:
    """Yield a panel's rows as tabulars that each fit on a page, with the lines that each takes."""
    natural, widths = table.widths(_width), _squeezed(table)
    aligns = ["l" if index in table.text_columns else "r" for index in range(len(widths))]
    broken = []
    for index in sorted(table.text_columns, key=natural.__getitem__):
        widths[index] = min(natural[index], widths[index] + room - sum(widths))
        if widths[index] < natural[index]:
            broken.append(index)
            aligns[index] = f"p{{{widths[index] - _GAP:.1f}em}}"
    begin, end = r"\begin{tabular}{@{}", r"\end{tabular}"
    if broken:  # On a wider page, the longest names and the gaps share the room that is added.
        width = f"{widths[broken[-1]] - _GAP:.1f}em+(\\linewidth-{room - _GAP:.1f}em)/2"
        aligns[broken[-1]] = rf"p{{\dimexpr{width}\relax}}"
        begin, end = r"\begin{tabular*}{\linewidth}{@{\extracolsep{\fill}}", r"\end{tabular*}"

    def line(row: list[str]) -> str:
        cells = [_escaped(cell) for cell in row]
        for index in broken:
            cells[index] = r"\raggedright " + _breakable(row[index], widths[index] - _GAP)
        return " & ".join(cells) + r" \\"

    # Lines seldom break where they are full, so a name may take half as many again.
    needed = [
        max((1.5 * _width(row[i]) // widths[i] + 1 for i in broken), default=1)
        for row in table.rows
    ]
    step = max(1, int((_LINES_IN_A_FLOAT - 3) * len(needed) // sum(needed)))
    for start in range(0, len(needed), step):
        lines = [
            r"{\centering" + begin + "".join(aligns) + "@{}}",
            r"\toprule",
            line(table.header),
            r"\midrule",
            *map(line, table.rows[start : start + step]),
            r"\bottomrule",
            end + r"\par}\smallskip",
        ]
        yield "\n".join(lines), sum(needed[start : start + step]) + 3
