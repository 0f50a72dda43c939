"""This module draws the curve of certified against clean accuracy."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from ta_defense.certificates.trade import Point


def draw_trade(
    frontier: Sequence[Point], chosen: Point, threat: str, max_clean_drop: float, path: Path
) -> None:
    """Draw the best trades on the validation rows, and mark the chosen one."""
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    network = 100 * (chosen.clean + chosen.drop)
    clean, certified = zip(*((100 * p.clean, 100 * p.certified) for p in frontier), strict=True)
    axes.plot(clean, certified, ".-", color="#0072b2", label="Best trades")
    axes.plot(100 * chosen.clean, 100 * chosen.certified, "D", color="#d55e00", label="Chosen")
    axes.axvline(network, color="grey", label="The network alone")
    axes.axvline(network - max_clean_drop, color="grey", linestyle="--", label="max_clean_drop")
    axes.set(xlabel="Clean accuracy (%)", ylabel="Certified accuracy (%)", ylim=(0, None))
    axes.set_title(f"Certified against {threat}, on the validation rows")
    axes.legend(loc="lower left")
    figure.savefig(path, dpi=120)
