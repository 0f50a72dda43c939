"""`eval` and `leaderboard`."""

import json
from pathlib import Path
from typing import Any

import click

import ta_defense
from ta_defense.cli import options
from ta_defense.errors import TaDefenseError
from ta_defense.files import write_whole
from ta_defense.progress import say


@click.command("eval")
@click.argument("models", nargs=-1, metavar="[MODEL]...")
@options.attacks
@click.option(
    "--model-from-file",
    multiple=True,
    metavar="F",
    help="A Python file that sets `model` to a TextAttack ModelWrapper.",
)
@click.option("--dataset", metavar="D", help="[default: each run's own]")
@click.option("--split", metavar="S", help="[default: test, or the rows that serve as it]")
@click.option("-n", type=int, help="How many rows.  [default: 600 for attacks, else all]")
@click.option("--seed", default=0, show_default=True, help="Picks the sample.")
@click.option("--no-audit", is_flag=True, help="Has no effect: there is no audit yet.")
@click.option("--out", default="results", show_default=True, metavar="DIR", help="For records.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the table.")
@click.option(
    "--precision",
    default="auto",
    metavar="auto|fp32",
    help="auto takes the quickest path, fp32 the plain model. Verdicts are always float32.",
)
@click.option(
    "--challenge",
    metavar="PATH",
    help="Score labelled texts made elsewhere, and without --attacks, nothing else.",
)
@click.option(
    "--translator",
    "translators",
    multiple=True,
    metavar="MODEL[::PROMPT]",
    help="For BackTrans, twice: the model that translates there, and the one back.",
)
@click.option("--workers", type=int, metavar="N", help="Processes for the attacks.  [default: 1]")
@click.option("--ray", metavar="ADDRESS", help="Run the attacks on this Ray cluster.")
@options.reads_texts
@options.reads_labels
@options.device
@options.resources
def evaluate(as_json: bool, no_audit: bool, **arguments: Any) -> None:
    """Attack models and rank them.

    MODEL is a run folder or a Hugging Face classifier. The default is every run under ./runs.
    """
    rows = ta_defense.evaluate(audit=not no_audit, **arguments)
    say(f"Result records and example logs are in {arguments['out']}")
    if as_json:
        click.echo(json.dumps(rows, indent=1))
    else:
        records = list(dict.fromkeys(row["record"] for row in rows))
        click.echo(ta_defense.rank(records, detail=True), nl=False)
    for row in rows:
        if row["errors"] == row["n"] > 0:
            raise TaDefenseError(
                f"{row['attack']} raised an error on every example of {row['model']}, so its "
                f"figures mean nothing. The errors are in {row['record']}l."
            )


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("--format", default="table", show_default=True, metavar="table|md|json")
@click.option("--out", type=Path, metavar="FILE", help="Write to this file.")
@click.option("--detail", is_flag=True, help="Add a row for each transform.")
def leaderboard(paths: tuple[str, ...], format: str, out: Path | None, detail: bool) -> None:
    """Rank the models in result records, or in folders of them. The default is ./results."""
    text = ta_defense.rank(paths, format, detail=detail)
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
        write_whole(out, text)
    else:
        click.echo(text, nl=False)
