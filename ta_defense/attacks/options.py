"""Check the options that fit an attack to sentence pairs and to regression."""

import math
from collections.abc import Sequence

from ta_defense.support.errors import InputError, unknown
from ta_defense.support.protected import checked_patterns

SIDES = ("first", "second", "both")
_SHIFT_SHARE_OF_RANGE = 0.2


def check_task_options(perturb: str, score_shift: float | None) -> None:
    if perturb not in SIDES:
        raise unknown("side to perturb", perturb, SIDES)
    if score_shift is not None and not 0 < score_shift < math.inf:
        raise InputError("--score-shift must be a number above 0.")


def checked_limits(protect: str | Sequence[str] | None, max_edits: int | None) -> tuple[str, ...]:
    """Refuse a bad pattern or a bad number of edits, and return the patterns."""
    if max_edits is not None and max_edits < 1:
        raise InputError("--max-edits must be at least 1.")
    return tuple(checked_patterns(protect))


def default_score_shift(scores: Sequence[float] | None) -> float:
    """Return a fifth of the scores' range, which is one point on STS-B's scale of 0 to 5."""
    if not scores or max(scores) == min(scores):
        raise InputError(
            "The range of this regression model's scores is not known. "
            "Say how far an attack must move the score, with --score-shift."
        )
    return round(_SHIFT_SHARE_OF_RANGE * (max(scores) - min(scores)), 12)
