"""This module runs a folder that was exported for ONNX Runtime."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ta_defense.data.examples import ModelInput
from ta_defense.standalone.classifier import TextClassifier

PLAIN_FILE, GUARDED_FILE = "model.onnx", "network_without_guards.onnx"
GUARDED_INPUT = "input_ids_from_classifier_py"
"""A guarded model's network takes its tokens under this name, so that code which would leave the
guards out fails."""


def quiet_onnxruntime() -> Any:
    """Import ONNX Runtime, with its telemetry off."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # It is read on import.
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


class Classifier:
    """This classifies texts, or tuples of two texts, with the guards that the folder holds.

    Args:
        folder: the exported folder.
        options: keywords for `onnxruntime.InferenceSession`, such as `providers`.
    """

    def __init__(self, folder: str | Path, **options: Any) -> None:
        folder = Path(folder)
        self._config = json.loads((folder / "config.json").read_bytes())
        rules = (folder / "tokenizer.json").read_text(encoding="utf-8")
        self._texts = TextClassifier(self._config, rules)
        self.labels = self._texts.labels
        self._session = quiet_onnxruntime().InferenceSession(
            folder / (GUARDED_FILE if self._texts.guards else PLAIN_FILE),
            **{"providers": ["CPUExecutionProvider"]} | options,
        )

    def logits(self, inputs: Sequence[ModelInput]) -> np.ndarray:
        """Return the model's outputs (inputs, labels)."""
        return self._texts.logits(inputs, self._network)

    def predict(self, inputs: Sequence[ModelInput]) -> list[dict[str, Any]]:
        """Return each input's `label` and `probabilities`, or its `score`, and any certificate."""
        return self._texts.answers(inputs, self.logits(inputs))

    def _network(self, batch: dict[str, np.ndarray]) -> np.ndarray:
        batch = batch | {GUARDED_INPUT: batch["input_ids"]}
        fed = {each.name: batch[each.name] for each in self._session.get_inputs()}
        return self._session.run(["logits"], fed)[0]
