"""Write figures as every table, note and answer shows them."""

from ta_defense.leaderboard.standings import Comparison
from ta_defense.records.statistics import Interval


def percent(rate: float | None) -> str:
    return "-" if rate is None else f"{100 * rate:.1f}"


def points(gain: float) -> str:
    """Write a difference of two rates with its sign, which for 0.0 is a plus."""
    return f"{round(100 * gain, 1) or 0.0:+.1f}"


def span(interval: Interval) -> str:
    return f"{percent(interval[0])}-{percent(interval[1])}"


def gain_span(comparison: Comparison) -> str:
    return " to ".join(map(points, comparison.interval))


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.2g} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def starred(title: str, substitute: bool) -> str:
    """Add a star to the title of an attack or a transform that ran on substitute resources."""
    return f"{title}*" if substitute else title
