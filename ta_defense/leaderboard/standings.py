"""A standing is one row of a board: a model or a recipe's seeds, with its figures and its place."""

import math
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum, StrEnum
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np

from ta_defense.leaderboard.boards import Board, Entry
from ta_defense.records.schema import AttackResult, ModelInfo
from ta_defense.records.statistics import LEVEL, Interval, mean_of_rates, wilson
from ta_defense.records.summaries import (
    Summary,
    audits_cut_short,
    certified,
    correct,
    has_several_classes,
    rows_with,
    survivors,
    tried,
)
from ta_defense.records.weak_class import WeakClass

CLEAN = "clean"
"""The column of accuracy on unchanged rows."""
FALSE_POSITIVES = "false positives"
"""The column of the share of clean rows of the other classes that get the attacked class."""
EVERY_ATTACK = "all"
"""The column of the share of rows that survive every attack."""
TEXTFLINT = "textflint"
"""The column of the mean accuracy over the transforms."""


@dataclass(frozen=True)
class Figure:
    rate: float
    """The mean over seeds."""
    interval: Interval
    """The 95% interval, which reflects the choice of rows."""
    spread: float | None
    """The standard deviation over seeds."""

    @classmethod
    def of(cls, rates: Sequence[float], rows: int) -> "Figure":
        mean, seeds = fmean(rates), len(rates)
        spread = math.dist(rates, [mean] * seeds) / (seeds - 1) ** 0.5 if seeds > 1 else None
        return cls(mean, wilson(mean, rows), spread)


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
    baseline: str
    gain: float
    p_value: float
    """The p-value, corrected for all of the board's comparisons."""

    @property
    def verdict(self) -> Verdict:
        if self.p_value >= LEVEL:
            return Verdict.TIE
        return Verdict.BETTER if self.gain > 0 else Verdict.WORSE


@dataclass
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

    @cached_property
    def ranked(self) -> Figure:
        """The figure that ranks: the weak class's, where the rows are of several classes."""
        if not (self.weak_class and self.has_several_classes):
            return self.figure
        figure = Figure.of(self.weak_class.rates.tolist(), self.weak_class.size)
        return replace(figure, interval=self.weak_class.interval)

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
    place: int | None = None
    score: float | None = None
    """The mean accuracy that the row is ranked by, within its band."""
    baseline: "Standing | None" = None
    has_several_baselines: bool = False
    costs: dict[str, "Standing"] = field(default_factory=dict)
    """For each column that puts it in the lower band, the row that it falls behind there."""
    is_short_of_audit: bool = False
    """Whether it lacks the audit of a ranked attack that another row has."""
    ties_with_first: bool | None = None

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


def standings_of(board: Board) -> list[Standing]:
    """Score a board's models by their mean weak-class accuracy under the attacks that all faced.

    A board with no attacks is scored on its transforms. A model that faced none of these has no
    score, nor has one that only ever predicts one class.
    """
    attacks = board.shared_attacks()
    transforms = board.shared_transforms()
    groups = _seeds_together(board)
    uses = Counter(map(_name, groups))
    standings = []
    for entries in groups:
        name, model = _name(entries), entries[0].model
        if uses[name] > 1:  # A run trained again has one name for two sets of weights.
            name += f" ({model.short_identity})"
        standing = Standing(name, entries, _cells(board, entries, attacks, transforms))
        columns = attacks if board.attacks else [TEXTFLINT]
        if columns and all(c in standing.cells for c in columns) and not standing.only_predicts:
            standing.score = round(fmean(standing.cells[c].ranked.rate for c in columns), 12)
        standings.append(standing)
    return standings


def _seeds_together(board: Board) -> list[list[Entry]]:
    """Group the entries that differ only in their training seed."""
    alike: defaultdict[Hashable, list[Entry]] = defaultdict(list)
    for entry in board.entries:
        m, audited = entry.model, frozenset(bool(r.audit) for r in entry.results.values())
        training = m.recipe, m.base, m.trained_on, m.training, m.threshold, audited
        alike[entry if m.recipe is None or m.seed is None else training].append(entry)
    groups: list[list[Entry]] = []
    for entries in alike.values():
        # A seed that appears twice is one run evaluated in two ways, or two runs whose records omit
        # the settings in which they differ. Such entries are not averaged.
        repeats = len({entry.model.seed for entry in entries}) < len(entries)
        if repeats:
            groups += [[entry] for entry in entries]
        else:
            groups.append(entries)
    return groups


