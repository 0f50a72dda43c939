"""The `analyze` command draws pictures of how models use words."""

import json
from typing import Any

import click

import ta_defense
from ta_defense.cli import options
from ta_defense.cli.output import prints_to_stderr
from ta_defense.support.text import printable

_MEASURES = ("comprehensiveness", "sufficiency", "difference")


@click.command()
@options.models
@options.from_plan("model_from_file", "dataset", "split", "seed")
@click.option("-n", default=200, show_default=True, help="How many rows.")
@click.option(
    "--analyses",
    metavar="NAME,...",
    help="aopc, confidence, landscape, tsne, attribution, attention.  [default: all that apply]",
)
@click.option("--text", multiple=True, help="The text to show word by word. Twice for a pair.")
@click.option("--format", default="png", show_default=True, metavar="png|pdf")
@click.option("--out", default="analysis", show_default=True, metavar="DIR")
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the table.")
@options.reads_texts
@options.reads_labels
@options.label_map
@options.one_label
@options.device
def analyze(text: tuple[str, ...], as_json: bool, **arguments: Any) -> None:
    """Show how models lean on words: AOPC, confidence, loss landscape, t-SNE and attributions.

    MODEL is a run folder or a Hugging Face classifier. The default is every run under ./runs.
    """
    with prints_to_stderr():
        results = ta_defense.analyze(text=text[0] if len(text) == 1 else text or None, **arguments)
    if as_json:
        click.echo(json.dumps(results, indent=1))
    elif measured := [result for result in results if "aopc" in result]:
        click.echo(f"{'AOPC comprehensiveness':>22}{'sufficiency':>13}{'difference':>12}  Model")
        for result in measured:
            figures = "{:22.3f}{:13.3f}{:12.3f}".format(*map(result["aopc"].get, _MEASURES))
            facts = [f"words ranked by {result['importance']}", *result["notes"]]
            click.echo(printable(f"{figures}  {result['model']} ({'; '.join(facts)})"))
