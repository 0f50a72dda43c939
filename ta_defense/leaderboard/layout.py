"""A layout holds the words and figures of a board's table, before any format's markup."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ta_defense.leaderboard.boards import Board
from ta_defense.leaderboard.figures import percent as percent
from ta_defense.leaderboard.figures import span as span
from ta_defense.leaderboard.figures import starred as starred
from ta_defense.leaderboard.notes import board_notes, model_notes
from ta_defense.leaderboard.standings import (
    CLEAN,
    EVERY_ATTACK,
    FALSE_POSITIVES,
    TEXTFLINT,
    Cell,
    Figure,
    Standing,
    Verdict,
    any_audited,
    any_weak_class,
    mean_of,
)
from ta_defense.records.summaries import Summary, tried_rows

LABEL_COLUMN = 1
"""The column that holds the label of a row of detail."""


@dataclass(frozen=True)
class Row:
    cells: list[str]
    depth: int = 0
    """0 for a main row, 1 for a row of detail under it, and 2 for a detail of that detail."""

    @classmethod
    def detail(cls, label: str, cells: Sequence[str], depth: int = 1) -> "Row":
        return cls(["", label, *cells], depth)

    @property
    def is_detail(self) -> bool:
        return self.depth > 0

    def indented(self) -> list[str]:
        """Return the cells, with the label indented by two spaces for each level of depth."""
        cells = list(self.cells)
        cells[LABEL_COLUMN] = "  " * self.depth + cells[LABEL_COLUMN]
        return cells


@dataclass(frozen=True)
class Layout:
    title: str
    header: list[str]
    blocks: list[list[Row]]
    """For each model, its main row and the rows of detail under it."""
    notes: list[str]
    text_columns: tuple[int, ...] = (1,)
    """The columns that align on the left."""
    commands: Sequence[str | None] = ()
    """For each block, the command that reproduces it. Empty if no command is known."""


def _count(number: float | None) -> str:
    return "-" if number is None else f"{number:,.0f}"


def columns_of(board: Board) -> dict[str, str]:
    """Return the title of each column of figures, by the key of its cells."""
    titles = {CLEAN: "Clean"}
    if any(entry.false_positives is not None for entry in board.entries):
        titles[FALSE_POSITIVES] = "False positives"
    titles |= {name: starred(each.title, each.substitute) for name, each in board.attacks.items()}
    if len(board.shared_attacks()) > 1:
        titles[EVERY_ATTACK] = "All"
    if shared := board.shared_transforms():
        title = "TextFlint" if len(shared) > 1 else board.transforms[shared[0]].title
        substitute = any(board.transforms[name].substitute for name in shared)
        titles[TEXTFLINT] = starred(title, substitute)
    return titles


def measure_of(board: Board) -> str:
    return "accuracy" if board.sample.task == "classification" else "scores that held"


def title_of(board: Board, standings: list[Standing]) -> str:
    sample, measure, audit = board.sample, f"{measure_of(board)} (%)", ""
    if board.audit:
        measure, audit = f"audited {measure}", f", audit {board.audit}"
    if any_weak_class(standings):
        measure += " of the weak class"
    rows = len(sample.ids if board.attacks else board.transform_ids)
    kind = f"{sample.only_label} rows" if sample.only_label else "rows"
    return (
        f"{measure.capitalize()} on {rows:,} {kind} of "
        f"{sample.dataset} {sample.split}, sample seed {sample.seed}, {board.resources} resources"
        f"{audit}"
    )


def lay_out(board: Board, standings: list[Standing], effort: bool = True) -> Layout:
    """Return a board's ranking table. `effort` adds the words and queries that attacks took."""
    columns = columns_of(board)
    audited = any_audited(standings)
    commands = [standing.command for standing in standings]
    return Layout(
        title_of(board, standings),
        ["#", "Model", *columns.values()],
        [_block(board, standing, list(columns), effort, audited) for standing in standings],
        board_notes(board, standings) + model_notes(board, standings),
        commands=commands if any(commands) else (),
    )


def _marked(cell: Cell, among_audited: bool, is_costly: bool) -> str:
    """Return a cell's figure, after the marks that the notes under the table explain."""
    marks = "↓" if is_costly else ""
    if cell.flagged_stage:
        marks += "!"
    if cell.has_cut_audit or (among_audited and cell.lacks_audit):
        marks += "?"
    if cell.seen_in_training:
        marks += "†"
    return marks + percent(cell.ranked.rate)


def _why_missing(standing: Standing, column: str) -> str:
    if column == CLEAN:
        return "-"
    return "untried" if any(column in entry.results for entry in standing.entries) else "not run"


def _replayed(cell: Cell) -> Figure | None:
    rates = [each["replayed_accuracy"] for each in cell.summaries]
    return Figure.of(rates, tried_rows(cell.summaries[0])) if rates and None not in rates else None


