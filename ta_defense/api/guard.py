"""`guard` wraps a trained model in guards, with no training, and writes it as a run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from ta_defense.data.examples import Dataset, ReadOptions
from ta_defense.data.loading import load_dataset
from ta_defense.guards.base import Guard
from ta_defense.guards.choosing import chosen_guards, takes_flagged
from ta_defense.inference.run_folder import Run
from ta_defense.support.errors import InputError
from ta_defense.support.progress import say
from ta_defense.training.run_output import RunOutput
from ta_defense.victims.kinds import find_victims


def guard(
    model: object,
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
    """Write a model with guards around it as a new run, and return that folder.

    Args:
        model: a folder or file that `evaluate` takes, or a fitted scikit-learn pipeline.
            A run keeps the guards that it has.
        guards: names such as `"unicode,spelling"`, or a list of names and `Guard` objects.
        dataset: the texts whose words `spelling` learns. By default a run's own.
        flagged: the class that an attacker would disguise, for `unicode` and `windows`.
        settings: changes to the named guards, such as `{"windows.size": 128}`.
        label_map: for a model that is no run, its label for each of the dataset's.
    """
    chosen = chosen_guards(guards, settings or {})
    if flagged is not None and not any(map(takes_flagged, chosen)):
        say("Note: --flagged changes nothing here, since only unicode and windows use it.")
    (spec,) = find_victims([model])
    name = str(model) if isinstance(model, str | Path) else spec.name
    if spec.path and Path(out).resolve() == (
        spec.path.parent if spec.path.is_file() else spec.path
    ):
        raise InputError(f"--out is the folder of {name}, which is kept as it is. Name a new one.")
    output = RunOutput(Path(out), overwrite)
    if dataset is None and (label_map or any(reading.values())):
        raise InputError("The options for reading a dataset need one. Add --dataset.")
    data = _own_data(spec.run, chosen) if dataset is None else load_dataset(dataset, **reading)

    # PyTorch takes seconds to import, and bad input should not wait for that.
    from ta_defense.training.guarding import Guarding, write_guarded_run

    plan = Guarding(
        name=name,
        spec=spec,
        guards=chosen,
        flagged=None if flagged is None else str(flagged),
        data=data,
        is_data_named=dataset is not None,
        reading=dict(reading),
        label_map=dict(label_map or {}),
        out=Path(out),
    )
    with output.staged() as stage:
        write_guarded_run(plan, stage)
    say(f"Saved the run in {out}")
    return Path(out)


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
