"""Choose the column of labels, or the column of each label."""

import re
import shlex

from ta_defense.data.columns import (
    LABEL_TIERS,
    SHOWN_COLUMNS,
    by_content,
    column_named,
    plain_name,
    undecided,
    usual_columns,
)
from ta_defense.data.examples import ReadOptions, Table, Task
from ta_defense.data.labels import MARKS, TRUTH, spellings_of
from ta_defense.data.numerals import number_in
from ta_defense.data.two_columns import is_unnamed, sampled
from ta_defense.support.errors import InputError

# These names often mean something else than a label: a post's votes, or a tweet's topic.
_VAGUE = {"score", "target", "category"}
_RATINGS = {"quality", "rating", "stars"}
# What a classifier is commonly trained to detect.
_HARMS = (
    "toxic|toxicity|spam|hate|hateful|hatespeech|offensive|abusive|sarcastic|sarcasm|ironic|fake|"
    "clickbait|phishing|harmful|unsafe|jailbreak|injection|insult|obscene|threat|duplicate"
)
_TASK_NAME = re.compile(f"(is)?({_HARMS})|stance|emotion|intent|polarity")
_LABEL_LIKE = re.compile(r".*(label|sentiment|stance|class)|label.*")
_PROPERTY = re.compile(r"(?i:is|has)[\W_A-Z]")


def find_label_columns(table: Table, reading: ReadOptions) -> tuple[str, ...]:
    """Return the columns that the user named or the likely ones, and otherwise ask.

    There are several only in multi-label data that has a column of 0 and 1 for each label.
    """
    task = reading.get("task")
    if chosen := reading.get("label_column"):
        return _named(table, chosen, task)
    found = label_candidates(table)
    if flags := _label_flags(table, found, task):
        return tuple(flags)
    if len(found) == 1:
        return (found[0],)
    if not found and (both := by_content(table)):
        return both[1:]
    raise undecided(table, reading, "label", [(name,) for name in found], "--label-column")


def _named(table: Table, chosen: str, task: Task | None) -> tuple[str, ...]:
    if plain_name(chosen) in map(plain_name, table) or "," not in chosen:
        return (column_named(table, chosen),)
    if task not in (None, "multi-label"):
        raise InputError("Several columns of labels make the data multi-label. Leave out --task.")
    names = filter(None, map(str.strip, chosen.split(",")))
    return tuple(dict.fromkeys(column_named(table, name) for name in names)) or (chosen,)


def label_candidates(table: Table) -> list[str]:
    """List the likeliest columns. A vague name wins only where no other column could be meant."""
    usual = [name for (name,) in usual_columns(table, LABEL_TIERS)]
    names = [plain_name(name) for name in usual]
    if usual and (_VAGUE | _RATINGS).isdisjoint(names):
        return usual
    others = [name for name in table if name not in usual and not is_unnamed(name)]
    classes = [name for name in others if _holds_classes(table, name)]
    tasks = [name for name in classes if _TASK_NAME.fullmatch(plain_name(name))]
    # In stance detection, the target is what the stance is about.
    is_stance = names == ["target"] and [plain_name(name) for name in tasks] == ["stance"]
    if not usual or is_stance or (tasks and names == ["score"]):
        return tasks
    rivals = tasks + [name for name in classes if _LABEL_LIKE.fullmatch(plain_name(name))]
    if _VAGUE.issuperset(names) and not _is_flag(table, usual[0]):
        rivals += [name for name in others if plain_name(name) in _RATINGS or _is_flag(table, name)]
    return list(dict.fromkeys(usual + rivals))


def _is_flag(table: Table, column: str) -> bool:
    cells = set(sampled(table, column)) - {""}
    return bool(cells) and cells <= {"0", "1", *TRUTH}


def _is_measure(table: Table, column: str) -> bool:
    """Tell a count or a score that is mostly 0, such as spam_words, from a label with a slip."""
    cells = sampled(table, column)
    numbers = sum(cell not in MARKS and number_in(cell) is not None for cell in cells[:-1])
    return numbers > max(1, len(cells) // 100)


def _holds_classes(table: Table, column: str) -> bool:
    cells = set(sampled(table, column)) - {""}
    return bool(cells) and (cells <= {"-1", "0", "1", "2"} or None in map(number_in, cells))


def _label_flags(table: Table, found: list[str], task: Task | None) -> list[str]:
    """List the columns of 0 and 1 if each is a label, as in the Jigsaw toxic comments."""
    if not all(_TASK_NAME.fullmatch(plain_name(name)) for name in found):
        return []
    # A name such as has_link is a fact about the text, and no label.
    names = [n for n in table if n in found or not (_PROPERTY.match(n) or is_unnamed(n))]
    flags = _flags_among(table, names)
    if len(flags) < 2 or not set(found) <= set(flags):
        return []
    harms = [n for n in flags if re.search(_HARMS, plain_name(n)) and not _is_measure(table, n)]
    if task == "multi-label" or (task is None and (len(harms) > 1 or not found)):
        return flags
    if len(harms) > 1 or sum(name not in found and _is_flag(table, name) for name in flags) > 1:
        raise InputError(
            f"The data may be multi-label: {', '.join(map(repr, flags[:SHOWN_COLUMNS]))} are each "
            "a column of 0 and 1. If all are labels, add --task multi-label. Or pick one, as in "
            f"--label-column {shlex.quote((found or flags)[0])}"
        )
    return []


def _flags_among(table: Table, names: list[str]) -> list[str]:
    """Pick the columns of 0 and 1. A -1 marks an unlabelled row, if it is rare or all have it."""
    flags = {}
    for name in names:
        # A rare label may be blank in all the first rows, and a last row may hold totals.
        cells = sampled(table, name)[: max(len(table[name]) - 1, 2)]
        filled = [*filter(None, cells)] or [*filter(None, spellings_of(table[name]))]
        strays = sum(cell not in MARKS for cell in filled)
        # A stray cell is a fault in a column of labels, which must not vanish for it.
        if 2 * strays < len(filled) and strays <= max(1, len(cells) // 5):
            flags[name] = tuple(cell == "-1" for cell in cells)
    is_shared = len(set(flags.values())) == 1
    return [name for name, marks in flags.items() if is_shared or 20 * sum(marks) <= len(marks)]
