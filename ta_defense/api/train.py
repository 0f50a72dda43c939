"""`train` turns a recipe and a dataset into a run folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from ta_defense.certificates.words import has_chinese, words_of
from ta_defense.data.examples import Dataset, ModelInput, ReadOptions, sides_of
from ta_defense.data.label_matching import class_named
from ta_defense.data.loading import load_dataset
from ta_defense.data.splits import partition
from ta_defense.data.unlabelled import read_inputs
from ta_defense.defenses import build_defense, check_together, defense_class
from ta_defense.guards.base import Guard
from ta_defense.guards.choosing import chosen_guards, takes_flagged, with_flagged
from ta_defense.guards.registry import build_guard, guard_class, register_guard
from ta_defense.guards.storage import StoredGuard, checked_guards
from ta_defense.inference.locating import locate_model
from ta_defense.inference.run_folder import RUNS
from ta_defense.resources import active_profile, word_vectors
from ta_defense.schemas.recipe import WORD_FAMILIES, Recipe
from ta_defense.schemas.recipe_layers import (
    TOP_LEVEL_SETTINGS,
    KeyPath,
    Layer,
    names_in,
    read_layers,
    resolve,
    settings_layer,
)
from ta_defense.support.errors import InputError
from ta_defense.support.files import safe_name
from ta_defense.support.patching import collector_paused
from ta_defense.support.progress import say
from ta_defense.training.combining import combined_guards
from ta_defense.training.run_output import RunOutput

if TYPE_CHECKING:
    from ta_defense.defenses.base import Defense


def train(
    recipe: str | Path,
    *,
    model: str | Path | None = None,
    dataset: str | Path | None = None,
    seed: int | None = None,
    out: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    guards: str | Sequence[str | Guard] = (),
    flagged: str | int | None = None,
    unlabelled: str | Path | None = None,
    overwrite: bool = False,
    resume: bool = False,
    device: str | None = None,
    resources: str | None = None,
    label_map: Mapping[str, str] | None = None,
    **reading: Unpack[ReadOptions],
) -> Path:
    """Train a model and return its run folder, which appears whole or not at all.

    Args:
        recipe: a recipe's name or file, or several joined by `+`.
        model: `lstm`, `cnn`, or a Hugging Face encoder or classifier. By default the recipe's.
        dataset: anything that `load_dataset` takes, with its keywords. By default the recipe's.
        out: the run folder. By default `runs/RECIPE-MODEL-DATASET-seedN`.
        settings: changes to the recipe, such as `{"epochs": 2, "siwcon.alpha": 1}`.
        guards: more guards to train through, as `guard` takes them.
        flagged: the class that an attacker would disguise, for `harden`, `unicode` and `windows`.
        unlabelled: a file of more texts, which the classifier `model` labels and is trained on.
        resume: go on after the last whole epoch of an interrupted training, if there was one.
        label_map: for a classifier that is already trained, its label for each of the data's.
    """
    if isinstance(dataset, Path):
        dataset = dataset.resolve()  # A folder named like one of our datasets stays a folder.
    resolved = resolved_recipe(recipe, model, dataset, seed, settings or {}, guards)
    defenses, recipe_guards = defenses_and_guards(resolved)
    profile = active_profile(resources)
    data = load_dataset(resolved.dataset, **reading)
    _check_trainable(resolved, data)
    told = [d if flagged is None else with_flagged(d, str(flagged)) for d in defenses.values()]
    check_together(told, data.task)
    flagged_class = None if flagged is None else class_named(str(flagged), "--flagged", data)
    more_texts = [] if unlabelled is None else _unlabelled(Path(unlabelled), resolved, data)
    jobs = partition(data)
    folder = Path(out) if out else RUNS / _default_name(resolved, data)
    output = RunOutput(folder, overwrite)
    pretrained, vectors = None, None
    if resolved.model in WORD_FAMILIES:
        vectors = word_vectors(profile)
    else:
        pretrained = locate_model(resolved.model, built_in=WORD_FAMILIES)

    # These take seconds to import, and bad input should not wait for that.
    with collector_paused():
        from ta_defense.models.loading import pick_device
        from ta_defense.training.fitting import fit
        from ta_defense.training.plan import Plan

    if flagged is not None and not any(map(takes_flagged, [*defenses.values(), *recipe_guards])):
        say("Note: --flagged changes nothing here, since no part of this recipe uses it.")
    where = pick_device(device)
    plan = Plan(
        recipe=resolved,
        defenses=defenses,
        guards=recipe_guards,
        pretrained=pretrained,
        vectors=vectors,
        data=data,
        partition=jobs,
        reading=dict(reading),
        label_map=dict(label_map or {}),
        resources=profile,
        flagged=flagged_class,
        unlabelled=more_texts,
    )
    checkpoint = output.checkpoint
    with output.staged() as stage:
        if checkpoint.is_file() and not resume:
            say("Starting afresh. To go on from the checkpoint instead, stop now and add --resume.")
        if resume and not checkpoint.is_file():
            say(f"There is no checkpoint for {folder}, so training starts from the beginning.")
        try:
            fit(plan, stage, where, checkpoint, resume and checkpoint.is_file())
        except (KeyboardInterrupt, OSError):
            if checkpoint.is_file():
                say("To go on after the last whole epoch, run the same command with --resume.")
            raise
    say(f"Saved the run in {folder}")
    return folder


def resolved_recipe(
    recipe: str | Path,
    model: str | Path | None,
    dataset: str | Path | None,
    seed: int | None,
    settings: Mapping[str, Any],
    guards: str | Sequence[str | Guard] = (),
) -> Recipe:
    """Read a recipe and apply the user's changes to it."""
    named = {"model": model, "dataset": dataset, "seed": seed}
    changes = {**settings, **{k: str(v) for k, v in named.items() if v is not None}}
    layers = read_layers(recipe)
    if guards:
        layers.append(_layer_of_guards(chosen_guards(guards, {}), layers[-1]["name"]))
    # The classes of the defenses and guards are looked up only if a change may be one of theirs.
    if set(changes) <= set(TOP_LEVEL_SETTINGS):
        return resolve([*layers, settings_layer(changes)])
    return resolve([*layers, settings_layer(changes, _settings_of_classes(layers))])


