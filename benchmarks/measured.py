"""Read figures from the committed records, for the tables that `publish.py` writes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from statistics import fmean

import numpy as np
from gains import BySeed

from ta_defense.records.schema import Record
from ta_defense.records.summaries import rows_with, survivors, tried

CLEAN = "clean"


class Measured:
    """This holds the records of one audit. A gain is never taken across two."""

    def __init__(self, records: Iterable[Record], audit: int) -> None:
        self.audit = audit
        self._records: defaultdict[tuple, list[Record]] = defaultdict(list)
        for record in sorted(records, key=lambda each: len(each.sample.ids)):
            if not record.sample.is_challenge:
                model = record.model
                self._records[model.recipe, model.base, record.sample.dataset].append(record)

    def scores(
        self, recipe: str, model: str, dataset: str, measure: str, audited: bool = True
    ) -> BySeed:
        """Return each seed's score on each row, under an attack, a transform or `CLEAN`.

        The rows are those of the largest sample that has the measure.
        """
        scored = self._scored(recipe, model, dataset, measure, audited)
        return {record.model.seed: rows for record, rows in scored}

    def by_class(self, recipe: str, model: str, dataset: str, attack: str) -> np.ndarray:
        """Return the audited accuracy (seeds, classes) under an attack."""
        figures = {}
        for record in self._records[recipe, model, dataset]:
            for result in (each for each in record.attacks if each.attack == attack):
                counted = tried(result)
                classes, held = np.array(record.sample.classes)[counted], survivors(result)[counted]
                figures[record.model.seed] = 100 * np.bincount(classes, held) / np.bincount(classes)
        return np.array([*figures.values()])

    def training_time(self, recipe: str, model: str, dataset: str) -> float | None:
        """Return the time as a multiple of `normal`'s on the same kind of processor, if known."""
        normal, ours = (self._seconds(each, model, dataset) for each in ("normal", recipe))
        ratios = [ours[hardware] / normal[hardware] for hardware in ours if hardware in normal]
        return fmean(ratios) if ratios else None

    def _scored(
        self, recipe: str, model: str, dataset: str, measure: str, audited: bool
    ) -> Iterator[tuple[Record, np.ndarray]]:
        """Yield each record that has the measure, from the smallest sample to the largest."""
        for record in self._records[recipe, model, dataset]:
            if (rows := _rows(record, measure, audited)) is not None:
                yield record, 100.0 * rows

    def _seconds(self, recipe: str, model: str, dataset: str) -> dict[str, float]:
        runs: defaultdict[str, set[float]] = defaultdict(set)
        for record in self._records[recipe, model, dataset]:
            runs[record.hardware].add(record.model.training_seconds or 0)
        return {hardware: fmean(seconds) for hardware, seconds in runs.items()}


def by_audit(records: Iterable[Record]) -> list[Measured]:
    """Sort the records into those of today's audit, and those of audit 1.

    A record of transforms names no audit, but only the newer records have their model's identity.
    """
    sorted_out = defaultdict(list)
    for record in records:
        sorted_out[2 if record.model.identity else 1].append(record)
    return [Measured(sorted_out[audit], audit) for audit in (2, 1)]


def _rows(record: Record, measure: str, audited: bool) -> np.ndarray | None:
    if measure == CLEAN and (clean := record.transformed):
        if record.sample.task == "regression":
            return np.array([clean.clean_scores["pearson"]])
        return rows_with(clean.clean_outcomes, "h")
    for attack in record.attacks:
        if attack.attack == measure:
            return survivors(attack, audited)[tried(attack)]
    for transform in record.transforms:
        if transform.attack == measure:
            return rows_with(transform.outcomes.replace("-", ""), "HF")
    return None
