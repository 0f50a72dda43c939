"""Place the marks of the page's plots, in the units of an SVG of 300 by 230."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ta_defense.leaderboard.page.cells import clean_cells
from ta_defense.leaderboard.standings import Standing
from ta_defense.records.schema import AttackResult
from ta_defense.records.summaries import correct, rows_with, survivors, tried

_LEFT, _RIGHT, _TOP, _BOTTOM = 42, 286, 12, 190
_BADGE_RADIUS = 8
_POINTS_ON_A_CURVE = 40
Point = tuple[int, int]


@dataclass(frozen=True)
class Mark:
    """A mark is one row's point or curve."""

    standing: Standing
    points: list[Point]
    description: str
    badge: Point | None = None
    """Where a point's rank is written. That is beside the point if another badge is in the way."""


@dataclass(frozen=True)
class Plot:
    title: str
    x_title: str
    y_title: str
    x_ticks: dict[int, str]
    y_ticks: dict[int, str]
    marks: list[Mark]


def _x(share: float) -> int:
    return round(_LEFT + share * (_RIGHT - _LEFT))


def _y(share: float) -> int:
    return round(_BOTTOM - share * (_BOTTOM - _TOP))


def _percent_axis(rates: list[float]) -> list[int]:
    step = next(s for s in (1, 2, 5, 10, 20) if 100 * (max(rates) - min(rates)) <= 5 * s)
    low, high = math.ceil(100 * min(rates) / step) - 1, math.floor(100 * max(rates) / step) + 1
    return list(range(max(0, low * step), min(100, high * step) + 1, step))


def _along(ticks: list[int], rate: float) -> float:
    """Return how far along an axis a rate lies, from 0 to 1."""
    return (100 * rate - ticks[0]) / (ticks[-1] - ticks[0])


def clean_against_score(standings: Sequence[Standing]) -> Plot | None:
    """Plot each row's clean accuracy against its score, if two or more have both."""
    points = [
        (each, clean.figure.rate, each.score)
        for each, clean in clean_cells(standings).items()
        if each.score is not None
    ]
    if len(points) < 2:
        return None
    across, up = _percent_axis([p[1] for p in points]), _percent_axis([p[2] for p in points])
    marks: list[Mark] = []
    badges: list[Point] = []
    for standing, clean, score in points:
        point = _x(_along(across, clean)), _y(_along(up, score))
        badges.append(_free_place(point, badges))
        marks.append(Mark(standing, [point], f"clean {clean:.1%}, score {score:.1%}", badges[-1]))
    return Plot(
        "Score against clean accuracy",
        "Clean accuracy (%)",
        "Score (%)",
        {_x(_along(across, tick / 100)): str(tick) for tick in across},
        {_y(_along(up, tick / 100)): str(tick) for tick in up},
        marks,
    )


def _free_place(point: Point, taken: list[Point]) -> Point:
    """Find the nearest place at which a badge covers no other. A full plot has none."""
    free = (
        place
        for place in _places_around(point)
        if all(math.dist(place, other) > 2 * _BADGE_RADIUS + 2 for other in taken)
    )
    return next(free, point)


def _places_around(point: Point) -> Iterator[Point]:
    yield point
    for reach in range(2 * _BADGE_RADIUS, _BOTTOM - _TOP, _BADGE_RADIUS):
        for angle in np.linspace(0, 2 * math.pi, 12, endpoint=False).tolist():
            x, y = point[0] + reach * math.sin(angle), point[1] - reach * math.cos(angle)
            if _LEFT <= x <= _RIGHT and _TOP <= y <= _BOTTOM:
                yield round(x), round(y)


def _queries_to_break(result: AttackResult) -> np.ndarray:
    """Return the queries that each tried row took to break, with those of the audit.

    That is 0 for a row that was misclassified or raised an error, and infinity for a survivor.
    """
    spent = np.add(result.queries, result.audit.queries if result.audit else 0, dtype=float)
    spent[~correct(result) | rows_with(result.verdicts, "E")] = 0
    spent[survivors(result)] = np.inf
    return spent[tried(result)]


def accuracy_against_budget(standings: Sequence[Standing], attack: str, title: str) -> Plot:
    """Plot the accuracy, over all classes, that each row would keep under each query budget."""
    spent = {
        each: np.concatenate(
            [_queries_to_break(e.results[attack]) for e in each.entries if attack in e.results]
        )
        for each in standings
        if attack in each.cells
    }
    most = max(queries[queries < np.inf].max(initial=9) for queries in spent.values())
    decades = math.ceil(math.log10(most + 1))
    shares = np.linspace(0, 1, _POINTS_ON_A_CURVE)
    marks = []
    for standing, queries in spent.items():
        rates = (queries > 10 ** (decades * shares[:, None])).mean(1)
        points = list(zip(map(_x, shares.tolist()), map(_y, rates.tolist()), strict=True))
        marks.append(Mark(standing, _corners(points), f"from {rates[0]:.1%} to {rates[-1]:.1%}"))
    return Plot(
        title,
        "Queries allowed for each text",
        "Accuracy, all classes (%)",
        {_x(decade / decades): _power_of_ten(decade) for decade in range(decades + 1)},
        {_y(tick / 100): str(tick) for tick in range(0, 101, 25)},
        marks,
    )


def _corners(points: list[Point]) -> list[Point]:
    """Leave out the points inside a level stretch, which would only make the page larger."""
    triples = zip(points, points[1:], points[2:], strict=False)
    return [points[0], *(b for a, b, c in triples if not a[1] == b[1] == c[1]), points[-1]]


def _power_of_ten(power: int) -> str:
    return f"{10 ** (power % 3)}{('', 'k', 'M', 'G')[power // 3]}"
