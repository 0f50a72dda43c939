"""A board as the words and figures of a table, before any format's markup."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ta_defense.leaderboard.boards import Board, Entry

_SIDES = {"first": "the first text", "second": "the second text", "both": "both texts"}
Cell = dict[str, Any]


@dataclass(frozen=True)
class Layout:
    title: str
    header: list[str]
    blocks: list[list[list[str]]]
    """For each model, its main row and the rows of detail under it."""
    notes: list[str]


def lay_out(board: Board) -> Layout:
    sample = board.sample
    measure = "Accuracy" if sample.task == "classification" else "Scores that held"
    titles = [result.title + "*" * result.substitute for result in board.attacks.values()]
    names = _distinct_names(board)
    return Layout(
        f"{measure} (%) on {len(sample.ids):,} rows of {sample.dataset} {sample.split}, "
        f"sample seed {sample.seed}, {board.resources} resources",
        ["#", "Model", "Clean", *titles],
        [_block(board, place, entry, names[id(entry)]) for place, entry in board.ranked()],
        _notes(board, names),
    )


def _distinct_names(board: Board) -> dict[int, str]:
    """A run that was trained again has one name for two sets of weights."""
    uses = Counter(name for name, _ in board.entries)
    return {
        id(entry): name if uses[name] == 1 else f"{name} ({fingerprint[:6]})"
        for (name, fingerprint), entry in board.entries.items()
    }


def _percent(rate: float | None) -> str:
    return "-" if rate is None else f"{100 * rate:.1f}"


def _count(number: float | None) -> str:
    return "-" if number is None else f"{number:,.0f}"


def _block(board: Board, place: int | None, entry: Entry, name: str) -> list[list[str]]:
    def row(label: str, show: Callable[[Cell], str], clean: str = "") -> list[str]:
        cells = [show(entry.cells[a]) if a in entry.cells else "not run" for a in board.attacks]
        return ["", label, clean, *cells]

    first = min(entry.cells.values(), key=lambda cell: cell["errors"])
    main = row(
        name, lambda c: _percent(c["accuracy_under_attack"]), _percent(first["clean_accuracy"])
    )
    main[0] = str(place or "-")
    rows = [main]
    if board.sample.task == "regression":
        rows += [
            row(
                f"  {metric.title()} x 100",
                lambda cell, metric=metric: _percent(cell["attacked_scores"].get(metric)),  # type: ignore[misc]
                _percent(clean),
            )
            for metric, clean in first["clean_scores"].items()
        ]
    rows.append(row("  words changed (%)", lambda cell: _percent(cell["mean_words_changed"])))
    rows.append(row("  queries", lambda cell: _count(cell["mean_queries"])))
    if any(cell["errors"] for cell in entry.cells.values()):
        rows.append(row("  errors", lambda cell: _count(cell["errors"])))
    return rows


def _notes(board: Board, names: dict[int, str]) -> list[str]:
    notes = []
    results = list(board.attacks.values())
    if any(result.substitute for result in results):
        notes.append("* On substitute resources, so not comparable with published figures.")
    settings = results[0].settings
    if "perturb" in settings:
        notes.append(f"Attacks may change {_SIDES[str(settings['perturb'])]} of each pair.")
    if "score_shift" in settings:
        notes.append(
            f"A score holds if the attack moves it by at most {settings['score_shift']:g}."
        )
    if board.sample.subset:
        notes.append(f"Sampled from a subset: {board.sample.subset}.")
    if len(shared := board.shared_attacks()) < len(results):
        titles = ", ".join(board.attacks[attack].title for attack in shared)
        notes.append(f"Ranked on the attacks that every model faced: {titles or 'none'}.")
    models_by_note = defaultdict(list)
    for entry in board.entries.values():
        cells = entry.cells.values()
        own = list(entry.model.notes)
        if truncated := max(cell["truncated"] or 0 for cell in cells):
            own.append(f"{truncated:,} of the rows are cut to its token limit")
        if any(cell["errors"] for cell in cells):
            own.append("an example whose attack raised an error never counts as having survived")
        for note in own:
            models_by_note[note].append(names[id(entry)])
    for note, models in models_by_note.items():
        everyone = len(models) == len(board.entries) > 1
        notes.append(f"{'Each model' if everyone else ', '.join(models)}: {note}.")
    return notes
