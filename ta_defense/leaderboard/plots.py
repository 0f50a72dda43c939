"""Place the marks of the page's plots, in the units of an SVG of 360 by 270."""

import math
from dataclasses import dataclass

import numpy as np

from ta_defense.leaderboard.standings import CLEAN, Standing, any_audited, any_weak_class
from ta_defense.records.schema import AttackResult
from ta_defense.records.summaries import correct, rows_with, survivors, tried

_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 336, 14, 228
_MOST_CURVES = 6
_POINTS_ON_A_CURVE = 60


@dataclass(frozen=True)
class Mark:
    """A mark is one model's point or curve."""

    standing: Standing
    key: str
    """The mark's label, so that no reader needs colour to tell marks apart."""
    points: list[tuple[float, float]]
    description: str


@dataclass(frozen=True)
class Plot:
    title: str
    x_title: str
    y_title: str
    x_ticks: dict[float, str]
    y_ticks: dict[float, str]
    marks: list[Mark]


def _x(share: float) -> float:
    return round(_LEFT + share * (_RIGHT - _LEFT), 1)


def _y(share: float) -> float:
    return round(_BOTTOM - share * (_BOTTOM - _TOP), 1)


def _percent_axis(rates: list[float]) -> list[int]:
    step = next(s for s in (1, 2, 5, 10, 20) if 100 * (max(rates) - min(rates)) <= 5 * s)
    low, high = math.ceil(100 * min(rates) / step) - 1, math.floor(100 * max(rates) / step) + 1
    return list(range(max(0, low * step), min(100, high * step) + 1, step))


def _along(ticks: list[int], rate: float) -> float:
    """Return how far along an axis a rate lies, from 0 to 1."""
    return (100 * rate - ticks[0]) / (ticks[-1] - ticks[0])


def clean_against_attacked(standings: list[Standing]) -> Plot | None:
    """Plot each model's clean accuracy against the mean that it is ranked by."""
    audited = any_audited(standings)
    measure = "audited accuracy" if audited else "accuracy under attack"
    whose = " of the weak class" if any_weak_class(standings) else ""
    points = [
        (row, each, each.cells[CLEAN].figure.rate, each.score)
        for row, each in enumerate(standings, start=1)
        if CLEAN in each.cells and each.score is not None
    ]
    if not points:
        return None
    across, up = _percent_axis([p[2] for p in points]), _percent_axis([0, *(p[3] for p in points)])
    marks = []
    for row, standing, clean, score in points:
        key = str(row)
        lacks_audit = any(cell.lacks_audit for cell in standing.cells.values())
        if standing.has_cut_audit or (audited and lacks_audit):
            key += "?"
        point = _x(_along(across, clean)), _y(_along(up, score))
        marks.append(Mark(standing, key, [point], f"clean {clean:.1%}, under attack {score:.1%}"))
    return Plot(
        f"Clean against {measure}{whose}",
        "Clean accuracy (%)",
        f"Mean {measure} (%)",
        {_x(_along(across, tick / 100)): str(tick) for tick in across},
        {_y(_along(up, tick / 100)): str(tick) for tick in up},
        marks,
    )


def _queries_to_break(result: AttackResult) -> np.ndarray:
    """Return the queries that each tried row took to break, with those of the audit.

    That is 0 for a row that was misclassified or raised an error, and infinity for a survivor.
    """
    spent = np.add(result.queries, result.audit.queries if result.audit else 0, dtype=float)
    spent[~correct(result) | rows_with(result.verdicts, "E")] = 0
    spent[survivors(result)] = np.inf
    return spent[tried(result)]


def accuracy_against_budget(standings: list[Standing], attack: str, title: str) -> Plot:
    """Plot the accuracy that each of the first models would keep under each query budget."""
    faced = [(row, each) for row, each in enumerate(standings, start=1) if attack in each.cells]
    spent = [
        np.concatenate(
            [_queries_to_break(e.results[attack]) for e in s.entries if attack in e.results]
        )
        for _, s in faced[:_MOST_CURVES]
    ]
    decades = math.ceil(math.log10(max(each[each < np.inf].max(initial=9) for each in spent) + 1))
    shares = np.linspace(0, 1, _POINTS_ON_A_CURVE)
    marks = []
    for (row, standing), queries in zip(faced, spent, strict=False):
        rates = (queries > 10 ** (decades * shares[:, None])).mean(1)
        points = list(zip(map(_x, shares.tolist()), map(_y, rates.tolist()), strict=True))
        marks.append(Mark(standing, str(row), points, f"from {rates[0]:.1%} to {rates[-1]:.1%}"))
    caption = f"{title}: accuracy against queries"
    if len(faced) > _MOST_CURVES:
        caption += f", first {_MOST_CURVES}"
    return Plot(
        caption,
        "Queries for each example, with any audit's",
        "Accuracy over all classes (%)" if any_weak_class(standings) else "Accuracy (%)",
        {_x(decade / decades): f"{10**decade:,}" for decade in range(decades + 1)},
        {_y(tick / 100): str(tick) for tick in range(0, 101, 20)},
        marks,
    )
