"""Choose the column of labels."""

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
from ta_defense.data.examples import ReadOptions, Table
from ta_defense.data.labels import TRUTH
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


def find_label_column(table: Table, reading: ReadOptions) -> str:
    """Return the column that the user named or the one likely column, and otherwise ask."""
    if chosen := reading.get("label_column"):
        return column_named(table, chosen)
    found = label_candidates(table)
    _refuse_multi_label(table, found)
    if len(found) == 1:
        return found[0]
    if not found and (both := by_content(table)):
        return both[1]
    raise undecided(table, reading, "label", [(name,) for name in found], "--label-column")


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


def _holds_classes(table: Table, column: str) -> bool:
    cells = set(sampled(table, column)) - {""}
    return bool(cells) and (cells <= {"-1", "0", "1", "2"} or None in map(number_in, cells))


def _refuse_multi_label(table: Table, found: list[str]) -> None:
    """Refuse a column of 0 and 1 for each label, as the Jigsaw toxic comments have."""
    if not all(_TASK_NAME.fullmatch(plain_name(name)) and _is_flag(table, name) for name in found):
        return
    # A name such as has_link is a fact about the text, and no label.
    names = [n for n in table if n in found or not (_PROPERTY.match(n) or is_unnamed(n))]
    flags = [name for name in names if _is_flag(table, name)]
    harms = [name for name in flags if re.search(_HARMS, plain_name(name))]
    if len(harms) > 1 or len([name for name in flags if name not in found]) > 1:
        raise InputError(
            f"The data looks multi-label: {', '.join(map(repr, flags[:SHOWN_COLUMNS]))} are each "
            "a column of 0 and 1. Only one label can be used at a time. Pick one, as in "
            f"--label-column {shlex.quote((found or flags)[0])}"
        )