def _certified_in_all_classes(cell: Cell) -> Figure | None:
    return cell.certified.figure if cell.certified and cell.has_several_classes else None


def _gain(cell: Cell) -> str | None:
    if cell.comparison is None:
        return None
    points = f"{100 * cell.comparison.gain:+.1f}"
    return f"tie {points}" if cell.comparison.verdict is Verdict.TIE else points


def _spread(cell: Cell) -> str | None:
    return None if cell.ranked.spread is None else f"±{percent(cell.ranked.spread)}"


def _total(summaries: list[Summary], key: str) -> str | None:
    total = sum(each[key] for each in summaries)
    return str(total) if total else None


def _block(
    board: Board, standing: Standing, columns: list[str], effort: bool, audited: bool
) -> list[Row]:
    """Return a model's main row, and each row of detail that has something to show."""
    cells = [standing.cells.get(column) for column in columns]
    main = [
        _marked(cell, audited, column in standing.costs) if cell else _why_missing(standing, column)
        for column, cell in zip(columns, cells, strict=True)
    ]
    rows = [Row([str(standing.place or "-"), standing.name, *main])]

    def add(label: str, show: Callable[[Cell], str | None]) -> None:
        shown = [show(cell) if cell else None for cell in cells]
        if any(shown):
            rows.append(Row.detail(label, [text or "" for text in shown]))

    def add_mean(label: str, key: str, show: Callable[[float | None], str]) -> None:
        add(label, lambda cell: show(mean_of(cell.summaries, key)) if cell.summaries else None)

    def add_figure(label: str, figure_of: Callable[[Cell], Figure | None]) -> None:
        figures = [figure_of(cell) if cell else None for cell in cells]
        if any(figures):
            rates = [percent(figure.rate) if figure else "" for figure in figures]
            intervals = [span(figure.interval) if figure else "" for figure in figures]
            rows.append(Row.detail(label, rates))
            rows.append(Row.detail("95% interval", intervals, depth=2))

    add("95% interval", lambda cell: span(cell.ranked.interval))
    add_figure("certified floor", lambda cell: cell.certified.ranked if cell.certified else None)
    add("spread of seeds", _spread)
    if compared := [cell.comparison for cell in cells if cell and cell.comparison]:
        add(f"against {compared[0].baseline}", _gain)
    add_figure("all classes", lambda cell: cell.figure if cell.has_several_classes else None)
    add_figure("certified, all classes", _certified_in_all_classes)
    add_figure("before the audit", lambda cell: cell.unaudited)
    add("audit's chief stage", lambda cell: cell.flagged_stage)
    add_figure("after replay", _replayed)
    if board.sample.task == "regression":
        rows += _correlation_rows(standing, cells)
    if effort:
        add_mean("words changed (%)", "mean_words_changed", percent)
        add_mean("queries", "mean_queries", _count)
    add("cut short by budget", lambda cell: _total(cell.summaries, "cut_short"))
    add("errors", lambda cell: _total(cell.summaries + cell.audits, "errors"))
    if standing.place and standing.costs:
        rows.insert(1, Row.detail("in the lower band", [""] * len(cells)))
    return rows + mark_rows(board, standing, len(cells))


def _correlation_rows(standing: Standing, cells: list[Cell | None]) -> list[Row]:
    """Return a row for each correlation. Where no attack ran, only the clean column has one."""
    if attacks := [cell for cell in cells if cell and cell.summaries]:
        metrics = attacks[0].summaries[0]["clean_scores"]
        return [Row.detail(f"{each.title()} x 100", scores_of(each, cells)) for each in metrics]
    scores = [each.transformed.clean_scores for each in standing.entries if each.transformed]
    if not scores:
        return []
    blanks = [""] * (len(cells) - 1)
    return [
        Row.detail(f"{metric.title()} x 100", [percent(mean_of(scores, metric)), *blanks])
        for metric in scores[0]
    ]


def mark_rows(board: Board, standing: Standing, figure_columns: int) -> list[Row]:
    """Return a row for each substitute or subset behind a model's figures. Notes explain them."""
    marks = []
    if standing.model.has_substitute_vectors:
        marks.append("substitute vectors")
    if standing.model.trained_on_a_subset:
        marks.append("subset of train")
    if board.sample.subset:
        marks.append(f"subset of {board.sample.split}")
    return [Row.detail(mark, [""] * figure_columns) for mark in dict.fromkeys(marks)]


def scores_of(metric: str, cells: list[Cell | None]) -> list[str]:
    """Return a metric's clean value, then its value under each attack. `cells[0]` is the clean."""

    def shown(cell: Cell | None, key: str) -> str:
        scores = [each[key] for each in cell.summaries] if cell else []
        return percent(mean_of(scores, metric)) if scores else ""

    first = next(cell for cell in cells if cell and cell.summaries)
    return [shown(first, "clean_scores"), *(shown(cell, "attacked_scores") for cell in cells[1:])]
