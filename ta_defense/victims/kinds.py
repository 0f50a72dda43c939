"""The registry of the kinds of victim finds each model that a user names, and loads none."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ta_defense.inference.run_folder import RUNS, read_run, runs_under
from ta_defense.support.errors import InputError
from ta_defense.support.progress import say
from ta_defense.victims.described_specs import DescribedSpec
from ta_defense.victims.descriptions import Description
from ta_defense.victims.folder_spec import FolderSpec
from ta_defense.victims.guarded_run import GuardedRunSpec
from ta_defense.victims.local.estimator_spec import EstimatorSpec
from ta_defense.victims.local.onnx_spec import OnnxSpec
from ta_defense.victims.python_specs import FileSpec, ObjectSpec
from ta_defense.victims.spec import VictimSpec

KINDS: list[type[VictimSpec]] = [
    DescribedSpec,
    ObjectSpec,
    FileSpec,
    EstimatorSpec,
    GuardedRunSpec,
    OnnxSpec,
    FolderSpec,
]
"""The first kind that knows a model takes it."""


def find_victims(models: object, files: str | Path | Sequence[str | Path] = ()) -> list[VictimSpec]:
    """Find one model or a list of them, and Python `files`. With neither, find all of ./runs."""
    models, files = _listed(models), _listed(files)
    if not models and not files:
        models = _runs_with_no_code()
    specs = [*map(_find, models), *map(FileSpec.of, files)]
    return _named_apart(
        list({(spec.path, spec.name) if spec.path else spec: spec for spec in specs}.values())
    )


def _runs_with_no_code() -> list[Path]:
    """List ./runs. A run that would run code, or send texts to a server, has to be named."""
    runs = []
    for run in runs_under(RUNS):
        if (wraps := read_run(run).wraps) and not wraps.is_inert:
            say(f"Left out {run}, which would open {wraps.file}. Name it if you trust that file.")
        else:
            runs.append(run)
    if not runs:
        raise InputError(
            f"There are no runs under ./{RUNS} to open. Name a model, or train one first: "
            "ta-defense train --recipe siwcon"
        )
    return runs


def _listed(items: object) -> list:
    if isinstance(items, Iterable) and not isinstance(items, str | Description):
        return list(items)
    return [items]


def _find(model: object) -> VictimSpec:
    if isinstance(model, VictimSpec):
        return model
    return next(spec for kind in KINDS if (spec := kind.find(model)))


def _named_apart(specs: list[VictimSpec]) -> list[VictimSpec]:
    """Tell namesakes apart by the folder that holds each, or else by their places in the list."""
    uses = Counter(spec.name for spec in specs)
    names = [
        f"{spec.path.parent.name}/{spec.name}" if spec.path and uses[spec.name] > 1 else spec.name
        for spec in specs
    ]
    return [
        replace(spec, name=f"{name}-{number}" if names.count(name) > 1 else name)
        for number, (spec, name) in enumerate(zip(specs, names, strict=True), start=1)
    ]
