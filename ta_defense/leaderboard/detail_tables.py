"""Make the tables that `--detail` adds: each gain, each attack, each class and each transform."""

from collections.abc import Iterator
from dataclasses import replace

from ta_defense.leaderboard.figures import duration, gain_span, percent, points, span, starred
from ta_defense.leaderboard.notes import CERTIFIED_NOTE, SUBSTITUTE_NOTE, not_run_notes
from ta_defense.leaderboard.ranking import Ranking
from ta_defense.leaderboard.standings import (
    CLEAN,
    EVERY_ATTACK,
    TEXTFLINT,
    Cell,
    Figure,
    Standing,
    Verdict,
    mean_of,
)
from ta_defense.leaderboard.table import Table
from ta_defense.leaderboard.titles import columns_of, measure_of, title_of
from ta_defense.records.schema import TransformGroup
from ta_defense.records.summaries import Summary

_TIE = (
    "A tie could be noise, by a paired test at 5% that is corrected for the other comparisons of "
    "its kind. A gain's interval is not corrected, so that of a tie may leave out 0."
)
_EVERY_ATTACK = "All attacks is the share of rows that survive every attack in the score."
_REPLAY = "Replay also tries the texts that broke the models evaluated with it. It is not ranked."
_STAGES = {
    "margin": "the same search scored by margin",
    "threat": "a search of every change that the attack may make",
    "labels": "a search that reads only the labels",
    "blind": "a search that does not rank words",
    "random": "random changes",
}
"""What each stage of the audit is, in a note's words."""


def detail_tables(ranking: Ranking) -> Iterator[Table]:
    for make in (_gains, _audits, _efforts, _classes, transforms_table, _training):
        if (table := make(ranking)).rows:
            yield table.without_empty_columns()


def _figure(figure: Figure | None) -> list[str]:
    return [percent(figure.rate), span(figure.interval)] if figure else ["", ""]


def _gain(cell: Cell | None) -> list[str]:
    if not (cell and cell.comparison):
        return ["", ""]
    tie = "tie " if cell.comparison.verdict is Verdict.TIE else ""
    return [tie + points(cell.comparison.gain), gain_span(cell.comparison)]


def _mean(summaries: list[Summary], key: str) -> str:
    rate = mean_of(summaries, key)
    return "" if rate is None else percent(rate)


def _attacks(ranking: Ranking) -> Iterator[tuple[Standing, str, Cell]]:
    """Yield each row with the title and the cell of each attack that it faced."""
    titles = columns_of(ranking.board)
    for standing in ranking.standings:
        for column in (*ranking.board.attacks, EVERY_ATTACK):
            if cell := standing.cells.get(column):
                yield standing, titles[column], cell


def _gains(ranking: Ranking) -> Table:
    titles = columns_of(ranking.board)
    rows, cells = [], []
    for standing in ranking.standings:
        shown = [(titles[key], standing.cells[key]) for key in titles if key in standing.cells]
        if standing.overall and standing.overall not in standing.cells.values():
            shown.insert(0, ("Score", standing.overall))
        if widest := standing.widest_clean:
            shown.append((f"Clean, {widest.figure.rows:,} rows", widest))
        for title, cell in shown:
            spread = "" if cell.ranked.spread is None else f"±{percent(cell.ranked.spread)}"
            baseline = percent(cell.comparison.baseline_rate) if cell.comparison else ""
            rows.append([standing.label, title, *_figure(cell.ranked), spread, baseline])
            rows[-1] += _gain(cell)
            cells.append(cell)
    legend = [_TIE] if any(cell.comparison for cell in cells) else []
    if any(EVERY_ATTACK in each.cells for each in ranking.standings):
        legend.append(_EVERY_ATTACK)
    if any(cell.ranked.spread is not None for cell in cells):
        legend.append("Seeds is the standard deviation over training seeds.")
    return Table(
        f"{title_of(ranking)}: each figure",
        "The figures of the ranking (%), with their intervals and their gains in points.",
        ["Model", "Column", "Figure", "95%", "Seeds", "Baseline", "Gain", "95%, gain"],
        rows,
        text_columns=(0, 1),
        legend=legend,
    )


def _audits(ranking: Ranking) -> Table:
    rows, cells = [], []
    for standing, title, cell in _attacks(ranking):
        floor = cell.certified.figure if cell.certified else None
        replayed = _mean(cell.summaries, "replayed_accuracy")
        rows.append([standing.label, title, *_figure(cell.unaudited), *_figure(cell.figure)])
        rows[-1] += [cell.flagged_stage or "", replayed, *_figure(floor)]
        cells.append(cell)
    legend = [
        f"The chief stage broke the most survivors: {stage} is {meaning}."
        for stage, meaning in _STAGES.items()
        if any(cell.flagged_stage == stage for cell in cells)
    ]
    if any(_mean(cell.summaries, "replayed_accuracy") for cell in cells):
        legend.append(_REPLAY)
    if any(cell.certified for cell in cells):
        legend.append(CERTIFIED_NOTE)
    header = ["Model", "Attack", "Before the audit", "95%", "All classes", "95%", "Chief stage"]
    return Table(
        f"{title_of(ranking)}: all classes",
        f"{measure_of(ranking.board).capitalize()} (%) on the rows of all classes.",
        [*header, "Replay", "Certified floor", "95%"],
        rows,
        text_columns=(0, 1),
        legend=legend,
    )


