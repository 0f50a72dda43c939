"""`inspect` reports how a dataset was read, so that a mistake shows before any long work."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from ta_defense.data.copies import copy_key
from ta_defense.data.examples import Dataset, Example, ReadOptions
from ta_defense.data.loading import load_dataset
from ta_defense.data.splits import partition
from ta_defense.support.errors import InputError
from ta_defense.support.patching import collector_paused


@collector_paused()
def inspect(dataset: str | Path, **reading: Unpack[ReadOptions]) -> dict[str, Any]:
    """Return what `ta-defense inspect --json` prints. The arguments are those of `load_dataset`."""
    data = load_dataset(dataset, **reading)
    keys = {name: _keys(data.splits.get(name, [])) for name in data.dropped}
    splits = {name: _described(data, name, keys) for name in data.dropped}
    return {
        "dataset": data.name,
        "task": data.task,
        "text_columns": list(data.text_columns),
        "label_column": data.label_column,
        "labels": list(data.labels),
        "splits": splits,
        **_uses_in_training(data, keys),
    }


def _keys(examples: Sequence[Example]) -> dict[int, int]:
    """Map each row's id to a number that its copies share, whatever their case and spacing."""
    return {row.id: hash(copy_key(row.texts)) for row in examples}


def _described(data: Dataset, split: str, keys: dict[str, dict[int, int]]) -> dict[str, Any]:
    rows, own = data.splits.get(split, []), keys[split].values()
    counts = Counter(row.label for row in rows)
    is_multi_label = data.task == "multi-label"
    if is_multi_label:
        counts = Counter(index for row in rows for index, mark in enumerate(row.label) if mark)
    words = np.array([len(" ".join(row.texts).split()) for row in rows], dtype=int)
    first_label: dict[int, float] = {}
    conflicting = {
        key
        for key, row in zip(own, rows, strict=True)
        if first_label.setdefault(key, row.label) != row.label
    }
    train = set(keys["train"].values()) if "train" in keys and split != "train" else None
    lengths = np.percentile(words, [0, 50, 95, 100]).round().astype(int).tolist() if rows else []
    return {
        "rows": len(rows),
        "dropped": data.dropped[split],
        "label_counts": {name: counts[index] for index, name in enumerate(data.labels)},
        "with_no_label": sum(not any(row.label) for row in rows) if is_multi_label else None,
        "with_several": sum(sum(row.label) > 1 for row in rows) if is_multi_label else None,
        "score_range": [min(counts), max(counts)] if rows and not data.labels else None,
        "words": dict(zip(("min", "median", "p95", "max"), lengths, strict=False)),
        "empty": sum(not all(row.texts) for row in rows),
        "duplicates": len(rows) - len(first_label),
        "conflicting": len(conflicting),
        "also_in_train": None if train is None else sum(key in train for key in own),
        "subset": data.subsets.get(split),
    }


def _uses_in_training(data: Dataset, keys: dict[str, dict[int, int]]) -> dict[str, Any]:
    if len(data.labels) == 1:
        return {"training": None, "cannot_train": "It has one label, and training needs two."}
    try:
        jobs = partition(data)
    except InputError as error:
        return {"training": None, "cannot_train": str(error)}
    uses, fitted = {}, set()
    for job in ("train", "validation", "test"):
        split, rows = jobs.rows(data, job)
        own = [keys[split][row.id] for row in rows]
        uses[job] = {"split": split, "rows": len(rows), "held_out": job in jobs.held_out}
        if job == "train":
            fitted = set(own)
        else:
            uses[job]["also_in_train"] = sum(key in fitted for key in own)
    return {"training": uses, "cannot_train": None}
