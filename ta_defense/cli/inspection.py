"""The `inspect` command shows how a dataset was read."""

import json
from collections.abc import Iterator
from typing import Any

import click

import ta_defense
from ta_defense.cli import options
from ta_defense.support.text import printable

_SHOWN_LABELS = 20


@click.command()
@click.argument("dataset")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@options.reads_texts
@options.reads_labels
def inspect(as_json: bool, **arguments: Any) -> None:
    """Show what was understood of a dataset: columns, labels, lengths and repeated rows.

    DATASET is a name, a Hugging Face id, a file, or a folder of splits or of classes.
    """
    found = ta_defense.inspect(**arguments)
    if as_json:
        click.echo(json.dumps(found, indent=1))
    else:
        click.echo("\n".join(map(printable, _lines(found))))


def _lines(found: dict[str, Any]) -> Iterator[str]:
    kind = "pairs" if len(found["text_columns"]) == 2 else "single texts"
    task = "multi-label classification" if found["task"] == "multi-label" else found["task"]
    yield f"{found['dataset']}: {task} of {kind}"
    yield f"  Text column   {' and '.join(found['text_columns'])}"
    yield f"  Label column  {found['label_column']}"
    for label in found["labels"]:
        if label in ("-1", "na", "n/a", "null"):
            yield f"  {label} is read as a class. If it means no label, leave those cells blank."
    for name, split in found["splits"].items():
        yield ""
        yield f"{name}: {split['rows']:,} rows, and {split['dropped']:,} dropped as unlabelled"
        if split["rows"]:
            yield from _split_lines(split)
    yield ""
    if not found["training"]:
        yield found["cannot_train"]
        return
    yield "Training would use"
    for job, use in found["training"].items():
        source = f"held out of {use['split']}" if use["held_out"] else f"of {use['split']}"
        seen = f", {use['also_in_train']:,} of them also in train" if job != "train" else ""
        yield f"  {job.title():<14}{use['rows']:,} rows {source}{seen}"


def _split_lines(split: dict[str, Any]) -> Iterator[str]:
    counts, words = list(split["label_counts"].items()), split["words"]
    shown = [f"{name} {count:,} ({count / split['rows']:.0%})" for name, count in counts]
    if len(shown) > _SHOWN_LABELS:
        shown = [*shown[:_SHOWN_LABELS], f"and {len(shown) - _SHOWN_LABELS:,} more"]
    if counts:
        yield f"  Labels        {', '.join(shown)}"
    else:
        yield "  Scores        {:g} to {:g}".format(*split["score_range"])
    if (bare := split["with_no_label"]) is not None:
        yield f"  Rows          {split['with_several']:,} have several labels, and {bare:,} none"
    yield "  Words         {min:,} to {max:,}, median {median:,}, 95% within {p95:,}".format(
        **words
    )
    duplicates = f"  Duplicates    {split['duplicates']:,}"
    if split["conflicting"]:
        duplicates += f", and {split['conflicting']:,} texts are labelled in two ways"
    yield duplicates
    for key in ("empty", "also_in_train", "subset"):
        if split[key]:
            yield f"  {key.replace('_', ' ').capitalize():<14}{split[key]}"
