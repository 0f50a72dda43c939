"""Make a ranking's main table, which has one line for each model."""

import re
from collections import Counter
from collections.abc import Iterator

from ta_defense.leaderboard.answer import answer_of
from ta_defense.leaderboard.boards import Board
from ta_defense.leaderboard.figures import percent, span, starred
from ta_defense.leaderboard.notes import (
    CERTIFIED_NOTE,
    OLDER_AUDIT_NOTE,
    SUBSTITUTE_NOTE,
    baseline_notes,
    board_notes,
    certificate_notes,
    model_notes,
    transform_column_notes,
)
from ta_defense.leaderboard.ranking import MOST_POINTS_LOST, Ranking
from ta_defense.leaderboard.standings import (
    CLEAN,
    EVERY_ATTACK,
    FALSE_POSITIVES,
    TEXTFLINT,
    Cell,
    Standing,
    Verdict,
    any_audited,
    any_weak_class,
)
from ta_defense.leaderboard.table import Table
from ta_defense.leaderboard.titles import columns_of, measure_of, title_of
from ta_defense.records.schema import TransformGroup

_WEAK_CLASS = (
    "The weak class is the rows outside the class that holds up best under an attack. The score "
    "and the attacks count only those. Clean accuracy and transforms count every class."
)
_CLEAR = (
    "A range is a 95% interval. One row is clear of another if it passes a paired test at 5%, "
    "corrected for the table's other comparisons."
)
_MARKS = {
    "≈": "≈ The first row is not clear of this one.",
    "▲▼": "▲ ▼ Clearly above or below its baseline. The attacks' own columns are not marked.",
    "↓": f"↓ Over {MOST_POINTS_LOST} points worse on clean rows, so in the lower band of ranks.",
    "◐": "◐ It holds mostly in one class, under some attack.",
    "!": "! Well below its figure before the audit, over all classes.",
    "?": "? Not audited, or not to the end.",
    "†": "† The model was trained against this attack.",
}
_SHORT_TITLES = {"False positives": "FP", "TextFlint": "Flint", "Worst evasion": "WE"}
_LONGEST_TITLE = 6
"""A title that is no longer than this is never shortened."""


def summary_table(ranking: Ranking) -> Table:
    """Return the table of ranks, or where nothing ranks, of each model's lowest figure."""
    board, standings = ranking
    ranks = board.has_summary()
    columns = _score_columns(ranking) if ranks else _lowest_columns(ranking)
    columns += _clean_columns(ranking)
    if ranks:
        columns += _attack_columns(ranking)
    header, *rows = map(list, zip(*columns, strict=True))
    names = 1 if ranks else 0
    figures = "".join(cell for row in rows for i, cell in enumerate(row) if i != names)
    answer = answer_of(ranking)
    legend = [_WEAK_CLASS] if any_weak_class(standings) else []
    legend += [_CLEAR] if answer else []
    legend += [line for marks, line in _MARKS.items() if any(mark in figures for mark in marks)]
    notes = board_notes(board, standings)
    legend += [each for each in notes if each in (SUBSTITUTE_NOTE, OLDER_AUDIT_NOTE)]
    notes += transform_column_notes(board)
    if not_run := [
        each.title for each in board.transforms.values() if each.reason and not each.settings
    ]:
        notes.append(f"Not run: {', '.join(not_run)}.")
    notes += baseline_notes(standings)
    if floors := certificate_notes(board, standings):
        notes += floors
        legend.append(CERTIFIED_NOTE)
    commands = [each.command for each in standings]
    return Table(
        title_of(ranking),
        f"{_what_ranks(ranking) if ranks else _what_is_lowest(board)}{_provenance(board)}",
        header,
        rows,
        text_columns=(names,),
        answer=answer.sentences if answer else (),
        notes=[each for each in notes if each not in legend] + model_notes(board, standings),
        legend=legend,
        short_titles=_short_titles(header),
        commands=commands if any(commands) else (),
    )


def _provenance(board: Board) -> str:
    if board.sample.is_challenge:
        return ""
    audit = f", audit {board.audit}" if board.audit else ""
    return f" Sample seed {board.sample.seed}, {board.resources} resources{audit}."


def _short_titles(header: list[str]) -> dict[str, str]:
    """Shorten each long title to its capitals, such as DWB, unless two would then be the same."""
    found = {}
    for title in header:
        name = title.removesuffix("*")
        short = _SHORT_TITLES.get(name) or "".join(re.findall("[A-Z]", name))
        if len(name) > _LONGEST_TITLE and len(short) > 1:
            found[title] = starred(short, title.endswith("*"))
    uses = Counter(each.removesuffix("*") for each in (*found.values(), *header))
    return {title: short for title, short in found.items() if uses[short.removesuffix("*")] == 1}


def _ranked_columns(board: Board) -> list[str]:
    return board.shared_attacks() if board.attacks else [TEXTFLINT]


