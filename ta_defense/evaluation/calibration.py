"""Calibration sets a victim's threshold, so that it flags a given share of the other classes."""

import math
from collections.abc import Sequence

import numpy as np

from ta_defense.data.examples import Example
from ta_defense.records.schema import Calibration
from ta_defense.search.oracle import margin_of
from ta_defense.speed.seeding import seeded
from ta_defense.support.errors import InputError, VictimUnusable
from ta_defense.victims.base import Victim
from ta_defense.victims.decisions import Flagging
from ta_defense.victims.outputs import Outputs, as_logits

_BATCH = 256
_ROUNDING = 1e-5
"""How far a margin may move, as a share of its size, when its text is scored in another batch."""


def calibrate(
    victim: Victim, flagged: int, rows: Sequence[Example], rate: float, source: str
) -> tuple[Flagging, Calibration]:
    """Find the lowest threshold for the class `flagged` that new rows pass at about `rate`.

    A new row is as likely to take any rank among `rows`, so it beats the k-th highest of n with a
    chance of at most k / (n + 1). Rows that tie with the k-th are not flagged.
    """
    rank = math.floor(round(rate * (len(rows) + 1), 9))
    if rank < 1:
        raise InputError(f"{len(rows):,} rows are too few for --false-positive-rate {rate:g}.")
    with seeded(0):
        margins = np.sort(_margins(victim, flagged, rows))[::-1]
    highest_passed = float(margins[min(rank, len(rows)) - 1])
    if math.isinf(highest_passed):
        raise InputError(
            f"it raises an error on {np.isinf(margins).sum():,} of the {len(rows):,} rows that set "
            "its threshold, which is too many for --false-positive-rate. Mend the model."
        )
    size = abs(highest_passed) + float(np.median(np.abs(margins[np.isfinite(margins)])))
    margin = highest_passed + _ROUNDING * (size or 1)
    return Flagging(flagged, margin), Calibration(
        margin=margin, rows=len(rows), false_positives=int((margins > margin).sum()), source=source
    )


def require_scores(victim: Victim, rows: Sequence[Example]) -> None:
    """Refuse a victim that gives labels, whether it says so or gives `rows` only 0s and 1s."""
    if victim.traits.outputs != Outputs.LABELS:
        with seeded(0):
            if any(_may_give_scores(victim, row) for row in rows):
                return
    raise InputError("--false-positive-rate needs scores, but it gives labels. Leave that out.")


def _may_give_scores(victim: Victim, row: Example) -> bool:
    try:
        return not np.isin(victim.rows([row.input]), (0, 1)).all()
    except Exception:  # That will be the example's error, when its turn comes.
        return False


def _margins(victim: Victim, flagged: int, rows: Sequence[Example]) -> np.ndarray:
    batches = (rows[start : start + _BATCH] for start in range(0, len(rows), _BATCH))
    return np.concatenate([_batch(victim, flagged, batch) for batch in batches])


def _batch(victim: Victim, flagged: int, rows: Sequence[Example]) -> np.ndarray:
    """Return how far the flagged logit leads the others. A row with an error counts as flagged."""
    try:
        logits = as_logits(victim.rows([row.input for row in rows]), victim.traits.outputs)
    except VictimUnusable:
        raise
    except Exception:
        if len(rows) == 1:
            return np.array([math.inf])
        return np.concatenate([_batch(victim, flagged, [row]) for row in rows])
    return margin_of(logits, flagged)
