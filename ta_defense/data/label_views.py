"""Multi-label data is attacked one label at a time, as two classes: with the label and without."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from ta_defense.data.examples import Dataset, Example
from ta_defense.data.label_matching import class_named, two_classes
from ta_defense.data.labels import spelling
from ta_defense.support.errors import InputError, unknown

FLAGGED_VARIABLE = "TA_DEFENSE_FLAGGED"
"""It names the label where no option can, as on TextAttack's command line."""
NAMELESS_CLASSES = (("0", "1"), ("false", "true"))


def flagged_view(dataset: Dataset, label: str | None, paired: Iterable[str] = ()) -> Dataset:
    """Return the dataset as one in which `label` is a class. Its rows and their ids stay.

    Data whose classes are just 0 and 1 is taken to say whether a text has the label, unless the
    user has `paired` those classes with a model's.
    """
    if dataset.task == "multi-label":
        if label is None:
            raise _name_one_label(f"{dataset.name} is multi-label data", dataset.labels)
        index = class_named(label, "--flagged", dataset)
        return _of_two_classes(dataset, dataset.labels[index], lambda row: row.label[index])
    named = set(map(spelling, [label, *paired]))
    is_nameless = dataset.labels in NAMELESS_CLASSES
    if label and is_nameless and named.isdisjoint(["0", "1", *dataset.labels]):
        return _of_two_classes(dataset, spelling(label), lambda row: row.label)
    return dataset


def label_index(label: str | None, labels: Sequence[str], model: str) -> int:
    """Find a label of the multi-label model called `model`. A number is a name, and no index."""
    if label is None:
        raise _name_one_label(f"{model} is a multi-label model", labels)
    names = list(map(spelling, labels))
    for name in (spelling(label), f"label_{spelling(label)}"):
        if name in names:
            return names.index(name)
    hint = "If the data calls it otherwise, pair the two with --label-map DATA=MODEL."
    raise unknown("label of the multi-label model", label, labels, hint)


def label_for_textattack(labels: Sequence[str]) -> str:
    """Return the label of a multi-label model that the environment names."""
    if label := os.environ.get(FLAGGED_VARIABLE):
        return label
    raise InputError(
        "This is a multi-label model, and TextAttack attacks one label at a time. Set "
        f"${FLAGGED_VARIABLE}, or in Python give ta_defense.load flagged=, to one of: "
        f"{', '.join(labels)}."
    )


def _name_one_label(cause: str, labels: Sequence[str]) -> InputError:
    return InputError(
        f"{cause}, and one label is attacked at a time. Add --flagged LABEL, with one of: "
        f"{', '.join(labels)}."
    )


def _of_two_classes(dataset: Dataset, label: str, has_it: Callable[[Example], int]) -> Dataset:
    splits = {
        name: [Example(row.id, row.texts, has_it(row), row.original) for row in rows]
        for name, rows in dataset.splits.items()
    }
    return replace(dataset, task="classification", labels=two_classes(label), splits=splits)
