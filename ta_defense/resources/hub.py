"""Hugging Face models as local folders. A model that is already here costs no network call."""

from pathlib import Path

from ta_defense.errors import InputError

_CONFIG_AND_TOKENIZER = ["*.json", "*.txt", "*.model"]
_WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]
_TOKENIZER = ["tokenizer.json", "vocab.*", "*.model"]


class ModelNotFoundError(InputError):
    pass


def _holds(folder: Path, patterns: list[str]) -> bool:
    return any(any(folder.glob(pattern)) for pattern in patterns)


def cached_model_folder(name: str) -> Path | None:
    """The model's folder in the Hugging Face cache, if it has been fetched."""
    from huggingface_hub import snapshot_download

    try:
        folder = Path(snapshot_download(name, local_files_only=True))
    except (OSError, ValueError):
        return None
    needs = (["config.json"], _WEIGHTS, _TOKENIZER)
    return folder if all(_holds(folder, patterns) for patterns in needs) else None


def model_folder(name: str | Path) -> Path:
    """`name` if it is a folder, else the Hugging Face model of that name, fetched at most once."""
    if Path(name).is_dir():
        return Path(name)
    return cached_model_folder(str(name)) or _download(str(name))


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        for weights in _WEIGHTS:
            patterns = [*_CONFIG_AND_TOKENIZER, weights]
            folder = Path(snapshot_download(name, allow_patterns=patterns, ignore_patterns="*/*"))
            if _holds(folder, [weights]):
                return folder
    except (OSError, ValueError) as error:
        raise ModelNotFoundError(
            f"{name!r} is not a folder, and could not be fetched from huggingface.co "
            f"({type(error).__name__})."
        ) from error
    raise ModelNotFoundError(f"{name!r} on huggingface.co has no PyTorch weights.")
