"""`export` writes a run, with its guards and certificate, as a folder that stands alone."""

from importlib.util import find_spec
from pathlib import Path

from ta_defense.guards.registry import BUILT_IN
from ta_defense.guards.storage import guards_in_folder
from ta_defense.inference.locating import run_or_path
from ta_defense.inference.run_folder import Run, is_run, read_run
from ta_defense.schemas.plan import RESULTS
from ta_defense.support.errors import InputError, unknown
from ta_defense.support.files import require_folder
from ta_defense.support.progress import say

FORMATS = ("transformers", "onnx")


def export(
    run: str | Path, format: str, *, out: str | Path, results: str | Path | None = None
) -> Path:
    """Write a run as a folder that needs neither this package nor TextAttack, and return it.

    Args:
        run: a run folder, or the name of one under `./runs`.
        format: `transformers` or `onnx`.
        out: a new or empty folder.
        results: a folder of records, by default `./results`. The card shows those of this run.
    """
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    source, out = run_or_path(run), Path(out)
    if not is_run(source):
        raise InputError(f"{run} is not a run folder. Make one with `ta-defense train` or `guard`.")
    facts = read_run(source)
    _refuse_what_cannot_be_carried(source, facts)
    if format == "onnx" and not (find_spec("onnx") and find_spec("onnxruntime")):
        raise InputError("--format onnx needs ONNX Runtime: pip install onnx onnxruntime")
    require_folder(out)
    if any(each.name != "lost+found" for each in out.glob("[!.]*")):
        raise InputError(f"{out} is not empty, and is never replaced. Name a new folder in --out.")
    if results is not None and not Path(results).exists():
        raise InputError(f"There is no {results}. Give --results the folder that `eval` wrote to.")

    # PyTorch takes seconds to import, and bad input should not wait for that.
    from ta_defense.exporting.folder import write_export

    write_export(source, facts, format, out, Path(results or RESULTS))
    say(f"Saved the export in {out}. Its README.md says how to call it.")
    return out


def _refuse_what_cannot_be_carried(source: Path, run: Run) -> None:
    if run.wraps is not None:
        raise InputError(
            f"No format can carry {run.model}, the model inside this run: only a PyTorch network "
            "can be exported. Serve this run with ta_defense.Predictor."
        )
    for name in (guard.name for guard in guards_in_folder(source)):
        if name not in BUILT_IN:
            reason = "its code is not part of ta-defense"
        elif BUILT_IN[name].randomised:
            reason = "it answers at random, so an export could not be checked against the run"
        else:
            continue
        raise InputError(
            f"No format can carry the guard {name}: {reason}. "
            "Serve this run with ta_defense.Predictor, or export a run without that guard."
        )
