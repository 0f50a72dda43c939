"""Export boards as JSON or CSV, with a row for each model and attack or transform."""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from ta_defense.leaderboard.ranking import Ranking, by_base
from ta_defense.leaderboard.standings import EVERY_ATTACK, Cell, Comparison, Standing
from ta_defense.records.schema import Unanswered
from ta_defense.support.text import printable

_RATES = (
    "clean_accuracy",
    "accuracy_under_attack",
    "audited_accuracy",
    "replayed_accuracy",
    "attack_success_rate",
)
_LEADING_COLUMNS = (
    "board",
    "rank",
    "model",
    "group",
    "recipe",
    "seed",
    "dataset",
    "split",
    "resources",
)
_TRAILING_COLUMNS = (
    "mean_queries",
    "mean_words_changed",
    "cut_short",
    "seen_in_training",
    "only_predicts",
)


def _rows(rankings: list[Ranking]) -> Iterator[dict[str, Any]]:
    for number, ranking in enumerate(rankings, start=1):
        board, standings = ranking
        parts = by_base(ranking).values() or [ranking]
        places = {e: each.place for part in parts for each in part.standings for e in each.entries}
        for standing in standings:
            of_group = {name: _of_the_group(cell) for name, cell in standing.cells.items()}
            of_transforms = {name: _over_all_classes(c) for name, c in standing.transforms.items()}
            of_row = _of_the_row(standing)
            for entry in standing.entries:
                model = entry.model
                common = {"board": number, **of_row, "rank_in_base": places[entry]}
                common |= {"recipe": model.recipe, "base": model.base, "seed": model.seed}
                common |= {"training_seconds": model.training_seconds, "audit_version": None}
                for name, summary in entry.cells.items():
                    version = {"audit_version": board.audit if summary["audit"] else None}
                    together = {"of_group": of_group.get(name), "all": of_group.get(EVERY_ATTACK)}
                    yield common | version | summary | together
                for name, summary in entry.transforms.items():
                    yield common | summary | {"of_group": of_transforms.get(name)}


def _of_the_row(standing: Standing) -> dict[str, Any]:
    score = standing.overall
    return {
        "rank": standing.place,
        "group": standing.name,
        "command": standing.command,
        "band": standing.place and standing.band.value,
        "score": standing.score,
        "score_interval": score.ranked.interval if score else None,
        "score_comparison": _dumped(score.comparison if score else None),
        "ties_with_first": standing.ties_with_first,
        "leans_to": standing.lean.label if standing.lean else None,
        "hardware": standing.hardware,
    }


def _of_the_group(cell: Cell) -> dict[str, Any]:
    return _over_all_classes(cell) | {"weak_class": vars(cell.ranked)}


def _over_all_classes(cell: Cell) -> dict[str, Any]:
    return vars(cell.figure) | {"comparison": _dumped(cell.comparison)}


def _dumped(comparison: Comparison | None) -> dict[str, Any] | None:
    return vars(comparison) | {"verdict": comparison.verdict.value} if comparison else None


def as_json(rankings: list[Ranking]) -> str:
    return "[\n" + ",\n".join(map(json.dumps, _rows(rankings))) + "\n]\n"


def as_csv(rankings: list[Ranking]) -> str:
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    for index, row in enumerate(map(_flat, _rows(rankings))):
        if index == 0:
            writer.writerow(row)
        writer.writerow(_as_text(cell) if isinstance(cell, str) else cell for cell in row.values())
    return output.getvalue()


def _flat(row: dict[str, Any]) -> dict[str, Any]:
    """Flatten a row of the JSON export into the columns of the CSV export."""
    flat = {key: row[key] for key in (*_LEADING_COLUMNS, "attack", "substitute", "n", "errors")}
    audit, group, every = (row.get(key) or {} for key in ("audit", "of_group", "all"))
    comparison, of_score = group.get("comparison") or {}, row["score_comparison"] or {}
    return (
        flat
        | _with_intervals(row, _RATES)
        | {key: row.get(key) for key in (*_TRAILING_COLUMNS, "training_seconds")}
        | {key: audit.get(key) for key in ("flagged", "saturated")}
        | {"group_mean": group.get("rate"), "group_spread": group.get("spread")}
        | {"group_survives_all": every.get("rate")}
        | {key: comparison.get(key) for key in ("baseline", "gain", "p_value", "verdict")}
        | {"notes": "; ".join(row["notes"]), "command": row["command"]}
        | {"untried": row.get("untried")}
        | _with_intervals(row, ("weak_class_accuracy", "false_positive_rate"))
        | {"group_weak_class": group.get("weak_class", {}).get("rate")}
        | {"group_weak_class_survives_all": every.get("weak_class", {}).get("rate")}
        | {key: row[key] for key in ("score", "band", "ties_with_first", "audit_version")}
        | {"stopped_by": row["stopped_by"], "audits_cut_short": audit.get("cut_short")}
        | _with_intervals(row, ("certified_accuracy",))
        | (row["unanswered"] or Unanswered().model_dump())
        | _ends("gain", comparison.get("interval"))
        | _ends("score", row["score_interval"])
        | {f"score_{key}": of_score.get(key) for key in ("gain", "verdict")}
        | _ends("score_gain", of_score.get("interval"))
        | {key: row[key] for key in ("base", "rank_in_base", "leans_to", "hardware")}
    )


def _ends(name: str, interval: Sequence[float] | None) -> dict[str, float | None]:
    low, high = interval or (None, None)
    return {f"{name}_low": low, f"{name}_high": high}


def _with_intervals(row: dict[str, Any], rates: tuple[str, ...]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for rate in rates:
        flat |= {rate: row.get(rate)} | _ends(rate, row["intervals"].get(rate))
    return flat


@lru_cache(2**12)
def _as_text(cell: str) -> str:
    """Escape a cell that begins like a formula, which a spreadsheet would run."""
    if cell.lstrip().startswith(("=", "+", "-", "@")):
        return "'" + printable(cell)
    return printable(cell)
