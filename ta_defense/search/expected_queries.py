"""These are rough counts of the queries that an attack and its audit make about one example."""

from ta_defense.data.examples import Example
from ta_defense.search.stages.base import stage_budget
from ta_defense.victims.base import SEARCH_DRAWS, VERDICT_DRAWS

# These are above the means on MR in the leaderboard's records, since a survivor costs more.
_QUERIES_PER_WORD = {"deepwordbug": 3, "textbugger": 4, "textfooler": 6, "bae": 6, "pwws": 10}
_QUERIES_PER_WORD_OF_OTHERS = 50
_VERDICTS = 2


def attack_queries(name: str, budget: int | None, example: Example, randomised: bool) -> int:
    words = len(" ".join(example.texts).split())
    search = words * _QUERIES_PER_WORD.get(name, _QUERIES_PER_WORD_OF_OTHERS)
    draws = VERDICT_DRAWS if randomised else 2
    return min(search, budget or search) + _VERDICTS * draws


def audit_queries(example: Example, randomised: bool) -> int:
    """Return what the two large stages may ask at most, counting each draw."""
    draws = SEARCH_DRAWS if randomised else 1
    return sum(
        stage_budget(setting, example, randomised) * draws
        for setting in ("threat_queries", "labels_queries")
    )
