"""This module builds or loads the model that a training run starts from."""

from dataclasses import replace
from pathlib import Path

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ta_defense.data.examples import Example, sides_of
from ta_defense.data.label_order import check_label_order
from ta_defense.data.splits import shuffled, stratified
from ta_defense.guards.base import Guard, GuardContext, fitted_guards, rewrite_inputs
from ta_defense.guards.storage import store_guards, stored_guards
from ta_defense.inference.predictor import Predictor, check_arity
from ta_defense.models.building import from_checkpoint, new_pair_model, new_word_model
from ta_defense.models.interface import labels_of, token_limit
from ta_defense.support.errors import InputError
from ta_defense.support.progress import say
from ta_defense.training.combining import combined_guards
from ta_defense.training.label_fitting import start_at_label_rates
from ta_defense.training.plan import Plan

_ROWS_TO_CHECK_THE_ORDER = 200

ModelAndTokenizer = tuple[PreTrainedModel, PreTrainedTokenizerBase]


def starting_model(plan: Plan, examples: list[Example]) -> ModelAndTokenizer:
    """Return the model to train on these examples, with no guards, and its tokenizer."""
    recipe, labels = plan.recipe, plan.data.labels
    torch.manual_seed(recipe.seed)
    scores = [example.label for example in examples]
    score_range = None if labels else [min(scores), max(scores)]
    if plan.pretrained is None:
        model, tokenizer = _word_model(plan, examples)
        if plan.data.task == "multi-label":
            _make_multi_label(model, examples)
    elif recipe.pair_model:
        model, tokenizer = new_pair_model(plan.pretrained, recipe.pair_model, labels, score_range)
        _drop_guards(model, plan)
    else:
        model, tokenizer = _classifier(plan, plan.pretrained, examples, score_range)
    tokenizer.model_max_length = min(recipe.max_length, token_limit(tokenizer))
    model.config.texts_per_input = len(plan.data.text_columns)
    if score_range:
        model.config.score_range = score_range
    return model, tokenizer


def trained_classifier(plan: Plan, examples: list[Example]) -> ModelAndTokenizer | None:
    """Return the plan's model with its guards, if it is already a classifier of these classes."""
    if plan.pretrained is None:
        return None
    labels, has_label_map = plan.data.labels, bool(plan.label_map)
    model, tokenizer, kept_head = from_checkpoint(plan.pretrained, labels, None, has_label_map)
    if not kept_head:
        return None
    store_guards(model.config, [g for g in stored_guards(model.config) if g.name != "certified"])
    _check_label_order(plan, model, tokenizer, examples)
    check_arity(model, [examples[0].input])
    model.config.texts_per_input = 1
    return model, tokenizer


def _word_model(plan: Plan, examples: list[Example]) -> ModelAndTokenizer:
    recipe, vectors = plan.recipe, plan.vectors
    assert vectors is not None

    def build(rows: list[Example]) -> ModelAndTokenizer:
        torch.manual_seed(recipe.seed)  # So that a second build draws what the first did.
        return new_word_model(recipe.model, recipe.word_model, plan.data.labels, rows, vectors)

    model, tokenizer = build(examples)
    fixed_guards = [guard for guard in _guards_of(plan) if not guard.randomised]
    if fixed_guards:
        # The vocabulary must hold the words that the guards write, and they need a tokenizer.
        inputs = [example.input for example in examples]
        context = GuardContext(tokenizer)
        rewritten = rewrite_inputs(fitted_guards(fixed_guards, inputs, context), inputs, context)
        pairs = zip(examples, rewritten, strict=True)
        model, tokenizer = build([replace(row, texts=sides_of(new)) for row, new in pairs])
    tokenizer.model_max_length = recipe.max_length
    return model, tokenizer


def _classifier(
    plan: Plan, folder: Path, examples: list[Example], score_range: list[float] | None
) -> ModelAndTokenizer:
    labels, has_label_map = plan.data.labels, bool(plan.label_map)
    is_multi_label = plan.data.task == "multi-label"
    model, tokenizer, kept_head = from_checkpoint(
        folder, labels, score_range, has_label_map, is_multi_label
    )
    _drop_guards(model, plan)
    if plan.unlabelled and not kept_head:
        raise InputError(
            f"{plan.recipe.model} has no trained head for these labels, so it cannot label the "
            "texts of --unlabelled. Start from a trained classifier."
        )
    if is_multi_label and not kept_head:
        _make_multi_label(model, examples)
    elif kept_head and not is_multi_label:
        _check_label_order(plan, model, tokenizer, examples)
    return model, tokenizer


def _make_multi_label(model: PreTrainedModel, examples: list[Example]) -> None:
    model.config.problem_type = "multi_label_classification"
    model.config.label_thresholds = {}
    start_at_label_rates(model, examples)


def _check_label_order(
    plan: Plan, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, examples: list[Example]
) -> None:
    if (labels := plan.data.labels) and not plan.label_map:
        rows = shuffled(stratified(examples, _ROWS_TO_CHECK_THE_ORDER, seed=0), 0)
        check_label_order(rows, labels, labels_of(model), Predictor(model, tokenizer).logits)


def _drop_guards(model: PreTrainedModel, plan: Plan) -> None:
    """Remove an earlier run's guards, since the recipe alone decides those of the new run."""
    kept = {*plan.recipe.guards, *(guard.name for guard in _guards_of(plan))}
    for entry in stored_guards(model.config):
        if entry.name not in kept:
            say(f"Note: the new run lacks the guard {entry.name}, which is not in the recipe.")
    store_guards(model.config, [])


def _guards_of(plan: Plan) -> tuple[Guard, ...]:
    return combined_guards(plan.guards, list(plan.defenses.values()))
