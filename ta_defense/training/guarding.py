"""This module writes the run of a model that is given guards after its training."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
import yaml

from ta_defense.data.examples import Dataset, Example, ModelInput, sides_of
from ta_defense.data.label_matching import match_labels
from ta_defense.data.label_order import check_label_order
from ta_defense.data.labels import spelling
from ta_defense.data.seen_rows import SeenRows
from ta_defense.data.splits import Partition, partition, shuffled
from ta_defense.guards.base import Classify, Guard, GuardContext, rewrite_without_draws
from ta_defense.guards.registry import register_guard
from ta_defense.guards.spelling import Spelling
from ta_defense.guards.storage import CONFIG_KEY, StoredGuard, recipe_settings
from ta_defense.inference.predictor import Predictor
from ta_defense.inference.run_folder import (
    FORMAT_VERSION,
    RECIPE_FILE,
    Run,
    Wrapped,
    read_seen_rows,
)
from ta_defense.models.interface import labels_of
from ta_defense.models.loading import load_classifier
from ta_defense.schemas.recipe import FORMAT_VERSION as RECIPE_FORMAT
from ta_defense.support.errors import InputError
from ta_defense.support.formats import read_yaml
from ta_defense.support.progress import say
from ta_defense.training.combining import attach_guards
from ta_defense.training.lineage import local_model_digest
from ta_defense.training.run_files import training_data, write_companions, write_run
from ta_defense.victims.base import Victim
from ta_defense.victims.fitting_guards import guards_for
from ta_defense.victims.folder_spec import FolderSpec
from ta_defense.victims.guarded import GuardedSpec
from ta_defense.victims.outputs import Outputs
from ta_defense.victims.python_specs import FileSpec
from ta_defense.victims.seals import seals_for
from ta_defense.victims.spec import Loading, VictimSpec, stock_probes
from ta_defense.victims.supplied import reporting_faults

_PROBES = 32
_ROWS_TO_CHECK = 1000
# On English, `spelling` cannot mend a few words in a hundred, most of them names.
_MOST_UNKNOWN = 0.1


@dataclass(frozen=True, kw_only=True)
class Guarding:
    """These are the checked inputs of `guard`."""

    name: str
    """What the user calls the model."""
    spec: VictimSpec
    guards: tuple[Guard, ...]
    flagged: str | None
    data: Dataset | None
    is_data_named: bool
    """Whether the user named the data, which is otherwise the run's own."""
    reading: dict[str, Any]
    label_map: dict[str, str]
    out: Path

    @property
    def run(self) -> Run | None:
        return self.spec.run


@dataclass(frozen=True)
class _Written:
    """This is what has been put in the folder."""

    guards: tuple[Guard, ...]
    labels: Sequence[str]
    wraps: Wrapped | None = None


def write_guarded_run(plan: Guarding, folder: Path) -> None:
    """Fit the guards, and write the model with them into an empty folder."""
    jobs, rows = _training_rows(plan)
    write = _write_network if isinstance(plan.spec, FolderSpec) else _write_around
    written = write(plan, rows, folder)
    run = _described(plan, jobs, written)
    learns = any(guard.learned for guard in plan.guards)
    seen = _seen_rows(plan, rows if learns else [])
    write_companions(folder, _recipe(plan, run, written.guards), seen)
    write_run(folder, run)


def _write_network(plan: Guarding, rows: list[Example], folder: Path) -> _Written:
    assert plan.spec.path
    model, tokenizer = load_classifier(plan.spec.path, plan.name)

    def logits(texts: Sequence[ModelInput]) -> Any:
        return Predictor(model, tokenizer, guards=plan.guards).network_logits(texts)

    guards = _fitted(plan, rows, labels_of(model), tokenizer, logits)
    attach_guards(model, guards)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return _Written(guards, labels_of(model))


def _write_around(plan: Guarding, rows: list[Example], folder: Path) -> _Written:
    """Write the guards, beside a copy of the model or with the way to it."""
    loading = _loading(plan, rows)
    victim = replace(plan.spec, loading=loading).create(torch.device("cpu"))
    if not (victim.labels or plan.data or plan.run):
        raise InputError(
            f"{plan.name} gives one number for a text, which may be a class's or a score. "
            'Add --dataset, which tells, or list its classes, as in labels = ["ham", "spam"].'
        )
    _check_listed_order(plan, rows, victim)
    guards = _fitted(plan, rows, victim.labels, victim.tokenizer, victim.rows)
    bare = plan.spec
    while isinstance(bare, GuardedSpec):
        bare = bare.inner
    copy = bare.copied_into(folder)
    place = copy or bare.path
    assert place
    wraps = Wrapped(
        file=copy.name if copy else _way_to(place, plan.out),
        was_at=None if copy else str(place),
        member=bare.member if isinstance(bare, FileSpec) else None,
        texts_per_input=len(sides_of(loading.probes[0])),
        outputs=Outputs(victim.traits.outputs or Outputs.LOGITS).value,
        multi_label=victim.traits.multi_label,
    )
    if not wraps.is_inert:
        wraps.seals = seals_for(place, plan.out.resolve() / copy.name if copy else place)
    for guard in guards:
        register_guard(type(guard))
    file = folder / "config.json"  # An ONNX model has brought its own.
    config = json.loads(file.read_bytes()) if file.exists() else {}
    config[CONFIG_KEY] = [StoredGuard.of(guard).model_dump() for guard in guards]
    file.write_text(json.dumps(config, indent=1), encoding="utf-8")
    if not copy:
        say(f"The run points to {place}, so keep that file and whatever it needs.")
    return _Written(guards, victim.labels, wraps)


