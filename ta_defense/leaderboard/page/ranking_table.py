"""Fill the page's first table: each row's score, its gain, and what it costs."""

from collections.abc import Callable
from dataclasses import replace
from statistics import fmean
from string import ascii_uppercase

from ta_defense.leaderboard.boards import Board
from ta_defense.leaderboard.figures import duration, percent, span, starred
from ta_defense.leaderboard.page.cells import Column, Gain, Value, baselines_of, clean_cells
from ta_defense.leaderboard.page.views import View, rows_of
from ta_defense.leaderboard.ranking import MOST_POINTS_LOST
from ta_defense.leaderboard.standings import (
    FALSE_POSITIVES,
    Cell,
    Standing,
    any_audited,
    any_weak_class,
)
from ta_defense.support.text import listed

_MOST_CLASSES = 3
"""Of more classes than this, only the weakest and the strongest are shown."""
TAGS = {
    "baseline": "the row that others are compared with",
    "ties with first": "a paired test cannot tell its score from the first row's",
    "one class": "under some attack it holds far better in one class than in the rest",
    "lower band": f"over {MOST_POINTS_LOST} points worse on clean rows, so ranked below the others",
    "not ranked": "it has no score that can be compared; the notes say why",
}


def tags_of(standing: Standing, view: View) -> list[str]:
    has_ranks = view.board.has_summary()
    applies = {
        "baseline": any(each.baseline is standing for each in view.standings),
        "ties with first": has_ranks and standing.ties_with_first,
        "one class": standing.lean,
        "lower band": has_ranks and standing.place and standing.costs,
        "not ranked": has_ranks and not standing.place,
    }
    return [tag for tag in TAGS if applies[tag]]


def score_meaning(board: Board, standings: list[Standing]) -> str:
    is_regression = board.sample.task == "regression"
    measure = "the share of predictions that held" if is_regression else "accuracy"
    measure += " (%)"
    if not board.attacks:
        titles = [board.transforms[name].title for name in board.shared_transforms()]
        if len(titles) == 1:
            return f"{measure} on the texts that {titles[0]} changed."
        return f"{measure} on changed texts, as the mean over {len(titles)} transforms."
    attacks = [board.attacks[name] for name in board.shared_attacks()]
    titles = [starred(each.title, each.substitute) for each in attacks]
    if not titles:
        return "missing, since no attack gave a figure for every row."
    meaning = f"{measure} under {listed(titles)}"
    if titles[1:]:
        meaning = f"{measure}, as the mean over {listed(titles)}"
    if any_weak_class(standings):
        meaning += ", on the weak class: the rows outside the class that holds up best"
    if any_audited(standings):
        return f"{meaning}. A text must also survive the audit, a harder search."
    return f"{meaning}."


def ranking_columns(view: View) -> list[Column]:
    """Return the columns that have something to show."""
    board, standings = view.board, view.standings
    columns = [
        *([_score(board, standings), _gain(standings)] if board.has_summary() else []),
        _proved(board, standings),
        _classes(board, standings),
        _clean(board, standings),
        *(_correlations(standings) if board.sample.task == "regression" else []),
        _false_positives(standings),
        _training(standings),
    ]
    return [c for c in columns if any(v.text or v.gain or v.lines for v in c.values.values())]


def _each(standings: list[Standing], fill: Callable[[Standing], Value]) -> dict[Standing, Value]:
    return {standing: fill(standing) for standing in standings}


def _score(board: Board, standings: list[Standing]) -> Column:
    audited = any_audited(standings)

    def fill(standing: Standing) -> Value:
        if not (cell := standing.overall):
            return Value(missing="no score")
        return replace(Value.of(cell, audited), gain=None)

    attacks = [board.attacks[name].substitute for name in board.shared_attacks()]
    transforms = [board.transforms[name].substitute for name in board.shared_transforms()]
    title = starred("Score", any(attacks if board.attacks else transforms))
    return Column("score", title, "95% interval", _each(standings, fill))


def _gain(standings: list[Standing]) -> Column:
    baselines = baselines_of(standings)

    def fill(standing: Standing) -> Value:
        if not (standing.baseline and standing.overall and (gain := standing.overall.comparison)):
            return Value()
        lines = [f"over {standing.baseline.label}"] if baselines[1:] else []
        return Value(number=gain.gain, gain=Gain.of(gain), lines=lines)

    over = baselines[0].label if len(baselines) == 1 else "its baseline"
    return Column("score-gain", "Gain", f"over {over}", _each(standings, fill))


