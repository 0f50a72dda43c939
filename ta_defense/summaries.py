"""A record's figures, under the names that `eval --json` prints."""

from functools import cache
from typing import Any

import numpy as np

from ta_defense.record import STAGES, AttackResult, Record, TransformResult
from ta_defense.stats import wilson

Summary = dict[str, Any]
Counts = dict[str, tuple[int, int] | None]
"""For each rate, how many out of how many."""

# A row is flagged when the audit takes at least this many points, and this share of its figure.
_FLAGGED_DROP, _FLAGGED_SHARE = 0.05, 0.25
_SATURATED_SHARE = 0.1


@cache
def _marking(wanted: str) -> bytes:
    return bytes(chr(code) in wanted for code in range(256))


def rows_with(letters: str, wanted: str) -> np.ndarray:
    return np.frombuffer(letters.encode().translate(_marking(wanted)), dtype=bool)


def survivors(result: AttackResult, audited: bool = True) -> np.ndarray:
    """Whether each row survived the attack, and its audit if there was one."""
    plain = rows_with(result.verdicts, "SC")
    return plain & rows_with(result.audit.verdicts, "S") if audited and result.audit else plain


def correct(result: AttackResult) -> np.ndarray:
    return rows_with(result.verdicts, "BSCE")


def summaries(record: Record) -> list[Summary]:
    results: list[AttackResult | TransformResult] = [*record.attacks, *record.transforms]
    return [summary(record, result) for result in results]


def summary(record: Record, result: AttackResult | TransformResult) -> Summary:
    if isinstance(result, AttackResult):
        figures = _attack_figures(record, result)
    else:
        figures = _transform_figures(record, result)
    return {
        "model": record.model.name,
        "dataset": record.sample.dataset,
        "split": record.sample.split,
        "attack": result.attack,
        "settings": result.settings,
        "resources": record.resources,
        "substitute": result.substitute,
        **figures,
        "only_predicts": record.model.only_predicts,
        "truncated": record.truncated,
        "clean_scores": result.clean_scores,
        "attacked_scores": result.attacked_scores,
        "seconds": result.seconds,
        "notes": record.model.notes,
    }


def is_void(row: Summary) -> bool:
    """Whether every example that was attacked raised an error."""
    is_attack = "audit" in row
    none_attacked = is_attack and row["attack_success_rate"] is None
    return row["errors"] > 0 and (none_attacked or row["errors"] == row["n"])


def _rates(counts: Counts) -> Summary:
    known = {name: (c[0] / c[1], c[1]) for name, c in counts.items() if c and c[1]}
    rates: Summary = {name: known[name][0] if name in known else None for name in counts}
    return rates | {"intervals": {name: list(wilson(*each)) for name, each in known.items()}}


def _attack_figures(record: Record, result: AttackResult) -> Summary:
    verdicts, audit, rows = result.verdicts, result.audit, len(result.verdicts)
    right, plain, audited = correct(result), survivors(result, False), survivors(result)
    broken, kept = verdicts.count("B"), int(audited.sum())
    attacked = broken + int(plain.sum())
    replay = audit.replay if audit else None
    counts: Counts = {
        "clean_accuracy": (int(right.sum()), rows) if record.sample.task != "regression" else None,
        "accuracy_under_attack": (attacked - broken, rows),
        "audited_accuracy": (kept, rows) if audit else None,
        "replayed_accuracy": (kept - len(replay.broken), rows) if replay else None,
        "attack_success_rate": (broken, attacked),
    }
    classes = np.array(record.sample.classes, dtype=int)
    tallies = [np.bincount(classes, each) for each in (right, plain, audited) if len(classes)]
    return {
        "n": rows,
        "errors": verdicts.upper().count("E"),
        **_rates(counts),
        "mean_queries": sum(result.queries) / attacked if attacked else None,
        "mean_words_changed": sum(filter(None, result.words_changed)) / broken if broken else None,
        "cut_short": verdicts.count("C"),
        "seen_in_training": result.attack in record.model.trained_against,
        "audit": audit and _audit_figures(result, attacked - broken, kept),
        "classes": {
            record.sample.labels[index]: {"n": size}
            | _rates(
                {
                    "clean_accuracy": (int(tallies[0][index]), size),
                    "accuracy_under_attack": (int(tallies[1][index]), size),
                    "audited_accuracy": (int(tallies[2][index]), size) if audit else None,
                }
            )
            for index, size in enumerate(np.bincount(classes).tolist())
            if size
        },
    }


def _audit_figures(result: AttackResult, before: int, after: int) -> Summary:
    audit = result.audit
    assert audit is not None
    broken = {stage: audit.verdicts.count(letter) for letter, stage in STAGES.items()}
    lost = sum(broken.values())
    well_below = lost >= max(_FLAGGED_DROP * len(audit.verdicts), _FLAGGED_SHARE * before) - 1e-9
    return {
        "broken_by": broken,
        "flagged": max(broken, key=broken.__getitem__) if well_below else None,
        "saturated": audit.saturated > _SATURATED_SHARE * before,
        "errors": before - after - lost,
        "queries": sum(audit.queries),
        "seconds": audit.seconds,
        "replayed_from": audit.replay.sources if audit.replay else [],
    }


def _transform_figures(record: Record, result: TransformResult) -> Summary:
    """An example that raised an error is wrong both before and after."""
    count = {letter: result.outcomes.count(letter) for letter in "HBFWhwE"}
    changed, right_before = sum(count.values()), count["H"] + count["B"]
    has_before = not count["h"] + count["w"]
    rates = _rates(
        {
            "clean_accuracy": (right_before, changed) if has_before else None,
            "accuracy_under_attack": (count["H"] + count["F"] + count["h"], changed),
            "audited_accuracy": None,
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
