"""A board as the words and figures of a table, before any format's markup."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ta_defense.leaderboard.boards import Board, Entry

_SIDES = {"first": "the first text", "second": "the second text", "both": "both texts"}
SUBSTITUTE_NOTE = "* On substitute resources, so not comparable with published figures."
Cell = dict[str, Any]


@dataclass(frozen=True)
class Layout:
    title: str
    header: list[str]
    blocks: list[list[list[str]]]
    """For each model, its main row and the rows of detail under it."""
    notes: list[str]
    text_columns: tuple[int, ...] = (1,)
    """These align on the left."""


def lay_out(board: Board) -> Layout:
    sample = board.sample
    measure = "Accuracy" if sample.task == "classification" else "Scores that held"
    titles = [result.title + "*" * result.substitute for result in board.attacks.values()]
    if shared := board.shared_transforms():
        titles.append("TextFlint" + "*" * any(board.transforms[name].substitute for name in shared))
    names, rows = board.names(), len(sample.ids if board.attacks else board.transform_ids)
    return Layout(
        f"{measure} (%) on {rows:,} rows of {sample.dataset} {sample.split}, "
        f"sample seed {sample.seed}, {board.resources} resources",
        ["#", "Model", "Clean", *titles],
        [_block(board, place, entry, names[id(entry)]) for place, entry in board.ranked()],
        _notes(board) + model_notes(board),
    )


def percent(rate: float | None) -> str:
    return "-" if rate is None else f"{100 * rate:.1f}"


def _count(number: float | None) -> str:
    return "-" if number is None else f"{number:,.0f}"


def _block(board: Board, place: int | None, entry: Entry, name: str) -> list[list[str]]:
    transforms = board.shared_transforms()

    def row(label: str, show: Callable[[Cell], str], clean: str = "") -> list[str]:
        cells = [show(entry.cells[a]) if a in entry.cells else "not run" for a in board.attacks]
        return ["", label, clean, *cells, *([""] if transforms else [])]

    unattacked: Cell = {
        "clean_accuracy": None if board.attacks else entry.clean_accuracy,
        "clean_scores": {},
    }
    first = min(entry.cells.values(), key=lambda cell: cell["errors"], default=unattacked)
    main = row(
        name, lambda c: percent(c["accuracy_under_attack"]), percent(first["clean_accuracy"])
    )
    main[0] = str(place or "-")
    if transforms:
        main[-1] = percent(entry.mean(transforms)) if entry.transforms else "not run"
    rows = [main]
    if not entry.cells:
        return rows
    if board.sample.task == "regression":
        rows += [
            row(
                f"  {metric.title()} x 100",
                lambda cell, metric=metric: percent(cell["attacked_scores"].get(metric)),  # type: ignore[misc]
                percent(clean),
            )
            for metric, clean in first["clean_scores"].items()
        ]
    rows.append(row("  words changed (%)", lambda cell: percent(cell["mean_words_changed"])))
    rows.append(row("  queries", lambda cell: _count(cell["mean_queries"])))
    if any(cell["errors"] for cell in entry.cells.values()):
        rows.append(row("  errors", lambda cell: _count(cell["errors"])))
    return rows


def _notes(board: Board) -> list[str]:
    notes = []
    results = list(board.attacks.values())
    transforms = [board.transforms[name] for name in board.shared_transforms()]
    if any(each.substitute for each in results) or any(each.substitute for each in transforms):
        notes.append(SUBSTITUTE_NOTE)
    settings = (results[0] if results else transforms[0]).settings
    if "perturb" in settings:
        notes.append(f"Attacks may change {_SIDES[str(settings['perturb'])]} of each pair.")
    if "score_shift" in settings:
        notes.append(
            f"A score holds if the attack moves it by at most {settings['score_shift']:g}."
        )
    if transforms:
        unranked = ", and does not enter the rank" if results else ""
        notes.append(
            f"TextFlint is the mean over {len(transforms)} transforms of "
            f"{len(board.transform_ids):,} rows{unranked}."
        )
    if len(shared := board.shared_attacks()) < len(results):
        titles = ", ".join(board.attacks[attack].title for attack in shared)
        notes.append(f"Ranked on the attacks that every model faced: {titles or 'none'}.")
    return notes


def model_notes(board: Board) -> list[str]:
    subset, names = board.sample.subset, board.names()
    notes = [f"Sampled from a subset: {subset}."] if subset else []
    models_by_note = defaultdict(list)
    for entry in board.entries.values():
        cells = (entry.cells or entry.transforms).values()
        own = list(entry.model.notes)
        if truncated := max(cell["truncated"] or 0 for cell in cells):
            own.append(f"{truncated:,} of the rows are cut to its token limit")
        if any(cell["errors"] for cell in entry.cells.values()):
            own.append("an example whose attack raised an error never counts as having survived")
        for note in own:
            models_by_note[note].append(names[id(entry)])
    for note, models in models_by_note.items():
        everyone = len(models) == len(board.entries) > 1
        notes.append(f"{'Each model' if everyone else ', '.join(models)}: {note}.")
    return notes