def defenses_and_guards(recipe: Recipe) -> tuple[dict[str, "Defense"], tuple[Guard, ...]]:
    """Make a recipe's defenses and guards, and refuse those that cannot go together."""
    defenses = {name: build_defense(name, values) for name, values in recipe.defenses.items()}
    guards = checked_guards([build_guard(name, values) for name, values in recipe.guards.items()])
    check_together(list(defenses.values()), None)
    combined_guards(guards, list(defenses.values()))
    return defenses, guards


def _layer_of_guards(guards: Sequence[Guard], recipe_name: str) -> Layer:
    """Return what a recipe file for each guard would say, and name the recipe as `+` would."""
    names = [register_guard(type(guard)).name for guard in guards]
    if recipe_name != "normal":
        names += recipe_name.split("+")
    settings = {guard.name: StoredGuard.of(guard).settings for guard in guards}
    return {"name": "+".join(dict.fromkeys(names)), "guards": settings}


def _settings_of_classes(layers: list[Layer]) -> list[KeyPath]:
    paths: list[KeyPath] = []
    for name in names_in(layers, "defenses"):
        paths += [("defenses", name, key) for key in defense_class(name).model_fields]
    for name in names_in(layers, "guards"):
        paths += [("guards", name, key) for key in guard_class(name).model_fields]
    return paths


def _check_trainable(recipe: Recipe, data: Dataset) -> None:
    if recipe.pair_model and len(data.text_columns) == 1:
        raise InputError(
            f"The recipe {recipe.name} compares two texts, but {data.name} has single texts. "
            "Choose pairs, such as --dataset mrpc, or give --text-column twice."
        )
    if data.task == "multi-label" and (recipe.pair_model or "certified" in recipe.guards):
        raise InputError(
            f"The recipe {recipe.name} cannot train on multi-label data, as {data.name} is. "
            "Choose normal, or train on one label's column of 0 and 1, with --label-column."
        )
    if recipe.pair_model and recipe.model in WORD_FAMILIES:
        raise InputError(
            f"The recipe {recipe.name} needs a Hugging Face encoder, not {recipe.model}. "
            "Try --model sentence-transformers/all-MiniLM-L6-v2."
        )
    if "certified" in recipe.guards:
        _check_certifiable(data)
    if len(data.labels) == 1:
        raise InputError(
            f"Every row of {data.name} has the label {data.labels[0]!r}, and training needs two. "
            "Check --label-column."
        )


def _check_certifiable(data: Dataset) -> None:
    if len(data.text_columns) > 1 or not data.labels:
        kind = "pairs of texts" if data.labels else "regression"
        raise InputError(
            f"The recipe certified cannot certify {kind}, as in {data.name}. "
            "Choose single texts with classes, or a recipe such as harden."
        )
    texts = (row.texts[0] for rows in data.splits.values() for row in rows)
    if not any(words_of(text) and not has_chinese(text) for text in texts):
        raise InputError(
            f"Every text of {data.name} has Chinese characters or no words, and the recipe "
            "certified cannot learn from those. Check --text-column, or choose another recipe."
        )


def _unlabelled(path: Path, recipe: Recipe, data: Dataset) -> list[ModelInput]:
    if recipe.model in WORD_FAMILIES or recipe.pair_model:
        raise InputError(
            "--unlabelled needs a trained classifier to label its texts, and this recipe makes a "
            "new one. Name the classifier with --model."
        )
    if not path.is_file():
        raise InputError(f"There is no file {path}. Give --unlabelled a file of texts.")
    sides = len(data.text_columns)
    read = read_inputs(path, pairs=sides == 2, reading={})
    inputs = [each for each in read if "".join(each).strip()]
    if not inputs or any(len(sides_of(each)) != sides for each in inputs):
        wanted = "a pair of texts, divided by a tab" if sides == 2 else "one text"
        raise InputError(f"Each row of {path.name} needs {wanted}, as {data.name} has.")
    return inputs


def _default_name(recipe: Recipe, data: Dataset) -> str:
    parts = [recipe.name, Path(recipe.model).name, Path(data.name).stem, f"seed{recipe.seed}"]
    return safe_name("-".join(parts))
