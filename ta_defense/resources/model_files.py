"""List the files that make a Hugging Face model, and check that a folder holds them whole."""

import json
import zipfile
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from ta_defense.support.errors import InputError

ADAPTER_CONFIG = "adapter_config.json"
# transformers loads the first of these that a folder holds. An index names its shards.
WEIGHTS = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
_SETTINGS = ("config.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json")
# These files are fetched in this order. The settings come before any vocabulary, because a
# tokenizer would open without them and then split texts differently.
CONFIG_AND_TOKENIZER = (
    *_SETTINGS,
    "chat_template.jinja",
    "*.json",
    "*.txt",
    "*.model",
    "*.spm",
    "*.codes",
    "*.tokenizer",
)

# Any one of these sets of files makes a tokenizer.
_VOCABULARIES = [
    ["tokenizer.json"],
    ["vocab.txt"],
    ["vocab*.json", "merges.txt"],
    ["*.model"],
    ["vocab.json", "source.spm", "target.spm"],
    ["prophetnet.tokenizer"],
]
_VOCABULARY_OF_CLASS = {
    "BertweetTokenizer": ["vocab.txt", "bpe.codes"],
    "PhobertTokenizer": ["vocab.txt", "bpe.codes"],
    "ByT5Tokenizer": [],
    "CanineTokenizer": [],
    "PerceiverTokenizer": [],
}
# A file that begins so is an error page, or the pointer that a clone without Git LFS leaves.
_PLACEHOLDER_STARTS = (b"<!doctype html", b"<html", b"version https://git-lfs")
_PICKLE_START = b"\x80"


def is_intact(file: Path) -> bool:
    """Tell whether the file is there, and is neither an error page nor visibly cut short."""
    if not file.is_file():
        return False
    with file.open("rb") as opened:
        start = opened.read(100)
    if start.lstrip().lower().startswith(_PLACEHOLDER_STARTS):
        return False
    if file.suffix == ".bin":
        return start.startswith(_PICKLE_START) or zipfile.is_zipfile(file)
    try:
        if file.suffix == ".safetensors":
            safe_open(file, "numpy")  # Checks the header against the file's length.
        elif file.suffix == ".json":
            _check_json(file.read_bytes())
    except (SafetensorError, ValueError):
        return False
    return True


@lru_cache(16)
def _check_json(content: bytes) -> None:
    """Raise ValueError unless this is JSON. A tokenizer is slow to parse, and is checked often."""
    json.loads(content)


def _settings(file: Path) -> dict[str, Any]:
    settings = json.loads(file.read_bytes()) if is_intact(file) else {}
    return settings if isinstance(settings, dict) else {}


def weight_files(folder: Path) -> list[str]:
    """Name the files that transformers would load the weights from, with any missing shards."""
    for name in WEIGHTS:
        if (folder / name).is_file():
            shards = _settings(folder / name).get("weight_map", {}) if "index" in name else {}
            return [name, *sorted(set(shards.values()))]
    return []


def faulty_files(folder: Path) -> list[str]:
    """Name the config and weights that are missing, and the model's files that are damaged."""
    needed = ["config.json", *(weight_files(folder) or [WEIGHTS[0]])]
    patterns = chain(_SETTINGS, *_VOCABULARIES, *_VOCABULARY_OF_CLASS.values())
    present = [file.name for pattern in patterns for file in folder.glob(pattern)]
    return [name for name in dict.fromkeys(needed + present) if not is_intact(folder / name)]


def _has_tokenizer(folder: Path) -> bool:
    settings = _settings(folder / "config.json") | _settings(folder / "tokenizer_config.json")
    own = _VOCABULARY_OF_CLASS.get(settings.get("tokenizer_class", ""))
    choices = _VOCABULARIES if own is None else [own]
    return any(all(any(folder.glob(pattern)) for pattern in files) for files in choices)


def is_whole(folder: Path) -> bool:
    """Tell whether the folder holds a config, weights and a tokenizer, all undamaged."""
    return _has_tokenizer(folder) and not faulty_files(folder)


def adapter_error(name: str | Path) -> InputError:
    """Make the error that refuses a PEFT adapter.

    Where full weights lie beside an adapter, transformers without PEFT would ignore the adapter.
    """
    return InputError(
        f"{name} is a PEFT adapter, which ta-defense does not open. Merge it into its base model "
        "with PEFT's `merge_and_unload()`, save that and the tokenizer in a new folder with "
        "`save_pretrained`, and give that folder. If it is merged already, give a copy of it "
        f"without {ADAPTER_CONFIG}."
    )
