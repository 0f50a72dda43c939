"""Render reports as one HTML file, which needs no network and has no script."""

from collections.abc import Sequence
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from ta_defense.scanning import wording
from ta_defense.scanning.changes import compared, visible
from ta_defense.scanning.report import Report


def page_of(reports: Sequence[Report]) -> str:
    folder = files(__package__) / "page_files"
    template, style = (
        (folder / name).read_text(encoding="utf-8") for name in ("scan.html", "scan.css")
    )
    jinja = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return jinja.from_string(template).render(
        scans=[(report, wording.Words(report)) for report in reports],
        style=style,
        say=wording,
        compared=compared,
        visible=visible,
    )
