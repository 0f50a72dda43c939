"""Divide a dataset among three jobs: train fits, validation chooses, and test is attacked."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from ta_defense.data.copies import copy_key
from ta_defense.data.examples import Dataset, Example
from ta_defense.data.split_names import LONE_SPLIT
from ta_defense.support.errors import InputError, unknown

T = TypeVar("T")

_HELD_OUT_SHARE = 0.1
_MOST_VALIDATION_ROWS = 5000
# The seed that chooses held-out rows. It is fixed, because runs can be compared only if they hold
# out the same rows.
_HOLD_OUT_SEED = 0


class Partition(BaseModel):
    """A partition says which of a dataset's rows do each job: train, validation and test."""

    train: str
    """The split that is trained on, less the held-out rows."""
    borrowed: dict[str, str] = {}
    """The split that does each job, for jobs done by a whole split."""
    held_out: dict[str, list[int]] = {}
    """The ids of the train rows that do each other job."""
    left_out: list[int] = []
    """The ids of the train rows that do no job, since a borrowed split holds a related row."""

    def rows(self, dataset: Dataset, job: str) -> tuple[str, list[Example]]:
        """Return the name of the split that `job` draws on, and the examples that do that job."""
        split = self.borrowed.get(job, self.train)
        if split not in dataset.splits:
            raise unknown("split", split, dataset.splits)
        examples = dataset.splits[split]
        if job in self.held_out:
            kept = set(self.held_out[job])
            return split, [example for example in examples if example.id in kept]
        if job == "train":
            held = set(self.left_out).union(*self.held_out.values())
            return split, [example for example in examples if example.id not in held]
        return split, examples


def is_published(dataset: Dataset) -> bool:
    """Return whether the dataset goes by a name or an id, and is not the user's own file."""
    return not Path(dataset.source).is_absolute()


def partition(dataset: Dataset) -> Partition:
    """Give each job its split, holding out of train those that the dataset lacks.

    A text and its copies never do two jobs, unless they are so in a published dataset's splits.
    Nor do an original and the rows that attacks made from it.
    """
    train = next((name for name in ("train", LONE_SPLIT) if name in dataset.splits), None)
    if train is None:
        raise InputError(
            f"{dataset.name} has no train split here, only {', '.join(dataset.splits)}. "
            "Add a train file, or use it with `eval`."
        )
    borrowed: dict[str, str] = {job: job for job in ("validation", "test") if job in dataset.splits}
    if list(borrowed) == ["validation"]:
        borrowed = {"test": "validation"}
    family = _families(dataset)
    copies: defaultdict[str, list[Example]] = defaultdict(list)
    for row in dataset.splits[train]:
        copies[family(row)].append(row)
    left_out = []
    if not is_published(dataset):
        for row in (row for split in borrowed.values() for row in dataset.splits[split]):
            left_out += [copy.id for copy in copies.pop(family(row), [])]
    if not copies:
        raise InputError(
            f"Every train row of {dataset.name} is also in its test or validation split, or was "
            "made from a row there. Give the train file alone, and rows are held out of it."
        )
    remaining = list(copies.values())
    held_out = {}
    for job in ("test", "validation"):
        if job in borrowed:
            continue
        size = _HELD_OUT_SHARE * (len(dataset.splits[train]) - len(left_out))
        if job == "validation":
            size = min(size, _MOST_VALIDATION_ROWS)
        taken = _held_out_ids(remaining, size)
        remaining = [group for group in remaining if group[0].id not in taken]
        if not taken or not remaining:
            raise InputError(
                f"{dataset.name} has too few different texts of each label to hold out a {job} "
                "split. Check --label-column, add rows, or give a folder of train, validation "
                "and test."
            )
        held_out[job] = sorted(taken)
    return Partition(train=train, borrowed=borrowed, held_out=held_out, left_out=sorted(left_out))


def _families(dataset: Dataset) -> Callable[[Example], str]:
    """Return a key for rows, which copies share, as do an original and all that came from it."""
    made = [
        (row.texts, row.original)
        for rows in dataset.splits.values()
        for row in rows
        if row.original
    ]
    if not made:
        return lambda row: copy_key(row.texts)

    from scipy.cluster.hierarchy import DisjointSet

    links = [(copy_key(texts), copy_key(original)) for texts, original in made]
    families = DisjointSet(key for link in links for key in link)
    for link in links:
        families.merge(*link)
    return lambda row: families[key] if (key := copy_key(row.texts)) in families else key


def _held_out_ids(groups: Sequence[list[Example]], size: float) -> set[int]:
    """Choose about `size` rows in whole groups of copies, with each class in proportion."""
    share = size / sum(map(len, groups))
    taken = []
    for members in _by_class(groups, [group[0].label for group in groups], _HOLD_OUT_SEED):
        room = _quota(sum(map(len, members)), share)
        chosen = []
        for group in members:
            if len(group) <= room:
                chosen.append(group)
                room -= len(group)
        if not chosen and len(members) > 1:
            chosen = [min(members, key=len)]
        taken += chosen
    return {row.id for group in taken for row in group}


def evaluation_rows(
    dataset: Dataset, split: str | None, trained_on: Partition | None
) -> tuple[str, list[Example]]:
    """Return the split's name and the rows to attack: those of `split`, or else those of test."""
    if trained_on and split in (None, "train"):
        return trained_on.rows(dataset, split or "test")
    if split in dataset.splits:
        return split, dataset.splits[split]
    if trained_on and split in (*trained_on.held_out, *trained_on.borrowed):
        return trained_on.rows(dataset, split)
    if split is None:
        for name in ("test", "validation", LONE_SPLIT):
            if name in dataset.splits:
                return name, dataset.splits[name]
        return partition(dataset).rows(dataset, "test")
    raise unknown("split", split, [*dataset.splits, *(trained_on.held_out if trained_on else ())])


def stratified(examples: Sequence[Example], size: float, seed: int) -> list[Example]:
    """Choose about `size` examples, with each class in proportion and never a whole class."""
    classes = _by_class(examples, [example.label for example in examples], seed)
    share = size / len(examples)
    return [row for rows in classes for row in rows[: _quota(len(rows), share)]]


def _by_class(items: Sequence[T], labels: Sequence[Any], seed: int) -> list[list[T]]:
    """Shuffle the items, which have these labels, and divide them by class."""
    classes, class_of = defaultdict(list), _classes_of(labels)
    for item, label in shuffled(list(zip(items, labels, strict=True)), seed):
        classes[class_of.get(label)].append(item)
    return list(classes.values())


def _classes_of(labels: Sequence[Any]) -> dict[Any, int]:
    """Give each label its class. A score has none, and several labels count as their rarest."""
    counts = Counter(labels)
    classes = {label: label for label in counts if isinstance(label, int)}
    several = {
        label: [index for index, mark in enumerate(label) if mark]
        for label in counts
        if isinstance(label, tuple) and any(label)
    }
    uses: Counter[int] = Counter()
    for label, present in several.items():
        uses.update(dict.fromkeys(present, counts[label]))
    return classes | {label: min(each, key=uses.__getitem__) for label, each in several.items()}


def _quota(rows: int, share: float) -> int:
    return min(max(1, round(share * rows)), rows - 1)


def shuffled(examples: Sequence[T], seed: int) -> list[T]:
    """Return the examples in a seeded order.

    A sample is the beginning of this order, so a larger sample holds every smaller one.
    """
    # Of the generator's methods, only random() is promised to repeat across Python versions.
    generator = random.Random(seed)
    return sorted(examples, key=lambda _: generator.random())
