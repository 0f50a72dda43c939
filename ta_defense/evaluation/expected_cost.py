"""Before a remote victim is checked, the user is told how many requests to expect."""

import math
from collections.abc import Sequence

from ta_defense.evaluation.checks.base import Check
from ta_defense.evaluation.jobs import Job
from ta_defense.support.budget import budget_in_force
from ta_defense.support.progress import say


def announce_requests(job: Job, checks: Sequence[Check]) -> None:
    if not job.victim.traits.remote:
        return
    usual = _rounded(sum(check.expected_queries() for check in checks))
    news = f"{job.model.name}: expect roughly {usual:,} requests"
    if (size := job.victim.texts_per_request) > 1:
        news = f"{job.model.name}: expect roughly {usual:,} texts, in requests of up to {size:,}"
        news += f" ({math.ceil(usual / size):,} requests or more)"
    if audit := max(check.most_audit_queries() for check in checks):
        news += f", and up to {_rounded(audit):,} more for the audit of each row that survives"
    left = budget_in_force().queries_left
    limit = f"leaves {max(0, left):,}" if left < math.inf else "sets a limit"
    cost = "Cached answers cost nothing"
    if job.victim.traits.randomised:
        cost = "It is randomised, so it is asked many times about a text"
    say(f"{news}. {cost}, and --max-queries {limit}.")


def _rounded(count: int) -> int:
    """Keep two digits, as more would claim too much."""
    return round(count, 2 - len(str(count)))
