"""A board's transforms, or the parts of a challenge, as a table of their own."""

from collections import defaultdict

from ta_defense.leaderboard.boards import Board, Entry
from ta_defense.leaderboard.layout import SUBSTITUTE_NOTE, Cell, Layout, model_notes, percent
from ta_defense.record import CHALLENGE


def lay_out_transforms(board: Board) -> Layout:
    sample, names = board.sample, board.names()
    entries = [entry for _, entry in board.ranked() if entry.transforms]
    several = len(board.entries) > 1
    is_regression = sample.task == "regression"

    def figures(cell: Cell | None) -> list[str]:
        if cell is None or not cell["n"]:
            return ["0" if cell and cell["settings"] else "not run", "-", "-", "-"]
        keys = ("clean_accuracy", "accuracy_under_attack", "drop")
        rates = [cell[key] for key in keys]
        if is_regression:
            pearson = [cell[key].get("pearson") for key in ("clean_scores", "attacked_scores")]
            rates = [*pearson, cell["accuracy_under_attack"]]
        return [f"{cell['n']:,}", *map(percent, rates)]

    def block(title: str, rows: list[tuple[Entry, list[str]]]) -> list[list[str]]:
        return [
            ["" if index else title, *([names[id(entry)]] if several else []), *cells]
            for index, (entry, cells) in enumerate(rows)
        ]

    blocks = [
        block(r.title + "*" * r.substitute, [(e, figures(e.transforms.get(name))) for e in entries])
        for name, r in board.transforms.items()
    ]
    if not several:
        blocks = [[row for each in blocks for row in each]]
    if len(shared := board.shared_transforms()) > 1 and board.has_summary() and not is_regression:
        keys = ("clean_accuracy", "accuracy_under_attack", "drop")
        means = [(e, ["", *(percent(e.mean(shared, key)) for key in keys)]) for e in entries]
        blocks.append(block("Mean", means))

    who = "" if several else f" of {names[id(entries[0])]}"
    if sample.split == CHALLENGE:
        where, first = f"the challenge {sample.dataset}", ["Part", "Rows"]
    else:
        first = ["Transform", "Changed"]
        where = (
            f"the rows that each transform changed, out of {len(board.transform_ids):,} of "
            f"{sample.dataset} {sample.split}, sample seed {sample.seed}, "
            f"{board.resources} resources"
        )
    rates = ["Pearson before", "after", "Held"] if is_regression else ["Before", "After", "Drop"]
    return Layout(
        f"{'Scores' if is_regression else 'Accuracy'} (%){who} on {where}",
        [first[0], *(["Model"] if several else []), first[1], *rates],
        blocks,
        _notes(board, entries),
        text_columns=(0, 1) if several else (0,),
    )


def _notes(board: Board, entries: list[Entry]) -> list[str]:
    notes = [SUBSTITUTE_NOTE] if any(r.substitute for r in board.transforms.values()) else []
    titles_by_reason = defaultdict(list)
    for name, result in board.transforms.items():
        if "translators" in result.settings:
            notes.append(f"{result.title} went through {result.settings['translators']}.")
        cells = [entry.transforms[name] for entry in entries if name in entry.transforms]
        for reason in {cell["reason"] for cell in cells if not cell["settings"]} - {None}:
            titles_by_reason[reason].append(result.title)
        if errors := sum(cell["errors"] for cell in cells):
            notes.append(f"{result.title}: {errors:,} rows raised an error, and count as wrong.")
    notes += [f"{', '.join(titles)} not run: {why}." for why, titles in titles_by_reason.items()]
    shifts = {result.settings.get("score_shift") for result in board.transforms.values()} - {None}
    notes += [
        f"A score holds within {shift:g} of its clean value, or with no original, of the label."
        for shift in shifts
    ]
    return notes if board.has_summary() else notes + model_notes(board)
