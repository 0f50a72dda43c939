"""Read label cells that hold several labels each, as a list or joined as in `joy|fear`."""

import json
import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from statistics import mode
from typing import Any

from ta_defense.data.examples import Task
from ta_defense.data.labels import MARKS, TRUTH, spelling
from ta_defense.data.numerals import number_in
from ta_defense.support.errors import InputError

LabelSet = frozenset[str] | None
"""The spellings of a row's labels. None marks a row that nobody labelled."""

_DIVIDERS = "|;,"
_BRACKETS = ("[]", "()", "{}")
_FIRST_LOOK = 20_000
"""How many cells are read to tell whether labels are joined."""


def label_sets(cells: Sequence[Any], task: Task | None, column: str) -> list[LabelSet] | None:
    """Return each row's labels, or None if no row has more than one."""
    if any(map(_is_list, cells)):
        lists = [_items(cell) if _is_list(cell) else _alone(cell) for cell in cells]
        is_several = any(len(each) > 1 for each in lists if each)
        if is_several and task not in (None, "multi-label"):
            raise InputError(
                f"The data is multi-label: some rows have several labels in {column!r}. "
                "Leave out --task."
            )
        return _from_lists(lists, column) if is_several or task == "multi-label" else None
    if task == "multi-label":
        texts = _unbracketed(cells)
        found = (divider for divider in _DIVIDERS if any(divider in text for text in texts))
        return _from_joined(texts, next(found, _DIVIDERS[0]))
    if task is None:
        seen = set(_unbracketed(cells[:_FIRST_LOOK]))
        if divider := next((each for each in _DIVIDERS if _joins_labels(each, seen)), None):
            return _from_joined(_unbracketed(cells), divider)
    return None


def single_labels(cells: Sequence[Any]) -> Sequence[Any]:
    """Take each row's one label out of its list. An empty list leaves the row unlabelled."""
    if not any(map(_is_list, cells)):
        return cells
    return [next(iter(_items(cell)), None) if _is_list(cell) else cell for cell in cells]


def _is_list(cell: Any) -> bool:
    if isinstance(cell, str):
        return cell[:1] == "[" and bool(re.fullmatch(r"""\[(['"].*['"]|[\d\s,.]*)\]""", cell, re.S))
    return isinstance(cell, list)


def _items(cell: str | list[Any]) -> list[Any]:
    """Return the items of a list, as JSON has it or as pandas writes it in a CSV file."""
    if isinstance(cell, list):
        return cell
    with suppress(ValueError):
        return list(json.loads(cell, parse_float=str))
    return ["".join(groups) for groups in re.findall(r"""'([^']*)'|"([^"]*)"|([\d.]+)""", cell)]


def _alone(cell: Any) -> list[Any] | None:
    return [cell] if spelling(cell) else None


def _from_lists(lists: Sequence[list[Any] | None], column: str) -> list[LabelSet]:
    rows = [None if each is None else tuple(map(spelling, each)) for each in lists]
    distinct = Counter(row for row in rows if row is not None and set(row) != {"-1"})
    labels = {label for row in distinct for label in row}
    if odd := sorted(filter(_is_no_label, labels)):
        raise InputError(
            f"The lists in {column!r} hold {odd[0][:40]}, which is no label. List the names of "
            "each row's labels, or give 0 or 1 for every label."
        )
    if width := _marks_in_each(distinct):
        if stray := [row for row in distinct if len(row) != width or not MARKS.issuperset(row)]:
            raise InputError(
                f"Most lists in {column!r} have 0 or 1 for each of {width} labels, but one is "
                f"[{', '.join(stray[0])[:60]}]. Mend it."
            )
        sets = {row: _places_of_ones(row) for row in distinct if "-1" not in row}
    else:
        sets = {row: frozenset(row) - {""} for row in distinct}
    return [None if row is None else sets.get(row) for row in rows]


def _marks_in_each(rows: Counter[tuple[str, ...]]) -> int | None:
    """Count the labels, if most rows have 0 or 1 for each, and so are no lists of indices."""
    marked = [row for row in rows.elements() if len(row) > 1 and MARKS.issuperset(row)]
    # Of indices, the only such row is [0, 1].
    may_be_indices = all(row in {("0", "1"), ("1", "0")} for row in marked)
    if 2 * len(marked) <= rows.total() or (may_be_indices and len(marked) < rows.total()):
        return None
    return mode(map(len, marked))


def _is_no_label(item: str) -> bool:
    number = number_in(item)
    return item[:1] in ("[", "{") or (number is not None and 0 < number < 1)


def _places_of_ones(row: Sequence[str]) -> frozenset[str]:
    return frozenset(str(at) for at, cell in enumerate(row) if TRUTH.get(cell, cell) == "1")


def _unbracketed(cells: Sequence[Any]) -> list[str]:
    """Return the cells as texts, less any brackets that all have, as in `{joy,fear}`."""
    texts = ["" if cell is None else str(cell).strip() for cell in cells]
    if all(text[0] + text[-1] in _BRACKETS for text in texts if text):
        return [re.sub("['\"]", "", text[1:-1]) for text in texts]
    return texts


def _parts(text: str, divider: str) -> frozenset[str]:
    return frozenset(map(spelling, text.split(divider))) - {""}


def _joins_labels(divider: str, cells: Collection[str]) -> bool:
    """Tell `joy|fear` from a class such as `Arts, crafts`, or a score such as `3,5`."""
    joined = [cell for cell in cells if divider in cell]
    if all(re.fullmatch(r"-?\d+,\d+", cell) for cell in joined):
        return False
    sets = {_parts(cell, divider) for cell in cells}
    uses = Counter(label for labels in sets for label in labels)
    several = [labels for labels in sets if len(labels) > 1]
    known = [labels for labels in several if all(uses[label] > 1 for label in labels)]
    are_alone = (all(frozenset([label]) in sets for label in labels) for labels in known)
    return any(are_alone) and 2 * len(known) > len(several)


def _from_joined(texts: Sequence[str], divider: str) -> list[LabelSet]:
    """Divide each cell. A blank one is what joining no labels gives."""
    sets = {text: _parts(text, divider) for text in set(texts) - {"-1"}}
    return [sets.get(text) for text in texts]
