"""ONNX Runtime runs a classifier's graph on rows of token ids."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ta_defense.standalone.onnx_classifier import GUARDED_INPUT, quiet_onnxruntime
from ta_defense.support.errors import InputError, first_line

FIELDS = ("input_ids", "attention_mask", "token_type_ids")
_TYPES = {"tensor(int32)": np.int32, "tensor(float)": np.float32, "tensor(bool)": np.bool_}
_HANDING_ON = ("Identity", "Cast", "Reshape")
_OWN_FUNCTION = "Give a Python file with a function that runs it."


class Graph:
    """A graph takes some of `FIELDS`, and gives a row of outputs for each text."""

    def __init__(self, file: Path) -> None:
        nodes = _read(file).graph.node
        # These scale their numbers by the whole batch, so a text's answer depends on the others.
        mixes_rows = any("DynamicQuantize" in node.op_type for node in nodes)
        self._session = _session(file)
        inputs = self._session.get_inputs()
        self._inputs = {
            FIELDS[0] if each.name == GUARDED_INPUT else each.name: each for each in inputs
        }
        if FIELDS[0] not in self._inputs or not self._inputs.keys() <= {*FIELDS, "position_ids"}:
            names = ", ".join(each.name for each in inputs)
            raise InputError(f"{file} takes {names}, and not a text's tokens. {_OWN_FUNCTION}")
        outputs = [each.name for each in self._session.get_outputs()]
        self._output = "logits" if "logits" in outputs else outputs[0]
        self.ends_in_sigmoid = _maker_of(self._output, nodes) == "Sigmoid"
        ids = self._inputs[FIELDS[0]]
        self.needs_guards = ids.name == GUARDED_INPUT
        rows, length = [size if isinstance(size, int) else None for size in ids.shape or [None] * 2]
        self.takes_batches = rows is None and not mixes_rows
        self.length: int | None = length
        """The number of tokens that every input must have, if the graph fixes that."""

    def outputs(self, fields: Mapping[str, np.ndarray]) -> np.ndarray:
        feed: dict[str, np.ndarray] = {
            each.name: fields[name].astype(_TYPES.get(each.type, np.int64))
            for name, each in self._inputs.items()
        }
        return np.asarray(self._session.run([self._output], feed)[0], dtype=np.float32)


def _maker_of(value: str, nodes: Sequence[Any]) -> str | None:
    """Name the operator that computes a value, apart from those that only hand it on."""
    for node in reversed(nodes):  # ONNX lists a node after those that feed it.
        if value in node.output:
            if node.op_type not in _HANDING_ON:
                return node.op_type
            value = node.input[0]
    return None


def weights_beside(file: Path) -> list[Path]:
    """List the files in which a large graph keeps its weights."""
    entries = (each for tensor in _read(file).graph.initializer for each in tensor.external_data)
    names = {entry.value for entry in entries if entry.key == "location"}
    if strays := [name for name in names if Path(name).name != name]:
        raise InputError(f"{file} keeps weights in {strays[0]}. Save it with them beside it.")
    return [file.parent / name for name in sorted(names)]


def _read(file: Path) -> Any:
    import onnx

    try:
        return onnx.load(file, load_external_data=False)
    except Exception as error:  # Its errors are those of protobuf.
        raise InputError(
            f"{file} is not a whole ONNX graph. Copy it again. In a Git clone, run `git lfs pull`."
        ) from error


def _session(file: Path) -> Any:
    onnxruntime = quiet_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()  # A worker has only its share.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 4  # Its errors are raised as well.
    try:
        return onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
    except Exception as error:  # Its errors have no common class.
        raise InputError(f"ONNX Runtime cannot open {file}: {first_line(error)}") from error
