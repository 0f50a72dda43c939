"""The way from an attack's name to a TextAttack `Attack`."""

from typing import TYPE_CHECKING

from ta_defense.attacks.catalog import find_recipe, require_attacks
from ta_defense.resources import active_profile, use_nltk_data

if TYPE_CHECKING:
    from textattack import Attack
    from textattack.models.wrappers import ModelWrapper


def build_attack(
    name: str, model_wrapper: "ModelWrapper", resources: str | None = None
) -> "Attack":
    """TextAttack's recipe `name` against `model_wrapper`, on the given or the stored profile.

    Helper models go on `textattack.shared.utils.device`, and are shared by all attacks.
    """
    recipe = find_recipe(name)
    profile = active_profile(resources)
    require_attacks([name], profile)
    use_nltk_data()
    from ta_defense.attacks.assembly import assemble

    return assemble(recipe, model_wrapper, profile)