def _what_ranks(ranking: Ranking) -> str:
    board, standings = ranking
    measure = f"{'audited ' if board.audit else ''}{measure_of(board)} (%)"
    if any_weak_class(standings):
        measure += " of the weak class"
    titles = [columns_of(board)[column] for column in _ranked_columns(board)]
    if len(titles) > 1:
        return f"Score: mean {measure} under {len(titles)} attacks."
    return f"Score: {measure} under {titles[0]}." if titles else f"{measure.capitalize()}."


def _what_is_lowest(board: Board) -> str:
    if len(board.transforms) == 1:
        (only,) = board.transforms.values()
        under = (
            "" if board.sample.is_challenge else f" under {starred(only.title, only.substitute)}"
        )
        return f"{measure_of(board).capitalize()} (%){under}."
    parts = "parts" if board.sample.is_challenge else "transforms"
    return f"Each model's lowest {measure_of(board)} (%) among {len(board.transforms)} {parts}."


def _score_columns(ranking: Ranking) -> list[list[str]]:
    """Return the columns of the rank, the name and the score. Each begins with its title."""
    standings = ranking.standings
    audited, columns = any_audited(standings), _ranked_columns(ranking.board)
    ranks, scores, intervals = ["#"], ["Score"], ["95%"]
    for standing in standings:
        ranks.append(f"{'≈' if standing.ties_with_first else ''}{standing.place or '-'}")
        # The score's only column is not repeated, so a row with no score shows its figure here.
        cell = standing.cells.get(columns[0]) if len(columns) == 1 else standing.overall
        if cell is None:
            scores.append("-")
        else:
            lean = "◐" if standing.lean else ""
            scores.append(_against_baseline(cell) + lean + _marked(cell, audited))
        intervals.append(span(cell.ranked.interval) if cell else "")
    return [ranks, ["Model", *(each.label for each in standings)], scores, intervals]


def _lowest_columns(ranking: Ranking) -> list[list[str]]:
    board, standings = ranking
    has_several = len(board.transforms) > 1
    rows = [["Model", "Lowest" if has_several else "Figure", "95%", "Where"]]
    for standing in standings:
        if cells := standing.transforms:
            name = min(cells, key=lambda each: cells[each].figure.rate)
            result, cell = board.transforms[name], cells[name]
            mark = "" if has_several else _against_baseline(cell)
            figure = [mark + percent(cell.figure.rate), span(cell.figure.interval)]
            rows.append([standing.label, *figure, starred(result.title, result.substitute)])
        else:
            rows.append([standing.label, "-", "", ""])
    columns = list(map(list, zip(*rows, strict=True)))
    return columns if has_several else columns[:-1]


def _clean_columns(ranking: Ranking) -> list[list[str]]:
    board, standings = ranking
    columns = []
    if board.sample.task == "regression":
        scores = [each.clean_scores for each in standings]
        for metric in dict.fromkeys(metric for each in scores for metric in each):
            columns.append([metric.title(), *(percent(each.get(metric)) for each in scores)])
    for column, title in columns_of(board).items():
        if column in (CLEAN, FALSE_POSITIVES) and any(column in each.cells for each in standings):
            columns.append([title, *(_on_clean_rows(each, column) for each in standings)])
    return columns


def _on_clean_rows(standing: Standing, column: str) -> str:
    if not (cell := standing.cells.get(column)):
        return "-"
    mark = "↓" if column in standing.costs else _against_baseline(cell)
    return mark + percent(cell.figure.rate)


def _attack_columns(ranking: Ranking) -> Iterator[list[str]]:
    board, standings = ranking
    audited, ranked = any_audited(standings), _ranked_columns(board)

    def shown(standing: Standing, column: str) -> str:
        if not (cell := standing.cells.get(column)):
            return "untried" if any(column in e.results for e in standing.entries) else "not run"
        return (_against_baseline(cell) if column == TEXTFLINT else "") + _marked(cell, audited)

    for column, title in columns_of(board).items():
        if column not in (CLEAN, FALSE_POSITIVES, EVERY_ATTACK) and [column] != ranked:
            yield [title, *(shown(each, column) for each in standings)]
    evasions = {n for n, each in board.transforms.items() if each.group is TransformGroup.EVASIONS}
    rates = [[c.figure.rate for n, c in s.transforms.items() if n in evasions] for s in standings]
    if any(rates):
        yield ["Worst evasion", *(percent(min(each)) if each else "not run" for each in rates)]


def _against_baseline(cell: Cell) -> str:
    marks = {Verdict.BETTER: "▲", Verdict.WORSE: "▼"}
    return marks.get(cell.comparison.verdict, "") if cell.comparison else ""


def _marked(cell: Cell, among_audited: bool) -> str:
    """Return a cell's figure, after the marks on how far it can be trusted."""
    marks = "!" if cell.flagged_stage else ""
    if cell.has_cut_audit or (among_audited and cell.lacks_audit):
        marks += "?"
    if cell.seen_in_training:
        marks += "†"
    return marks + percent(cell.ranked.rate)
