"""Find columns by their usual names, and choose the column of texts."""

import re
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

from ta_defense.data.examples import ReadOptions, Table
from ta_defense.data.two_columns import SAMPLED_ROWS, name_recurs, text_and_label
from ta_defense.support.errors import InputError, unknown

# The usual names of text columns, in tiers. A tier counts only if no earlier one matches. Names are
# compared by their letters and digits alone, and `+` joins the two columns of a pair.
_TEXT_TIERS = (
    "premise+hypothesis sentence1+sentence2 sentencea+sentenceb question1+question2 text1+text2 "
    "texta+textb question+sentence 1string+2string",
    "text+textpair text+text2 text+textb text+hypothesis sentence+sentencepair sentence+sentence2 "
    "sent1+sent2",
    "text sentence review message comment content tweet body",
    "reviewtext reviewbody commenttext tweettext messagetext texts phrase utterance feedback",
)
LABEL_TIERS = (
    "label",
    "labels goldlabel entailmentjudgment entailmentlabel sentiment class category target score",
    "quality isduplicate polarity intent rating stars classindex spam isspam toxic",
)
_USUAL = set(re.findall(r"\w+", " ".join(_TEXT_TIERS + LABEL_TIERS)))
_SHOWN_CHARACTERS = 30
"""The most characters of a cell that an error shows."""
SHOWN_COLUMNS = 20
"""The most columns that an error lists."""


def plain_name(name: Any) -> str:
    """Reduce a column's name to its letters and digits, in lower case."""
    return re.sub(r"[\W_]+", "", str(name)[:200].casefold())


def _chosen_texts(reading: ReadOptions) -> Sequence[str]:
    chosen = reading.get("text_columns") or ()
    return [chosen] if isinstance(chosen, str) else chosen


def count_known(cells: Iterable[Any], reading: ReadOptions) -> int:
    """Count the cells that are usual names of columns, or names that the user gave."""
    labels = reading.get("label_column") or ""
    chosen = set(map(plain_name, (*_chosen_texts(reading), labels, *labels.split(","))))
    return len(set(map(plain_name, cells)) & (_USUAL | chosen) - {""})


def _called(table: Table, plain: str) -> str:
    alike = [column for column in table if plain_name(column) == plain]
    first, *others = [column for column in alike if column.strip().lower() == plain] or alike
    if others:
        raise InputError(
            f"Two columns are named {first.strip()!r}. Rename one. If that row is data, and not a "
            "header, add --no-header."
        )
    return first


def column_named(table: Table, name: str) -> str:
    if name in table and f"{name} " not in table:
        return name
    if plain_name(name) not in map(plain_name, table):
        hint = "With --no-header, columns are numbered from 1." if name.isdecimal() else ""
        raise unknown("column", name, [*map(_shortened, table)][:SHOWN_COLUMNS], hint)
    return _called(table, plain_name(name))


def cells_called(table: Table, name: str) -> list[Any] | None:
    """Return a column's cells, though this split's file may spell its name otherwise."""
    return table[column_named(table, name)] if plain_name(name) in map(plain_name, table) else None


def usual_columns(table: Table, tiers: Sequence[str]) -> list[tuple[str, ...]]:
    """List the columns, or pairs of them, in the first tier of names that the table has."""
    present = set(map(plain_name, table))
    for tier in tiers:
        groups = (names.split("+") for names in tier.split())
        named = [group for group in groups if present.issuperset(group)]
        found = [tuple(_called(table, name) for name in group) for group in named]
        # An export may have a column for second texts, and nothing in it.
        if found := [group for group in found if len(group) == 1 or any(table[group[1]])]:
            return found
    return []


def header_is_a_row(table: Table, reading: ReadOptions) -> bool:
    """Tell whether the supposed header is a text, beside a label that other rows have too."""
    if len(table) != 2 or not (found := text_and_label(table)):
        return False
    text, label = found
    if count_known([text], reading) or text.isdecimal():
        return False
    if count_known([label], {}) and " " not in text.strip():  # As in `sms,spam`.
        return False
    return name_recurs(table, label)


def by_content(table: Table) -> tuple[str, str] | None:
    """Find the text and the label under a header such as `v1,v2`, or under column numbers."""
    if count_known(table, {}) or not (found := text_and_label(table)):
        return None
    # With a sentence in it, the header may be a row whose label no other row has.
    is_header = len(found[0].split()) <= 2 and not name_recurs(table, found[1])
    return found if is_header or list(table) == ["1", "2"] else None


def find_text_columns(table: Table, reading: ReadOptions) -> tuple[str, ...]:
    if chosen := _chosen_texts(reading):
        if len(chosen) > 2:
            raise InputError("Give --text-column once for single texts, or twice for pairs.")
        return tuple(column_named(table, name) for name in chosen)
    if len(found := usual_columns(table, _TEXT_TIERS)) == 1:
        return found[0]
    if not found and (both := by_content(table)):
        return both[:1]
    raise undecided(table, reading, "text", found, "--text-column (twice for pairs)")


def _shortened(cell: Any) -> str:
    text = str(cell)
    return text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "..."


def undecided(
    table: Table, reading: ReadOptions, role: str, found: list[tuple[str, ...]], flag: str
) -> InputError:
    """Make the error that lists the possible columns, and names the flag that chooses one."""
    if len(table) == 1 and not found:
        return InputError(
            "The data has one column. It needs a header, a column of texts and one of labels, "
            "divided by commas, semicolons or tabs. If each line begins with its label, put a tab "
            "after the label."
        )
    names = [name for group in found for name in group] or list(table)
    listed = ", ".join(
        f"{_shortened(name)!r} (such as {_shortened(table[name][0])!r})"
        for name in names[:SHOWN_COLUMNS]
    )
    advice = f"Cannot tell which column holds the {role}: {listed}. Name it with {flag}."
    if not reading.get("no_header") and not count_known(table, reading):
        text, label = _likeliest(table)
        advice += (
            " If the file has no header, number its columns, as in "
            f"--no-header --text-column {text + 1} --label-column {label + 1}"
        )
    return InputError(advice)


def _likeliest(table: Table) -> tuple[int, int]:
    """Suggest the column of the longest cells, and another whose cells repeat."""
    samples = [[*map(str, cells[:SAMPLED_ROWS])] for cells in table.values()]
    text = max(range(len(samples)), key=lambda index: fmean(map(len, samples[index])))

    def unlike_labels(index: int) -> tuple[int, ...]:
        kinds = len(set(samples[index]))
        return index == text, 2 * kinds > len(samples[index]), kinds < 2, kinds

    return text, min(range(len(samples)), key=unlike_labels)
