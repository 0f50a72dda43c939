"""The `attack` and `predict` commands work on texts that the user gives."""

import difflib
import json
import re
import sys
from typing import Any

import click

import ta_defense
from ta_defense.attacks import attack_title
from ta_defense.cli import options
from ta_defense.cli.output import prints_to_stderr
from ta_defense.support.errors import TaDefenseError
from ta_defense.support.text import printable

# A run of spaces is one piece, since difflib's time grows with the square of equal pieces.
_WORDS_AND_GAPS = re.compile(r"\w+|\s+|\W")


def _highlighted(original: str, perturbed: str) -> tuple[str, str]:
    """Return both texts with their differences in colour and in [[brackets]].

    The brackets survive a pipe, which colour does not.
    """
    old, new = (_WORDS_AND_GAPS.findall(printable(text)) for text in (original, perturbed))
    before = after = ""
    matcher = difflib.SequenceMatcher(None, old, new, autojunk=False)
    for change, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        was, now = "".join(old[old_start:old_end]), "".join(new[new_start:new_end])
        same = change == "equal"
        before += was if same or not was else click.style(f"[[{was}]]", fg="green")
        after += now if same or not now else click.style(f"[[{now}]]", fg="red")
    return before, after


def _prediction(value: str | float) -> str:
    return printable(value) if isinstance(value, str) else f"{value:.2f}"


@click.command()
@click.argument("model")
@click.argument("text")
@click.argument("text2", required=False)
@options.attacks("Names from `ta-defense list attacks`, or FILE.py.  [default: all]")
@options.from_plan("perturb", "score_shift", "protect", "max_edits")
@options.one_label
@click.option("--seed", default=0, show_default=True, help="Seeds the attacks' random choices.")
@options.device
@options.resources
def attack(text: str, text2: str | None, **arguments: Any) -> None:
    """Attack one text, or one pair, and show the words that changed.

    MODEL is any model that `eval` takes.
    """
    with prints_to_stderr():
        results = ta_defense.attack(text=text if text2 is None else (text, text2), **arguments)
    for result in results:
        title = attack_title(result["attack"])
        if result["substitute"]:
            title += " (substitute resources)"
        if result["error"]:
            click.echo(f"{title}: raised {printable(result['error'])}")
            continue
        if result["untried"]:
            click.echo(f"{title}: it proposes no change to this text")
            continue
        before, after = _prediction(result["before"]), _prediction(result["after"])
        if result["verdict"] != "broken":
            click.echo(f"{title}: {before} held after {result['queries']} queries")
            continue
        click.echo(f"{title}: {before} -> {after} in {result['queries']} queries")
        for original, perturbed in zip(result["original"], result["perturbed"], strict=True):
            was, now = _highlighted(original, perturbed)
            click.echo(f"    {was}" if original == perturbed else f"  - {was}\n  + {now}")
    if any(result["error"] for result in results):
        sys.exit(1)


@click.command()
@click.argument("model")
@click.argument("file", default="-")
@options.reads_texts
@options.device
def predict(file: str, **arguments: Any) -> None:
    """Print each text's label and probabilities, as JSON Lines.

    MODEL is any model that `eval` takes. FILE is a table, or a .txt file with one text a line and
    a tab between the texts of a pair. The default is standard input.
    """
    with prints_to_stderr():
        rows = ta_defense.predict(inputs=sys.stdin.buffer if file == "-" else file, **arguments)
    for row in rows:
        click.echo(json.dumps(row))
    if unanswered := sum("error" in row for row in rows):
        raise TaDefenseError(f"{unanswered:,} of the texts got no label. See each one's `error`.")
