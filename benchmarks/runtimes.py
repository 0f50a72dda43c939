"""Time our packed and int8 paths beside ONNX Runtime and OpenVINO, on batches of uneven texts.

It needs `pip install onnx onnxruntime` and `pip install --no-deps openvino`, which leaves out
OpenVINO's telemetry. ONNX Runtime's is switched off here. The libraries get our savings too:
batches sorted by length, and for a victim the last layer at [CLS] alone.
Times are one thread's processor seconds.
"""

import argparse
import copy
import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer

from ta_defense import load_dataset
from ta_defense.inference.locating import locate_model
from ta_defense.resources.portable import SENTENCE_ENCODER
from ta_defense.resources.profiles import MASKED_MODEL
from ta_defense.speed import packed
from ta_defense.speed.batching import Batcher
from ta_defense.speed.int8 import int8_layers
from ta_defense.speed.packed import Tokens, as_tokens, encode_packed, ids_of, length_of

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

MODELS = {
    "victim": "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "encoder": SENTENCE_ENCODER,
    "masked": MASKED_MODEL,
}
_REPEATS = 2
Run = Callable[[list[Tokens]], np.ndarray]


class Padded(nn.Module):
    """This is the encoder in a form that can be exported. It gives [CLS], or the mean state."""

    def __init__(self, encoder: Any, mean: bool) -> None:
        super().__init__()
        self.encoder, self.mean = encoder, mean

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        states, layers = self.encoder.embeddings(input_ids=ids), packed.layers_of(self.encoder)
        heads = self.encoder.config.num_attention_heads
        size = self.encoder.config.hidden_size // heads
        for layer in layers:
            queries = states[:, :1] if layer is layers[-1] and not self.mean else states
            parts = (layer.query(queries), layer.key(states), layer.value(states))
            q, k, v = [part.view(part.shape[0], -1, heads, size).transpose(1, 2) for part in parts]
            hidden = (mask[:, None, None] - 1) * 1e4
            attended = nn.functional.scaled_dot_product_attention(q, k, v, hidden)
            states = layer.rest(attended.transpose(1, 2).flatten(2), queries)
        if self.mean:
            return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        return states[:, 0]


class ByteWeights(nn.Module):
    """OpenVINO quantizes the inputs of a layer whose weights are stored in this way."""

    steps: Tensor
    bytes: Tensor
    zeros: Tensor

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        steps = linear.weight.abs().amax(1, keepdim=True) / 127
        self.register_buffer("steps", steps)
        self.register_buffer("bytes", ((linear.weight / steps).round() + 128).to(torch.uint8))
        self.register_buffer("zeros", torch.full_like(steps, 128, dtype=torch.uint8))
        self.bias = linear.bias

    def forward(self, rows: Tensor) -> Tensor:
        weight = (self.bytes.float() - self.zeros.float()) * self.steps
        return nn.functional.linear(rows, weight, self.bias)


def padded(rows: list[Tokens]) -> dict[str, np.ndarray]:
    lengths = np.array([length_of(row) for row in rows])
    mask = np.arange(lengths.max()) < lengths[:, None]
    ids = np.zeros(mask.shape, dtype=np.int64)
    ids[mask] = ids_of(b"".join(row[0] for row in rows))
    return {"ids": ids, "mask": mask.astype(np.float32)}


def ours(encoder: Any, mean: bool, layers: Any, rows: list[Tokens]) -> np.ndarray:
    if not mean:
        return encode_packed(encoder, rows, [0] * len(rows), layers).numpy()
    texts = encode_packed(encoder, rows, layers=layers).split([length_of(row) for row in rows])
    return torch.stack([states.mean(0) for states in texts]).numpy()


def exported(module: nn.Module, sample: list[Tokens], path: Path, fold: bool = True) -> Path:
    inputs = padded(sample)
    torch.onnx.export(
        module,
        tuple(map(torch.from_numpy, inputs.values())),
        path,
        input_names=list(inputs),
        dynamic_axes={name: {0: "texts", 1: "tokens"} for name in inputs},
        do_constant_folding=fold,
        opset_version=20,
        dynamo=False,
    )
    return path


