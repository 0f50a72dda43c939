"""A user's file may import the modules that lie beside it, as a script can."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_folders_used: set[Path] = set()
_folders_added: list[str] = []


@contextmanager
def importing_beside(file: Path) -> Iterator[None]:
    """Let the block import from the file's folder first.

    Later, the folder comes after the installed packages, so that it hides none of them.
    """
    folder = file.parent
    _forget_namesakes(folder)
    _add_to_path(str(folder))
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        with suppress(ValueError):
            sys.path.remove(str(folder))


def modules_from(folder: Path) -> list[str]:
    """Name the imported modules that were found in this folder."""
    return [
        name
        for name, module in list(sys.modules.items())
        if _is_in(folder, name.partition(".")[0], getattr(module, "__dict__", {}).get("__file__"))
    ]


def _is_in(folder: Path, top: str, source: object) -> bool:
    if not isinstance(source, str) or not source.startswith(str(folder)):
        return False
    return Path(source).is_relative_to(folder / top) or Path(source).with_suffix("") == folder / top


def _forget_namesakes(folder: Path) -> None:
    """Unload the modules of earlier models that have a namesake in this folder.

    Two versions of a model may each have a `rules.py`, and must not share the first one.
    """
    for other in _folders_used - {folder}:
        for name in modules_from(other):
            top = folder / name.partition(".")[0]
            if top.with_suffix(".py").is_file() or any(top.glob("*.py")):
                del sys.modules[name]
    _folders_used.add(folder)


def _add_to_path(folder: str) -> None:
    """Put the folder near the end of the path, before those of earlier models."""
    if folder in sys.path and folder not in _folders_added:
        return
    _folders_added[:] = dict.fromkeys([folder, *_folders_added])
    sys.path[:] = [*(each for each in sys.path if each not in _folders_added), *_folders_added]
