"""Fitting is the long part of `train`: it builds the model, trains it and fills the run folder."""

import hashlib
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import torch

from ta_defense.data.seen_rows import SeenRows
from ta_defense.data.splits import is_published
from ta_defense.guards.certified import certifier_of
from ta_defense.inference.predictor import Predictor
from ta_defense.inference.run_folder import FORMAT_VERSION, substitute_vectors_note
from ta_defense.models.interface import count_truncated, labels_of, token_limit
from ta_defense.records.metrics import describe
from ta_defense.support.patching import collector_paused
from ta_defense.support.progress import say
from ta_defense.training.certifying import certify, network_plan, report_test, with_vectors_of_sums
from ta_defense.training.checkpoints import CheckpointFile
from ta_defense.training.combining import attach_guards
from ta_defense.training.label_fitting import scores_of
from ta_defense.training.lineage import Lineage, lineage_of
from ta_defense.training.plan import Plan, Rows
from ta_defense.training.saving import save_model, write_run_file
from ta_defense.training.self_teaching import new_texts, self_labelled
from ta_defense.training.starting_model import starting_model, trained_classifier

if TYPE_CHECKING:
    from ta_defense.training.trainer import DefenseTrainer


def fit(plan: Plan, folder: Path, device: torch.device, checkpoint: Path, resume: bool) -> None:
    """Train a model by the plan, and write its run into an empty folder."""
    checkpoints = CheckpointFile(checkpoint, _identity_of(plan))
    resumed = checkpoints.read() if resume else None
    earlier_seconds = sum(epoch["seconds"] for epoch in resumed.history) if resumed else 0
    rows = Rows.of(plan)
    lineage = lineage_of(plan.pretrained, plan.vectors, plan.recipe.model, plan.data)
    seen = _seen_rows(plan, rows, lineage)
    is_certified = bool(certifier_of(plan.guards))
    if is_certified:
        lineage = with_vectors_of_sums(lineage, plan)
    kept = trained_classifier(plan, rows.train) if is_certified and not plan.defenses else None
    model, tokenizer = kept or starting_model(network_plan(plan), rows.train)
    plan = plan.flagging(labels_of(model))
    rows = rows.with_labels(labels_of(model), plan)
    if unlabelled := new_texts(plan, rows):
        say(f"The starting classifier labels {len(unlabelled):,} more texts.")
        taught = self_labelled(unlabelled, Predictor(model, tokenizer, device=device))
        rows = replace(rows, train=rows.train + taught, self_labelled=len(taught))
        seen |= SeenRows.of(taught, [])
    truncated = count_truncated(tokenizer, [example.input for example in rows.train])
    _announce(plan, rows, lineage, device)
    if truncated:
        say(f"{truncated:,} train rows are cut to {token_limit(tokenizer)} tokens.")

    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        trainer = _trainer(network_plan(plan), Predictor(model, tokenizer), rows, device, scratch)
        trainer.keep_checkpoints(checkpoints, resumed)
        if resumed:
            say(f"Going on after epoch {len(resumed.history)}")
        del resumed  # It is four times the model's size.
        started = time.perf_counter()
        if kept:
            say("The classifier is already trained, and is kept as it is.")
            attach_guards(model.to(device), trainer.guards)
        else:
            trainer.train()
        if is_certified:
            certify(plan, rows, Predictor(model, tokenizer), folder)
        seconds = earlier_seconds + time.perf_counter() - started
    save_model(folder, plan, trainer, seen)

    test = _test_scores(plan, rows, seen, Predictor(model, tokenizer), folder)
    scored = f"test {describe(test)}" if test else "it has seen every test row in training"
    say(
        f"With the sums: {scored}" if is_certified else f"Kept epoch {trainer.best_epoch}: {scored}"
    )
    write_run_file(
        folder, plan, rows, lineage, trainer, test=test, truncated=truncated, seconds=seconds
    )


