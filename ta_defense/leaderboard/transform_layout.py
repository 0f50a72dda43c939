"""Lay out a board's transforms, or the parts of a challenge, as a table of their own."""

from collections import defaultdict

from ta_defense.leaderboard.boards import Board
from ta_defense.leaderboard.layout import Layout, Row, mark_rows, percent, span, starred
from ta_defense.leaderboard.notes import (
    SUBSTITUTE_NOTE,
    false_positive_notes,
    model_notes,
    protect_note,
)
from ta_defense.leaderboard.standings import FALSE_POSITIVES, TEXTFLINT, Standing, mean_of
from ta_defense.records.schema import TransformGroup
from ta_defense.records.statistics import wilson

_RATES = ("clean_accuracy", "accuracy_under_attack", "drop")


def lay_out_transforms(board: Board, standings: list[Standing]) -> Layout:
    sample = board.sample
    faced = [each for each in standings if any(entry.transforms for entry in each.entries)]
    # Where no other table shows these models, each row says how it was made.
    with_commands = not board.has_summary() and any(each.command for each in faced)
    names_models = len(standings) > 1 or with_commands

    def rows(title: str, figures: dict[Standing, list[str]]) -> list[Row]:
        """Return a row for each model. Only the first shows the title."""
        found: list[Row] = []
        for standing, cells in figures.items():
            model = [standing.name] if names_models else []
            found.append(Row(["" if found else title, *model, *cells]))
        return found

    blocks = []
    for name, result in board.transforms.items():
        title = starred(result.title, result.substitute)
        if with_commands:
            for standing in faced:
                figures = _figures(board, standing, name)
                marks = mark_rows(board, standing, len(figures))
                blocks.append([*rows(title, {standing: figures}), *marks])
        else:
            blocks.append(rows(title, {each: _figures(board, each, name) for each in faced}))
    if not names_models:
        blocks = [[row for block in blocks for row in block]]
    shared = board.shared_transforms()
    if len(shared) > 1 and board.has_summary() and sample.task != "regression":
        means = {each: _means(each, shared) for each in faced if TEXTFLINT in each.cells}
        groups = {result.group for result in board.transforms.values()}
        blocks.append(
            rows("TextFlint mean" if TransformGroup.EVASIONS in groups else "Mean", means)
        )

    commands = [each.command for each in faced] * len(board.transforms)
    return Layout(
        _title(board, None if names_models else faced[0].name),
        _header(board, names_models),
        blocks,
        _notes(board, standings),
        text_columns=(0, 1) if names_models else (0,),
        commands=commands if with_commands else (),
    )


def _title(board: Board, only_model: str | None) -> str:
    sample = board.sample
    measure = "Scores (%)" if sample.task == "regression" else "Accuracy (%)"
    if only_model is not None:
        measure += f" of {only_model}"
    if sample.is_challenge:
        return f"{measure} on the challenge {sample.dataset}"
    kind = f"{sample.only_label} rows" if sample.only_label else "rows"
    return (
        f"{measure} on the {kind} that each transform changed, out of {len(board.transform_ids):,} "
        f"of {sample.dataset} {sample.split}, sample seed {sample.seed}, "
        f"{board.resources} resources"
    )


def _header(board: Board, names_models: bool) -> list[str]:
    header = ["Part", "Rows"] if board.sample.is_challenge else ["Transform", "Changed"]
    if names_models:
        header.insert(1, "Model")
    if board.sample.task == "regression":
        return [*header, "Pearson before", "after", "Held", "95%, held"]
    return [*header, "Before", "After", "Drop", "95%, after"]


def _figures(board: Board, standing: Standing, name: str) -> list[str]:
    """Return how many rows a transform changed, the model's three rates and their interval."""
    cells = standing.transform_summaries(name)
    if not cells or not cells[0]["n"]:
        was_run = bool(cells and cells[0]["settings"])
        return ["0" if was_run else "not run", "-", "-", "-", "-"]
    rates = [mean_of(cells, key) for key in _RATES]
    after = rates[1]
    assert after is not None
    if board.sample.task == "regression":
        scores = ([cell[key] for cell in cells] for key in ("clean_scores", "attacked_scores"))
        rates = [*(mean_of(each, "pearson") for each in scores), after]
    return [f"{cells[0]['n']:,}", *map(percent, rates), span(wilson(after, cells[0]["n"]))]


def _means(standing: Standing, transforms: list[str]) -> list[str]:
    cells = [cell for name in transforms for cell in standing.transform_summaries(name)]
    interval = span(standing.cells[TEXTFLINT].figure.interval)
    return ["", *(percent(mean_of(cells, key)) for key in _RATES), interval]


def _notes(board: Board, standings: list[Standing]) -> list[str]:
    entries = board.entries
    notes = [SUBSTITUTE_NOTE] if any(r.substitute for r in board.transforms.values()) else []
    titles_by_reason = defaultdict(list)
    for name, result in board.transforms.items():
        if "translators" in result.settings:
            notes.append(f"{result.title} went through {result.settings['translators']}.")
        cells = [entry.transforms[name] for entry in entries if name in entry.transforms]
        for reason in sorted({cell["reason"] for cell in cells if not cell["settings"]} - {None}):
            titles_by_reason[reason].append(result.title)
        if errors := sum(cell["errors"] for cell in cells):
            notes.append(f"{result.title}: {errors:,} rows raised an error, and count as wrong.")
    notes += [f"{', '.join(titles)} not run: {why}." for why, titles in titles_by_reason.items()]
    if board.has_summary():
        return notes
    patterns = {str(r.settings.get("protect", "")) for r in board.transforms.values()} - {""}
    notes += map(protect_note, sorted(patterns))
    notes += false_positive_notes(board, standings)
    for standing in standings:
        if cell := standing.cells.get(FALSE_POSITIVES):
            rate, interval = percent(cell.figure.rate), span(cell.figure.interval)
            notes.append(f"{standing.name}: {rate}% false positives (95% interval: {interval}).")
    return notes + model_notes(board, standings)
