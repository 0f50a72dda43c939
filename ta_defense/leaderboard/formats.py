"""Render boards in each of the leaderboard's formats."""

from collections.abc import Iterator
from dataclasses import replace

from ta_defense.leaderboard.boards import Board
from ta_defense.leaderboard.comparisons import row_named
from ta_defense.leaderboard.detail_tables import detail_tables, transforms_table
from ta_defense.leaderboard.exports import as_csv, as_json
from ta_defense.leaderboard.latex import as_latex
from ta_defense.leaderboard.page.render import as_page
from ta_defense.leaderboard.ranking import Ranking, by_base, ranking_of
from ta_defense.leaderboard.summary_table import summary_table
from ta_defense.leaderboard.table import Table
from ta_defense.leaderboard.tables import as_markdown, as_terminal
from ta_defense.support.errors import unknown

_TABLES = {"table": as_terminal, "md": as_markdown, "latex": as_latex}
_EXPORTS = {"csv": as_csv, "json": as_json}
FORMATS = (*_TABLES, *_EXPORTS, "html")
_MORE = "--detail adds each gain and interval, the figures over all classes, and each transform."


def render(
    boards: list[Board],
    format: str,
    detail: bool = False,
    examples: int = 0,
    against: str | None = None,
    together: bool = False,
) -> str:
    ranked = _ranked(boards, against)
    if format in _EXPORTS:
        return _EXPORTS[format](ranked)
    # Attacks come before transforms alone, and an older audit last. Then datasets stay together.
    datasets = [board.sample.dataset for board in boards]
    ranked.sort(key=lambda each: datasets.index(each.board.sample.dataset))
    ranked.sort(key=lambda each: (each.board.has_older_audit, not each.board.attacks))
    if not together:
        ranked = [part for each in ranked for part in by_base(each).values() or [each]]
    if format == "html":
        return as_page(ranked, examples, against)
    tables = [table for each in ranked for table in _tables(each, detail)]
    if format == "table" and not detail:
        tables = [replace(each, commands=(), legend=[*each.legend, _MORE]) for each in tables]
    return _TABLES[format](tables)


def _ranked(boards: list[Board], against: str | None) -> list[Ranking]:
    rankings = [ranking_of(board, against) for board in boards]
    if against is not None and not any(row_named(against, each.standings) for each in rankings):
        names = dict.fromkeys(entry.model.name for board in boards for entry in board.entries)
        raise unknown("model for --against", against, names)
    return rankings


def _tables(ranking: Ranking, detail: bool) -> Iterator[Table]:
    yield summary_table(ranking)
    if detail:
        yield from detail_tables(ranking)
    elif len(ranking.standings) == 1 and not ranking.board.has_summary():
        # With one model and no rank to give, each transform is what was asked for.
        yield transforms_table(ranking).without_empty_columns()
