"""This module writes a model as a folder for ONNX Runtime."""

import warnings
from pathlib import Path

import torch

from ta_defense.exporting import settings
from ta_defense.exporting.shipped_code import flat_name, requirements_of_guards, ship_code
from ta_defense.exporting.tracing import Traceable
from ta_defense.inference.predictor import Predictor, texts_per_input
from ta_defense.models.interface import ignores_padding, tokenize
from ta_defense.standalone import onnx_classifier
from ta_defense.support.errors import InputError, first_line

_OPSET = 17
_CODE_FOLDER = "classifier_code"
_CLASSIFIER_FILE = f'''"""`Classifier(FOLDER)` runs this model with its guards. See README.md."""

from {_CODE_FOLDER}.{flat_name(onnx_classifier.__name__)} import Classifier

__all__ = ["Classifier"]
'''


def write_for_onnx(predictor: Predictor, folder: Path) -> list[str]:
    """Fill an empty folder, and return its requirements."""
    _write_network(predictor, folder)
    settings.write_json(folder / "config.json", settings.classifier_config(predictor))
    settings.write_tokenizer(predictor, folder)
    code = folder / _CODE_FOLDER
    code.mkdir()
    (code / "__init__.py").touch()
    ship_code(onnx_classifier.__name__, code)
    (folder / "classifier.py").write_text(_CLASSIFIER_FILE, encoding="utf-8")
    return [
        "onnxruntime>=1.20,<2",
        *requirements_of_guards([each.name for each in predictor.guards]),
    ]


def _write_network(predictor: Predictor, folder: Path) -> None:
    fields = settings.network_inputs(predictor)
    names, file = fields, onnx_classifier.PLAIN_FILE
    if predictor.guards:
        names, file = [onnx_classifier.GUARDED_INPUT, *fields[1:]], onnx_classifier.GUARDED_FILE
    # A network that may be misled by padding takes one input at a time.
    batch = {0: "batch"} if ignores_padding(predictor.model) else {}
    axes = {name: batch | {1: "length"} for name in names} | {"logits": batch}
    try:
        # The tracer warns of every branch that it meets. The export's check tests the result.
        with torch.no_grad(), warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                Traceable(predictor.model, fields).eval(),
                _example(predictor, fields),
                str(folder / file),
                input_names=names,
                output_names=["logits"],
                dynamic_axes=axes,
                opset_version=_OPSET,
                dynamo=False,
            )
    except Exception as error:
        raise InputError(
            f"ONNX cannot carry this {predictor.model.config.model_type} network "
            f"(PyTorch's exporter says: {first_line(error)}). Use --format transformers."
        ) from error


def _example(predictor: Predictor, fields: list[str]) -> tuple[torch.Tensor, ...]:
    """Make a batch to trace. It has padding where it may, or the trace would ignore the mask."""
    texts = ["a b c d", "a"] if ignores_padding(predictor.model) else ["a b c d"]
    inputs = [(text, text) for text in texts] if texts_per_input(predictor.model) == 2 else texts
    batch = tokenize(
        predictor.tokenizer, inputs, padding=len(texts) > 1, return_attention_mask=True
    )
    return tuple(torch.tensor(batch[name]) for name in fields)
