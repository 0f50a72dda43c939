"""Find an ONNX graph, and the folder of its config and tokenizer."""

from pathlib import Path

from ta_defense.resources.model_files import ADAPTER_CONFIG, weight_files
from ta_defense.support.errors import InputError

ONNX = ".onnx"


def graphs_in(folder: Path) -> list[Path]:
    """List the graphs that a folder could mean. One that has PyTorch weights means those."""
    if weight_files(folder) or (folder / ADAPTER_CONFIG).exists():
        return []
    graphs = [*sorted(folder.glob(f"*{ONNX}")), *sorted(folder.glob(f"onnx/*{ONNX}"))]
    return [graph for graph in graphs if graph.stem == "model"][:1] or graphs


def folder_of(graph: Path) -> Path:
    """Return the folder whose config and tokenizer belong to a graph."""
    folders = graph.parents[:2] if graph.parent.name == "onnx" else [graph.parent]
    for folder in folders:
        if (folder / "config.json").is_file():
            return folder
    raise InputError(
        f"There is no config.json beside {graph}. Put the model's config and tokenizer there, as "
        "save_pretrained writes them, or give a Python file with a function that runs the graph."
    )