def _name(entries: list[Entry]) -> str:
    model = entries[0].model
    name = model.name
    if len(entries) > 1 or entries[0].origin:
        seeds = f"{len(entries)} seeds" if len(entries) > 1 else f"seed {model.seed}"
        name = f"{model.recipe} on {str(model.base).rpartition('/')[2]}, {seeds}"
    return name if model.threshold is None else f"{name} at {model.threshold:g}"


def _figure(right: Sequence[np.ndarray] | np.ndarray) -> Figure:
    return Figure.of([np.count_nonzero(each) / len(each) for each in right], len(right[0]))


def _cells(
    board: Board, entries: list[Entry], attacks: list[str], transforms: list[str]
) -> dict[str, Cell]:
    def surviving(faced: list[Entry], names: list[str]) -> Cell:
        rows = np.any([tried(board.attacks[name]) for name in names], 0)
        audited, plain = (
            np.all([[survivors(e.results[name], audit) for e in faced] for name in names], 0)
            for audit in (True, False)
        )
        audits = [entry.results[name].audit for entry in faced for name in names]
        return Cell(
            _figure(audited[:, rows]),
            audited[:, rows],
            _figure(plain[:, rows]) if any(audits) else None,
            weak_class=WeakClass.of(audited, rows, board.sample.classes),
            has_several_classes=has_several_classes(board.sample.classes, rows),
            certified=_certified(board, faced, names, rows),
            lacks_audit=not all(audits),
            has_cut_audit=any(audits_cut_short(e.results[name]) for e in faced for name in names),
        )

    cells, attacked = {}, [entry for entry in entries if entry.results]
    if attacked and board.sample.task == "classification":
        right = [correct(_with_fewest_errors(entry)) for entry in attacked]
        cells[CLEAN] = Cell(_figure(right), np.stack(right))
    if not board.attacks and (clean := _clean_before_transforms(entries)):
        cells[CLEAN] = clean
    flagged = [entry.false_positives for entry in entries if entry.false_positives is not None]
    if len({len(each) for each in flagged}) == 1:
        cells[FALSE_POSITIVES] = Cell(_figure(flagged), np.stack(flagged))
    for name, result in board.attacks.items():
        faced = [entry for entry in entries if name in entry.results]
        if faced and tried(result).any():
            cells[name] = surviving(faced, [name])
            cells[name].summaries = [entry.cells[name] for entry in faced]
    if attacked and len(attacks) > 1:
        cells[EVERY_ATTACK] = surviving(attacked, attacks)
    if transforms and (transformed := [e for e in entries if transforms[0] in e.transforms]):
        cells[TEXTFLINT] = Cell(_mean_over_transforms(transformed, transforms))
    return cells


def _certified(board: Board, faced: list[Entry], names: list[str], rows: np.ndarray) -> Cell | None:
    results = [[entry.results[name] for entry in faced] for name in names]
    if not all(result.certified for of_attack in results for result in of_attack):
        return None
    proved = np.all([[certified(r) | ~tried(r) for r in of_attack] for of_attack in results], 0)
    return Cell(
        _figure(proved[:, rows]),
        proved[:, rows],
        weak_class=WeakClass.of(proved, rows, board.sample.classes),
        has_several_classes=has_several_classes(board.sample.classes, rows),
    )


def _with_fewest_errors(entry: Entry) -> AttackResult:
    attack = min(entry.cells, key=lambda name: entry.cells[name]["errors"])
    return entry.results[attack]


def _clean_before_transforms(entries: list[Entry]) -> Cell | None:
    known = [entry.transformed for entry in entries if entry.transformed]
    if not (rates := [each.clean_accuracy for each in known if each.clean_accuracy is not None]):
        return None
    right = [rows_with(each.clean_outcomes, "h") for each in known]
    # A paired test needs each row's outcome, which a record may omit.
    rows = np.stack(right) if all(map(len, right)) else None
    return Cell(Figure.of(rates, len(known[0].ids)), rows)


def _mean_over_transforms(entries: list[Entry], names: list[str]) -> Figure:
    width = max(len(entry.outcomes[name]) for entry in entries for name in names)
    letters = ["".join(e.outcomes[name].ljust(width, "-") for name in names) for e in entries]
    right = np.stack([rows_with(each, "HFh").reshape(len(names), -1) for each in letters])
    counted = ~rows_with(letters[0], "-").reshape(len(names), -1)
    figure = Figure.of((right.sum(2) / counted.sum(1)).mean(1).tolist(), 1)
    return Figure(figure.rate, mean_of_rates(right.mean(0), counted), figure.spread)
