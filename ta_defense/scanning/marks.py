"""Marks say, row by row, how a model fared under each trick. They are read from its records."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ta_defense.records.schema import AttackResult, Record, TransformResult
from ta_defense.records.summaries import correct, false_positives, rows_with, survivors, tried


@dataclass(frozen=True)
class TrickMarks:
    at_stake: np.ndarray
    """The model got the row right as it was written, the trick changed it, and nothing failed."""
    held: np.ndarray
    held_unaudited: np.ndarray
    failed: np.ndarray
    audited: int
    """How many of the first rows have their final verdict."""
    substitute: bool


@dataclass(frozen=True)
class Marks:
    tricks: dict[str, TrickMarks]
    right: np.ndarray
    flagged_wrongly: np.ndarray

    @classmethod
    def of(cls, records: Sequence[Record]) -> "Marks":
        """Gather one model's marks. All of its records have the same rows in the same order."""
        tricks = {each.attack: _of_transform(each) for r in records for each in r.transforms}
        tricks |= {each.attack: _of_attack(each) for r in records for each in r.attacks}
        right = [rows_with(r.transformed.clean_outcomes, "h") for r in records if r.transformed]
        right += [correct(each) for record in records for each in record.attacks]
        nothing = np.zeros(0, dtype=bool)
        return cls(
            tricks,
            max(right, key=len, default=nothing),
            max(map(false_positives, records), key=len, default=nothing),
        )


def _of_transform(result: TransformResult) -> TrickMarks:
    at_stake, held, failed = (rows_with(result.outcomes, each) for each in ("HB", "HF", "E"))
    return TrickMarks(at_stake, held, held, failed, len(held), result.substitute)


def _of_attack(result: AttackResult) -> TrickMarks:
    failed, audited = rows_with(result.verdicts, "Ee"), 0
    if result.audit:
        failed = failed | rows_with(result.audit.verdicts, "E")
        audited = len(result.audit.verdicts.partition("C")[0])
    at_stake = correct(result) & tried(result) & ~failed
    held, unaudited = survivors(result), survivors(result, audited=False)
    return TrickMarks(at_stake, held, unaudited, failed, audited, result.substitute)
