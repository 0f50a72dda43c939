"""`evaluate`: from models and attacks to result records."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

from ta_defense.attacks import require_attacks, resolve_attacks
from ta_defense.attacks.options import check_task_options, default_score_shift
from ta_defense.data.examples import ReadOptions
from ta_defense.data.labels import relabelled
from ta_defense.data.loading import load_dataset
from ta_defense.errors import InputError, unknown
from ta_defense.evaluation.samples import Sample, draw_sample
from ta_defense.inference.locating import locate_model
from ta_defense.inference.run_folder import RUNS, Run, is_run, read_run, runs_under
from ta_defense.record import RESULTS, ModelInfo
from ta_defense.resources import active_profile

PRECISIONS = ("auto", "fp32")


@dataclass(frozen=True)
class _Target:
    """A model that has been found, but not yet loaded."""

    name: str
    path: Path
    """A model's folder, or the Python file of a user's wrapper."""
    run: Run | None

    def info(self, fingerprint: str) -> ModelInfo:
        if self.run is None:
            return ModelInfo(name=self.name, fingerprint=fingerprint)
        return ModelInfo(
            name=self.name,
            fingerprint=fingerprint,
            recipe=self.run.recipe,
            base=self.run.model,
            seed=self.run.seed,
            training_seconds=self.run.seconds,
            notes=self.run.notes,
        )


def evaluate(
    models: str | Path | Sequence[str | Path] = (),
    attacks: str | Sequence[str] = "all",
    *,
    model_from_file: str | Path | Sequence[str | Path] = (),
    dataset: str | Path | None = None,
    split: str | None = None,
    n: int = 600,
    seed: int = 0,
    out: str | Path = RESULTS,
    audit: bool = True,
    precision: str = "auto",
    perturb: str = "second",
    score_shift: float | None = None,
    label_map: Mapping[str, str] | None = None,
    device: str | None = None,
    resources: str | None = None,
    **reading: Unpack[ReadOptions],
) -> list[dict[str, Any]]:
    """Attack models on a seeded sample, and return what `eval --json` prints.

    Args:
        models: run folders or Hugging Face classifiers. By default every run under `./runs`.
        attacks: names, or `all`.
        model_from_file: Python files that set `model` to a TextAttack `ModelWrapper`.
        dataset: anything that `load_dataset` takes, with its keywords. By default a run's own.
        split: by default the rows that do the job of test.
        n: the size of the sample, which `seed` picks.
        out: the folder for each model's result record and example log.
        audit: has no effect, as there is no audit yet: `audited_accuracy` is always None.
        precision: `auto` searches in bfloat16 where that is fast. Verdicts are always float32.
        perturb: the text of a pair that attacks may change: `first`, `second` or `both`.
        score_shift: how far an attack must move a regression model's score.
        label_map: the model's label for each of the data's, where their names differ.
    """
    names = resolve_attacks(attacks)
    check_task_options(perturb, score_shift)
    if precision not in PRECISIONS:
        raise unknown("precision", precision, PRECISIONS)
    if n < 1:
        raise InputError("The sample size, -n, must be at least 1.")
    profile = active_profile(resources)
    require_attacks(names, profile)
    targets = _find_targets(_listed(models), _listed(model_from_file))
    runs = [target.run for target in targets if target.run]
    if dataset is not None:
        samples = [draw_sample(load_dataset(dataset, **reading), runs, split, n, seed)] * len(
            targets
        )
    else:
        samples = [_own_sample(target, split, n, seed, reading) for target in targets]

    from ta_defense.evaluation.runner import Attacks, run_attacks
    from ta_defense.evaluation.victims import victim_from_file, victim_from_folder
    from ta_defense.models.loading import pick_device

    where = pick_device(device)

    def prepare(target: _Target, sample: Sample, precision: str) -> tuple[Any, ...]:
        first = sample.examples[0]
        if target.path.is_file():
            victim = victim_from_file(target.path, first.input)
        else:
            victim = victim_from_folder(target.path, target.name, where, precision)
        mapping = label_map or (target.run.data.label_map if target.run and not dataset else None)
        try:
            victim.outputs([first.input])
            examples = relabelled(sample.examples, sample.dataset.labels, victim.labels, mapping)
        except InputError as error:
            raise InputError(f"{target.name} on {sample.info.dataset}: {error}") from error
        plan = Attacks(names, profile, where, perturb if len(first.texts) == 2 else None)
        if not victim.labels:
            scores = [row.label for rows in sample.dataset.splits.values() for row in rows]
            plan = replace(plan, score_shift=score_shift or default_score_shift(scores))
        return plan, victim, examples

    # A model that does not suit its data must not come to light after hours spent on the others.
    for target, sample in list(zip(targets, samples, strict=True))[1:]:
        prepare(target, sample, "fp32")
    rows = []
    for target, sample in zip(targets, samples, strict=True):
        plan, victim, examples = prepare(target, sample, precision)
        Path(out).mkdir(parents=True, exist_ok=True)
        info = target.info(victim.fingerprint())
        record, path = run_attacks(plan, victim, info, examples, sample.info, Path(out))
        rows += [record.summary(result) | {"record": str(path)} for result in record.attacks]
    return rows


def _listed(items: str | Path | Sequence[str | Path]) -> list[str | Path]:
    return [items] if isinstance(items, str | Path) else list(items)


def _find_targets(models: list[str | Path], files: list[str | Path]) -> list[_Target]:
    if not models and not files:
        models = [*runs_under(RUNS)]
        if not models:
            raise InputError(
                f"There are no runs under ./{RUNS}. Name a model, or train one first: "
                "ta-defense train --recipe siwcon"
            )
    targets = {}
    for model in models:
        folder = locate_model(model)
        run = read_run(folder) if is_run(folder) else None
        # Records get published, so they name a folder without its path.
        name = folder.resolve().name if run or Path(model).exists() else str(model)
        targets[folder.resolve()] = _Target(name, folder, run)
    for file in (Path(file).resolve() for file in files):
        if not file.is_file():
            raise InputError(f"There is no file {file}. Check --model-from-file.")
        run = read_run(file.parent) if file.name == "model.py" and is_run(file.parent) else None
        targets[file] = _Target(f"{file.parent.name}/{file.name}" if run else file.name, file, run)
    uses = Counter(target.name for target in targets.values())
    return [
        replace(target, name=f"{path.parent.name}/{target.name}")
        if uses[target.name] > 1
        else target
        for path, target in targets.items()
    ]


def _own_sample(
    target: _Target, split: str | None, size: int, seed: int, reading: ReadOptions
) -> Sample:
    if target.run is None:
        raise InputError(f"{target.name} is not a run, so say what to attack it on: --dataset mr")
    if any(reading.values()):
        raise InputError("A run reads its own data as it did in training. Add --dataset.")
    return draw_sample(target.run.load_dataset(), [target.run], split, size, seed)
