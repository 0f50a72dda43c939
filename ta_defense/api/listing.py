"""`available`: what can be asked for by name."""

from ta_defense.attacks import describe_attacks
from ta_defense.data.named import NAMED
from ta_defense.errors import unknown
from ta_defense.recipe_layers import shipped_recipes

KINDS = ("recipes", "attacks", "datasets")


def available(kind: str) -> dict[str, str]:
    """A description of each of the `recipes`, `attacks` or `datasets`, by name."""
    if kind == "recipes":
        return shipped_recipes()
    if kind == "datasets":
        return {name: dataset.summary for name, dataset in NAMED.items()}
    if kind == "attacks":
        return {
            attack.name: attack.summary.rstrip(".")
            + (f". Cannot run: lacks {attack.lacks}" if attack.lacks else "")
            for attack in describe_attacks()
        }
    raise unknown("list", kind, KINDS)
