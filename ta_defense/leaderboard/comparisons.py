"""Compare each defense with its baseline, on the same rows."""

from collections import defaultdict
from collections.abc import Hashable
from pathlib import PurePath

from ta_defense.leaderboard.differences import compared, corrected
from ta_defense.leaderboard.standings import CLEAN, TEXTFLINT, Cell, Standing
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
    """Set the comparison of each cell whose baseline has that cell too, audited alike.

    Each kind of figure has a correction of its own, so that twenty transforms do not drown a gain
    in the score. A cell of two kinds belongs to the first.
    """
    for kind in (_columns, _score, _transforms, _widest_clean):
        pairs = []
        for standing in standings:
            if baseline := standing.baseline:
                theirs = kind(baseline)
                for key, cell in kind(standing).items():
                    if cell and not cell.comparison:
                        pairs.append((cell, compared(cell, theirs.get(key), baseline.name)))
        # The mean over one transform is that transform's own cell, and counts once.
        found = {cell: comparison for cell, comparison in pairs if comparison}
        for cell, comparison in zip(found, corrected(list(found.values())), strict=True):
            cell.comparison = comparison


def _columns(standing: Standing) -> dict[str, Cell | None]:
    return {column: cell for column, cell in standing.cells.items() if column != TEXTFLINT}


def _score(standing: Standing) -> dict[str, Cell | None]:
    return {"score": standing.overall}


def _transforms(standing: Standing) -> dict[str, Cell | None]:
    return {**standing.transforms, TEXTFLINT: standing.cells.get(TEXTFLINT)}


def _widest_clean(standing: Standing) -> dict[str, Cell | None]:
    return {CLEAN: standing.widest_clean}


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
