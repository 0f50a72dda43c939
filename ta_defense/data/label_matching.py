"""Match each of the data's labels to one of a model's classes."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from ta_defense.data.examples import Dataset, Example
from ta_defense.data.labels import TRUTH, spelling
from ta_defense.data.numerals import by_value
from ta_defense.support.errors import InputError, unknown


def match_labels(
    data_labels: Sequence[str],
    model_labels: Sequence[str],
    label_map: Mapping[str, str] | None = None,
) -> list[int]:
    """Return the model's class index for each of the data's labels: by name where names tell."""
    names = [spelling(label) for label in data_labels]
    renamed = {spelling(old): spelling(new) for old, new in (label_map or {}).items()}
    if strays := sorted(set(renamed).difference(names)):
        raise unknown("label in --label-map", strays[0], data_labels)
    by_name = {spelling(label): index for index, label in enumerate(model_labels)}
    wanted = _unpadded([renamed.get(name, name) for name in names], by_name)
    _refuse_twins(wanted, by_name)
    by_index = {str(index): index for index in range(len(model_labels))}
    by_truth = {word: by_name.get(digit, int(digit)) for word, digit in TRUTH.items()}
    for indices in (by_name, by_index, by_truth if len(model_labels) == 2 else {}):
        if all(name in indices for name in wanted):
            return [indices[name] for name in wanted]
    is_one_label = len(names) == len(by_name) == 2 and tuple(names) == two_classes(names[1])
    if is_one_label and wanted[1] in by_name:
        # Whatever the model calls its other class, that is the one without the label.
        return [1 - by_name[wanted[1]], by_name[wanted[1]]]
    nameless = all(re.fullmatch(r"label_\d+|0|[1-9]\d*", name) for name in by_name)
    if nameless and not renamed and len(names) == len(model_labels):
        return list(range(len(names)))
    raise InputError(
        f"The data's labels ({', '.join(wanted[:20])}) do not match the model's "
        f"({', '.join(model_labels[:20])}). Pair them with --label-map DATA=MODEL,..."
    )


def two_classes(label: str) -> tuple[str, str]:
    """Name the classes of the texts without a label and with it."""
    return f"not {label}", label


def class_named(name: str, flag: str, dataset: Dataset) -> int:
    """Return the index of the dataset's class that the option `flag` names."""
    if not dataset.labels:
        raise InputError(f"{dataset.name} has scores, not classes. Leave out {flag}.")
    for names in (dataset.labels, range(len(dataset.labels))):
        if spelling(name) in (spellings := [*map(spelling, names)]):
            return spellings.index(spelling(name))
    raise unknown("label", str(name), dataset.labels)


def flagged_class(name: str | None, labels: Sequence[str]) -> int | None:
    """Return the index of a model's flagged class, or None if none is named."""
    if name is None:
        return None
    if not labels:
        raise InputError("This model gives a score, so it has no class to flag. Leave it out.")
    try:
        return match_labels([name], labels)[0]
    except InputError as error:
        raise unknown("class to flag", name, labels) from error


def _unpadded(names: list[str], model_names: Collection[str]) -> list[str]:
    """Read `01` to `12` as `1` to `12`, if all have one width and the model pads none."""
    are_padded = all(name.isdecimal() for name in names) and len(set(map(len, names))) == 1
    if are_padded and len(names) > 1 and all(name == by_value(name) for name in model_names):
        return [by_value(name) for name in names]
    return names


def _refuse_twins(names: Sequence[str], model_names: Collection[str]) -> None:
    """Refuse to guess whether the data's `010` is the model's `10`."""
    by_number = {by_value(name): name for name in model_names}
    for name in names:
        if name not in model_names and (twin := by_number.get(by_value(name))):
            raise InputError(
                f"The data has the label {name} and the model has {twin}, which may be another "
                f"class. If they are the same, pair them with --label-map {name}={twin}"
            )


def relabelled(
    examples: Sequence[Example],
    data_labels: Sequence[str],
    model_labels: Sequence[str],
    label_map: Mapping[str, str] | None = None,
) -> list[Example]:
    """Return the examples with the model's class indices for labels. Scores stay as they are."""
    if bool(data_labels) != bool(model_labels):
        data, model = ("classes", "a score") if data_labels else ("scores", "classes")
        raise InputError(
            f"The data's labels are {data}, but the model gives {model}. "
            "Choose data that suits the model, or check --label-column and --task."
        )
    if not data_labels:
        return list(examples)
    classes = match_labels(data_labels, model_labels, label_map)
    if examples and isinstance(examples[0].label, tuple):
        if sorted(classes) != list(range(len(model_labels))):
            raise InputError("Each label of the model needs one of the data. Check --label-map.")
        order = [classes.index(index) for index in range(len(classes))]
        return [replace(row, label=tuple(row.label[at] for at in order)) for row in examples]
    return [replace(example, label=classes[int(example.label)]) for example in examples]
