"""Gather what an opened row shows: its finer figures, and the commands that make it again."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ta_defense.data.named import NAMED
from ta_defense.leaderboard.boards import Board
from ta_defense.leaderboard.figures import percent, span, starred
from ta_defense.leaderboard.page.views import NEWEST_AUDIT, View, rows_of, sample_size
from ta_defense.leaderboard.standings import Cell, Figure, Standing, mean_of

_TEST_LABELS_WITHHELD = ("sst2", "stsb")
"""The public copies of these datasets have no labels for their test split."""
_STAGES = {
    "margin": "scoring by margin",
    "threat": "trying every change",
    "labels": "reading only labels",
    "blind": "not ranking words",
    "random": "random changes",
}
"""How each stage of the audit searches."""


@dataclass(frozen=True)
class Command:
    label: str
    text: str
    needs: list[str]


def commands_of(standing: Standing, view: View) -> list[Command]:
    """Return the row's command, and that of each other sample which it does not make too."""
    found = {standing.command: ("Train and test this row again", view.board, standing)}
    for board, standings in view.other_samples:
        label = f"Its transforms on {rows_of(board, sample_size(board))}"
        for other in standings:
            if view.row_of(other) is standing:
                found.setdefault(other.command, (label, board, other))
    return [
        Command(label, text, list(_needs(board, row)))
        for text, (label, board, row) in found.items()
        if text
    ]


def _needs(board: Board, standing: Standing) -> Iterator[str]:
    yield _data_needed(board)
    if board.sample.subset or standing.model.trained_on_a_subset:
        yield (
            "These figures come from a subset of the data. Without the same local copy, under "
            "$TA_DEFENSE_DATA, the command takes all of it and gives other figures."
        )
    origin = standing.entries[0].origin
    if origin and origin.suite.endswith((".yaml", ".yml")):
        yield f"Run it in the folder that holds {origin.suite}."
    yield f"If you have set up other resources, add --resources {board.resources}."
    if board.has_older_audit:
        yield f"Today it runs audit {NEWEST_AUDIT}, so expect other figures, lower under attack."


def _data_needed(board: Board) -> str:
    name = board.sample.dataset
    if board.sample.is_challenge:
        return f"Needs local data: the challenge {name}, where the suite names it."
    if not (named := NAMED.get(name)):
        if "/" in name:
            return f"Needs {name}, which it downloads from huggingface.co."
        return f"Needs local data: {name}, where the suite names it or under $TA_DEFENSE_DATA."
    if name == "mr":
        return "Needs no local data: MR comes with ta-defense setup."
    if not named.hub_id:
        return f"Needs local data. {named.files} in the folder $TA_DEFENSE_DATA/{name}."
    if name in _TEST_LABELS_WITHHELD and board.sample.split == "test":
        return (
            f"Needs local data: a copy with test labels in $TA_DEFENSE_DATA/{name}. The public "
            "copy has none, so without it the command scores validation."
        )
    return f"It downloads {named.hub_id} from huggingface.co, unless it finds a local copy."


def finer_figures(standing: Standing, board: Board) -> dict[str, dict[str, str]]:
    """Return each line of finer figures that has any, by its label and then by attack."""
    cells = {
        starred(result.title, result.substitute): standing.cells[name]
        for name, result in board.attacks.items()
        if name in standing.cells
    }
    lines: dict[str, dict[str, str]] = {}

    def add(label: str, show: Callable[[Cell], str | None]) -> None:
        shown = {title: show(cell) or "" for title, cell in cells.items()}
        if any(shown.values()):
            lines[label] = shown

    for label in board.sample.labels:
        add(f"Class {label}", _class_figure(label))
    add("All classes", lambda cell: _figure(cell.figure if cell.has_several_classes else None))
    add("Before the audit", lambda cell: _figure(cell.unaudited))
    add("The audit broke most by", lambda cell: _STAGES.get(cell.flagged_stage or ""))
    add("After replay", _mean("replayed_accuracy", percent))
    add("Proved, all classes", lambda c: _figure(c.certified.figure) if c.certified else "")
    add("Spread of seeds", lambda c: f"±{percent(c.ranked.spread)}" if c.ranked.spread else None)
    for metric in standing.clean_scores if board.sample.task == "regression" else ():
        add(f"{metric.title()} x 100", _attacked_score(metric))
    add("Words changed (%)", _mean("mean_words_changed", percent))
    add("Queries for each text", _mean("mean_queries", "{:,.0f}".format))
    add("Cut short by the budget", lambda c: _count(sum(s["cut_short"] for s in c.summaries)))
    add("Errors", lambda c: _count(sum(s["errors"] for s in c.summaries + c.audits)))
    return lines


def _figure(figure: Figure | None) -> str | None:
    return f"{percent(figure.rate)} ({span(figure.interval)})" if figure else None


def _count(count: int) -> str | None:
    return f"{count:,}" if count else None


def _class_figure(label: str) -> Callable[[Cell], str | None]:
    return lambda cell: _figure(cell.classes.get(label) if cell.has_several_classes else None)


def _mean(key: str, write: Callable[[float], str]) -> Callable[[Cell], str | None]:
    return lambda cell: None if (mean := mean_of(cell.summaries, key)) is None else write(mean)


def _attacked_score(metric: str) -> Callable[[Cell], str]:
    return lambda cell: percent(mean_of([s["attacked_scores"] for s in cell.summaries], metric))