def _check_listed_order(plan: Guarding, rows: list[Example], victim: Victim) -> None:
    """Refuse, as `eval` does, `labels` that are listed in another order than the scores."""
    data, has_label_map = plan.data, plan.label_map or plan.spec.label_map
    if not data or has_label_map or not victim.labels_by_place or victim.traits.multi_label:
        return
    # Data of other classes may be given only for its words.
    has_same_classes = set(map(spelling, data.labels)) == set(map(spelling, victim.labels))
    if data.task == "classification" and has_same_classes:
        sample = shuffled(rows, 0)[:_ROWS_TO_CHECK]
        with reporting_faults(plan.name):
            check_label_order(sample, data.labels, victim.labels, victim.rows, doubts_names=True)


def _loading(plan: Guarding, rows: list[Example]) -> Loading:
    """Try the model on the data, if there is any, as `eval` would."""
    if plan.data is None:
        probes = stock_probes(plan.spec.texts_per_input)
        return Loading(probes, has_classes=plan.flagged is not None)
    probes, labels = tuple(row.input for row in shuffled(rows, 0)[:_PROBES]), plan.data.labels
    return Loading(probes, has_classes=0 < len(labels) <= 2, labels=tuple(labels))


def _way_to(file: Path, out: Path) -> str:
    try:
        return Path(os.path.relpath(file, out.resolve())).as_posix()
    except ValueError:  # On Windows, it is on another drive.
        return str(file)


def _fitted(
    plan: Guarding, rows: list[Example], labels: Sequence[str], tokenizer: Any, scores: Classify
) -> tuple[Guard, ...]:
    """Return all the new run's guards, once they are known to suit the model."""
    guards = guards_for(
        plan.spec,
        plan.guards,
        flagged=_flagged_class(plan, rows, labels, scores),
        texts=[row.input for row in rows],
        tokenizer=tokenizer,
    )
    for guard in guards:
        guard.check_labels(labels)
    _report_unknown_words(guards, rows, GuardContext(tokenizer))
    return guards


def _flagged_class(
    plan: Guarding, rows: list[Example], labels: Sequence[str], scores: Classify
) -> str | None:
    """Give the model's name for the flagged class, which the user may know by the data's."""
    if plan.flagged is None or plan.data is None or not labels:
        return plan.flagged
    wanted, in_data = spelling(plan.flagged), list(map(spelling, plan.data.labels))
    label_map = plan.label_map or plan.spec.label_map
    # The data's class 1 may be the model's class 0. As in `eval`, the data's is then meant.
    may_differ = plan.is_data_named and len(labels) == len(in_data)
    may_differ &= bool(plan.label_map) or all(map(str.isdecimal, in_data))
    if wanted not in in_data or (wanted in map(spelling, labels) and not may_differ):
        return plan.flagged
    if not label_map:
        check_label_order(shuffled(rows, 0)[:_ROWS_TO_CHECK], plan.data.labels, labels, scores)
    return labels[match_labels(plan.data.labels, labels, label_map)[in_data.index(wanted)]]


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
            rewritten = map(str, rewrite_without_draws(guards[:index], texts, context))
            if (share := guard.speller.share_changed(rewritten)) > _MOST_UNKNOWN:
                say(
                    f"Note: spelling changes {share:.0%} of these texts' words. It is made for "
                    "English. Check the clean accuracy with `ta-defense eval`."
                )


def _seen_rows(plan: Guarding, learned_from: list[Example]) -> SeenRows | None:
    seen = SeenRows.of(learned_from, [])
    if plan.run is None:
        return seen
    earlier = read_seen_rows(plan.spec.run_folder, plan.run, plan.data)
    return earlier and earlier | seen


def _described(plan: Guarding, jobs: Partition | None, written: _Written) -> Run:
    run = plan.run or Run(
        format_version=FORMAT_VERSION,
        recipe="",
        baseline="normal",
        defenses=[],
        model=plan.spec.name,
        seed=0,
        labels=[],
        opens_with="ta_defense.Predictor",
        data=None,
        notes=[],
        started_from=local_model_digest(plan.name),
        epochs=[],
        best_epoch=0,
        test={},
        seconds=0,
    )
    data = run.data
    if data is None and plan.data and jobs:
        data = training_data(plan.data, plan.reading, plan.label_map, jobs)
    changes = {"data": data, "labels": list(written.labels), "wraps": written.wraps}
    return run.around([guard.name for guard in plan.guards]).model_copy(update=changes)


def _recipe(plan: Guarding, run: Run, guards: tuple[Guard, ...]) -> str:
    recipe = {"format_version": RECIPE_FORMAT, "name": run.recipe, "model": plan.name}
    if plan.run and (earlier := plan.spec.run_folder / RECIPE_FILE).is_file():
        recipe = read_yaml(earlier, "recipe") | {"name": run.recipe}
    # A guard that a defense brought is listed under that defense.
    own = {guard.name: recipe_settings(guard) for guard in guards if guard.name not in run.defenses}
    return yaml.safe_dump(recipe | {"guards": own}, sort_keys=False, allow_unicode=True)
