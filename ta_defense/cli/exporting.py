"""The `export` command writes a run as a folder that stands alone."""

from typing import Any

import click

import ta_defense
from ta_defense.api.export import FORMATS


@click.command()
@click.argument("run")
@click.option("--format", required=True, type=click.Choice(FORMATS))
@click.option("--out", required=True, metavar="DIR", help="A new or empty folder.")
@click.option("--results", metavar="DIR", help="Records for the model card.  [default: results]")
def export(**arguments: Any) -> None:
    """Write a run and its guards as a folder that needs neither ta-defense nor TextAttack."""
    click.echo(ta_defense.export(**arguments))
