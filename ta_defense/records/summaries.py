"""Count a record's letters into figures, under the names that `eval --json` prints."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from ta_defense.records.schema import (
    STAGES,
    STAGES_OF_AUDIT,
    AttackResult,
    Record,
    TransformResult,
    Unanswered,
)
from ta_defense.records.statistics import wilson
from ta_defense.records.weak_class import WeakClass

Summary = dict[str, Any]
Counts = dict[str, tuple[int, int] | None]
"""For each rate, how many out of how many."""

# A row is flagged when the audit takes at least this many points, and this share of its figure.
_FLAGGED_DROP, _FLAGGED_SHARE = 0.05, 0.25
# An audit calls the outputs saturated above this share of rows on which they did not move.
_SATURATED_SHARE = {1: 0.1, 2: 0.5}


@cache
def _marking(wanted: str) -> bytes:
    return bytes(chr(code) in wanted for code in range(256))


def rows_with(letters: str, wanted: str) -> np.ndarray:
    """Mark each row whose letter is one of those `wanted`."""
    return np.frombuffer(letters.encode().translate(_marking(wanted)), dtype=bool)


def survivors(result: AttackResult, audited: bool = True) -> np.ndarray:
    """Mark each row that survived the attack, and its audit if it had one. See also `tried`."""
    plain = rows_with(result.verdicts, "SC")
    if not audited or not result.audit:
        return plain
    return plain & (rows_with(result.audit.verdicts, "SPC") | ~tried(result))


def audits_cut_short(result: AttackResult) -> int:
    """Count the survivors whose audit a budget ended. They count as having survived it."""
    return result.audit.verdicts.count("C") if result.audit else 0


def tried(result: AttackResult) -> np.ndarray:
    """Mark each row for which the attack proposes a change. The others show no robustness."""
    return rows_with(result.untried or "-" * len(result.verdicts), "-")


def certified(result: AttackResult) -> np.ndarray:
    """Mark each tried row that provably survives the attack."""
    return rows_with(result.certified or "-" * len(result.verdicts), "P") & tried(result)


def tried_rows(figures: Summary) -> int:
    """Count the rows that an attack tried, from its summary or that of one class."""
    return figures["n"] - (figures["untried"] or 0)


def has_several_classes(classes: Sequence[int], rows: np.ndarray) -> bool:
    """Return whether the marked rows are of two classes or more, so that one can be the weaker."""
    return bool(classes and np.ptp(np.array(classes)[rows]))


def correct(result: AttackResult) -> np.ndarray:
    return rows_with(result.verdicts, "BSCE")


def false_positives(record: Record) -> np.ndarray:
    """Mark each clean row of the other classes that was flagged. There may be no such rows."""
    return rows_with(record.false_positives.outcomes if record.false_positives else "", "FE")


def summaries(record: Record) -> list[Summary]:
    results: list[AttackResult | TransformResult] = [*record.attacks, *record.transforms]
    return [summary(record, result) for result in results]


def summary(record: Record, result: AttackResult | TransformResult) -> Summary:
    if isinstance(result, AttackResult):
        figures = _attack_figures(record, result)
    else:
        figures = _transform_figures(record, result)
    figures = _joined(figures, _weak_class_figures(record, result), _flagging_figures(record))
    return {
        "model": record.model.name,
        "dataset": record.sample.dataset,
        "split": record.sample.split,
        "attack": result.attack,
        "settings": result.settings,
        "resources": record.resources,
        "substitute": result.substitute,
        **figures,
        "unanswered": _dumped(result.unanswered),
        "stopped_by": _stopped_by(record, result),
        "only_predicts": record.model.only_predicts,
        "truncated": record.truncated,
        "clean_scores": result.clean_scores,
        "attacked_scores": result.attacked_scores,
        "seconds": result.seconds,
        "notes": record.model.notes,
    }


def _dumped(counts: Unanswered | None) -> dict[str, int] | None:
    return None if counts is None else counts.model_dump()


def _stopped_by(record: Record, result: AttackResult | TransformResult) -> str | None:
    """Name the budget that left a result with fewer rows than were asked for, or short of audit."""
    if record.stopped is None:
        return None
    has_all_rows = len(record.sample.ids) == record.stopped.sample_size
    if isinstance(result, AttackResult) and has_all_rows and not audits_cut_short(result):
        return None  # It is the transforms, which have more rows, that were stopped.
    return record.stopped.by.value


def is_void(row: Summary) -> bool:
    """Tell whether every example that was attacked raised an error."""
    is_attack = "audit" in row
    none_attacked = is_attack and row["attack_success_rate"] is None
    return row["errors"] > 0 and (none_attacked or row["errors"] == row["n"])


def _rates(counts: Counts) -> Summary:
    known = {name: (c[0] / c[1], c[1]) for name, c in counts.items() if c and c[1]}
    rates: Summary = {name: known[name][0] if name in known else None for name in counts}
    return rates | {"intervals": {name: list(wilson(*each)) for name, each in known.items()}}


def _joined(*parts: Summary) -> Summary:
    intervals = {name: each for part in parts for name, each in part["intervals"].items()}
    return {key: value for part in parts for key, value in part.items()} | {"intervals": intervals}


def _weak_class_figures(record: Record, result: AttackResult | TransformResult) -> Summary:
    if isinstance(result, TransformResult) or not tried(result).any():
        return _rates({"weak_class_accuracy": None})
    was_tried, kept, classes = tried(result), survivors(result), record.sample.classes
    if not has_several_classes(classes, was_tried):
        return _rates({"weak_class_accuracy": (int(kept[was_tried].sum()), int(was_tried.sum()))})
    weak = WeakClass.of(kept[None], was_tried, classes)
    intervals = {"weak_class_accuracy": list(weak.interval)}
    return {"weak_class_accuracy": weak.rate, "intervals": intervals}


def _flagging_figures(record: Record) -> Summary:
    flagged, calibration = false_positives(record), record.model.calibration
    others = record.false_positives
    return {
        **_rates({"false_positive_rate": (int(flagged.sum()), len(flagged))}),
        "other_rows": len(flagged) or None,
        "other_rows_unanswered": _dumped(others.unanswered) if others else None,
        "calibration": calibration and calibration.model_dump(),
    }


def _attack_figures(record: Record, result: AttackResult) -> Summary:
    verdicts, audit, rows = result.verdicts, result.audit, len(result.verdicts)
    right, plain, was_tried = correct(result), survivors(result, False), tried(result)
    audited, tried_count = survivors(result) & was_tried, int(was_tried.sum())
    broken, kept = verdicts.count("B"), int(audited.sum())
    attacked = broken + int(plain.sum())
    replay, proved = audit.replay if audit else None, int(certified(result).sum())
    lost_in_replay = len(replay.broken) + len(replay.errors) if replay else 0
    counts: Counts = {
        "clean_accuracy": (int(right.sum()), rows) if record.sample.task != "regression" else None,
        "accuracy_under_attack": (attacked - broken, rows),
        "audited_accuracy": (kept, tried_count) if audit else None,
        "certified_accuracy": (proved, tried_count) if result.certified else None,
        "replayed_accuracy": (kept - lost_in_replay, tried_count) if replay else None,
        "attack_success_rate": (broken, attacked),
    }
    return {
        "n": rows,
        "untried": None if result.untried is None else rows - tried_count,
        "errors": verdicts.upper().count("E"),
        **_rates(counts),
        "mean_queries": sum(result.queries) / attacked if attacked else None,
        "mean_words_changed": sum(filter(None, result.words_changed)) / broken if broken else None,
        "cut_short": verdicts.count("C"),
        "seen_in_training": result.attack in record.model.trained_against,
        "audit": audit and _audit_figures(result, int((plain & was_tried).sum()), kept),
        "classes": _class_figures(record, result),
    }


def _class_figures(record: Record, result: AttackResult) -> dict[str, Summary]:
    classes, was_tried = np.array(record.sample.classes, dtype=int), tried(result)
    if not len(classes):
        return {}
    marks = correct(result), survivors(result, False), survivors(result) & was_tried, was_tried
    tallies = [
        np.bincount(classes, each).astype(int).tolist() for each in (*marks, certified(result))
    ]
    by_class = zip(record.sample.labels, np.bincount(classes).tolist(), *tallies, strict=False)
    figures = {}
    for label, rows, right, plain, audited, tried_count, proved in by_class:
        counts: Counts = {
            "clean_accuracy": (right, rows),
            "accuracy_under_attack": (plain, rows),
            "audited_accuracy": (audited, tried_count) if result.audit else None,
            "certified_accuracy": (proved, tried_count) if result.certified else None,
        }
        untried = None if result.untried is None else rows - tried_count
        if rows:
            figures[label] = {"n": rows, "untried": untried, **_rates(counts)}
    return figures


def _audit_figures(result: AttackResult, before: int, after: int) -> Summary:
    audit = result.audit
    assert audit is not None
    stages = STAGES_OF_AUDIT[audit.version]
    broken = {
        name: audit.verdicts.count(letter) for letter, name in STAGES.items() if name in stages
    }
    lost = sum(broken.values())
    well_below = lost >= max(_FLAGGED_DROP * tried(result).sum(), _FLAGGED_SHARE * before, 1) - 1e-9
    return {
        "broken_by": broken,
        "flagged": max(broken, key=broken.__getitem__) if well_below else None,
        "saturated": audit.saturated > _SATURATED_SHARE[audit.version] * before,
        "errors": before - after - lost,
        "cut_short": audits_cut_short(result),
        "queries": sum(audit.queries),
        "queries_by": audit.stage_queries,
        "seconds": audit.seconds,
        "replayed_from": audit.replay.sources if audit.replay else [],
        "replay_errors": len(audit.replay.errors) if audit.replay else 0,
    }


def _transform_figures(record: Record, result: TransformResult) -> Summary:
    """Return a transform's figures. A row that raised an error is wrong before and after."""
    count = {letter: result.outcomes.count(letter) for letter in "HBFWhwE"}
    changed, right_before = sum(count.values()), count["H"] + count["B"]
    has_before = not count["h"] + count["w"]
    rates = _rates(
        {
            "clean_accuracy": (right_before, changed) if has_before else None,
            "accuracy_under_attack": (count["H"] + count["F"] + count["h"], changed),
            "audited_accuracy": None,
            "certified_accuracy": None,
            "attack_success_rate": (count["B"], right_before),
        }
    )
    before, after = rates["clean_accuracy"], rates["accuracy_under_attack"]
    if record.sample.task == "regression":
        rates["clean_accuracy"] = None
        rates["intervals"].pop("clean_accuracy", None)
    return {
        "n": changed,
        "errors": count["E"],
        **rates,
        "drop": None if before is None or after is None else before - after,
        "mean_queries": None,
        "mean_words_changed": None,
        "reason": result.reason,
    }
