"""Compare guarded models with the unguarded one on the same rows, and choose what to recommend."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ta_defense.guards.registry import WORKING_ORDER
from ta_defense.records.statistics import LEVEL, holm, paired_p
from ta_defense.scanning.marks import Marks, TrickMarks
from ta_defense.scanning.report import Change, Remedy, Share, Verdict

Guards = tuple[str, ...]

# With fewer audited rows than this, the many rows of the plain search say more.
_FEWEST_AUDITED = 8
_MOST_COST = 0.01
"""A clear loss of more than this on honest texts is the user's to accept, and not ours."""


def remedy_of(guards: Guards, plain: Marks, guarded: Marks) -> Remedy:
    through = _changes(plain, guarded)
    right = _cost(plain.right, guarded.right)
    flagged = _cost(plain.flagged_wrongly, guarded.flagged_wrongly)
    remedy = Remedy(guards, Verdict.HELPS, through, right, flagged)
    if not through or not right or (len(plain.flagged_wrongly) and not flagged):
        return replace(remedy, verdict=Verdict.UNMEASURED)
    if _worth(remedy) <= 0:
        return replace(remedy, verdict=Verdict.UNCLEAR)
    loses_answers = right.is_clear and -right.rise > _MOST_COST
    if loses_answers or (flagged and flagged.is_clear and flagged.rise > _MOST_COST):
        return replace(remedy, verdict=Verdict.COSTLY)
    return remedy


def worth_combining(plain: Marks, guarded: Mapping[Guards, Marks]) -> Guards:
    """Return the best guard, and each other that clearly beats all before it under a trick."""
    helpful = _helpful(plain, guarded)
    chosen = helpful[:1]
    for guards in helpful[1:]:
        if set.intersection(*(_wins(guarded[guards], guarded[each]) for each in chosen)):
            chosen.append(guards)
    return tuple(name for name in WORKING_ORDER if (name,) in chosen)


def best_guards(plain: Marks, guarded: Mapping[Guards, Marks]) -> Guards | None:
    """Return the best lone guard, or a combination that clearly adds to it."""
    helpful = _helpful(plain, guarded)
    alone = next((guards for guards in helpful if len(guards) == 1), None)
    for guards in helpful:
        if len(guards) > 1 and (alone is None or _wins(guarded[guards], guarded[alone])):
            return guards
    return alone


def _helpful(plain: Marks, guarded: Mapping[Guards, Marks]) -> list[Guards]:
    remedies = (remedy_of(guards, plain, marks) for guards, marks in guarded.items())
    helpful = [each for each in remedies if each.verdict is Verdict.HELPS]
    return [each.guards for each in sorted(helpful, key=_worth, reverse=True)]


def _worth(remedy: Remedy) -> float:
    """Add up the clear gains, less the clear losses."""
    return -sum(each.rise for each in remedy.through.values() if each.is_clear)


def _wins(ours: Marks, theirs: Marks) -> set[str]:
    return {
        name for name, each in _changes(theirs, ours).items() if each.is_clear and each.rise < 0
    }


@dataclass(frozen=True)
class _Pair:
    """This marks what got through each of two models, on the rows at stake for the first."""

    rows: np.ndarray
    before: np.ndarray
    after: np.ndarray
    is_audited: bool


def _changes(first: Marks, second: Marks) -> dict[str, Change]:
    """Compare what gets through under each trick that both models faced."""
    shared = (name for name in first.tricks if name in second.tricks)
    pairs = {name: _pair(first.tricks[name], second.tricks[name]) for name in shared}
    # A guard can stall a plain search and stop nothing, so only audited rows can show a gain.
    tested = {name: p for name, p in pairs.items() if p.is_audited and (p.before != p.after).any()}
    p_values = [paired_p(each.before[None], each.after[None]) for each in tested.values()]
    # Among many tricks one may pass by luck, unless the models differ over all of them together.
    if not _differ_overall(tested.values()):
        p_values = holm(p_values)
    clear = {name for name, p in zip(tested, p_values, strict=True) if p < LEVEL}
    return {
        name: Change(
            Share.marked_in(each.before),
            Share.marked_in(each.after),
            name in clear,
            each.is_audited,
        )
        for name, each in pairs.items()
        if len(each.rows)
    }


def _pair(first: TrickMarks, second: TrickMarks) -> _Pair:
    """Pair two models' rows. One on which the second failed counts as having got through."""
    shared, audited = min(len(first.held), len(second.held)), min(first.audited, second.audited)
    is_audited = audited >= min(shared, _FEWEST_AUDITED)
    rows = np.flatnonzero(first.at_stake[: audited if is_audited else shared])
    if is_audited:
        return _Pair(rows, ~first.held[rows], ~second.held[rows], True)
    return _Pair(rows, ~first.held_unaudited[rows], ~second.held_unaudited[rows], False)


def _differ_overall(pairs: Collection[_Pair]) -> bool:
    """Make a sign test over the rows, of whether fewer tricks or more got each one through."""
    stopped = np.zeros(max((each.rows[-1] + 1 for each in pairs), default=1))
    for each in pairs:
        stopped[each.rows] += each.before.astype(int) - each.after
    return paired_p(stopped[None] > 0, stopped[None] < 0) < LEVEL


def _cost(before: np.ndarray, after: np.ndarray) -> Change | None:
    if not (rows := min(len(before), len(after))):
        return None
    before, after = before[:rows], after[:rows]
    return Change(
        Share.marked_in(before), Share.marked_in(after), paired_p(before[None], after[None]) < LEVEL
    )
