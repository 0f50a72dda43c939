"""The `setup`, `list`, `train` and `guard` commands prepare resources and models."""

from typing import Any

import click
import yaml
from rich.console import Console
from rich.table import Table

import ta_defense
from ta_defense.api.listing import KINDS
from ta_defense.cli import options
from ta_defense.cli.output import prints_to_stderr


@click.command()
@click.option(
    "--resources",
    metavar="portable|reference",
    help="[default: reference if its extra is installed, otherwise portable]",
)
@click.option("--from", "nltk_from", metavar="DIR", help="Copy NLTK's data from this folder.")
@click.option("--suite", metavar="SUITE", help="Fetch this suite's models and datasets too.")
def setup(resources: str | None, nltk_from: str | None, suite: str | None) -> None:
    """Fetch and prepare, once, all that the attacks and small models need."""
    ta_defense.setup(resources, nltk_from, suite=suite)


@click.command("list")
@click.argument("kind", required=False, metavar=f"[{'|'.join(KINDS)}]")
@click.option("--examples", is_flag=True, help="Show each transform at work.")
def list_names(kind: str | None, examples: bool) -> None:
    """Show what can be asked for by name."""
    console = Console(markup=False, highlight=False)
    for each in [kind] if kind else KINDS:
        table = Table(box=None, pad_edge=False)
        table.add_column(each.title(), no_wrap=True)
        table.add_column()
        for name, description in ta_defense.available(each, examples=examples).items():
            table.add_row(name, description)
        console.print(table, "")


def _parse_value(value: str) -> Any:
    """Read the value of a `--set` as YAML, or keep it as text if it is not valid YAML."""
    try:
        return yaml.safe_load(value)
    except (yaml.YAMLError, ValueError):
        return value


def _settings(described: str) -> Any:
    """Return the option `--set`, whose values are read as YAML."""

    def typed(_context: Any, _option: Any, items: tuple[str, ...]) -> dict[str, Any]:
        return {key: _parse_value(value) for key, value in options.assignments(items).items()}

    return click.option(
        "--set", "settings", multiple=True, metavar="KEY=VALUE", callback=typed, help=described
    )


@click.command()
@click.option("--recipe", required=True, metavar="NAME|FILE", help="See `ta-defense list recipes`.")
@click.option("--model", metavar="M", help="lstm, cnn, or a Hugging Face encoder or classifier.")
@click.option("--dataset", metavar="D", help="A name, a Hugging Face id, a file or a folder.")
@click.option("--seed", type=int, help="The seed of training.  [default: 0]")
@click.option("--out", metavar="DIR", help="[default: runs/RECIPE-MODEL-DATASET-seedN]")
@_settings("Change a setting of the recipe, such as epochs=2.")
@click.option("--flagged", metavar="LABEL", help="The class that an attacker would disguise.")
@click.option(
    "--unlabelled", metavar="FILE", help="More texts, which the classifier labels itself."
)
@click.option("--overwrite", is_flag=True, help="Replace the run that is already in --out.")
@click.option("--resume", is_flag=True, help="Go on after an interrupted training's last epoch.")
@options.reads_texts
@options.reads_labels
@options.label_map
@options.device
@options.resources
def train(**arguments: Any) -> None:
    """Train a model, and print its run folder. The default is the LSTM on MR."""
    click.echo(ta_defense.train(**arguments))


@click.command()
@click.argument("model")
@click.option(
    "--with", "guards", required=True, metavar="NAME,...", help="unicode, spelling or windows."
)
@click.option("--out", required=True, metavar="DIR", help="The folder of the new run.")
@click.option("--dataset", metavar="D", help="Whose words spelling learns.  [default: a run's own]")
@click.option("--flagged", metavar="LABEL", help="The class that an attacker would disguise.")
@_settings("Change a setting of a guard, such as windows.size=128.")
@click.option("--overwrite", is_flag=True, help="Replace the run that is already in --out.")
@options.reads_texts
@options.reads_labels
@options.label_map
def guard(**arguments: Any) -> None:
    """Wrap a trained model in guards, with no training, and print the new run's folder.

    MODEL is any model that `eval` takes.
    """
    with prints_to_stderr():
        run = ta_defense.guard(**arguments)
    click.echo(run)
