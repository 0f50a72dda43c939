"""Fill the page's shaded tables, which have a column for each attack or each transform."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from ta_defense.leaderboard.boards import Board
from ta_defense.leaderboard.figures import percent, starred
from ta_defense.leaderboard.notes import not_run_notes
from ta_defense.leaderboard.page.cells import Column, Value, baselines_of, common_seeds
from ta_defense.leaderboard.page.glossary import check_summary
from ta_defense.leaderboard.page.views import View, rows_of
from ta_defense.leaderboard.ranking import Ranking
from ta_defense.leaderboard.standings import (
    CLEAN,
    EVERY_ATTACK,
    TEXTFLINT,
    Cell,
    Standing,
    any_audited,
    any_weak_class,
)
from ta_defense.records.schema import TransformGroup

_SHADES = 5
_SHADED_FALLS = (0.02, 0.05, 0.1, 0.2, 0.4)
"""The falls in accuracy at which a transform's cell becomes one shade stronger."""


@dataclass(frozen=True)
class Matrix:
    title: str
    intro: str
    standings: list[Standing]
    """Its rows, with the baselines first."""
    columns: list[Column]
    shades_falls: bool = False
    """Whether a stronger shade is a larger fall, and not a higher figure."""
    notes: tuple[str, ...] = ()

    @property
    def baselines(self) -> list[Standing]:
        return baselines_of(self.standings)


def matrices_of(view: View) -> Iterator[Matrix]:
    if view.board.attacks:
        yield _attacks(view.board, view.standings)
    for ranking in (Ranking(view.board, view.standings), *view.other_samples):
        yield from _transforms(view, ranking)


def _baselines_first(standings: list[Standing]) -> list[Standing]:
    baselines = baselines_of(standings)
    return baselines + [each for each in standings if each not in baselines]


def _gains_intro(standings: list[Standing]) -> str:
    if not (baselines := baselines_of(standings)):
        return "Beside each figure is its 95% interval."
    over = baselines[0].label if len(baselines) == 1 else "the row's baseline"
    return f"Under each figure is its gain over {over}. Beside each is its 95% interval."


def _measure(board: Board) -> str:
    return "Predictions that held (%)" if board.sample.task == "regression" else "Accuracy (%)"


def _attacks(board: Board, standings: list[Standing]) -> Matrix:
    audited, has_weak_class = any_audited(standings), any_weak_class(standings)

    def fill(standing: Standing, key: str) -> Value:
        if not (cell := standing.cells.get(key)):
            was_run = any(key in entry.results for entry in standing.entries)
            return Value(missing="untried" if was_run else "not run")
        value = Value.of(cell, audited)
        value.shade = 0 if key == CLEAN else math.ceil(_SHADES * cell.ranked.rate - 0.25)
        if cell.certified:
            value.lines.append(f"proved {percent(cell.certified.ranked.rate)}")
        return value

    def column(key: str, title: str, note: str = "", meaning: str = "") -> Column:
        return Column(f"under-{key}", title, note, {s: fill(s, key) for s in standings}, meaning)

    columns = [
        column(name, starred(each.title, each.substitute), meaning=check_summary(name))
        for name, each in board.attacks.items()
    ]
    if any(CLEAN in each.cells for each in standings):
        columns.insert(0, column(CLEAN, "No attack", "all classes" if has_weak_class else ""))
    if any(EVERY_ATTACK in each.cells for each in standings):
        meaning = "The texts that none of the ranked attacks broke. It is not the score"
        columns.append(column(EVERY_ATTACK, "Every attack", meaning=meaning))
    whose = " of the weak class" if has_weak_class else ""
    after = ", after the audit" if audited else ""
    intro = (
        f"{_measure(board)}{whose}{after}. {_gains_intro(standings)} "
        "A stronger shade is a higher figure."
    )
    return Matrix("Under each attack", intro, _baselines_first(standings), columns)


def _transforms(view: View, ranking: Ranking) -> Iterator[Matrix]:
    """Yield a table of TextFlint's transforms or a challenge's parts, and one of the evasions."""
    board, standings = ranking
    faced = [each for each in standings if any(entry.transforms for entry in each.entries)]
    faced.sort(key=lambda each: view.standings.index(view.row_of(each)))
    names = {n for n in board.transforms if any(n in each.transforms for each in faced)}
    evasions = {n for n, r in board.transforms.items() if r.group is TransformGroup.EVASIONS}
    title = "On each part" if board.sample.is_challenge else "Under each transform"
    groups = {title: names - evasions, "Under each evasion": names & evasions}
    shown = {title: group for title, group in groups.items() if group}
    notes = tuple(not_run_notes(board))
    if notes and not shown:
        yield Matrix(title, "No text was changed.", [], [], notes=notes)
    for place, (title, group) in enumerate(shown.items(), start=1):
        columns = [_transform(board, faced, name) for name in board.transforms if name in group]
        shared = group.intersection(board.shared_transforms())
        if len(shared) > 1 and board.has_summary():
            values = {each: _changed(board, each.cells.get(TEXTFLINT)) for each in faced}
            note, key = f"of {len(shared)} transforms", f"mean-{len(board.transform_ids)}"
            mean = starred("Mean", any(board.transforms[name].substitute for name in shared))
            columns.insert(0, Column(key, mean, note, values))
        intro = f"{_measure(board)}"
        if not board.sample.is_challenge:
            title += f", on {rows_of(board, len(board.transform_ids))}"
            intro += " on the texts that each one changed, with no search"
        intro += f". {_gains_intro(faced)}"
        if any(value.shade for column in columns for value in column.values.values()):
            intro += " A stronger shade is a larger fall from what it was on those texts unchanged."
        if (seeds := common_seeds(faced)) and seeds != common_seeds(view.standings):
            intro += f" Each row here is from {seeds} training {'seeds' if seeds > 1 else 'seed'}."
        last_notes = notes if place == len(shown) else ()
        yield Matrix(title, intro, _baselines_first(faced), columns, True, last_notes)


def _transform(board: Board, standings: list[Standing], name: str) -> Column:
    result = board.transforms[name]
    cells = {each: each.transforms.get(name) for each in standings}
    rows = max(cell.figure.rows for cell in cells.values() if cell)
    return Column(
        f"{name}-{len(board.transform_ids)}",
        starred(result.title, result.substitute),
        f"{rows:,} {'row' if rows == 1 else 'rows'}",
        {standing: _changed(board, cell) for standing, cell in cells.items()},
        "" if board.sample.is_challenge else check_summary(name),
    )


def _changed(board: Board, cell: Cell | None) -> Value:
    if cell is None:
        return Value(missing="not run")
    value = Value.of(cell)
    if cell.before:
        fall = round(cell.before.rate - cell.figure.rate, 9)
        value.shade = sum(fall >= least for least in _SHADED_FALLS)
        if board.sample.task != "regression":
            value.lines.append(f"was {percent(cell.before.rate)}")
    return value
