"""An export must give the run's answers, in a process that cannot import this package."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from ta_defense.data.examples import ModelInput
from ta_defense.exporting import ask_export
from ta_defense.exporting.probes import probes_for
from ta_defense.guards.certified import certifier_of, single_texts
from ta_defense.inference.predictor import Predictor
from ta_defense.support.errors import TaDefenseError

_TOLERANCE = 1e-3
"""Outputs may differ by this much, and by this share of their size, since runtimes round apart."""


def check_export(predictor: Predictor, format: str, folder: Path) -> str:
    """Raise an error unless the folder answers as the run does. Return a sentence on the check."""
    inputs = probes_for(predictor)
    answers = _answers_of(format, folder, inputs)
    expected, found = predictor.logits(inputs), np.array([each["logits"] for each in answers])
    differs = ~np.isclose(found, expected, rtol=_TOLERANCE, atol=_TOLERANCE).all(1)
    if certifier_of(predictor.guards):
        for row, proof in enumerate(predictor.certify(single_texts(inputs))):
            differs[row] |= not _is_same_margin(answers[row]["margin"], proof.margin)
    if differs.any():
        raise _failure(
            format,
            f"it answers {differs.sum()} of {len(inputs)} trial inputs unlike the run, such as "
            f"{inputs[differs.argmax()]!a:.80}",
        )
    return (
        f"On {len(inputs)} made-up inputs, among them disguised, misspelt and over-long ones, its "
        f"outputs are within {np.abs(found - expected).max():.0e} of the run's."
    )


def _is_same_margin(found: float | None, expected: float | None) -> bool:
    if found is None or expected is None:
        return found is expected
    return bool(np.float32(found) == np.float32(expected))


def _answers_of(format: str, folder: Path, inputs: list[ModelInput]) -> list[dict[str, Any]]:
    # Transformers would keep a copy of the folder's code in the user's cache.
    with tempfile.TemporaryDirectory() as cache:
        done = subprocess.run(
            [sys.executable, "-P", ask_export.__file__, format, folder],
            input=json.dumps(inputs),
            env=os.environ | {"HF_MODULES_CACHE": cache, "HF_HUB_OFFLINE": "1"},
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    if done.returncode:
        last_line = done.stderr.strip().rpartition("\n")[2]
        raise _failure(format, f"it does not run ({last_line or f'status {done.returncode}'})")
    return json.loads(done.stdout.splitlines()[-1])


def _failure(format: str, reason: str) -> TaDefenseError:
    mend = "Try --format transformers." if format == "onnx" else "Use ta_defense.Predictor."
    return TaDefenseError(f"The export failed its check, so nothing was written: {reason}. {mend}")
