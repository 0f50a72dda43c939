"""The long part of `train`: build the model, fit it, and fill the run folder."""

import hashlib
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ta_defense.api.run_files import write_textattack_files
from ta_defense.data.examples import Dataset, Example
from ta_defense.data.label_matching import relabelled
from ta_defense.data.label_order import check_label_order
from ta_defense.data.splits import Partition, shuffled, stratified
from ta_defense.defenses.base import Defense
from ta_defense.environment import versions
from ta_defense.inference.predictor import Predictor
from ta_defense.inference.run_folder import (
    RECIPE_FILE,
    RUN_FILE,
    Run,
    TrainingData,
    is_run,
    read_run,
)
from ta_defense.models.building import from_checkpoint, new_pair_model, new_word_model
from ta_defense.models.interface import count_truncated, labels_of, token_limit
from ta_defense.models.masking import MASKING, masking_of
from ta_defense.models.pair_model import PairModel
from ta_defense.models.word_models import WordModel
from ta_defense.progress import say
from ta_defense.recipe import Recipe
from ta_defense.record import SUBSTITUTE_VECTORS, TRAINED_ON_PART
from ta_defense.resources import WordVectors
from ta_defense.training.checkpoints import CheckpointFile
from ta_defense.training.metrics import describe, score_outputs

_ROWS_TO_CHECK_THE_ORDER = 200


@dataclass(frozen=True)
class Plan:
    """A training run whose inputs have all been checked."""

    recipe: Recipe
    defenses: dict[str, Defense]
    start: WordVectors | Path
    """A word-level model's vectors, or the folder of a pretrained model."""
    data: Dataset
    partition: Partition
    reading: dict[str, Any]
    label_map: dict[str, str]
    resources: str


def fit(plan: Plan, folder: Path, device: torch.device, checkpoint: Path, resume: bool) -> None:
    recipe, data = plan.recipe, plan.data
    start = plan.start.resolve() if isinstance(plan.start, Path) else plan.start.name
    described = repr([recipe.to_yaml(), start, data.fingerprint(), sorted(plan.label_map.items())])
    checkpoints = CheckpointFile(checkpoint, hashlib.sha256(described.encode()).hexdigest())
    resumed = checkpoints.read() if resume else None
    earlier_seconds = sum(epoch["seconds"] for epoch in resumed.history) if resumed else 0
    rows = {job: plan.partition.rows(data, job)[1] for job in ("train", "validation", "test")}
    available = len(rows["train"])
    if recipe.train_rows and recipe.train_rows < available:
        rows["train"] = stratified(rows["train"], recipe.train_rows, seed=0)
    model, tokenizer = _starting_model(plan, rows["train"])
    labels = labels_of(model)
    rows = {job: relabelled(rows[job], data.labels, labels, plan.label_map) for job in rows}
    truncated = count_truncated(tokenizer, [example.input for example in rows["train"]])
    notes = _notes(plan, len(rows["train"]), available)

    counts = ", ".join(f"{len(examples):,} {job}" for job, examples in rows.items())
    say(f"Training {recipe.name}: {recipe.model} on {data.name} ({counts} rows), on {device}")
    for note in notes:
        say(f"Note: {note}.")
    for split, count in data.dropped.items():
        if count:
            say(f"Dropped {count:,} unlabelled {split} rows.")
    if truncated:
        say(f"{truncated:,} train rows are cut to {token_limit(tokenizer)} tokens.")

    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        trainer = _trainer(plan, Predictor(model, tokenizer), rows, device, scratch)
        trainer._resources = plan.resources
        trainer._keep_checkpoints(checkpoints, resumed)
        if resumed:
            say(f"Going on after epoch {len(resumed.history)}")
        del resumed  # It is four times the model's size.
        started = time.perf_counter()
        trainer.train()
        seconds = earlier_seconds + time.perf_counter() - started
    if trainer._found_nothing:
        notes.append("its adversarial training found no example to train on")
    outputs = Predictor(model, tokenizer).logits([example.input for example in rows["test"]])
    test = score_outputs(outputs, [example.label for example in rows["test"]])
    say(f"Kept epoch {trainer.best_epoch}: test {describe(test)}")

    settings = [defense.model_dump(mode="json") for defense in trainer.defenses]
    resolved = recipe.model_copy(
        update={"defenses": dict(zip(plan.defenses, settings, strict=True))}
    )
    run = Run(
        format_version=1,
        recipe=recipe.name,
        defenses=list(plan.defenses),
        model=Path(recipe.model).resolve().name if Path(recipe.model).exists() else recipe.model,
        seed=recipe.seed,
        labels=list(labels),
        opens_with="transformers" if _is_ordinary(model) else "ta_defense.Predictor",
        data=TrainingData(
            name=data.name,
            source=data.source,
            reading={key: value for key, value in plan.reading.items() if value},
            label_map=plan.label_map,
            fingerprint=data.fingerprint(),
            partition=plan.partition,
            rows=len(rows["train"]),
            truncated=truncated,
        ),
        notes=notes,
        epochs=trainer.history,
        best_epoch=trainer.best_epoch,
        test=test,
        seconds=seconds,
        versions=versions(),
    )
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    write_textattack_files(folder)
    (folder / RECIPE_FILE).write_text(resolved.to_yaml(), encoding="utf-8")
    (folder / RUN_FILE).write_text(run.model_dump_json(indent=1), encoding="utf-8")


