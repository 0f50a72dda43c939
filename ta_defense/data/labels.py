"""What label cells mean."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from ta_defense.data.examples import Task
from ta_defense.errors import InputError, unknown
from ta_defense.limits import MOST_CLASSES

_UNLABELLED = ("", "-")
_SHEET_ERRORS = ("#n/a", "#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!")
_MISSING = ("na", "n/a", "null")
TRUTH = {"false": "0", "true": "1"}
_FEWEST_IDS, _FIRST_LOOK = 20, 20_000


@dataclass(frozen=True)
class LabelScheme:
    task: Task
    names: tuple[str, ...]
    values: Mapping[str, int | float]
    """The class index or score of each spelling. Any other spelling is an unlabelled row."""


def spelling(cell: Any) -> str:
    """One form for the ways of writing a label: `1`, `1.0` and ` 1`; `Spam` and `spam`."""
    text = "" if cell is None else str(cell).strip().lower()
    number = number_in(text)
    if number is None:
        return "" if text == "nan" else text
    return str(int(number)) if number.is_integer() else repr(number)


def number_in(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def spellings_of(cells: Sequence[Any]) -> list[str]:
    return list(map(cache(spelling), map(str, ("" if cell is None else cell for cell in cells))))


def refuse_ids(cells: Sequence[Any], task: Task | None) -> None:
    """By the first cells alone, since a million different ones take seconds to make sense of."""
    if len(cells) <= _FIRST_LOOK:
        return
    first = spellings_of(cells[:_FIRST_LOOK])
    if len(set(first)) > 0.95 * _FIRST_LOOK:
        label_scheme(first, task)


def label_scheme(
    spellings: Sequence[str], task: Task | None, declared: Sequence[str] = ()
) -> LabelScheme:
    """Read the labels of all splits together. `declared` are class names known beforehand."""
    seen = set(spellings).difference(_UNLABELLED)
    if declared and task != "regression":
        return _declared_scheme(seen, declared)
    seen = seen.difference(_SHEET_ERRORS)
    names = {label: label for label in seen}
    words = {label for label in seen if number_in(label) is None}
    names = _with_decimal_commas(names | _as_numbers(words, seen - words), task)
    kept = set(names.values()).difference(_UNLABELLED)
    words = {name for name in kept if number_in(name) is None}
    if task == "regression" and words:
        raise InputError(
            f"Regression needs numbers, but one label is {min(words)!r}. Check --label-column."
        )
    if task == "regression" or not (task or words or all(float(n).is_integer() for n in kept)):
        scores = {label: float(name) for label, name in names.items() if name in kept}
        return LabelScheme("regression", (), scores)
    if _marks_no_label(kept):
        kept.remove("-1")
    _check_classes(len(kept), len(spellings), task)
    order = {name: i for i, name in enumerate(sorted(kept) if words else sorted(kept, key=float))}
    indices = {label: order[name] for label, name in names.items() if name in kept}
    return LabelScheme("classification", tuple(order), indices)


def _as_numbers(words: set[str], numbers: set[str]) -> dict[str, str]:
    """What words mean in a column that is otherwise numbers, or true and false."""
    meanings = dict.fromkeys(_MISSING, "")
    if not numbers:
        return meanings if words.difference(_MISSING) == set(TRUTH) else {}
    meanings |= TRUTH if numbers <= {"0", "1", "-1"} else {}
    return {word: meanings[word] for word in words} if words <= set(meanings) else {}


def _with_decimal_commas(names: dict[str, str], task: Task | None) -> dict[str, str]:
    words = [name for name in names.values() if name and number_in(name) is None]
    if not words or not all(re.fullmatch(r"-?\d+,\d+", word) for word in words):
        return names
    if task == "regression" or all(re.search(",00?$", word) for word in words):
        return {label: spelling(name.replace(",", ".")) for label, name in names.items()}
    if task is None:
        raise InputError(
            f"The label {min(words)!r} could be a score with a decimal comma, or a class. "
            "Add --task regression or --task classification."
        )
    return names


def _marks_no_label(labels: set[str]) -> bool:
    """-1 is Hugging Face's mark. It is a class in -1, 0, 1 and in -1, 1, or among negatives."""
    if "-1" not in labels:
        return False
    numbers = {number for number in map(number_in, labels - {"-1"}) if number is not None}
    return min(numbers) >= 0 and not numbers <= {0, 1} if numbers else len(labels) > 2


def _check_classes(classes: int, rows: int, task: Task | None) -> None:
    mend = "Ids and texts are no labels: check --label-column. For scores, add --task regression."
    if classes > MOST_CLASSES:
        raise InputError(
            f"There are at least {classes:,} classes, and the limit is {MOST_CLASSES:,}. {mend}"
        )
    if task is None and classes >= max(_FEWEST_IDS, 0.95 * rows):
        raise InputError(
            f"There are {classes:,} labels in {rows:,} rows. {mend} "
            "If they are classes, add --task classification."
        )


def _declared_scheme(seen: set[str], declared: Sequence[str]) -> LabelScheme:
    values = {spelling(name): index for index, name in enumerate(declared)}
    values |= {str(index): index for index in range(len(declared))}
    if strays := sorted(seen.difference(values, ["-1"])):
        raise unknown("label", strays[0], declared, "Class indices from 0 work too.")
    return LabelScheme("classification", tuple(declared), values)
