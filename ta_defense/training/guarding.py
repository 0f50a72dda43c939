"""This module writes the run of a model that is given guards after its training."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from ta_defense.data.examples import Dataset, Example
from ta_defense.data.seen_rows import SeenRows
from ta_defense.data.splits import Partition, partition
from ta_defense.guards.base import Guard, GuardContext, fitted_guards, rewrite_inputs
from ta_defense.guards.registry import build_guard, is_built_in
from ta_defense.guards.speller import words_in
from ta_defense.guards.spelling import Spelling
from ta_defense.guards.storage import StoredGuard, recipe_settings, resolve_guards, stored_guards
from ta_defense.inference.run_folder import (
    FORMAT_VERSION,
    RECIPE_FILE,
    RUN_FILE,
    SEEN_ROWS_FILE,
    Run,
    TrainingData,
    read_seen_rows,
)
from ta_defense.models.interface import labels_of
from ta_defense.models.loading import load_classifier
from ta_defense.schemas.recipe import FORMAT_VERSION as RECIPE_FORMAT
from ta_defense.support.digests import file_digest
from ta_defense.support.environment import versions
from ta_defense.support.formats import read_yaml
from ta_defense.support.progress import say
from ta_defense.training.combining import attach_guards
from ta_defense.training.lineage import local_model_digest
from ta_defense.training.run_files import textattack_files

_ROWS_TO_CHECK = 1000
# On English, `spelling` cannot mend a few words in a hundred, most of them names.
_MOST_UNKNOWN = 0.1


@dataclass(frozen=True, kw_only=True)
class Guarding:
    """These are the checked inputs of `guard`."""

    name: str
    """What the user calls the model."""
    source: Path
    run: Run | None
    guards: tuple[Guard, ...]
    data: Dataset | None
    reading: dict[str, Any]
    label_map: dict[str, str]


def write_guarded_run(plan: Guarding, folder: Path) -> None:
    """Fit the guards, and write the model with them into an empty folder."""
    model, tokenizer = load_classifier(plan.source, plan.name)
    for guard in plan.guards:
        guard.check_labels(labels_of(model))
    jobs, rows = _training_rows(plan)
    context = GuardContext(tokenizer)
    stored = stored_guards(model.config)
    guards = resolve_guards(stored, [_over_its_earlier_self(each, stored) for each in plan.guards])
    guards = fitted_guards(guards, [row.input for row in rows], context)
    _report_unknown_words(guards, rows, context)
    attach_guards(model, guards)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    learns = any(guard.learned for guard in plan.guards)
    if seen := _seen_rows(plan, rows if learns else []):
        seen.write(folder / SEEN_ROWS_FILE)
    run = _described(plan, jobs, list(labels_of(model)))
    for name, text in (textattack_files() | {RECIPE_FILE: _recipe(plan, run, guards)}).items():
        (folder / name).write_text(text, encoding="utf-8")
    run.files = {file.name: file_digest(file) for file in sorted(folder.iterdir())}
    (folder / RUN_FILE).write_text(run.model_dump_json(indent=1), encoding="utf-8")


def _over_its_earlier_self(guard: Guard, stored: list[StoredGuard]) -> Guard:
    """A guard that is named again keeps the settings that are not given, as its flagged class."""
    earlier = next((each.settings for each in stored if each.name == guard.name), None)
    if earlier is None or not is_built_in(guard):
        return guard
    kept = {key: value for key, value in earlier.items() if key not in guard.learned}
    return build_guard(guard.name, kept | guard.model_dump(exclude_unset=True))


def _training_rows(plan: Guarding) -> tuple[Partition | None, list[Example]]:
    """Return the rows that guards may learn from, which leave out validation and test."""
    if plan.data is None:
        return None, []
    if plan.run and plan.run.data and plan.run.was_trained_on(plan.data):
        jobs = plan.run.data.partition
    else:
        jobs = partition(plan.data)
    return jobs, jobs.rows(plan.data, "train")[1]


def _report_unknown_words(
    guards: tuple[Guard, ...], rows: list[Example], context: GuardContext
) -> None:
    """Warn where `spelling` would hide much of the data, as it does in another language."""
    texts = [text for row in rows[:: len(rows) // _ROWS_TO_CHECK + 1] for text in row.texts]
    for index, guard in enumerate(guards):
        if isinstance(guard, Spelling):
            earlier = [each for each in guards[:index] if not each.randomised]
            words = words_in(" ".join(map(str, rewrite_inputs(earlier, texts, context))))
            share = sum(guard.speller.word(word) != word for word in words) / max(len(words), 1)
            if share > _MOST_UNKNOWN:
                say(
                    f"Note: spelling changes {share:.0%} of these texts' words. It is made for "
                    "English. Check the clean accuracy with `ta-defense eval`."
                )


def _seen_rows(plan: Guarding, learned_from: list[Example]) -> SeenRows | None:
    seen = SeenRows.of(learned_from, [])
    if plan.run is None:
        return seen
    earlier = read_seen_rows(plan.source, plan.run, plan.data)
    return earlier and earlier | seen


def _described(plan: Guarding, jobs: Partition | None, labels: list[str]) -> Run:
    """Describe the new run. Its name tells it from one that was trained through its guards."""
    added = "+".join(guard.name for guard in plan.guards)
    note = f"its guards ({added}) were added after its training"
    run = plan.run or Run(
        format_version=FORMAT_VERSION,
        recipe="",
        baseline="normal",
        defenses=[],
        model=plan.source.resolve().name if Path(plan.name).exists() else plan.name,
        seed=0,
        labels=labels,
        opens_with="ta_defense.Predictor",
        data=None,
        notes=[],
        started_from=local_model_digest(plan.name),
        epochs=[],
        best_epoch=0,
        test={},
        seconds=0,
        versions={},
    )
    data = run.data
    if data is None and plan.data and jobs:
        data = TrainingData(
            name=plan.data.name,
            source=plan.data.source,
            reading={key: value for key, value in plan.reading.items() if value},
            label_map=plan.label_map,
            fingerprint=plan.data.fingerprint(),
            partition=jobs,
            rows=0,
            truncated=0,
        )
    changes = {
        "recipe": f"{added} around {run.recipe or 'the model'}",
        "opens_with": "ta_defense.Predictor",
        "data": data,
        "notes": [*run.notes, note],
        "test": {},  # Those scores were of the model without these guards.
        "versions": versions(),
    }
    return run.model_copy(update=changes)


def _recipe(plan: Guarding, run: Run, guards: tuple[Guard, ...]) -> str:
    recipe = {"format_version": RECIPE_FORMAT, "name": run.recipe, "model": plan.name}
    if plan.run and (plan.source / RECIPE_FILE).is_file():
        recipe = read_yaml(plan.source / RECIPE_FILE, "recipe") | {"name": run.recipe}
    # A guard that a defense brought is listed under that defense.
    own = {guard.name: recipe_settings(guard) for guard in guards if guard.name not in run.defenses}
    return yaml.safe_dump(recipe | {"guards": own}, sort_keys=False, allow_unicode=True)
