"""Render the leaderboard as one HTML file, which needs no network and reads without its script."""

from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ta_defense.leaderboard.figures import starred
from ta_defense.leaderboard.notes import OLDER_AUDIT_NOTE, SUBSTITUTE_NOTE, board_notes, model_notes
from ta_defense.leaderboard.page import glossary
from ta_defense.leaderboard.page.cells import baselines_of, common_seeds, marks_in
from ta_defense.leaderboard.page.examples import examples_of
from ta_defense.leaderboard.page.matrices import matrices_of
from ta_defense.leaderboard.page.plots import Plot, accuracy_against_budget, clean_against_score
from ta_defense.leaderboard.page.ranking_table import TAGS, ranking_columns, score_meaning, tags_of
from ta_defense.leaderboard.page.row_details import commands_of, finer_figures
from ta_defense.leaderboard.page.summary import summary_of
from ta_defense.leaderboard.page.views import NEWEST_AUDIT, View, rows_of, sample_size, views_of
from ta_defense.leaderboard.ranking import Ranking
from ta_defense.leaderboard.standings import Standing
from ta_defense.support.text import printable

_COLOURS = 5
"""How many rows have a colour of their own in the plots. The others are grey."""


def as_page(rankings: list[Ranking], examples: int, against: str | None) -> str:
    """Return the page. `examples` is how many of each attack's successes it quotes."""
    jinja = Environment(
        loader=PackageLoader(__package__, "files"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_without_control_characters,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.globals |= {"glossary": glossary, "marks_in": marks_in, "common_seeds": common_seeds}
    style, script = (
        Markup((files(__package__) / "files" / name).read_text(encoding="utf-8"))
        for name in ("page.css", "page.js")
    )
    views = views_of(rankings, against)
    recipes = {each.model.recipe for view in views for each in view.standings}
    return jinja.get_template("page.html").render(
        sections=[_section(view, examples) for view in views],
        known_names={
            "Defenses": sorted(filter(None, recipes)),
            "Models": list(dict.fromkeys(view.model_title for view in views if view.has_base)),
            "Data": list(dict.fromkeys(glossary.dataset_title(view.data) for view in views)),
        },
        newest_audit=NEWEST_AUDIT,
        style=style,
        script=script,
    )


def _without_control_characters(shown: object) -> object:
    return printable(shown) if type(shown) is str else shown


def _section(view: View, examples: int) -> dict[str, Any]:
    board, standings = view.board, view.standings
    rows = {each: _row(each, view) for each in standings}
    boards = [board, *(each.board for each in view.other_samples)]
    checks = [result.title for result in board.attacks.values()]
    checks += [r.title for each in boards for r in each.transforms.values() if r.outcomes]
    used_tags = {tag for row in rows.values() for tag in row["tags"]}
    return {
        "view": view,
        "names": " ".join([view.title, view.data, *dict.fromkeys(checks)]),
        "method": _method(view),
        "summary": summary_of(view),
        "score_meaning": score_meaning(board, standings) if board.has_summary() else "",
        "columns": ranking_columns(view),
        "rows": rows,
        "tags": {tag: meaning for tag, meaning in TAGS.items() if tag in used_tags},
        "highest": max((s.overall.ranked.interval[1] for s in standings if s.overall), default=1),
        "notes": _notes(view),
        "matrices": list(matrices_of(view)),
        "plots": _plots(view),
        "lines": _line_styles(standings),
        "examples": examples_of(board, standings, examples) if examples else [],
    }


def _row(standing: Standing, view: View) -> dict[str, Any]:
    model = standing.model
    base = glossary.model_title(model.base) if model.base else ""
    return {
        "rank": standing.place if standing.place and view.board.has_summary() else "-",
        "names": " ".join([standing.name, base, *glossary.titles(model.recipe)]),
        "tags": tags_of(standing, view),
        "figures": finer_figures(standing, view.board),
        "commands": commands_of(standing, view),
    }


def _notes(view: View) -> list[str]:
    """Return the notes on the view's rows, but for those that a banner or a key already gives."""
    notes = board_notes(view.board, view.standings) + model_notes(view.board, view.standings)
    return [note for note in notes if note not in (OLDER_AUDIT_NOTE, SUBSTITUTE_NOTE)]


def _method(view: View) -> str:
    board, sample = view.board, view.board.sample
    if sample.is_challenge:
        return "A challenge: changed texts that were made elsewhere."
    audit = f", audit {board.audit}" if board.audit else ""
    seeds = common_seeds(view.standings) or 1
    mean = f" Each figure is the mean of {seeds} training seeds." if seeds > 1 else ""
    return (
        f"{rows_of(board, sample_size(board))} of the {sample.split} split, "
        f"sample seed {sample.seed}, {board.resources} resources{audit}.{mean}"
    )


def _plots(view: View) -> list[Plot]:
    plots = [clean_against_score(view.standings)] if view.board.has_summary() else []
    for name, result in view.board.attacks.items():
        if any(name in each.cells for each in view.standings):
            title = starred(result.title, result.substitute)
            plots.append(accuracy_against_budget(view.standings, name, title))
    return [plot for plot in plots if plot]


def _line_styles(standings: list[Standing]) -> dict[Standing, str]:
    """Name each row's style in the plots: dashes for a baseline, and colours for the first rows."""
    baselines = baselines_of(standings)
    others = [each for each in standings if each not in baselines]
    styles = {each: f"line{place}" for place, each in enumerate(others[:_COLOURS])}
    return dict.fromkeys(standings, "") | styles | dict.fromkeys(baselines, "dashed")
