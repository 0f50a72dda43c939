"""Compare each defense with its baseline, on the same rows."""

from collections import defaultdict
from collections.abc import Hashable
from pathlib import PurePath

from ta_defense.leaderboard.standings import Cell, Comparison, Standing
from ta_defense.records.statistics import holm, paired_p
from ta_defense.support.errors import InputError


def row_named(name: str, standings: list[Standing]) -> Standing | None:
    """Find a row by its own name, by its model's, or by the path that `eval` was given."""
    found = [each for each in standings if each.name == name]
    for model in (name, PurePath(name).name):
        found = found or [s for s in standings if any(e.model.name == model for e in s.entries)]
    if len(found) > 1:
        names = ", ".join(repr(each.name) for each in found)
        raise InputError(f"--against {name} could be several rows. Name one of: {names}.")
    return found[0] if found else None


def find_baselines(standings: list[Standing], against: Standing | None) -> None:
    """Set each row's baseline. `against` is that of the rows whose own cannot be found."""
    candidates: defaultdict[Hashable, list[Standing]] = defaultdict(list)
    for each in standings:
        model = each.model
        trained = model.recipe, model.base, model.trained_on
        candidates[trained if model.recipe else model.name, model.threshold].append(each)
    for standing in standings:
        standing.baseline = _baseline(standing, candidates)
        if standing.baseline is None and standing is not against:
            standing.baseline = against


def compare(standings: list[Standing]) -> None:
    """Set the comparison of each cell whose baseline has that cell too, audited alike."""
    gains, p_values = [], []
    for standing in standings:
        baseline = standing.baseline
        if baseline is None:
            continue
        for column, ours in standing.cells.items():
            theirs = baseline.cells.get(column)
            if theirs and (p_value := _p_value(ours, theirs)) is not None:
                gains.append((ours, baseline.name, ours.ranked.rate - theirs.ranked.rate))
                p_values.append(p_value)
    for (cell, name, gain), p_value in zip(gains, holm(p_values), strict=True):
        cell.comparison = Comparison(name, gain, p_value)


def _p_value(ours: Cell, theirs: Cell) -> float | None:
    """Return the paired test's p-value, or None if the two cells cannot be compared."""
    if ours.right is None or theirs.right is None or ours.right.shape[1] != theirs.right.shape[1]:
        return None
    if (ours.lacks_audit, bool(ours.unaudited)) != (theirs.lacks_audit, bool(theirs.unaudited)):
        return None
    if ours.has_cut_audit or theirs.has_cut_audit:
        return None
    if ours.has_several_classes and ours.weak_class and theirs.weak_class:
        return ours.weak_class.p_against(theirs.weak_class)
    return paired_p(ours.right, theirs.right)


def _baseline(standing: Standing, candidates: dict[Hashable, list[Standing]]) -> Standing | None:
    """Find the row of the same model, trained with the baseline recipe on the same data.

    If there is no such row, the baseline is the classifier that the training started from.
    """
    model = standing.model
    if model.recipe is None or model.recipe == model.baseline:
        return None
    for key in ((model.baseline, model.base, model.trained_on), model.base):
        if found := candidates.get((key, model.threshold)):
            if len(found) > 1:
                found = [each for each in found if each.model.seed == model.seed]
            if len(found) == 1:
                return found[0]
            standing.has_several_baselines = True
            return None
    return None
