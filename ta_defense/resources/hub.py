"""Find Hugging Face models as local folders. A model in the cache costs no network call."""

import errno
from fnmatch import fnmatch
from http.client import responses
from json import JSONDecodeError
from pathlib import Path

from ta_defense.resources.model_files import (
    ADAPTER_CONFIG,
    CONFIG_AND_TOKENIZER,
    WEIGHTS,
    adapter_error,
    faulty_files,
    is_intact,
    is_whole,
    weight_files,
)
from ta_defense.support.errors import InputError

_CANNOT_WRITE = (errno.EROFS, errno.EACCES, errno.EPERM, errno.ENOTDIR, errno.ENOSPC, errno.EDQUOT)


class ModelNotFoundError(InputError):
    """This is raised when no model of a name can be found, so the name may be mistyped."""


def model_folder(name: str | Path) -> Path:
    """Return `name` if it is a folder, or else the folder of the Hugging Face model of that name.

    `NAME@REVISION` names a branch, a tag or a commit. Only what the cache lacks is fetched.
    """
    if Path(name).is_dir():
        return Path(name)
    repo, _, revision = str(name).partition("@")
    revision = revision or "main"
    cached = _cached(repo, revision)
    if cached and (cached / ADAPTER_CONFIG).exists():
        raise adapter_error(name)
    if cached and is_whole(cached):
        return cached
    try:
        folder = _download(repo, revision)
    except InputError:
        raise
    except Exception as error:  # Each version of the library raises its own HTTP client's errors.
        raise _explained(error, repo, revision) from error
    if faulty := faulty_files(folder):
        raise InputError(
            f"huggingface.co gave no whole {faulty[0]} for {name}. A proxy may have answered in "
            "its place. Check the connection and try again, or choose another model."
        )
    return folder


def _cached(repo: str, revision: str) -> Path | None:
    """Find the revision's folder in the cache, however few of its files have arrived."""
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(repo, revision=revision, local_files_only=True))
    except (OSError, ValueError):
        return None


def _download(repo: str, revision: str) -> Path:
    """Fetch a model one file at a time, and return its folder.

    The weights come last, so that an interrupted download is never taken for a whole model.
    """
    from huggingface_hub import constants, model_info

    # snapshot_download would hide a failure, by returning whatever the cache holds.
    info = model_info(repo, revision=revision, timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT)
    listed = [file.rfilename for file in info.siblings or []]
    if ADAPTER_CONFIG in listed:
        raise adapter_error(repo)
    weights = next((file for file in WEIGHTS if file in listed), None)
    if weights is None:
        raise InputError(f"{repo} on huggingface.co has no PyTorch weights. Choose another model.")
    if "config.json" not in listed:
        raise InputError(f"{repo} on huggingface.co has no config.json. Choose another model.")
    top_level = [file for file in listed if "/" not in file]
    small = [file for kind in CONFIG_AND_TOKENIZER for file in top_level if fnmatch(file, kind)]
    for file in dict.fromkeys([*small, weights]):
        folder = _fetch(repo, revision, file).parent
    for shard in weight_files(folder)[1:]:
        _fetch(repo, revision, shard)
    return folder


def _fetch(repo: str, revision: str, file: str) -> Path:
    """Fetch one file, and fetch it afresh if the copy in the cache is damaged."""
    from huggingface_hub import hf_hub_download

    path = Path(hf_hub_download(repo, file, revision=revision))
    if not is_intact(path):
        path.unlink()  # Where the cache has no symlinks, a forced download leaves the old copy.
        hf_hub_download(repo, file, revision=revision, force_download=True)
    return path


def _explained(error: Exception, repo: str, revision: str) -> InputError:
    """Turn a failed download into an error that says what to do."""
    from huggingface_hub import constants, errors

    if isinstance(error, errors.GatedRepoError):
        return InputError(
            f"{repo} is a gated model. Ask for access at https://huggingface.co/{repo}, then log "
            "in with `hf auth login` or set HF_TOKEN."
        )
    if isinstance(error, errors.RevisionNotFoundError):
        return InputError(
            f"{repo} has no revision {revision!r} on huggingface.co. After the @, give one of its "
            "branches, tags or commits."
        )
    if isinstance(error, errors.HFValidationError):
        return ModelNotFoundError(f"{repo!r} is neither a folder nor a Hugging Face model's name.")
    if isinstance(error, errors.RepositoryNotFoundError):
        return ModelNotFoundError(
            f"{repo!r} is not a folder, and huggingface.co shows no such model. For a private "
            "one, log in with `hf auth login` or set HF_TOKEN."
        )
    if isinstance(error, OSError) and error.errno in _CANNOT_WRITE:
        return InputError(
            f"Cannot store {repo} in {constants.HF_HUB_CACHE} ({error.strerror}). Set "
            "HF_HUB_CACHE to a folder that can be written to and has room."
        )
    return _not_fetched(error, repo, revision)


def _not_fetched(error: Exception, repo: str, revision: str) -> InputError:
    """Say why the hub did not serve the model, and what the cache holds of it."""
    from huggingface_hub import constants
    from huggingface_hub.file_download import repo_folder_name

    failure = f"could not be fetched from huggingface.co ({_reason(error)})"
    stored = Path(constants.HF_HUB_CACHE, repo_folder_name(repo_id=repo, repo_type="model"))
    if whole := sorted(folder.name for folder in stored.glob("snapshots/*") if is_whole(folder)):
        return InputError(
            f"{repo}@{revision} {failure}. The cache holds another revision: {repo}@{whole[0]}"
        )
    if cached := _cached(repo, revision):
        lacking = ", ".join(faulty_files(cached)[:3]) or "tokenizer"
        return InputError(
            f"The cache holds only part of {repo}, with no whole {lacking}. The rest {failure}. "
            "Run the same command again when the hub can be reached."
        )
    return ModelNotFoundError(f"{repo!r} is not a folder, and {failure}.")


def _reason(error: Exception) -> str:
    from huggingface_hub import errors

    if isinstance(error, errors.OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE is set"
    if isinstance(error, JSONDecodeError):
        return "another page answered in its place, perhaps a proxy's"
    if isinstance(error, errors.LocalEntryNotFoundError) and isinstance(error.__cause__, Exception):
        return _reason(error.__cause__)
    # The class cannot be relied on: after its retries, the library raises `requests`' own error.
    response = getattr(error, "response", None)
    if response is not None:
        return f"HTTP {response.status_code} {responses.get(response.status_code, '')}".strip()
    return type(error).__name__
