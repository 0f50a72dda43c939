"""Put a board's rows in their bands and places, and find those that tie with the first."""

from collections import defaultdict
from typing import NamedTuple

from ta_defense.leaderboard.boards import Board
from ta_defense.leaderboard.comparisons import compare, find_baselines, row_named
from ta_defense.leaderboard.differences import compared, corrected
from ta_defense.leaderboard.measuring import standings_of
from ta_defense.leaderboard.standings import CLEAN, FALSE_POSITIVES, Band, Standing

MOST_POINTS_LOST = 5
"""A row that is worse on clean rows by more points than this is in the lower band."""


class Ranking(NamedTuple):
    """A ranking is one table's rows in order. Its ranks, ties and corrections know no others."""

    board: Board
    standings: list[Standing]


def ranking_of(board: Board, against: str | None = None) -> Ranking:
    """Rank a board. `against` names the baseline of the rows whose own cannot be found."""
    standings = standings_of(board)
    find_baselines(standings, None if against is None else row_named(against, standings))
    return Ranking(board, _in_order(board, standings))


def by_base(ranking: Ranking) -> dict[str, Ranking]:
    """Rank the rows of each base model apart, so that a table compares defenses and nothing else.

    A row stays with its baseline, and models that have no relative stay together. Unless two base
    models have several rows each, the result is empty: the whole ranking is the only comparison.
    """
    families: defaultdict[str, list[Standing]] = defaultdict(list)
    for standing in ranking.standings:
        families[_family(standing)].append(standing)
    groups = {base: rows for base, rows in sorted(families.items()) if len(rows) > 1}
    if len(groups) < 2:
        return {}
    if alone := [rows[0] for rows in families.values() if len(rows) == 1]:
        groups["other models"] = alone
    return {
        base: ranking_of(ranking.board.narrowed_to([e for each in rows for e in each.entries]))
        for base, rows in groups.items()
    }


def _family(standing: Standing) -> str:
    """Name the base model at the end of a row's chain of baselines."""
    chain = [standing]
    while chain[-1].baseline and chain[-1].baseline not in chain:
        chain.append(chain[-1].baseline)
    return chain[-1].model.base or chain[-1].model.name


def _in_order(board: Board, standings: list[Standing]) -> list[Standing]:
    attacks = board.shared_attacks()
    compare(standings)
    scored = [each for each in standings if each.score is not None]
    audited = [name for name in attacks if not all(s.cells[name].lacks_audit for s in scored)]
    for standing in scored:
        standing.is_short_of_audit = any(standing.cells[name].lacks_audit for name in audited)
    placed = [each for each in scored if not (each.is_short_of_audit or each.has_cut_audit)]
    _find_costs(placed, board.sample.calibrated_to)
    placed.sort(key=lambda each: (each.band, -(each.score or 0), each.name))
    places: dict[tuple[Band, float | None], int] = {}
    for place, standing in enumerate(placed, start=1):
        standing.place = places.setdefault((standing.band, standing.score), place)
    if placed:
        _find_ties(placed[0], [each for each in placed[1:] if each.band == placed[0].band])
    others = [each for each in standings if each.place is None]
    return placed + sorted(others, key=lambda s: (s.score is None, -(s.score or 0), s.name))


def _find_costs(standings: list[Standing], calibrated_to: float | None) -> None:
    """Hold each row's clean figures against its baseline's.

    Where one class is attacked alone, a filter gains just by flagging more. So false positives
    are also held against those of the row that tells the clean classes apart best, unless they are
    near the rate that every threshold was `calibrated_to`.
    """
    filters = [each for each in standings if {CLEAN, FALSE_POSITIVES} <= each.cells.keys()]
    sharpest = max(filters, key=_separation, default=None)
    for standing in standings:
        rivals = [(CLEAN, standing.baseline)]
        false = standing.cells.get(FALSE_POSITIVES)
        if false and 100 * (false.figure.rate - (calibrated_to or 0)) > MOST_POINTS_LOST:
            rivals += [(FALSE_POSITIVES, standing.baseline), (FALSE_POSITIVES, sharpest)]
        for column, other in rivals:
            if other and _points_lost(standing, other, column) > MOST_POINTS_LOST:
                standing.costs.setdefault(column, other)


def _separation(standing: Standing) -> tuple[float, float]:
    """Return Youden's index on clean rows, and then what puts fewer false positives first."""
    caught, false = (standing.cells[column].figure.rate for column in (CLEAN, FALSE_POSITIVES))
    return round(caught - false, 9), -false


def _points_lost(standing: Standing, other: Standing, column: str) -> float:
    if column not in standing.cells or column not in other.cells:
        return 0
    rise = round(100 * (standing.cells[column].figure.rate - other.cells[column].figure.rate), 9)
    return rise if column == FALSE_POSITIVES else -rise


def _find_ties(first: Standing, others: list[Standing]) -> None:
    """Test the first row's score against each other row's."""
    leads = {each: compared(first.overall, each.overall, each.name) for each in others}
    found = {standing: lead for standing, lead in leads.items() if lead}
    for standing, lead in zip(found, corrected(list(found.values())), strict=True):
        standing.lead_of_first = lead
    if first.baseline and first.baseline in found and first.overall and first.overall.comparison:
        first.baseline.lead_of_first = first.overall.comparison  # One pair must have one verdict.
