"""Export boards as JSON or CSV, with a row for each model and attack or transform."""

import csv
import io
import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from ta_defense.leaderboard.ranking import Ranking
from ta_defense.leaderboard.standings import EVERY_ATTACK, Cell
from ta_defense.records.schema import Unanswered
from ta_defense.support.text import printable

Ranked = list[Ranking]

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


def _rows(boards: Ranked) -> Iterator[dict[str, Any]]:
    for number, (board, standings) in enumerate(boards, start=1):
        for standing in standings:
            of_group = {name: _of_the_group(cell) for name, cell in standing.cells.items()}
            command = standing.command
            for entry in standing.entries:
                model = entry.model
                common: dict[str, Any] = {"board": number, "rank": standing.place}
                common |= {"group": standing.name, "recipe": model.recipe, "seed": model.seed}
                common |= {"training_seconds": model.training_seconds, "command": command}
                common |= {"band": standing.place and standing.band.value, "score": standing.score}
                common |= {"ties_with_first": standing.ties_with_first, "audit_version": None}
                for name, summary in entry.cells.items():
                    version = {"audit_version": board.audit if summary["audit"] else None}
                    together = {"of_group": of_group.get(name), "all": of_group.get(EVERY_ATTACK)}
                    yield common | version | summary | together
                yield from (common | summary for summary in entry.transforms.values())


def _of_the_group(cell: Cell) -> dict[str, Any]:
    comparison = None
    if cell.comparison:
        comparison = vars(cell.comparison) | {"verdict": cell.comparison.verdict.value}
    return vars(cell.figure) | {"weak_class": vars(cell.ranked), "comparison": comparison}


def as_json(boards: Ranked) -> str:
    return "[\n" + ",\n".join(map(json.dumps, _rows(boards))) + "\n]\n"


def as_csv(boards: Ranked) -> str:
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    for index, row in enumerate(map(_flat, _rows(boards))):
        if index == 0:
            writer.writerow(row)
        writer.writerow(_as_text(cell) if isinstance(cell, str) else cell for cell in row.values())
    return output.getvalue()


def _flat(row: dict[str, Any]) -> dict[str, Any]:
    """Flatten a row of the JSON export into the columns of the CSV export."""
    flat = {key: row[key] for key in (*_LEADING_COLUMNS, "attack", "substitute", "n", "errors")}
    audit, group, every = (row.get(key) or {} for key in ("audit", "of_group", "all"))
    comparison = group.get("comparison") or {}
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
    )


def _with_intervals(row: dict[str, Any], rates: tuple[str, ...]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for rate in rates:
        low, high = row["intervals"].get(rate, (None, None))
        flat |= {rate: row.get(rate), f"{rate}_low": low, f"{rate}_high": high}
    return flat


@lru_cache(2**12)
def _as_text(cell: str) -> str:
    """Escape a cell that begins like a formula, which a spreadsheet would run."""
    if cell.lstrip().startswith(("=", "+", "-", "@")):
        return "'" + printable(cell)
    return printable(cell)
