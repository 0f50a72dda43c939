"""An export appears in its folder only when it is whole and has passed its check."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ta_defense.exporting.card import Measured, model_card
from ta_defense.exporting.checking import check_export
from ta_defense.exporting.for_onnx import write_for_onnx
from ta_defense.exporting.for_transformers import write_for_transformers
from ta_defense.inference.predictor import Predictor
from ta_defense.inference.run_folder import Run
from ta_defense.support.errors import InputError
from ta_defense.support.progress import say

WRITERS = {"transformers": write_for_transformers, "onnx": write_for_onnx}


def write_export(source: Path, run: Run, format: str, out: Path, results: Path) -> None:
    """Write the run in `source` as a folder at `out`, which is new or empty."""
    predictor = Predictor(source, device="cpu")
    if not predictor.tokenizer.is_fast:
        raise InputError(
            f"An export needs a tokenizer.json, and {type(predictor.tokenizer).__name__} "
            "has none. Use ta_defense.Predictor, or train a model with a fast tokenizer."
        )
    measured = Measured.of(source, run, results, predictor.thresholds)
    with _staged(out.resolve()) as stage:
        requirements = WRITERS[format](predictor, stage)
        for weights in stage.glob("*.safetensors"):  # They are written for their owner alone.
            shutil.copymode(stage / "config.json", weights)
        say("Checking the export against the run")
        check = check_export(predictor, format, stage)
        say(check)
        (stage / "requirements.txt").write_text("\n".join([*requirements, ""]), encoding="utf-8")
        card = model_card(predictor, run, measured, format, check)
        (stage / "README.md").write_text(card, encoding="utf-8")
    if not measured.tables:
        say(f"Note: no record in {results} is of this run, so its card has no figures of attacks.")


@contextmanager
def _staged(out: Path) -> Iterator[Path]:
    """Yield an empty folder, whose files move to `out` if the block ends without an error."""
    # An empty folder that exists may be a mounted volume, which cannot be replaced.
    nearest = next(path for path in (out, *out.parents) if path.exists())
    with TemporaryDirectory(prefix=".export-", dir=nearest) as scratch:
        stage = Path(scratch, "export")
        stage.mkdir()
        yield stage
        if nearest == out:
            for path in sorted(stage.iterdir(), key=lambda each: each.name == "config.json"):
                path.rename(out / path.name)
        else:
            out.parent.mkdir(parents=True, exist_ok=True)
            stage.rename(out)
