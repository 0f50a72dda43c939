"""The command `scan` is the quick way from a model and a file to what gets past it."""

import json
from pathlib import Path
from typing import Any

import click

from ta_defense.api import scan as api
from ta_defense.cli import options
from ta_defense.cli.output import prints_to_stderr
from ta_defense.scanning.changes import visible
from ta_defense.scanning.summary import summary_of
from ta_defense.support.errors import TaDefenseError


@click.command()
@click.argument("models", nargs=-1, required=True, metavar="MODEL...")
@options.from_plan(*api.SHARED_OPTIONS[:2])
@click.option(
    "--minutes",
    type=float,
    metavar="M",
    help=f"End within this time. The same command goes on.  [default: {api.MINUTES}]",
)
@click.option(
    "--out", type=Path, metavar="DIR", help=f"For the page and the records.  [default: {api.OUT}]"
)
@click.option("--json", "as_json", is_flag=True, help="Print the rows of `eval --json`.")
@click.option("-n", type=int, help=f"The most rows to attack.  [default: {api.ROWS}]")
@options.attacks(
    f"Other searches than {', '.join(api.SEARCHES)}, and other rewrites than the evasions."
)
@click.option("--no-labels", is_flag=True, help="Ignore any column that looks like labels.")
@options.from_plan(*api.SHARED_OPTIONS[2:])
def scan(models: tuple[str, ...], as_json: bool, **arguments: Any) -> None:
    """Find how a model is evaded, what guards would win back, and what to run next.

    MODEL is any model that `eval` takes. The texts need no labels. It prints a summary, and
    writes a page with real examples.
    """
    with prints_to_stderr():
        reports, page = api.scan_reports(models, **arguments)
    summaries = "\n\n\n".join(map(summary_of, reports))
    click.echo(
        f"{summaries}\n\nThe page, which quotes your texts: {visible(str(page))}", err=as_json
    )
    if as_json:
        click.echo(json.dumps(api.rows_of(reports), indent=1))
    if not all(report.measured for report in reports):
        raise TaDefenseError("No trick has a figure, so the scan shows nothing.")
