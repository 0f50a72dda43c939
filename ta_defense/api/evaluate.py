"""`evaluate`: from models and attacks to result records."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from ta_defense.attacks import require_attacks, resolve_attacks
from ta_defense.attacks.options import check_task_options
from ta_defense.data.examples import ReadOptions
from ta_defense.data.loading import load_dataset
from ta_defense.errors import InputError, unknown
from ta_defense.evaluation.samples import draw_sample
from ta_defense.evaluation.targets import find_targets
from ta_defense.record import RESULTS
from ta_defense.resources import active_profile

PRECISIONS = ("auto", "fp32")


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
    targets = find_targets(models, model_from_file)
    if dataset is not None:
        runs = [target.run for target in targets if target.run]
        shared = draw_sample(load_dataset(dataset, **reading), runs, split, n, seed)
        samples = [shared] * len(targets)
    else:
        samples = [target.own_sample(split, n, seed, reading) for target in targets]

    from ta_defense.evaluation.jobs import prepare_job
    from ta_defense.evaluation.runner import Attacks, run_attacks
    from ta_defense.models.loading import pick_device

    plan = Attacks(names, profile, pick_device(device), perturb, score_shift)
    # A model that does not suit its data must not come to light after hours spent on the others.
    for target, sample in zip(targets[1:], samples[1:], strict=True):
        prepare_job(target, sample, plan.device, "fp32", label_map)
    rows = []
    for target, sample in zip(targets, samples, strict=True):
        job = prepare_job(target, sample, plan.device, precision, label_map)
        record, path = run_attacks(plan.fitted_to(sample.dataset), job, Path(out))
        rows += [record.summary(result) | {"record": str(path)} for result in record.attacks]
    return rows
