"""Write files and folders whole or not at all."""

import glob
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ta_defense.support.errors import InputError


def safe_name(text: str) -> str:
    """Make `text` fit to be part of a file name, with no separators or dots."""
    return re.sub(r"[^\w+-]+", "-", text).strip("-")


def require_folder(out: Path) -> None:
    """Refuse an --out at which no folder can be made, since a file is in the way."""
    if file := next(filter(Path.is_file, [out, *out.parents]), None):
        raise InputError(f"{file} is a file. Give --out a folder.")


def hidden_sibling(path: Path) -> Path:
    """Name a temporary path on the same file system as `path`, so that a rename is atomic."""
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")


@contextmanager
def staged_folder(destination: Path) -> Iterator[Path]:
    """Yield an empty folder that replaces `destination` if the block ends without an error."""
    destination = destination.resolve()
    stage = hidden_sibling(destination)
    stage.mkdir(parents=True)
    try:
        yield stage
        replaced = hidden_sibling(destination)
        if destination.exists():
            destination.rename(replaced)
        stage.rename(destination)
        shutil.rmtree(replaced, ignore_errors=True)
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def leftover_stages(path: Path) -> list[Path]:
    """Find the temporary paths that a killed process left beside `path`.

    Call it only inside `sole_writer`, or it may find those of a process that is still at work.
    """
    return sorted(path.parent.glob(f".{glob.escape(path.name)}.{'?' * 8}.partial"))


@contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """Lock `path` for the block, and raise an error if another process has it locked.

    A process that dies releases its lock.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_name(f".{path.name}.lock"))
    try:
        lock.acquire(timeout=0)
    except Timeout as error:
        raise InputError(
            f"Another process is making {path}. Wait for it, or choose another --out."
        ) from error
    try:
        yield
    finally:
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()


@contextmanager
def staged_file(destination: Path, stage: Path) -> Iterator[Path]:
    """Yield `stage`, a file to write that replaces `destination` if the block ends well."""
    try:
        yield stage
        stage.replace(destination)
    finally:
        stage.unlink(missing_ok=True)


def write_whole(path: Path, content: str | bytes) -> None:
    """Write a file atomically, so that a reader never sees a part of it."""
    with staged_file(path, hidden_sibling(path)) as stage:
        if isinstance(content, bytes):
            stage.write_bytes(content)
        else:
            stage.write_text(content, encoding="utf-8")
