"""This module finds the folder of a model from the name that a user gives it."""

import difflib
from collections.abc import Sequence
from pathlib import Path

from ta_defense.inference.run_folder import RUNS, is_run, read_run, runs_under
from ta_defense.resources.hub import ModelNotFoundError, model_folder
from ta_defense.resources.model_files import ADAPTER_CONFIG, adapter_error, is_intact, weight_files
from ta_defense.resources.onnx_files import graphs_in
from ta_defense.support.errors import InputError, suggest

_OTHER_COMMANDS = "scan, eval, attack, predict and guard"


def locate_model(name: str | Path, built_in: Sequence[str] = ()) -> Path:
    """Find the folder of a run or a Hugging Face model. `built_in` names join the suggestions."""
    path = run_or_path(name)
    # A damaged run, or one from a later release, is refused here.
    if is_run(path) and read_run(path).wraps is None:
        return path
    if path.is_file():
        raise InputError(
            f"{name} is a file, and a PyTorch model is a folder. {_OTHER_COMMANDS} also take a "
            "file whose name ends in .py, .joblib, .pkl, .skops, .onnx or .yaml."
        )
    if is_run(path) or (path.is_dir() and graphs_in(path)):
        raise InputError(
            f"{name} has no PyTorch weights, which this needs. {_OTHER_COMMANDS} take it as it is."
        )
    if path.is_dir():
        if (path / ADAPTER_CONFIG).exists():
            raise adapter_error(name)
        if not (path / "config.json").is_file():
            reason = "That folder has no config.json. If the model is a file in it, name that."
            raise _unknown_model(name, reason, _choices(path, built_in))
        if faulty := [file for file in weight_files(path) if not is_intact(path / file)]:
            raise InputError(
                f"Cannot open the model in {name}: {faulty[0]} is missing or is not whole. "
                "Copy or download it again. In a Git clone, run `git lfs pull`."
            )
        return path
    choices = _choices(RUNS, built_in)
    near_miss = difflib.get_close_matches(str(name).lower(), built_in)
    if near_miss or path.is_absolute() or (len(path.parts) > 1 and path.parts[0] == RUNS.name):
        raise _unknown_model(name, "There is no such folder.", choices)
    try:
        return model_folder(str(name))
    except ModelNotFoundError as error:
        raise _unknown_model(name, str(error), choices) from error


def run_or_path(name: str | Path) -> Path:
    """Return the path that a name means. A run under ./runs goes by its bare name too."""
    path = Path(name)
    return RUNS / path if not path.exists() and is_run(RUNS / path) else path


def _choices(folder: Path, built_in: Sequence[str]) -> list[str]:
    return [*built_in, *map(str, runs_under(folder))]


def _unknown_model(name: str | Path, reason: str, choices: list[str]) -> InputError:
    nearest = f"{suggest(str(name), choices)} " if choices else ""
    return InputError(
        f"Unknown model {str(name)!r}. {reason} {nearest}"
        "A Hugging Face name or folder works too, such as distilbert/distilbert-base-uncased."
    )
