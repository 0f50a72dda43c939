"""An export holds a copy of the package's own modules, so that no guard is written twice.

Transformers copies a folder's code elsewhere before it runs it, and follows only flat, relative
imports. So `ta_defense.guards.base` becomes `guards_base.py`, which is imported as `.guards_base`.
"""

import re
from importlib.metadata import distribution, version
from importlib.util import find_spec
from pathlib import Path

_OUR_IMPORT = re.compile(r"^( *)from (ta_defense\.[\w.]+) import", re.MULTILINE)
_LIBRARIES = (
    *("numpy>=1.26,<3", "pydantic>=2.7,<3", "rapidfuzz>=3,<5", "scipy>=1.11,<2"),
    "tokenizers>=0.22,<1",  # Its version 1 has another interface.
)
# The guards read these packages' tables, so another release could change an answer.
_DATA_PACKAGES = ("confusable-homoglyphs", "symspellpy")


def flat_name(module: str) -> str:
    """Return the name that a module has in an export."""
    return module.removeprefix("ta_defense.").replace(".", "_")


def ship_code(entry: str, folder: Path) -> list[str]:
    """Copy a module and all of ours that it imports, and return the names of the others."""
    modules = [entry]
    for module in modules:
        spec = find_spec(module)
        assert spec and spec.origin, module
        source = Path(spec.origin).read_text(encoding="utf-8")
        imported = dict.fromkeys(name for _, name in _OUR_IMPORT.findall(source))
        modules += [name for name in imported if name not in modules]
        flat = _OUR_IMPORT.sub(lambda line: f"{line[1]}from .{flat_name(line[2])} import", source)
        (folder / f"{flat_name(module)}.py").write_text(flat, encoding="utf-8")
    licence = distribution("ta-defense").read_text("licenses/LICENSE")
    assert licence
    (folder / "LICENSE-of-the-code.txt").write_text(licence, encoding="utf-8")
    return sorted(map(flat_name, modules[1:]))


def requirements_of_guards(names: list[str]) -> list[str]:
    """List what the shipped code needs for these guards, apart from what runs the network."""
    reads_tables = {"unicode", "spelling"}.intersection(names)
    tables = [f"{name}=={version(name)}" for name in _DATA_PACKAGES] if reads_tables else []
    return [*_LIBRARIES, *tables]
