"""Put a board's rows in their bands and places, and find those that tie with the first."""

from ta_defense.leaderboard.boards import Board
from ta_defense.leaderboard.comparisons import compare, find_baselines
from ta_defense.leaderboard.standings import CLEAN, FALSE_POSITIVES, Band, Standing
from ta_defense.records.statistics import LEVEL, holm
from ta_defense.records.weak_class import WeakClass

MOST_POINTS_LOST = 5
"""A row that is worse on clean rows by more points than this is in the lower band."""


def ranked_rows(
    board: Board, standings: list[Standing], against: Standing | None
) -> list[Standing]:
    """Return the rows in order. `against` is the baseline of those whose own cannot be found."""
    attacks = board.shared_attacks()
    find_baselines(standings, against)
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
    if attacks and placed:
        _find_ties([each for each in placed if each.band == placed[0].band], attacks)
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


def _find_ties(standings: list[Standing], attacks: list[str]) -> None:
    """Test the mean over the attacks of each row against the first row's."""
    first, *means = (
        WeakClass.mean_of([weak for name in attacks if (weak := each.cells[name].weak_class)])
        for each in standings
    )
    p_values = holm([first.p_against(mean) for mean in means])
    for standing, p_value in zip(standings[1:], p_values, strict=True):
        standing.ties_with_first = p_value >= LEVEL