def onnx_runtime(path: Path, int8: bool) -> Run:
    import onnxruntime
    from onnxruntime.quantization import quantize_dynamic

    if int8:
        whole, path = path, path.with_suffix(".int8")
        quantize_dynamic(whole, path, ["MatMul"], per_channel=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    return lambda rows: session.run(None, padded(rows))[0]


def openvino(path: Path, group: int = 0) -> Run:
    import openvino

    settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
    settings |= {"DYNAMIC_QUANTIZATION_GROUP_SIZE": group, "ENABLE_CPU_PINNING": False}
    compiled = openvino.Core().compile_model(path, "CPU", settings)
    return lambda rows: compiled(padded(rows))[0]


def paths(
    encoder: Any, tokenizer: Any, mean: bool, sample: list[Tokens], folder: Path
) -> Iterator[tuple[str, Run]]:
    yield "Ours, float32", partial(ours, encoder, mean, ())
    yield "Ours, int8", partial(ours, encoder, mean, int8_layers(encoder, tokenizer))
    whole = exported(Padded(encoder, mean).eval(), sample, folder / "whole.onnx")
    yield "ONNX Runtime, float32, with the export", onnx_runtime(whole, int8=False)
    yield "ONNX Runtime, int8", onnx_runtime(whole, int8=True)
    yield "OpenVINO, float32", openvino(whole)
    small = copy.deepcopy(encoder)
    for name, layer in encoder.named_modules():
        if isinstance(layer, nn.Linear):
            small.set_submodule(name, ByteWeights(layer))
    path = exported(Padded(small, mean).eval(), sample, folder / "bytes.onnx", fold=False)
    yield "OpenVINO, int8, with the export", openvino(path, group=128)


@torch.no_grad()
def compare(job: str, texts: list[str], folder: Path) -> None:
    place = locate_model(MODELS[job])
    encoder, tokenizer = AutoModel.from_pretrained(place), AutoTokenizer.from_pretrained(place)
    rows = [as_tokens(ids) for ids in tokenizer(texts).input_ids]
    lengths, batcher = [length_of(row) for row in rows], Batcher.for_device(torch.device("cpu"))
    runs, alone, ready, started = {}, {}, {}, time.process_time()
    for name, run in paths(encoder.eval(), tokenizer, job == "encoder", rows[:2], folder):
        runs[name], alone[name] = run, run(rows[:1])[0]
        ready[name], started = time.process_time() - started, time.process_time()
    states, seconds = {}, defaultdict(list)
    for _ in range(_REPEATS):  # In turn, so that a drift in the machine's speed favours none.
        for name, run in runs.items():
            started = time.process_time()
            states[name] = np.stack(batcher.run(run, rows, lengths))
            seconds[name].append(time.process_time() - started)
    exact = states["Ours, float32"]
    for name, found in states.items():
        error = np.linalg.norm(found - exact) / np.linalg.norm(exact)
        drift = np.linalg.norm(found[0] - alone[name]) / np.linalg.norm(alone[name])
        speed = sum(lengths) / np.median(seconds[name])
        print(f"| {job} | {name} | {ready[name]:.1f} | {speed:,.0f} | {error:.1e} | {drift:.0e} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=list(MODELS), choices=MODELS)
    parser.add_argument("-n", type=int, default=300, help="fewer sentences get more padding")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    texts = [row.texts[0] for row in load_dataset("mr").splits["validation"][: arguments.n]]
    print("| Model | Path | Seconds to start | Tokens a second | Error | Change with the batch |")
    print("|---|---|---:|---:|---:|---:|")
    for job in arguments.models:
        with tempfile.TemporaryDirectory() as folder:
            compare(job, texts, Path(folder))


if __name__ == "__main__":
    main()
