"""Read successful attacks from the example logs, and mark the words that they changed."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import islice

from ta_defense.leaderboard.boards import Board, Entry
from ta_defense.leaderboard.standings import Standing
from ta_defense.support.errors import InputError
from ta_defense.support.progress import say

_LONGEST_TEXT = 5000
"""The most characters that an example may have and still be shown."""


@dataclass(frozen=True)
class BrokenExample:
    stage: str | None
    """The audit stage that broke the example, or None if the attack itself did."""
    texts: list[list[tuple[str, str]]]
    """Each text as (before, after) pieces. A piece that did not change is the same in both."""


def examples_of(
    board: Board, standings: list[Standing], most: int
) -> list[tuple[str, list[BrokenExample]]]:
    """Return a title and up to `most` examples for each attack on each model."""
    groups, without_log = [], set()
    for entry in (entry for standing in standings for entry in standing.entries):
        for attack in entry.results:
            shown = _broken_examples(entry, attack, most)
            if shown is None:
                without_log.add(entry.records[attack])
            elif shown:
                groups.append((f"{board.attacks[attack].title} on {entry.model.name}", shown))
    for record in sorted(without_log):
        say(f"There is no example log beside {record}, so none of its attacks are shown.")
    return groups


def _broken_examples(entry: Entry, attack: str, most: int) -> list[BrokenExample] | None:
    """Return the first `most` examples that the attack broke, or None if the record has no log."""
    log = entry.records[attack].with_suffix(".jsonl")
    if not log.is_file():
        return None
    try:
        with log.open(encoding="utf-8") as lines:
            return list(islice(_broken(map(json.loads, lines), attack), most))
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"The log {log} is damaged. Move it away, or leave out --examples."
        ) from error


def _broken(lines: Iterator[dict], attack: str) -> Iterator[BrokenExample]:
    for line in lines:
        result = line.get("audit", line)
        if line["attack"] != attack or result["verdict"] != "broken":
            continue
        if len("".join(line["original"])) <= _LONGEST_TEXT:
            yield BrokenExample(
                result.get("stage"), [*map(_pieces, line["original"], result["perturbed"])]
            )


def _pieces(original: str, perturbed: str) -> list[tuple[str, str]]:
    before, after = (re.findall(r"\s*\w+|\s*\S", text) for text in (original, perturbed))
    changes = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    return [("".join(before[a:b]), "".join(after[c:d])) for _, a, b, c, d in changes]
