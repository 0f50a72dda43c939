"""This module turns our examples into a TextAttack `Dataset`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import textattack

from ta_defense.data.examples import Example
from ta_defense.data.label_matching import relabelled, two_classes
from ta_defense.data.label_views import label_for_textattack, label_index
from ta_defense.data.seen_rows import SeenRows
from ta_defense.data.splits import shuffled
from ta_defense.inference.run_folder import SEEN_ROWS_FILE, read_run
from ta_defense.support.errors import InputError

# TextAttack's recipes act on columns named premise and hypothesis. These names trigger nothing.
_COLUMNS = {1: ("text",), 2: ("first", "second")}


def column_names(texts: Sequence[str]) -> tuple[str, ...]:
    return _COLUMNS[len(texts)]


def textattack_dataset(
    examples: Sequence[Example], labels: Sequence[str]
) -> textattack.datasets.Dataset:
    return textattack.datasets.Dataset(
        [(example.input, example.label) for example in examples],
        input_columns=column_names(examples[0].texts),
        label_names=list(labels) or None,
    )


def run_test_split(folder: Path) -> textattack.datasets.Dataset:
    """Return a run's test rows, in the order in which `eval` samples them by default."""
    run = read_run(folder)
    dataset = run.load_dataset()
    assert run.data
    split, examples = run.data.partition.rows(dataset, "test")
    if run.stores_seen_rows:
        examples = SeenRows.read(folder / SEEN_ROWS_FILE).unseen(dataset, split, examples)
    if not examples:
        raise InputError(f"The run that {folder} started from was trained on all its test rows.")
    examples = relabelled(examples, dataset.labels, run.labels, run.data.label_map)
    labels: Sequence[str] = run.labels
    if dataset.task == "multi-label":
        index = label_index(label_for_textattack(labels), labels, folder.name)
        examples = [replace(example, label=example.label[index]) for example in examples]
        labels = two_classes(labels[index])
    return textattack_dataset(shuffled(examples, seed=0), labels)
