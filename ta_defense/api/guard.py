"""`guard` wraps a trained model in guards, with no training, and writes it as a run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from ta_defense.data.examples import Dataset, ReadOptions
from ta_defense.data.loading import load_dataset
from ta_defense.guards.base import Guard
from ta_defense.guards.choosing import chosen_guards
from ta_defense.guards.readings import ReadingGuard
from ta_defense.inference.locating import locate_model
from ta_defense.inference.run_folder import Run, is_run, read_run
from ta_defense.support.errors import InputError
from ta_defense.support.progress import say
from ta_defense.training.run_output import RunOutput


def guard(
    model: str | Path,
    guards: str | Sequence[str | Guard],
    *,
    out: str | Path,
    dataset: str | Path | None = None,
    flagged: str | None = None,
    settings: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    label_map: Mapping[str, str] | None = None,
    **reading: Unpack[ReadOptions],
) -> Path:
    """Write a copy of a model with guards around it, and return the new run folder.

    Args:
        model: a run folder, or a Hugging Face classifier. A run keeps the guards that it has.
        guards: names such as `"unicode,spelling"`, or a list of names and `Guard` objects.
        dataset: the texts whose words `spelling` learns. By default a run's own.
        flagged: the model's class that an attacker would disguise, for `unicode` and `windows`.
        settings: changes to the named guards, such as `{"windows.size": 128}`.
        label_map: for a model that is no run, its label for each of the dataset's.
    """
    chosen = chosen_guards(guards, settings or {})
    if flagged is not None:
        chosen = _flagging(chosen, str(flagged))
    source = locate_model(model)
    if Path(out).resolve() == source.resolve():
        raise InputError(f"--out is the folder of {model}, which is kept as it is. Name a new one.")
    output = RunOutput(Path(out), overwrite)
    run = read_run(source) if is_run(source) else None
    if dataset is None and (label_map or any(reading.values())):
        raise InputError("The options for reading a dataset need one. Add --dataset.")
    data = _own_data(run, chosen) if dataset is None else load_dataset(dataset, **reading)

    # PyTorch takes seconds to import, and bad input should not wait for that.
    from ta_defense.training.guarding import Guarding, write_guarded_run

    plan = Guarding(
        name=str(model),
        source=source,
        run=run,
        guards=chosen,
        data=data,
        reading=dict(reading),
        label_map=dict(label_map or {}),
    )
    with output.staged() as stage:
        write_guarded_run(plan, stage)
    say(f"Saved the run in {out}")
    return Path(out)


def _flagging(guards: Sequence[Guard], label: str) -> tuple[Guard, ...]:
    if not any(isinstance(each, ReadingGuard) for each in guards):
        say("Note: --flagged changes nothing here, since only unicode and windows use it.")
    told = {"flagged": label}
    return tuple(g.model_copy(update=told) if isinstance(g, ReadingGuard) else g for g in guards)


def _own_data(run: Run | None, guards: Sequence[Guard]) -> Dataset | None:
    """Read a run's data if a guard learns from texts."""
    if not (learners := [each.name for each in guards if each.learned]):
        return None
    if run is None or run.data is None:
        say(f"Note: {learners[0]} knows none of your own words. Add --dataset to teach it them.")
        return None
    try:
        return run.load_dataset()
    except InputError as error:
        raise InputError(
            f"The guard {learners[0]} learns from the run's data, but {run.data.source} has gone "
            "or changed. Give it texts with --dataset."
        ) from error