def _proved(board: Board, standings: list[Standing]) -> Column:
    def fill(standing: Standing) -> Value:
        floors = {
            result.title: cell.certified.ranked
            for name, result in board.attacks.items()
            if (cell := standing.cells.get(name)) and cell.certified
        }
        if not floors:
            return Value()
        under, lowest = min(floors.items(), key=lambda each: each[1].rate)
        if len(floors) > 1:
            under = f"{len(floors)} of {len(board.attacks)} attacks"
        return Value(percent(lowest.rate), span(lowest.interval), lowest.rate, lines=[under])

    meaning = (
        "the certified floor under the attacks named, which no search can lower. Any other "
        "figure under attack is a ceiling"
    )
    return Column("proved", "Proved", "at least", _each(standings, fill), meaning)


def _classes(board: Board, standings: list[Standing]) -> Column:
    attacks = board.shared_attacks()

    def fill(standing: Standing) -> Value:
        by_attack = [standing.cells[name].classes for name in attacks if name in standing.cells]
        rates = {
            label: fmean(found)
            for label in board.sample.labels
            if (found := [each[label].rate for each in by_attack if label in each])
        }
        if len(rates) < 2:
            return Value()
        shown = list(rates)
        if len(shown) > _MOST_CLASSES:
            shown = [min(rates, key=rates.__getitem__), max(rates, key=rates.__getitem__)]
        lines = [f"{label} {percent(rates[label])}" for label in shown]
        return Value(number=min(rates.values()), lines=lines)

    note = "weakest, strongest" if len(board.sample.labels) > _MOST_CLASSES else "under attack"
    return Column("classes", "By class", note, _each(standings, fill))


def _clean(board: Board, standings: list[Standing]) -> Column:
    cells = clean_cells(standings)
    values = _each(standings, lambda each: Value.of(cells[each]) if each in cells else Value())
    return Column("clean", "Clean accuracy", rows_of(board, _most_rows(cells)), values)


def _most_rows(cells: dict[Standing, Cell]) -> int:
    return max((cell.figure.rows for cell in cells.values()), default=0)


def _correlations(standings: list[Standing]) -> list[Column]:
    scores = {each: each.clean_scores for each in standings}
    return [
        Column(
            metric,
            metric.title(),
            "clean, x 100",
            {s: Value(percent(of.get(metric)), number=of.get(metric)) for s, of in scores.items()},
        )
        for metric in dict.fromkeys(metric for each in scores.values() for metric in each)
    ]


def _false_positives(standings: list[Standing]) -> Column:
    cells = {s: s.cells[FALSE_POSITIVES] for s in standings if FALSE_POSITIVES in s.cells}
    values = _each(
        standings, lambda s: Value.of(cells[s], lower_is_better=True) if s in cells else Value()
    )
    note = f"{_most_rows(cells):,} other rows"
    return Column("false-positives", "False positives", note, values, lower_is_better=True)


def _training(standings: list[Standing]) -> Column:
    """Give each time its machine's letter, unless all come from one machine."""
    timed = [each for each in standings if each.training_seconds]
    machines = dict.fromkeys(filter(None, (each.hardware for each in timed)))
    letters = dict(zip(machines, ascii_uppercase, strict=False))
    is_mixed = len(timed) > 1 and (len(machines) > 1 or not all(each.hardware for each in timed))

    def fill(standing: Standing) -> Value:
        if not (seconds := standing.training_seconds):
            return Value()
        lines = [f"{standing.time_ratio:.1f}x baseline"] if standing.time_ratio else []
        if is_mixed:
            letter = letters.get(standing.hardware or "")
            lines.append(f"machine {letter}" if letter else "several machines")
        return Value(duration(seconds), number=seconds, lines=lines)

    meaning = "wall time" + "".join(f". The records are from {machine}" for machine in machines)
    if is_mixed:
        named = "".join(f". {letter} is {machine}" for machine, letter in letters.items())
        meaning = f"wall time. Times cannot be compared across the records' machines{named}"
    note = "machines differ" if is_mixed else ""
    values = _each(standings, fill)
    return Column("training", "Training", note, values, meaning, lower_is_better=True)
