"""A standing is one row of a board: a model or a recipe's seeds, with its figures and its place."""

import math
import re
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum, StrEnum
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np

from ta_defense.leaderboard.boards import Entry
from ta_defense.records.schema import ModelInfo
from ta_defense.records.statistics import LEVEL, Interval, wilson
from ta_defense.records.summaries import Summary
from ta_defense.records.weak_class import WeakClass

CLEAN = "clean"
"""The column of accuracy on unchanged rows."""
FALSE_POSITIVES = "false positives"
"""The column of the share of clean rows of the other classes that get the attacked class."""
EVERY_ATTACK = "all"
"""The column of the share of rows that survive every attack."""
TEXTFLINT = "textflint"
"""The column of the mean accuracy over the transforms."""

_LEANING_GAP = 0.2
"""A model leans if one class keeps this much more than the rest, and at least twice as much."""


@dataclass(frozen=True)
class Figure:
    rate: float
    """The mean over seeds."""
    interval: Interval
    """The 95% interval, which reflects the choice of rows."""
    spread: float | None
    """The standard deviation over seeds."""
    rows: int
    """How many rows it is of. A mean over attacks gives the fewest of any."""

    @classmethod
    def of(cls, rates: Sequence[float], rows: int) -> "Figure":
        mean, seeds = fmean(rates), len(rates)
        spread = math.dist(rates, [mean] * seeds) / (seeds - 1) ** 0.5 if seeds > 1 else None
        return cls(mean, wilson(mean, rows), spread, rows)

    @classmethod
    def of_rows(cls, right: np.ndarray) -> "Figure":
        """Return the share of rows that are right, from an array of (seeds, rows)."""
        return cls.of((np.count_nonzero(right, 1) / right.shape[1]).tolist(), right.shape[1])


class Verdict(StrEnum):
    """A verdict says how a model compares with its baseline."""

    BETTER = "better"
    WORSE = "worse"
    TIE = "tie"


class Band(IntEnum):
    """Each row of the upper band is ranked above every row of the lower."""

    UPPER = 1
    LOWER = 2


@dataclass(frozen=True)
class Comparison:
    """A comparison holds one row's figure against another row's, on the same examples."""

    baseline: str
    """The other row's name."""
    gain: float
    p_value: float
    """The p-value, corrected for the comparisons of its kind in the table."""
    interval: Interval
    """The gain's 95% interval. It is not corrected, so it may leave out 0 in a tie."""
    baseline_rate: float
    p_over_seeds: float | None = None
    """Welch's p-value, if both rows have several seeds. `p_value` is never below it."""

    @property
    def verdict(self) -> Verdict:
        if self.p_value >= LEVEL or self.interval[0] <= 0 <= self.interval[1]:
            return Verdict.TIE
        return Verdict.BETTER if self.gain > 0 else Verdict.WORSE


@dataclass(frozen=True)
class Lean:
    """A model that leans holds far better in one class than in the rest, under an attack."""

    attack: str
    label: str
    rate: float
    """Its accuracy in that class."""
    rest: float
    """Its accuracy on the other rows, which is the figure that ranks."""


@dataclass(eq=False)
class Cell:
    """A cell holds one row's figures in one column."""

    figure: Figure
    """The figure over all classes: audited if there was an audit, or else the plain one."""
    right: np.ndarray | None = None
    """Whether each sampled row counts towards `figure`, with shape (seeds, rows)."""
    unaudited: Figure | None = None
    """The figure before the audit, or None if there was no audit."""
    certified: "Cell | None" = None
    """The same for the rows that provably survive, if a certificate covers the attacks."""
    summaries: list[Summary] = field(default_factory=list)
    comparison: Comparison | None = None
    weak_class: WeakClass | None = None
    """The weak-class accuracy, in a column of attacks."""
    has_several_classes: bool = False
    lacks_audit: bool = False
    """Whether an attack behind the figure had no audit."""
    has_cut_audit: bool = False
    """Whether a budget ended the audit of a row behind the figure."""
    class_rows: dict[str, np.ndarray] = field(default_factory=dict)
    """For each class, which of the columns of `right` are of it."""
    sample: object = None
    """How it was measured, where that can differ on one board. Only equal ones are compared."""
    before: Figure | None = None
    """For a transform, the accuracy on the same rows before they were changed."""
    parts: list["Cell"] = field(default_factory=list)
    """For the mean over transforms, the cell of each."""
    changed: np.ndarray | None = None
    """For a transform, whether it changed each row of the sample."""

    @cached_property
    def ranked(self) -> Figure:
        """The figure that ranks: the weak class's, where the rows are of several classes."""
        if not (self.weak_class and self.has_several_classes):
            return self.figure
        figure = Figure.of(self.weak_class.rates.tolist(), self.weak_class.size)
        return replace(figure, interval=self.weak_class.interval)

    @cached_property
    def classes(self) -> dict[str, Figure]:
        """The figure of each class that has rows here."""
        if self.right is None:
            return {}
        rows = self.class_rows.items()
        return {label: Figure.of_rows(self.right[:, each]) for label, each in rows if each.any()}

    @property
    def audits(self) -> list[Summary]:
        return [each["audit"] for each in self.summaries if each["audit"]]

    @property
    def flagged_stage(self) -> str | None:
        stages = Counter(audit["flagged"] for audit in self.audits if audit["flagged"])
        return stages.most_common(1)[0][0] if stages else None

    @property
    def seen_in_training(self) -> bool:
        return any(each["seen_in_training"] for each in self.summaries)


