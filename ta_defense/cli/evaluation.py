"""The commands `eval`, `leaderboard` and `examples` measure models and show the results."""

import json
from pathlib import Path
from typing import Any

import click

import ta_defense
from ta_defense.attacks import resolve_attacks
from ta_defense.cli import options
from ta_defense.cli.output import prints_to_stderr
from ta_defense.records.summaries import is_void, tried_rows
from ta_defense.schemas.plan import EvalPlan
from ta_defense.support.errors import InputError, TaDefenseError
from ta_defense.support.files import write_whole
from ta_defense.support.progress import say
from ta_defense.support.text import printable

_detail = click.option(
    "--detail", is_flag=True, help="Add tables of each gain, attack, class and transform."
)


@click.command("eval")
@options.models
@options.from_plan(*EvalPlan.model_fields)
@click.option(
    "--fail-under",
    type=float,
    metavar="PERCENT",
    help="Exit 1 if any model's audited accuracy under any attack is below this.",
)
@_detail
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the table.")
def evaluate(
    models: tuple[str, ...], detail: bool, as_json: bool, fail_under: float | None, **arguments: Any
) -> None:
    """Attack models and rank them.

    MODEL is a run folder, a Hugging Face classifier, a Python file, a saved scikit-learn pipeline,
    an ONNX folder, or a YAML file that describes a server or a prompted model. The default is
    every run under ./runs that holds no code and asks no server.
    """
    if fail_under is not None:
        _check_gate(fail_under, EvalPlan.of(**arguments))
    with prints_to_stderr():
        rows = ta_defense.evaluate(models, **arguments)
    say(f"Result records and example logs are in {arguments['out']}")
    if as_json:
        click.echo(json.dumps(rows, indent=1))
    else:
        records = list(dict.fromkeys(row["record"] for row in rows))
        click.echo(ta_defense.rank(records, detail=detail, together=True), nl=False)
    for row in rows:
        if is_void(row):
            raise TaDefenseError(
                f"{row['attack']} raised an error on every example of {row['model']}, so its "
                f"figures mean nothing. The errors are in the .jsonl log beside {row['record']}."
            )
    if fail_under is not None:
        _apply_gate(fail_under, rows)


def _check_gate(percent: float, plan: EvalPlan) -> None:
    if not 0 <= percent <= 100:
        raise InputError("--fail-under is a percentage from 0 to 100, such as 25.")
    if 0 < percent < 1:
        raise InputError(
            f"--fail-under is a percentage, so {percent:g} would let almost any model pass. "
            f"For {100 * percent:g}%, write --fail-under {100 * percent:g}."
        )
    if not plan.audit:
        raise InputError("--fail-under tests the audited accuracy. Leave out --no-audit.")
    if plan.asked is None or not resolve_attacks(plan.asked)[0]:
        raise InputError("--fail-under tests attacks, not transforms. Add one to --attacks.")


def _apply_gate(percent: float, rows: list[dict[str, Any]]) -> None:
    misses = []
    for row in (row for row in rows if row.get("audit")):
        if row["audited_accuracy"] is None:
            misses.append(f"{row['attack']} can change none of the rows of {row['dataset']}")
        elif row["only_predicts"]:
            misses.append(f"{row['model']} only ever predicts {row['only_predicts']}")
        elif row["audit"]["cut_short"]:
            misses.append(f"the audit of {row['model']} under {row['attack']} was cut short")
        elif round(100 * row["audited_accuracy"], 9) < percent:
            misses.append(f"{row['model']} has {row['audited_accuracy']:.1%} under {row['attack']}")
        elif round(100 * _without_refusals(row), 9) < percent:
            subject = f"{row['model']} under {row['attack']}"
            misses.append(f"{subject} reaches that only with rows on which it refused some texts")
        elif row["stopped_by"] and 100 * row["intervals"]["audited_accuracy"][0] < percent:
            # A few lucky rows must not pass for the whole sample.
            subject = f"{row['model']} under {row['attack']}"
            misses.append(f"the first {row['n']:,} rows are too few to show that of {subject}")
    if misses:
        reasons = printable("; ".join(dict.fromkeys(misses)))
        raise TaDefenseError(f"The audited accuracy must be at least {percent:g}%, but {reasons}.")


def _without_refusals(row: dict[str, Any]) -> float:
    """Return the audited accuracy, less the survivors whose searches met a refusal."""
    doubtful = row["unanswered"]["survivors_with_refusals"] if row["unanswered"] else 0
    return row["audited_accuracy"] - doubtful / tried_rows(row)


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option(
    "--format", default="table", show_default=True, metavar="table|md|csv|latex|json|html"
)
@click.option("--out", type=Path, metavar="FILE", help="Write to this file.")
@_detail
@click.option("--together", is_flag=True, help="Rank all base models in one table.")
@click.option(
    "--examples",
    type=int,
    default=0,
    is_flag=False,
    flag_value=5,
    metavar="[N]",
    help="Show N successes of each attack on the page, which then quotes the data.",
)
@click.option(
    "--against", metavar="MODEL", help="The baseline of the models whose own cannot be found."
)
def leaderboard(paths: tuple[str, ...], format: str, out: Path | None, **shown: Any) -> None:
    """Rank the models in result records, or in folders of them. The default is ./results."""
    text = ta_defense.rank(paths, format, **shown)
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
        write_whole(out, text)
        say(f"Wrote {out.resolve()}")
    else:
        click.echo(text, nl=False)


@click.command()
@click.argument("paths", nargs=-1, metavar="[RESULTS]...")
@click.option("--out", type=Path, required=True, metavar="FILE", help="A .csv or .jsonl file.")
@click.option("--overwrite", is_flag=True, help="Replace the file that is already at --out.")
def examples(paths: tuple[str, ...], out: Path, overwrite: bool) -> None:
    """Write the texts that broke a model, for --challenge or for training.

    RESULTS are result records, or folders of them. The default is ./results.
    """
    ta_defense.examples(paths, out=out, overwrite=overwrite)
