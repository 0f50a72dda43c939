"""Work out what the cells of a label column mean: classes, scores or missing labels."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from ta_defense.data.examples import Task
from ta_defense.data.numerals import by_value, number_in
from ta_defense.support.errors import InputError, unknown
from ta_defense.support.limits import MOST_CLASSES

_SHEET_ERRORS = ("#n/a", "#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!")
_MISSING = ("na", "n/a", "null")
BLANKS = ("", "-", *_MISSING, *_SHEET_ERRORS)
"""Among numbers, these are the spellings of a cell with nothing in it."""
TRUTH = {"false": "0", "true": "1"}
MARKS = frozenset({"0", "1", "-1", *TRUTH})
"""These say whether a row has a label. A row with -1 was not labelled."""
_SHORT_NAMES = {"neg": "negative", "pos": "positive"}
USUAL_CLASSES = {*_SHORT_NAMES, *_SHORT_NAMES.values(), "neutral", "ham", "spam"}
_FEWEST_IDS = 20
"""The fewest distinct labels that can make a column look like ids."""
_FIRST_LOOK = 20_000
"""How many cells of a long column are read to tell whether it holds ids."""
# A mark for a missing label is on less than this share of the rows. In SNLI it is on 0.2%.
_RARE = 0.05
_SCORE_COLUMN = re.compile("score|rating|stars|similarity", re.I)
_DIVIDER = re.compile(r"[,;|]")
_SCALE_COLUMN = re.compile("sentiment|polarity|stance|score|rating", re.I)


@dataclass(frozen=True)
class LabelScheme:
    task: Task
    names: tuple[str, ...]
    values: Mapping[str, int | float]
    """The class index or score of each spelling. Any other spelling is an unlabelled row."""


def spelling(cell: Any) -> str:
    """Give one form to the ways of writing a label: `1`, `1.0` and ` 1`; `Spam` and `spam`.

    Digits are kept as written, since `010` and `10`, or `1.1` and `1.10`, may be two codes.
    """
    text = "" if cell is None else str(cell).strip().lower()
    if digits := re.fullmatch(r"\+?(-?[0-9]+)(?:\.0*|(\.[0-9]+))?", text):
        written = digits[1] + (digits[2] or "")
        return "0" if written == "-0" else written
    if re.fullmatch(r"[0-9]+[e_][0-9_]+", text):  # Python would read 1e2 and 1_0 as numbers.
        return text
    return "" if text == "nan" else by_value(text)


def spellings_of(cells: Sequence[Any]) -> list[str]:
    return list(map(cache(spelling), map(str, ("" if cell is None else cell for cell in cells))))


def refuse_ids(cells: Sequence[Any], task: Task | None, column: str) -> None:
    """Refuse a column of ids by its first cells, since a million take seconds to make sense of."""
    if len(cells) <= _FIRST_LOOK:
        return
    first = spellings_of(cells[:_FIRST_LOOK])
    if len(set(first)) > 0.95 * _FIRST_LOOK:
        label_scheme(first, task, column)


def label_scheme(
    spellings: Sequence[str], task: Task | None, column: str, declared: Sequence[str] = ()
) -> LabelScheme:
    """Read the labels of all splits together. `declared` are class names known beforehand."""
    seen = set(spellings) - {""}
    # A dash is a blank, unless it is the opposite of a plus.
    if not any(re.fullmatch(r"[-+/]*\+[-+/]*", label) for label in seen):
        seen.discard("-")
    if declared and task != "regression":
        return _declared_scheme(seen, declared)
    seen = seen.difference(_SHEET_ERRORS)
    names = _in_one_form(seen)
    words = {label for label in seen if number_in(label) is None}
    names = _with_decimal_commas(names | _as_numbers(words, seen - words), task)
    kept = set(names.values()) - {""}
    words = {name for name in kept if number_in(name) is None}
    if task == "regression" and words:
        raise InputError(
            f"Regression needs numbers, but one label is {min(words)!r}. Check --label-column."
        )
    if task == "regression" or not (task or words or _are_classes(kept, column)):
        scores = {label: float(name) for label, name in names.items() if name in kept}
        return LabelScheme("regression", (), scores)
    if task is None:
        _refuse_joined_labels(kept, column)
    if "-1" in kept and _marks_no_label(kept, spellings, column, task):
        kept.remove("-1")
    _check_classes(len(kept), len(spellings), task)
    # The inner sort settles the order of labels with one value, such as 010 and 10.
    in_order = sorted(sorted(kept), key=by_value if words else float)
    order = {name: index for index, name in enumerate(in_order)}
    indices = {label: order[name] for label, name in names.items() if name in kept}
    return LabelScheme("classification", tuple(order), indices)


def _in_one_form(labels: Collection[str]) -> dict[str, str]:
    """Name each label. One whose accents are stored in two ways, as macOS may, gets one name."""
    composed = {label: unicodedata.normalize("NFC", label) for label in labels}
    forms = Counter(composed.values())
    return {label: name if forms[name] > 1 else label for label, name in composed.items()}


def _refuse_joined_labels(labels: Collection[str], column: str) -> None:
    """Refuse to guess about a label such as `joy|fear`, whose parts are also labels alone."""
    for label in sorted(filter(_DIVIDER.search, labels)):
        if all(part.strip() in labels for part in _DIVIDER.split(label)):
            raise InputError(
                f"{label!r} in {column!r} could be one class, or several labels that other rows "
                "have alone. Add --task classification or --task multi-label."
            )


def _are_classes(numbers: set[str], column: str) -> bool:
    """Tell whole numbers, and codes such as 1.1 and 1.10, from scores."""
    if all(float(number).is_integer() for number in numbers):
        return True
    if len(numbers) > MOST_CLASSES or _SCORE_COLUMN.search(column):
        return False
    twins = sorted(number for number in numbers if by_value(number) in numbers - {number})
    # Codes count from 1.1 to about 1.29. No code is negative, below 1 or as long as 1.125.
    if not twins or any(re.search(r"^-|^0\.|\.\d{3}", number) for number in numbers):
        return False
    if all(re.fullmatch(r"[1-9]\d*(\.[1-9]|\.[12]\d)?", number) for number in numbers):
        return True
    raise InputError(
        f"The labels {by_value(twins[0])} and {twins[0]} could be one score, or two classes. "
        "Add --task regression or --task classification."
    )


def _as_numbers(words: set[str], numbers: set[str]) -> dict[str, str]:
    """Say what words mean among numbers, among true and false, or among usual classes."""
    meanings = dict.fromkeys(_MISSING, "")
    if not numbers:
        others = words.difference(_MISSING)
        are_usual = len(others) > 1 and others <= USUAL_CLASSES
        return meanings if are_usual or others == set(TRUTH) else {}
    if numbers <= {"0", "1", "-1"}:
        meanings |= TRUTH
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
            "Add --task regression or --task classification. If it is two labels, add "
            "--task multi-label."
        )
    return names


def _marks_no_label(
    labels: set[str], spellings: Sequence[str], column: str, task: Task | None
) -> bool:
    """Tell whether -1 marks a row without a label, as Hugging Face has it, or is a class."""
    numbers = {number for number in map(number_in, labels - {"-1"}) if number is not None}
    if not numbers:
        return len(labels) > 2
    if min(numbers) < 0 or numbers <= {0, 1}:
        return False
    if 0 not in numbers:  # No scale jumps from -1 to 1 and goes on.
        return True
    if _SCALE_COLUMN.search(column):
        return False
    count = spellings.count("-1")
    if count == 1 or count < _RARE * len(spellings):
        return True
    if task is None and "label" in column.lower():  # Hugging Face's name for the column.
        raise InputError(
            f"{count:,} of {len(spellings):,} rows have -1 in {column!r}, which could be a class "
            "or a mark of no label. If it is a class, add --task classification. If not, leave "
            "those cells blank."
        )
    return False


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
    values |= {short: values[name] for short, name in _SHORT_NAMES.items() if name in values}
    for label in seen.difference(values):
        if by_value(label) in values:  # An index may be padded, as in 01.
            values[label] = values[by_value(label)]
    if strays := sorted(seen.difference(values, ["-1"])):
        raise unknown("label", strays[0], declared, "Class indices from 0 work too.")
    return LabelScheme("classification", tuple(declared), values)
