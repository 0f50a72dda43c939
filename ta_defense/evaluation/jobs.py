"""One loaded model with its sample, checked to suit each other."""

import gc
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from ta_defense.data.examples import Example, ModelInput
from ta_defense.data.labels import match_labels, relabelled, spelling
from ta_defense.environment import versions
from ta_defense.errors import InputError
from ta_defense.evaluation.example_log import digest_of
from ta_defense.evaluation.samples import Sample, count_trained_on
from ta_defense.evaluation.targets import Target
from ta_defense.evaluation.victims import Victim, victim_from_file, victim_from_folder
from ta_defense.record import ModelInfo, SampleInfo
from ta_defense.transforms.tasks import Task, task_of

# Weights, in any format, and example logs.
_LEFT_OUT = (".safetensors", ".bin", ".pt", ".h5", ".onnx", ".jsonl")
_LARGEST_SMALL_FILE = 50_000_000


@dataclass(frozen=True)
class Job:
    victim: Victim
    model: ModelInfo
    examples: Sequence[Example]
    """Labelled with the model's own class indices."""
    sample: SampleInfo
    rows: Sequence[Example]
    """For transforms, labelled with the data's class indices."""
    classes: Sequence[int]
    """The model's index for each of those."""
    task: Task
    path: Path
    precision: str
    """As it was asked for."""
    key: str
    """A digest of the model, its tokenizer, and how and with what libraries they are run."""


def prepare_job(
    target: Target,
    sample: Sample,
    device: torch.device,
    precision: str,
    label_map: Mapping[str, str] | None,
) -> Job:
    probe, labels, run = sample.examples[0].input, sample.dataset.labels, target.run
    victim = load_victim(target, probe, device, precision)
    label_map = _label_map_for(target, labels, victim.labels, label_map)
    try:
        victim.outputs([probe])
        examples = relabelled(sample.examples, labels, victim.labels, label_map)
    except InputError as error:
        raise InputError(f"{target.name} on {sample.info.dataset}: {error}") from error

    model = describe_model(target, victim)
    if run and (seen := count_trained_on(sample, run)):
        model.notes.append(f"{seen:,} of the {len(examples):,} rows are in its training data")
    classes = match_labels(labels, victim.labels, label_map)
    paired = [victim.labels[index] for index in classes]
    if not label_map and list(map(spelling, paired)) != list(map(spelling, labels)):
        pairs = ", ".join(map("=".join, list(zip(labels, paired, strict=True))[:5]))
        model.notes.append(f"labels were paired by position ({pairs}); --label-map changes that")
    task = task_of(sample.dataset, paired)
    return Job(
        victim,
        model,
        examples,
        sample.info,
        sample.rows,
        classes,
        task,
        target.path,
        precision,
        model_key(target, model, device, precision),
    )


def load_victim(target: Target, probe: ModelInput, device: torch.device, precision: str) -> Victim:
    gc.collect()  # An earlier model and its cache refer to each other.
    if target.path.is_file():
        return victim_from_file(target.path, probe)
    return victim_from_folder(target.path, target.name, device, precision)


def files_beside_weights(folder: Path) -> list[Path]:
    """The config, the tokenizer and the like. Those are all small."""
    files = (file for file in sorted(folder.glob("[!.]*")) if file.is_file())
    return [
        f for f in files if f.suffix not in _LEFT_OUT and f.stat().st_size < _LARGEST_SMALL_FILE
    ]


def model_key(target: Target, model: ModelInfo, device: torch.device, precision: str) -> str:
    files = files_beside_weights(target.path) if target.path.is_dir() else []
    contents = [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]
    return digest_of(model.fingerprint, contents, versions(), device.type, precision)[:20]


def describe_model(target: Target, victim: Victim) -> ModelInfo:
    model = ModelInfo(name=target.name, fingerprint=victim.fingerprint())
    if run := target.run:
        model.recipe, model.base, model.seed = run.recipe, run.model, run.seed
        model.training_seconds, model.notes = run.seconds, list(run.notes)
    return model


def _label_map_for(
    target: Target,
    data_labels: Sequence[str],
    model_labels: Sequence[str],
    given: Mapping[str, str] | None,
) -> Mapping[str, str] | None:
    """One `--label-map` serves several models, and a run remembers the one it was trained with."""
    ours, theirs = set(map(spelling, data_labels)), set(map(spelling, model_labels))
    if given:
        meant_for_another = ours <= theirs and theirs.isdisjoint(map(spelling, given.values()))
        by_index = any(spelling(label).isdecimal() for label in given.values())
        return None if meant_for_another and not by_index else given
    return {label: name for label, name in target.label_map.items() if spelling(label) in ours}
