"""This script asks an exported folder about some inputs, as someone without ta-defense would.

It is run as `python -P ask_export.py FORMAT FOLDER < INPUTS.json`. Its last line of output is JSON.
"""

import importlib
import json
import sys
from pathlib import Path
from typing import Any


class _Forbidden:
    """This makes every import of some packages fail."""

    def __init__(self, *packages: str) -> None:
        self._packages = packages

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        if name in self._packages:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)


def ask_transformers(folder: Path, inputs: list[Any]) -> list[dict[str, Any]]:
    from transformers import pipeline

    has_code = any(folder.glob("*.py"))
    classify = pipeline("text-classification", str(folder), trust_remote_code=has_code, device=-1)
    given = [each if isinstance(each, str) else _as_pair(*each) for each in inputs]
    answers = classify(given, top_k=None, function_to_apply="none", truncation=True)
    names = classify.model.config.id2label
    rows = []
    for answer in answers:
        by_label = {each["label"]: each["score"] for each in answer}
        logits = [by_label[names[index]] for index in range(len(names))]
        rows.append({"logits": logits, "margin": answer[0].get("margin")})
    return rows


def _as_pair(text: str, text_pair: str) -> dict[str, str]:
    return {"text": text, "text_pair": text_pair}


def ask_onnx(folder: Path, inputs: list[Any]) -> list[dict[str, Any]]:
    sys.meta_path.insert(0, _Forbidden("torch", "transformers"))
    sys.path.insert(0, str(folder))
    classifier = importlib.import_module("classifier").Classifier(folder)
    # A traced graph may hold for only some shapes, so the first few are asked alone.
    batches = [*([each] for each in inputs[:3]), inputs[3:]]
    logits = [row for batch in batches for row in classifier.logits(batch).tolist()]
    return [
        {"logits": row, "margin": answer.get("margin")}
        for row, answer in zip(logits, classifier.predict(inputs), strict=True)
    ]


if __name__ == "__main__":
    sys.meta_path.insert(0, _Forbidden("ta_defense", "textattack"))
    sys.dont_write_bytecode = True
    ask = {"transformers": ask_transformers, "onnx": ask_onnx}[sys.argv[1]]
    print(json.dumps(ask(Path(sys.argv[2]), json.load(sys.stdin))))
