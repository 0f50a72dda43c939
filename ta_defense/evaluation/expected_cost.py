"""Before a server is asked anything, the user is told how many requests to expect."""

import math
from collections.abc import Sequence

from ta_defense.data.challenges import Challenge
from ta_defense.evaluation.samples import Sample
from ta_defense.schemas.plan import EvalPlan
from ta_defense.search.expected_queries import attack_queries, audit_queries
from ta_defense.support.progress import say
from ta_defense.transforms.catalog import ALL_TRANSFORMS, transforms_for
from ta_defense.transforms.tasks import task_of
from ta_defense.victims.spec import VictimSpec

_PROBES = 70
"""About so many texts are sent first, to see how the model behaves."""


def announce_requests(
    spec: VictimSpec,
    plan: EvalPlan,
    attacks: Sequence[str],
    transforms: Sequence[str],
    sample: Sample | None,
    challenges: Sequence[Challenge] = (),
) -> None:
    """Say what an evaluation will ask of a server. Of any other victim, say nothing."""
    if (server := spec.server) is None:
        return
    randomised, examples = server.is_randomised, sample.examples if sample else []
    queries = sum(
        attack_queries(name, plan.query_budget, example, randomised)
        for name in attacks
        for example in examples
    )
    queries += _PROBES + _scored_texts(sample, transforms) if sample else 0
    for challenge in challenges:  # A row may have an original beside its changed text.
        queries += _PROBES + 2 * sum(map(len, challenge.parts.values()))
    usual = _rounded(queries)
    news = f"{spec.name}: expect roughly {usual:,} requests"
    if (size := server.texts_per_request) > 1:
        news = f"{spec.name}: expect roughly {usual:,} texts, in requests of up to {size:,}"
        news += f" ({math.ceil(usual / size):,} requests or more)"
    if attacks and examples and plan.audit:
        audit = _rounded(max(audit_queries(example, randomised) for example in examples))
        news += f", and up to {audit:,} more for the audit of each row that survives"
    limit = f"allows {plan.max_queries:,}" if plan.max_queries else "sets a limit"
    cost = "Cached answers cost nothing"
    if randomised:
        cost = "It is randomised, so it is asked many times about a text"
    say(f"{news}. {cost}, and --max-queries {limit}.")


def _scored_texts(sample: Sample, transforms: Sequence[str]) -> int:
    """Count the texts that take no search: the transforms' and those of the other classes."""
    names = set(transforms) - {ALL_TRANSFORMS}
    if ALL_TRANSFORMS in transforms:
        names.update(transforms_for(task_of(sample.dataset, sample.dataset.labels)))
    others = len(sample.others.scored) + len(sample.others.calibration) if sample.others else 0
    return others + (len(sample.rows) * (1 + len(names)) if names else 0)


def _rounded(count: int) -> int:
    """Keep two digits, as more would claim too much."""
    return round(count, 2 - len(str(count)))
