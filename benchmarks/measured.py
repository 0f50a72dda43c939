"""Figures from the committed records, for the tables that `publish.py` writes."""

import csv
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np

from ta_defense.record import CHALLENGE, Record
from ta_defense.stats import t_reach
from ta_defense.summaries import rows_with, survivors

MINILM, BERT = "sentence-transformers/all-MiniLM-L6-v2", "bert-base-uncased"
TITLES = {"lstm": "LSTM", "cnn": "TextCNN", MINILM: "MiniLM", BERT: "BERT"}
TITLES |= {"mr": "MR", "sst2": "SST-2", "stsb": "STS-B"}
CLEAN = "clean"
NORMAL_SECONDS = Path(__file__).with_name("normal_seconds.csv")
"""Written by `time_normal.py`."""

BySeed = dict[int | None, np.ndarray]
"""For each training seed, a score for each row, in percent."""


def title(name: str) -> str:
    return TITLES.get(name, name.upper())


@dataclass(frozen=True)
class Gain:
    before: float
    after: float
    reach: float | None
    """Half the width of the difference's 95% interval."""
    seeds: int

    @property
    def points(self) -> float:
        return self.after - self.before

    def __str__(self) -> str:
        return f"{self.points:+.1f}" + ("" if self.reach is None else f" ± {self.reach:.1f}")


def gain(baseline: BySeed, defended: BySeed) -> Gain | None:
    """Over the seeds that both have. The interval is the wider of those over rows and seeds."""
    if not (seeds := [seed for seed in baseline if seed in defended]):
        return None
    before, after = (np.stack([each[seed] for seed in seeds]) for each in (baseline, defended))
    samples = [(after - before).mean(axis) for axis in (0, 1)]
    reaches = [t_reach(sample) for sample in samples if len(sample) > 1]
    return Gain(before.mean(), after.mean(), max(reaches, default=None), len(seeds))


class Measured:
    def __init__(self, records: Iterable[Record]) -> None:
        self._records: defaultdict[tuple, list[Record]] = defaultdict(list)
        for record in sorted(records, key=lambda each: len(each.sample.ids)):
            if record.sample.split != CHALLENGE:
                model = record.model
                self._records[model.recipe, model.base, record.sample.dataset].append(record)

    def of_seeds(self, seeds: Container[int | None]) -> "Measured":
        return Measured(r for each in self._records.values() for r in each if r.model.seed in seeds)

    def scores(
        self, recipe: str, model: str, dataset: str, measures: Sequence[str], audited: bool = True
    ) -> BySeed:
        """The mean of attacks, transforms or `CLEAN`, on the largest sample that has them all."""
        scored = self._scored(recipe, model, dataset, measures, audited)
        return {record.model.seed: rows for record, rows in scored}

    def weaker_class(self, recipe: str, model: str, dataset: str, attacks: Sequence[str]) -> float:
        """The mean over seeds of each one's lowest class, which shows a model that only leans."""
        lowest = {
            record.model.seed: min(rows[classes == each].mean() for each in set(classes))
            for record, rows in self._scored(recipe, model, dataset, attacks, True)
            for classes in [np.array(record.sample.classes)]
        }
        return fmean(lowest.values())

    def trained_against(self, recipe: str, model: str, dataset: str) -> set[str]:
        records = self._records[recipe, model, dataset]
        return {attack for record in records for attack in record.model.trained_against}

    def training_time(self, recipe: str, model: str, dataset: str) -> float | None:
        """As a multiple of `normal`'s on the same kind of processor, if it was timed there."""
        normal = _timed_alone(model, dataset) | self._seconds("normal", model, dataset)
        ours = self._seconds(recipe, model, dataset)
        ratios = [ours[hardware] / normal[hardware] for hardware in ours if hardware in normal]
        return fmean(ratios) if ratios else None

    def _scored(
        self, recipe: str, model: str, dataset: str, measures: Sequence[str], audited: bool
    ) -> Iterator[tuple[Record, np.ndarray]]:
        """From the smallest sample to the largest."""
        for record in self._records[recipe, model, dataset]:
            each = [_rows(record, measure, audited) for measure in measures]
            if len(known := [rows for rows in each if rows is not None]) == len(each):
                yield record, 100 * np.mean(known, 0)

    def _seconds(self, recipe: str, model: str, dataset: str) -> dict[str, float]:
        runs: defaultdict[str, set[float]] = defaultdict(set)
        for record in self._records[recipe, model, dataset]:
            runs[record.hardware].add(record.model.training_seconds or 0)
        return {hardware: fmean(seconds) for hardware, seconds in runs.items()}


def _timed_alone(model: str, dataset: str) -> dict[str, float]:
    rows = csv.DictReader(NORMAL_SECONDS.read_text(encoding="utf-8").splitlines())
    wanted = (row for row in rows if (row["model"], row["dataset"]) == (model, dataset))
    return {row["hardware"]: float(row["seconds"]) for row in wanted}


def _rows(record: Record, measure: str, audited: bool) -> np.ndarray | None:
    if measure == CLEAN and (clean := record.transformed):
        if record.sample.task == "regression":
            return np.array([clean.clean_scores["pearson"]])
        return rows_with(clean.clean_outcomes, "h")
    for attack in record.attacks:
        if attack.attack == measure:
            return survivors(attack, audited)
    for transform in record.transforms:
        if transform.attack == measure:
            return rows_with(transform.outcomes.replace("-", ""), "HF")
    return None


def table(header: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int) -> str:
    rule = ["---"] * text_columns + ["---:"] * (len(header) - text_columns)
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))