@dataclass(eq=False)
class Standing:
    """A standing is one row of a table: a model, or the seeds of one recipe."""

    name: str
    entries: list[Entry]
    cells: dict[str, Cell]
    """Its figures in each column: the attacks' names, and the constants above."""
    transforms: dict[str, Cell]
    """Its figures under each transform that changed some rows, or on each part of a challenge."""
    label: str = ""
    """Its name without what the table's title says, such as `harden`."""
    overall: Cell | None = None
    """The cell of its score: the mean over the columns that rank, or the only such column."""
    widest_clean: Cell | None = None
    """Its clean accuracy on more rows than the table's, where some record has that."""
    place: int | None = None
    baseline: "Standing | None" = None
    has_several_baselines: bool = False
    costs: dict[str, "Standing"] = field(default_factory=dict)
    """For each column that puts it in the lower band, the row that it falls behind there."""
    is_short_of_audit: bool = False
    """Whether it lacks the audit of a ranked attack that another row has."""
    lead_of_first: Comparison | None = None
    """The first row's score against this one's, if they are in the same band."""

    @property
    def score(self) -> float | None:
        """The mean accuracy that the row is ranked by, within its band."""
        return round(self.overall.ranked.rate, 12) if self.overall else None

    @property
    def ties_with_first(self) -> bool | None:
        return self.lead_of_first.verdict is Verdict.TIE if self.lead_of_first else None

    @cached_property
    def lean(self) -> Lean | None:
        """Its widest lean to one class under any attack, if that is beyond the luck of the rows."""
        leans = []
        for attack, cell in self.cells.items():
            if not (cell.summaries and cell.has_several_classes):
                continue
            label, best = max(cell.classes.items(), key=lambda each: each[1].rate)
            rest = cell.ranked
            is_wide = best.rate >= max(rest.rate + _LEANING_GAP, 2 * rest.rate)
            if is_wide and best.interval[0] > rest.interval[1]:
                leans.append(Lean(attack, label, best.rate, rest.rate))
        return max(leans, key=lambda each: each.rate - each.rest, default=None)

    @property
    def has_cut_audit(self) -> bool:
        return any(cell.has_cut_audit for cell in self.cells.values())

    @property
    def band(self) -> Band:
        return Band.LOWER if self.costs else Band.UPPER

    @property
    def model(self) -> ModelInfo:
        return self.entries[0].model

    @property
    def only_predicts(self) -> str | None:
        return next(filter(None, (entry.model.only_predicts for entry in self.entries)), None)

    @property
    def training_seconds(self) -> float | None:
        return mean_of([vars(entry.model) for entry in self.entries], "training_seconds")

    @property
    def hardware(self) -> str | None:
        """The machine that its records were made on, or None if they come from several."""
        machines = set().union(*(entry.hardware for entry in self.entries))
        return machines.pop() if len(machines) == 1 else None

    @property
    def time_ratio(self) -> float | None:
        """Its training time over its baseline's, if both are known and from the same hardware."""
        other = self.baseline
        if not (other and self.hardware and self.hardware == other.hardware):
            return None
        ours, theirs = self.training_seconds, other.training_seconds
        return ours / theirs if ours and theirs else None

    @property
    def clean_scores(self) -> dict[str, float]:
        """The task's usual metrics on clean rows, such as Pearson's correlation in regression."""
        attacked = [each["clean_scores"] for c in self.cells.values() for each in c.summaries]
        scores = attacked or [e.transformed.clean_scores for e in self.entries if e.transformed]
        metrics = dict.fromkeys(metric for each in scores for metric in each)
        return {m: fmean(each[m] for each in scores if m in each) for m in metrics}

    @property
    def command(self) -> str | None:
        """Return the command that reproduces this row, if `bench` made all of it from one suite."""
        origins = [entry.origin for entry in self.entries if entry.origin]
        if len(origins) < len(self.entries) or len({each.suite for each in origins}) > 1:
            return None
        cells = [each.cell for each in origins]
        seeds = sorted(str(entry.model.seed) for entry in self.entries)
        if len(cells) > 1 and all(len(seed) == 1 for seed in seeds):
            cells = [re.sub(r"(?<=-seed)\d(?=(-\w{6})?$)", f"[{''.join(seeds)}]", c) for c in cells]
        options = [part for cell in dict.fromkeys(cells) for part in ("--only", cell)]
        return shlex.join(["ta-defense", "bench", origins[0].suite, *options])

    def transform_summaries(self, name: str) -> list[Summary]:
        cells = [entry.transforms[name] for entry in self.entries if name in entry.transforms]
        return [cell for cell in cells if cell["n"]] or cells


def any_audited(standings: Sequence[Standing]) -> bool:
    return any(cell.unaudited for each in standings for cell in each.cells.values())


def any_weak_class(standings: Sequence[Standing]) -> bool:
    return any(cell.has_several_classes for each in standings for cell in each.cells.values())


def mean_of(rows: Sequence[Mapping[str, Any]], key: str) -> float | None:
    values = [row[key] for row in rows if row.get(key) is not None]
    return fmean(values) if values else None
