"""This module puts a finished run in its folder, and never loses it or a file of the user's."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from ta_defense.inference.run_folder import RECIPE_FILE, RUN_FILE, Run, is_run, read_run
from ta_defense.support.digests import file_digest
from ta_defense.support.errors import InputError, TaDefenseError
from ta_defense.support.files import hidden_sibling, leftover_stages, require_folder, sole_writer
from ta_defense.support.progress import say
from ta_defense.training.run_files import textattack_files

# A run of format 1 holds these, beside TextAttack's files and the tokenizer's vocabulary.
_FORMAT_1_FILES = (
    RECIPE_FILE,
    "config.json",
    "model.safetensors",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
)


class RunOutput:
    """This is the folder that `train` is to fill.

    A new folder is built under a hidden name, and renamed. A folder that exists may be a mounted
    volume or hold the user's files, so it stays where it is, and the run is built inside it.
    """

    def __init__(self, folder: Path, overwrite: bool) -> None:
        self._folder, self._overwrite = folder, overwrite
        self._check()
        resolved = folder.resolve()
        self._anchor = resolved / "run" if resolved.exists() else resolved
        self.checkpoint = resolved.parent / f".{resolved.name}.checkpoint"
        if not self.checkpoint.is_file():
            self.checkpoint = self._anchor.with_name(f".{self._anchor.name}.checkpoint")

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """Yield an empty folder, whose files become the run when the block ends."""
        with sole_writer(self._anchor):
            for leftover in leftover_stages(self._anchor):
                self._keep_or_discard(leftover)
            stage = hidden_sibling(self._anchor)
            stage.mkdir()
            try:
                yield stage
                self._put_in_place(stage)
            finally:
                self._keep_or_discard(stage)
            self.checkpoint.unlink(missing_ok=True)

    def _check(self) -> Run | None:
        """Refuse a folder that must not be filled, and return the run that is to be replaced."""
        folder = self._folder
        require_folder(folder.parent)
        if not folder.exists() or (folder.is_dir() and _is_empty(folder)):
            return None
        run = None
        with suppress(InputError):  # Other programs write a run.json too.
            run = read_run(folder) if is_run(folder) else None
        if run is None:
            raise InputError(
                f"{folder} exists and is not a run that this ta-defense can read, so it is never "
                "replaced. --out is the run folder itself: name a new one."
            )
        if not self._overwrite:
            raise InputError(
                f"{folder} already holds a run. Choose another --out, or add --overwrite."
            )
        return run

    def _put_in_place(self, stage: Path) -> None:
        folder = self._folder.resolve()
        replaced = self._check()  # Something may be there by now.
        try:
            if folder.exists():
                _exchange_files(stage, folder, replaced)
            else:
                stage.rename(folder)
        except OSError as error:
            raise TaDefenseError(f"Could not put the run in {self._folder} ({error}).") from error

    def _keep_or_discard(self, stage: Path) -> None:
        # The recipe is written as soon as the weights are.
        if not (stage / RECIPE_FILE).is_file():
            shutil.rmtree(stage, ignore_errors=True)
            return
        with suppress(OSError):
            stage = stage.rename(_free_name(self._anchor, "finished"))
        say(f"A finished model is kept in {stage}")


def _is_empty(folder: Path) -> bool:
    """Say whether a folder has only hidden files, a new volume's own, or a model that we kept."""
    ignored = (".", "lost+found", "run.finished-")
    return all(path.name.startswith(ignored) for path in folder.iterdir())


def _free_name(path: Path, word: str) -> Path:
    paths = (path.with_name(f"{path.name}.{word}-{number}") for number in count(1))
    return next(each for each in paths if not each.exists())


def _exchange_files(stage: Path, folder: Path, replaced: Run | None) -> None:
    """Move the new run in and the old one out. If a move fails, every move is undone."""
    new_files = sorted(stage.iterdir(), key=lambda file: file.name == RUN_FILE)
    written, edited = _old_files(folder, replaced) if replaced else ([], [])
    in_the_way = [folder / file.name for file in new_files if (folder / file.name).exists()]
    kept = {file: _free_name(file, "kept") for file in edited + in_the_way if file not in written}
    discarded = Path(tempfile.mkdtemp(prefix=".replaced-", dir=folder))
    # run.json leaves first and arrives last, so that a mixture of two runs is never taken for one.
    moves = [(file, discarded / file.name) for file in written]
    moves += kept.items()
    moves += [(file, folder / file.name) for file in new_files]
    done = []
    try:
        for source, destination in moves:
            shutil.move(source, destination)
            done.append((source, destination))
    except BaseException:
        for source, destination in reversed(done):
            shutil.move(destination, source)
        discarded.rmdir()
        raise
    shutil.rmtree(discarded, ignore_errors=True)
    for file, new_name in kept.items():
        say(f"{file.name} is not as training wrote it, so it is kept as {new_name}")


def _old_files(folder: Path, run: Run) -> tuple[list[Path], list[Path]]:
    """Return the run's files that are as we wrote them, and those that the user has edited."""
    listed = _format_1_names(folder) if run.upgraded_from == 1 else list(run.files)
    written = [folder / RUN_FILE]
    edited: list[Path] = []
    for file in sorted(folder.iterdir()):
        if file.name in listed and file.is_file():
            if _is_as_written(file, run):
                written.append(file)
            else:
                edited.append(file)
    return written, edited


def _is_as_written(file: Path, run: Run) -> bool:
    if run.upgraded_from != 1:
        return file_digest(file) == run.files[file.name]
    if text := textattack_files().get(file.name):
        return file.read_bytes().splitlines() == text.encode().splitlines()
    return True


def _format_1_names(folder: Path) -> list[str]:
    from transformers.models.auto.tokenization_auto import tokenizer_class_from_name

    names = [*_FORMAT_1_FILES, *textattack_files()]
    with suppress(OSError, ValueError, LookupError, AttributeError):
        kind = json.loads((folder / "tokenizer_config.json").read_bytes())["tokenizer_class"]
        if kind != "PreTrainedTokenizerFast":  # It names a file that it never writes.
            names += tokenizer_class_from_name(kind).vocab_files_names.values()
    return names
