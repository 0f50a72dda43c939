"""Run a recipe's own `build`, with our resources and faster parts in place of its defaults."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from textattack import Attack, attack_recipes
from textattack.models.wrappers import ModelWrapper
from textattack.shared import utils

from ta_defense.attacks.charmer import charmer
from ta_defense.attacks.edit_bound import FastLevenshteinEditDistance
from ta_defense.attacks.homoglyph_swap import PackagedWordSwapHomoglyphSwap
from ta_defense.attacks.masked_swap import FastWordSwapMaskedLM
from ta_defense.attacks.padding import padding
from ta_defense.attacks.recipes import AttackRecipe
from ta_defense.attacks.sentence_check import SentenceCheck
from ta_defense.attacks.synonym_swap import OfflineWordSwapWordNet
from ta_defense.attacks.tag_check import FastPartOfSpeech
from ta_defense.attacks.trial import tried_offline
from ta_defense.attacks.validating import any_model_class
from ta_defense.support.patching import replaced
from ta_defense.wrappers import shared

_OURS: dict[str, Callable[..., Attack]] = {"charmer": charmer, "padding": padding}


def assemble(recipe: AttackRecipe, model_wrapper: ModelWrapper, profile: str) -> Attack:
    if recipe.class_name in _OURS:
        with any_model_class():
            return _OURS[recipe.class_name](model_wrapper, **recipe.arguments)
    build = partial(_stock_recipe, recipe, model_wrapper, profile)
    return tried_offline(recipe, build) if recipe.needs else build()


def _stock_recipe(recipe: AttackRecipe, model_wrapper: ModelWrapper, profile: str) -> Attack:
    recipe_class = getattr(attack_recipes, recipe.class_name)
    module = sys.modules[recipe_class.__module__]
    device = str(utils.device)
    # Recipes take no arguments for their parts, so the names that they call are swapped.
    swaps: list[tuple[object, str, object]] = []
    if recipe.synonym_vectors:
        loaded = {"textattack_counterfitted_GLOVE_embedding": shared.synonym_embedding(profile)}
        swaps.append((utils, "GLOBAL_OBJECTS", loaded))
    if recipe.homoglyphs:
        swaps.append((module, "WordSwapHomoglyphSwap", PackagedWordSwapHomoglyphSwap))
    if hasattr(module, "LevenshteinEditDistance"):
        swaps.append((module, "LevenshteinEditDistance", FastLevenshteinEditDistance))
    if hasattr(module, "PartOfSpeech"):
        swaps.append((module, "PartOfSpeech", FastPartOfSpeech))
    if recipe.wordnet:
        swaps.append((module, "WordSwapWordNet", OfflineWordSwapWordNet))
    if recipe.masked_model:
        swap = partial(FastWordSwapMaskedLM, shared.masked_model(profile, device))
        swaps.append((module, "WordSwapMaskedLM", swap))
    if recipe.sentence_threshold is not None:
        check = partial(_sentence_check, recipe, profile, device)
        swaps.append((module, "UniversalSentenceEncoder", check))
    if hasattr(module, "SBERT") and profile == "portable":
        swaps.append((module, "SBERT", partial(_sentence_check, recipe, profile, device)))
    if hasattr(module, "GPT2"):
        from ta_defense.attacks.fluency_check import SharedGPT2  # GPT-2's code is slow to import.

        swaps.append((module, "GPT2", partial(SharedGPT2, device)))
    with any_model_class(), ExitStack() as stack:
        for owner, name, value in swaps:
            stack.enter_context(replaced(owner, name, value))
        attack = recipe_class.build(model_wrapper)
    # Kuleshov would stop once the true class is under 70%, though it is still the prediction.
    attack.goal_function.target_max_score = None
    return attack


def _sentence_check(
    recipe: AttackRecipe, profile: str, device: str, metric: str = "angular", **settings: Any
) -> SentenceCheck:
    """Stand in for a stock sentence encoder, with its arguments and the usual metric."""
    settings.pop("model_name", None)
    if profile == "portable":
        settings["threshold"] = recipe.portable_threshold
    return SentenceCheck(shared.sentence_encoder(profile, device), metric=metric, **settings)