def _efforts(ranking: Ranking) -> Table:
    is_regression = ranking.board.sample.task == "regression"
    metrics = {"pearson": "Pearson", "spearman": "Spearman"}
    metrics = metrics if is_regression else {"macro_f1": "Macro F1"}
    rows = []
    for standing, title, cell in _attacks(ranking):
        if not (summaries := cell.summaries):
            continue
        queries = mean_of(summaries, "mean_queries")
        cut_short = sum(each["cut_short"] for each in summaries)
        errors = sum(each["errors"] for each in summaries + cell.audits)
        row = [standing.label, title, _mean(summaries, "mean_words_changed")]
        row += [f"{each:,.0f}" if each else "" for each in (queries, cut_short, errors)]
        for metric in metrics:
            for key in ("clean_scores", "attacked_scores"):
                row.append(_mean([each[key] for each in summaries], metric))
        rows.append(row)
    header = ["Model", "Attack", "Words (%)", "Queries", "Cut short", "Errors"]
    return Table(
        f"{title_of(ranking)}: each attack",
        "The words that a success changed, the queries for a row, and metrics (x 100), unaudited.",
        header + [each for title in metrics.values() for each in (title, "after")],
        rows,
        text_columns=(0, 1),
    )


def _classes(ranking: Ranking) -> Table:
    """Return the table that shows whether a model is robust only because it leans to one class."""
    titles, rows = columns_of(ranking.board), []
    for standing in ranking.standings:
        for column in (CLEAN, *ranking.board.attacks):
            cell = standing.cells.get(column)
            if not cell or len(cell.classes) < 2:
                continue
            for label, figure in cell.classes.items():
                floor = percent(cell.certified.classes[label].rate) if cell.certified else ""
                names = [standing.label, titles[column], label]
                rows.append([*names, f"{figure.rows:,}", *_figure(figure), floor])
    return Table(
        f"{title_of(ranking)}: each class",
        "Accuracy (%) on each class's rows, after any audit.",
        ["Model", "Column", "Class", "Rows", "Figure", "95%", "Certified floor"],
        rows,
        text_columns=(0, 1, 2),
    )


def transforms_table(ranking: Ranking) -> Table:
    """Return the table of each transform, or of each part of a challenge."""
    board, standings = ranking
    is_regression = board.sample.task == "regression"
    faced = [each for each in standings if any(entry.transforms for entry in each.entries)]
    rows = []
    for name, result in board.transforms.items():
        for each in faced:
            cell, summaries = each.transforms.get(name), each.transform_summaries(name)
            figures = _transformed(cell, summaries, is_regression)
            rows.append([starred(result.title, result.substitute), each.label, *figures])
    has_evasions = any(r.group is TransformGroup.EVASIONS for r in board.transforms.values())
    for standing in faced:
        if board.has_summary() and (mean := standing.cells.get(TEXTFLINT)) and mean.parts:
            title = "TextFlint mean" if has_evasions else "Mean"
            rows.append([title, standing.label, *_transformed(mean, [], is_regression)])
    header = (
        ["Part", "Model", "Rows"]
        if board.sample.is_challenge
        else ["Transform", "Model", "Changed"]
    )
    if is_regression:
        header += ["Pearson", "after", "Held", "95%"]
    else:
        header += ["Before", "After", "95%", "Drop"]
    what = "each part" if board.sample.is_challenge else "the rows that each transform changed"
    legend = [SUBSTITUTE_NOTE] if any(r.substitute for r in board.transforms.values()) else []
    legend += [_TIE] if any(c.comparison for s in faced for c in s.transforms.values()) else []
    table = Table(
        f"{title_of(ranking)}: each {header[0].lower()}",
        f"{measure_of(board).capitalize()} (%) on {what}.",
        [*header, "Gain", "95%, gain"],
        rows,
        text_columns=(0, 1),
        notes=not_run_notes(board),
        legend=legend,
    )
    if len(standings) > 1:
        return table
    alone = table.with_columns([index for index in range(len(table.header)) if index != 1])
    caption = f"{measure_of(board).capitalize()} (%) of {standings[0].label} on {what}."
    return replace(alone, caption=caption, text_columns=(0,))


def _transformed(cell: Cell | None, summaries: list[Summary], is_regression: bool) -> list[str]:
    """Return how many rows a transform changed, the figures on them, and the gain."""
    if cell is None:
        was_run = bool(summaries and summaries[0]["settings"])
        return ["0" if was_run else "not run", *[""] * 6]
    figures = ["", *_figure(cell.figure), ""]
    if is_regression:
        scores = ([each[key] for each in summaries] for key in ("clean_scores", "attacked_scores"))
        figures = [*(_mean(each, "pearson") for each in scores), *_figure(cell.figure)]
    elif before := cell.before:
        drop = percent(before.rate - cell.figure.rate)
        figures = [percent(before.rate), *_figure(cell.figure), drop]
    return ["" if cell.parts else f"{cell.figure.rows:,}", *figures, *_gain(cell)]


def _training(ranking: Ranking) -> Table:
    rows = []
    for each in ranking.standings:
        if seconds := each.training_seconds:
            ratio = f"{each.time_ratio:.1f}" if each.time_ratio else ""
            rows.append([each.label, each.hardware or "several", duration(seconds), ratio])
    return Table(
        f"{title_of(ranking)}: training time",
        "A time is held against the baseline's only if both records name the same hardware.",
        ["Model", "Hardware", "Time", "Times as long"],
        rows,
        text_columns=(0, 1),
    )