def _identity_of(plan: Plan) -> str:
    """Digest all that decides a training, so that no other can resume from its checkpoint."""
    start: Path | str | None = None
    if plan.pretrained:
        start = plan.pretrained.resolve()
    elif plan.vectors:
        start = plan.vectors.name
    inputs = [plan.recipe.to_yaml(), start, plan.data.fingerprint(), sorted(plan.label_map.items())]
    options = [plan.flagged, plan.unlabelled]
    return hashlib.sha256(repr([FORMAT_VERSION, *inputs, *options]).encode()).hexdigest()


def _seen_rows(plan: Plan, rows: Rows, lineage: Lineage) -> SeenRows:
    is_held_out = "validation" in plan.partition.held_out
    validated = [row for row in rows.validation if is_held_out or row.original]
    seen = SeenRows.of(rows.train, validated)
    if not is_published(plan.data):
        listed, seen = seen, seen.with_remembered_origins()
        if unlisted := len(seen.fitted) - len(listed.fitted):
            say(
                f"Some train rows were made by attacks. Their {unlisted:,} originals count as seen."
            )
    if lineage.seen_rows:
        seen |= lineage.seen_rows
    return seen


def _announce(plan: Plan, rows: Rows, lineage: Lineage, device: torch.device) -> None:
    recipe, data = plan.recipe, plan.data
    counts = (
        f"{len(rows.train):,} train, {len(rows.validation):,} validation, {len(rows.test):,} test"
    )
    say(f"Training {recipe.name}: {recipe.model} on {data.name} ({counts} rows), on {device}")
    if data.task == "multi-label":
        say(f"It is multi-label, with {len(data.labels):,} labels: {', '.join(data.labels)}")
    if lineage.substitute_vectors:
        say(f"Note: {substitute_vectors_note(lineage.substitute_vectors)}.")
    for note in rows.subset_notes(data):
        say(f"Note: {note}.")
    for split, count in data.dropped.items():
        if count:
            say(f"Dropped {count:,} unlabelled {split} rows.")
    if copies := len(plan.partition.left_out):
        say(f"Left out {copies:,} train rows whose texts or originals are in test or validation.")


def _test_scores(
    plan: Plan, rows: Rows, seen: SeenRows, predictor: Predictor, folder: Path
) -> dict[str, float]:
    """Score the model on the test rows, less any that an earlier run was trained on."""
    split = plan.partition.borrowed.get("test", plan.partition.train)
    unseen = seen.unseen(plan.data, split, rows.test)
    if not unseen:
        return {}
    outputs = predictor.logits([example.input for example in unseen])
    if certifier_of(plan.guards):
        report_test(predictor, unseen, outputs.argmax(1).tolist(), folder)
    return scores_of(predictor.model, outputs, [example.label for example in unseen])


def _trainer(
    plan: Plan, predictor: Predictor, rows: Rows, device: torch.device, scratch: str
) -> "DefenseTrainer":
    # These are imported late, since TextAttack takes seconds and bad input should not wait for it.
    with collector_paused():
        from textattack import TrainingArgs

        from ta_defense.training.trainer import DefenseTrainer
        from ta_defense.wrappers.classifier import ClassifierWrapper
        from ta_defense.wrappers.datasets import textattack_dataset

    recipe = plan.recipe
    return DefenseTrainer(
        ClassifierWrapper(predictor),
        "classification" if plan.data.labels else "regression",
        train_dataset=textattack_dataset(rows.train, predictor.labels),
        eval_dataset=textattack_dataset(rows.validation, predictor.labels),
        training_args=TrainingArgs(
            num_epochs=recipe.epochs,
            learning_rate=recipe.learning_rate,
            num_warmup_steps=float(recipe.warmup),
            weight_decay=recipe.weight_decay,
            per_device_train_batch_size=recipe.batch_size,
            random_seed=recipe.seed,
            output_dir=scratch,
            save_last=False,
        ),
        defenses=list(plan.defenses.values()),
        guards=plan.guards,
        device=device,
        group_by_length=recipe.group_by_length,
        schedule=recipe.schedule,
        head_learning_rate=recipe.head_learning_rate,
        mixed_precision=recipe.mixed_precision,
        resources=plan.resources,
    )
