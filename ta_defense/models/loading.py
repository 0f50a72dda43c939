"""Open saved models, ours and Hugging Face's, without running code from them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from transformers import (
    AutoConfig,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from ta_defense.models.heads import head_of, split_sigmoid
from ta_defense.models.interface import fitted_tokenizer
from ta_defense.models.pair_model import PairModel, without_gpu_shortcuts
from ta_defense.models.transformers5 import (
    config_for_version_4,
    saved_by_version_5,
    tokenizer_of_version_5,
)
from ta_defense.models.word_models import WORD_MODELS
from ta_defense.support.errors import InputError, first_line

EXPORTED_TYPE = "ta-defense-guarded"
"""The `model_type` of an export that holds its own code."""
OUR_CLASSES = {model.config_class.model_type: model for model in (*WORD_MODELS.values(), PairModel)}


def pick_device(name: str | torch.device | None) -> torch.device:
    """Check and return the named device. With no name, choose a GPU if there is one."""
    if name is None or name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        torch.zeros(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(
            f"PyTorch cannot use the device {str(name)!r} here. Try cpu, or leave --device out."
        ) from error
    return torch.device(name)


@contextmanager
def opening(folder: Path) -> Iterator[None]:
    """Turn the library's failures into advice, and silence its notes on unused weights."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield
    except InputError:
        raise
    except NotImplementedError as error:
        raise InputError(
            f"Cannot open the model in {folder}: {first_line(error)} "
            "Run it apart under transformers 5, and give `eval --model-from-file` a wrapper "
            "that asks it."
        ) from error
    except (OSError, ValueError, TypeError, RuntimeError, SafetensorError) as error:
        reason = first_line(error)
        raise InputError(
            f"Cannot open the model in {folder}: {reason} "
            "It needs a whole config.json, weights and tokenizer, as save_pretrained writes them."
        ) from error
    finally:
        transformers.logging.set_verbosity(verbosity)


def saved_tokenizer(folder: Path) -> PreTrainedTokenizerBase:
    with opening(folder):
        tokenizer = tokenizer_of_version_5(folder)
        if tokenizer is None:
            tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    return tokenizer


def load_tokenizer(folder: Path, model: PreTrainedModel) -> PreTrainedTokenizerBase:
    return fitted_tokenizer(model, saved_tokenizer(folder))


def load_model(folder: Path, **head: Any) -> tuple[PreTrainedModel, bool]:
    """Open a model as a classifier, and tell whether the folder held all of its weights.

    `head` holds the config of a new head, which takes the place of the saved one.
    """
    with opening(folder):
        saved = json.loads((folder / "config.json").read_text(encoding="utf-8"))
        kind = saved.get("model_type")
        if kind == EXPORTED_TYPE:
            raise InputError(f"{folder} is an export, whose code is not run here. Give its run.")
        loader: Any = OUR_CLASSES.get(kind, AutoModelForSequenceClassification)
        options = head | without_gpu_shortcuts(kind)
        if kind and kind not in OUR_CLASSES and saved_by_version_5(saved):
            options = {"config": AutoConfig.for_model(**config_for_version_4(saved) | options)}
        model, report = loader.from_pretrained(
            folder,
            dtype=torch.float32,
            trust_remote_code=False,
            output_loading_info=True,
            ignore_mismatched_sizes=bool(head),
            **options,
        )
    return model, not report["missing_keys"] and not report["mismatched_keys"]


def empty_classifier(saved: dict[str, Any]) -> PreTrainedModel:
    """Build the model that the content of a `config.json` describes, for its weights to fill."""
    kind = saved["model_type"]
    if kind in OUR_CLASSES:
        return OUR_CLASSES[kind](OUR_CLASSES[kind].config_class(**saved))
    config = AutoConfig.for_model(**saved | without_gpu_shortcuts(kind))
    return AutoModelForSequenceClassification.from_config(config)


def load_classifier(folder: Path, name: str) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """Open a classifier and its tokenizer, and refuse a model that has no trained head."""
    model, whole = load_model(folder)
    if not whole:
        raise InputError(
            f"{name} has no trained classification head, so its predictions would be random. "
            f"Train one first: ta-defense train --recipe normal --model {name}"
        )
    if head_of(model) == "sigmoid":
        split_sigmoid(model)
    return model, load_tokenizer(folder, model)