def _is_ordinary(model: PreTrainedModel) -> bool:
    return not isinstance(model, WordModel | PairModel) and not masking_of(model)


def _starting_model(
    plan: Plan, examples: list[Example]
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    recipe, labels = plan.recipe, plan.data.labels
    torch.manual_seed(recipe.seed)
    scores = [example.label for example in examples]
    score_range = None if labels else [min(scores), max(scores)]
    if isinstance(plan.start, Path) and recipe.pair_model:
        model, tokenizer = new_pair_model(plan.start, recipe.pair_model, labels, score_range)
    elif isinstance(plan.start, Path):
        paired = bool(plan.label_map)
        model, tokenizer, kept = from_checkpoint(plan.start, labels, score_range, paired)
        if kept and labels and not paired:
            rows = stratified(examples, _ROWS_TO_CHECK_THE_ORDER, seed=0)
            outputs = Predictor(model, tokenizer)._logits
            check_label_order(shuffled(rows, 0), labels, labels_of(model), outputs)
    else:
        model, tokenizer = new_word_model(
            recipe.model, recipe.word_model, labels, examples, plan.start
        )
        tokenizer.model_max_length = recipe.max_length
    tokenizer.model_max_length = min(recipe.max_length, token_limit(tokenizer))
    if masking_of(model):  # That of a RanMASK run that this one starts from.
        delattr(model.config, MASKING)
    model.config.texts_per_input = len(plan.data.text_columns)
    if score_range:
        model.config.score_range = score_range
    return model, tokenizer


def _notes(plan: Plan, used: int, available: int) -> list[str]:
    notes = []
    if isinstance(plan.start, Path):
        notes += read_run(plan.start).notes if is_run(plan.start) else []
    elif plan.start.substitute:
        notes.append(f"{SUBSTITUTE_VECTORS} ({plan.start.name}) are a substitute for GloVe")
    if subset := plan.data.subsets.get("train"):
        notes.append(f"{TRAINED_ON_PART} a subset of {plan.data.name} ({subset})")
    if used < available:
        notes.append(f"{TRAINED_ON_PART} {used:,} of {available:,} rows")
    return notes


def _trainer(
    plan: Plan,
    predictor: Predictor,
    rows: dict[str, list[Example]],
    device: torch.device,
    scratch: str,
) -> Any:
    # Only now, since TextAttack takes seconds to import and bad input should not wait for it.
    from textattack import TrainingArgs

    from ta_defense.api.trainer import DefenseTrainer
    from ta_defense.wrappers.classifier import ClassifierWrapper
    from ta_defense.wrappers.datasets import textattack_dataset

    recipe = plan.recipe
    return DefenseTrainer(
        ClassifierWrapper(predictor),
        plan.data.task,
        train_dataset=textattack_dataset(rows["train"], predictor.labels),
        eval_dataset=textattack_dataset(rows["validation"], predictor.labels),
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
        device=device,
        group_by_length=recipe.group_by_length,
        schedule=recipe.schedule,
        head_learning_rate=recipe.head_learning_rate,
        mixed_precision=recipe.mixed_precision,
    )
