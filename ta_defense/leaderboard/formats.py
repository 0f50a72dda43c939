"""Render boards in each of the leaderboard's formats."""

from collections.abc import Iterator

from ta_defense.leaderboard.boards import Board
from ta_defense.leaderboard.class_layout import lay_out_classes
from ta_defense.leaderboard.comparisons import row_named
from ta_defense.leaderboard.exports import as_csv, as_json
from ta_defense.leaderboard.layout import Layout, lay_out
from ta_defense.leaderboard.page import as_page
from ta_defense.leaderboard.ranking import Ranking, ranking_of
from ta_defense.leaderboard.standings import Standing
from ta_defense.leaderboard.tables import as_latex, as_markdown, as_terminal
from ta_defense.leaderboard.transform_layout import lay_out_transforms
from ta_defense.support.errors import unknown

_TABLES = {"table": as_terminal, "md": as_markdown, "latex": as_latex}
_EXPORTS = {"csv": as_csv, "json": as_json}
FORMATS = (*_TABLES, *_EXPORTS, "html")


def render(
    boards: list[Board], format: str, detail: bool, examples: int, against: str | None
) -> str:
    ranked = _ranked(boards, against)
    if format in _EXPORTS:
        return _EXPORTS[format](ranked)
    # Keep each dataset's boards together, with those of attacks and of newer audits first.
    datasets = [board.sample.dataset for board in boards]
    ranked.sort(key=lambda each: -(each[0].audit or 0))
    ranked.sort(key=lambda each: (datasets.index(each[0].sample.dataset), not each[0].attacks))
    if format == "html":
        return as_page([*ranked], examples)
    effort = detail or format != "latex"
    return _TABLES[format](t for each in ranked for t in _layouts(*each, detail, effort))


def _ranked(boards: list[Board], against: str | None) -> list[Ranking]:
    rankings = [ranking_of(board, against) for board in boards]
    if against is not None and not any(row_named(against, each.standings) for each in rankings):
        names = dict.fromkeys(entry.model.name for board in boards for entry in board.entries)
        raise unknown("model for --against", against, names)
    return rankings


def _layouts(
    board: Board, standings: list[Standing], detail: bool, effort: bool
) -> Iterator[Layout]:
    if board.has_summary():
        yield lay_out(board, standings, effort)
    if detail and (classes := lay_out_classes(board, standings)):
        yield classes
    if board.transforms and (detail or not board.has_summary()):
        yield lay_out_transforms(board, standings)
