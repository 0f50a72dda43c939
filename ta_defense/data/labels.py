"""What label cells mean, and which of a model's classes each one is."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ta_defense.data.examples import Example, Task
from ta_defense.errors import InputError, unknown

_UNLABELLED = ("", "-")


@dataclass(frozen=True)
class LabelScheme:
    task: Task
    names: tuple[str, ...]
    values: Mapping[str, int | float]
    """The class index or score of each spelling. Any other spelling is an unlabelled row."""


def spelling(cell: Any) -> str:
    """One form for the ways of writing a label: `1`, `1.0` and ` 1`; `Spam` and `spam`."""
    text = "" if cell is None else str(cell).strip().lower()
    number = _number(text)
    if number is None:
        return "" if text == "nan" else text
    return str(int(number)) if number.is_integer() else repr(number)


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def label_scheme(
    spellings: Iterable[str], task: Task | None, declared: Sequence[str] = ()
) -> LabelScheme:
    """Read the labels of all splits together. `declared` are class names known beforehand."""
    seen = set(spellings).difference(_UNLABELLED)
    words = sorted(label for label in seen if _number(label) is None)
    has_fractions = not words and any(not float(label).is_integer() for label in seen)
    if task == "regression" or (task is None and has_fractions and not declared):
        if words:
            raise InputError(f"Regression needs numbers, but one label is {words[0]!r}.")
        return LabelScheme("regression", (), {label: float(label) for label in seen})
    if declared:
        return _declared_scheme(seen, declared)
    if seen >= {"-1", "0", "1", "2"} and "-2" not in seen:
        seen.remove("-1")  # Hugging Face's mark for no label. Beside just 0 and 1, it is a class.
    names = sorted(seen) if words else sorted(seen, key=float)
    return LabelScheme("classification", tuple(names), {n: i for i, n in enumerate(names)})


def _declared_scheme(seen: set[str], declared: Sequence[str]) -> LabelScheme:
    values = {spelling(name): index for index, name in enumerate(declared)}
    values |= {str(index): index for index in range(len(declared))}
    if strays := sorted(seen.difference(values, ["-1"])):
        raise unknown("label", strays[0], declared, "Class indices from 0 work too.")
    return LabelScheme("classification", tuple(declared), values)


def match_labels(
    data_labels: Sequence[str],
    model_labels: Sequence[str],
    label_map: Mapping[str, str] | None = None,
) -> list[int]:
    """The model's class index for each of the data's labels: by name where names tell."""
    names = [spelling(label) for label in data_labels]
    renamed = {spelling(old): spelling(new) for old, new in (label_map or {}).items()}
    if strays := sorted(set(renamed).difference(names)):
        raise unknown("label in --label-map", strays[0], data_labels)
    wanted = [renamed.get(name, name) for name in names]
    by_name = {spelling(label): index for index, label in enumerate(model_labels)}
    by_index = {str(index): index for index in range(len(model_labels))}
    for indices in (by_name, by_index):
        if all(name in indices for name in wanted):
            return [indices[name] for name in wanted]
    nameless = all(re.fullmatch(r"(label_)?\d+", name) for name in by_name)
    if nameless and not renamed and len(names) == len(model_labels):
        return list(range(len(names)))
    raise InputError(
        f"The data's labels ({', '.join(wanted[:20])}) do not match the model's "
        f"({', '.join(model_labels[:20])}). Pair them with --label-map DATA=MODEL,..."
    )


def relabelled(
    examples: Sequence[Example],
    data_labels: Sequence[str],
    model_labels: Sequence[str],
    label_map: Mapping[str, str] | None = None,
) -> list[Example]:
    """The examples with the model's class indices for labels. Scores stay as they are."""
    if bool(data_labels) != bool(model_labels):
        data, model = ("classes", "a score") if data_labels else ("scores", "classes")
        raise InputError(
            f"The data's labels are {data}, but the model gives {model}. "
            "Choose data that suits the model, or check --label-column and --task."
        )
    if not data_labels:
        return list(examples)
    classes = match_labels(data_labels, model_labels, label_map)
    return [replace(example, label=classes[int(example.label)]) for example in examples]
