"""A folder holds a run or a Hugging Face classifier."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ta_defense.guards.base import Guard
from ta_defense.guards.registry import register_guard, registered_guards
from ta_defense.guards.storage import StoredGuard, guards_in_folder
from ta_defense.inference.locating import locate_model
from ta_defense.inference.run_folder import is_run, read_run
from ta_defense.resources.model_files import CONFIG_AND_TOKENIZER, weight_files
from ta_defense.support.digests import digest_of, file_digest
from ta_defense.victims.base import Victim
from ta_defense.victims.spec import VictimSpec

if TYPE_CHECKING:
    import torch

# Other JSON files, such as records that were written into the folder, change no answer.
_DECIDING_FILES = (
    *(pattern for pattern in CONFIG_AND_TOKENIZER if pattern != "*.json"),
    "tokenizer*.json",
    "*vocab*.json",
)
_LARGEST_OTHER_FILE = 50_000_000


@dataclass(frozen=True, kw_only=True)
class FolderSpec(VictimSpec):
    """This loads the PyTorch network in `path`, which applies its guards itself."""

    path: Path
    guard_kinds: tuple[type[Guard], ...] = field(default=(), compare=False)
    """The guards that the user has registered, which a worker must register too."""

    @classmethod
    def find(cls, model: object) -> Self | None:
        if not isinstance(model, str | Path):
            return None
        folder = locate_model(model).resolve()
        run = read_run(folder) if is_run(folder) else None
        name = folder.name if run or Path(model).exists() else str(model)
        return cls(name=name, path=folder, run=run, guard_kinds=tuple(registered_guards()))

    def create(self, device: "torch.device") -> Victim:
        return self.create_guarded(device, ())

    def create_guarded(self, device: "torch.device", guards: Sequence[Guard]) -> Victim:
        from ta_defense.victims.network import NetworkVictim

        for kind in self.guard_kinds:
            register_guard(kind)
        precision, has_classes = self.loading.precision, self.loading.has_classes
        return NetworkVictim.from_folder(
            self.path, self.name, device, precision, has_classes, guards
        )

    def stored_guards(self) -> list[StoredGuard]:
        return guards_in_folder(self.path)

    def files(self) -> list[Path]:
        return folder_files(self.path)

    def moved_to(self, folder: Path) -> Self:
        return replace(self, path=folder)

    def files_digest(self, victim: Victim) -> str:
        return folder_digest(self.path)


def folder_digest(folder: Path) -> str:
    """Digest the weights, the tokenizer and the config, which also holds the guards."""
    return digest_of({file.name: file_digest(file) for file in deciding_files(folder)})


def folder_files(folder: Path) -> list[Path]:
    """List the files that open the model, and the small ones beside them that hold no dataset."""
    others = (
        file
        for file in folder.glob("[!.]*")
        if file.is_file()
        and file.suffix not in (".safetensors", ".bin", ".pt", ".h5", ".onnx", ".jsonl")
        and file.stat().st_size < _LARGEST_OTHER_FILE
    )
    return sorted({*deciding_files(folder), *others})


def deciding_files(folder: Path) -> set[Path]:
    """List the PyTorch weights, the config and the tokenizer."""
    named = (folder / name for name in weight_files(folder))
    matched = (file for pattern in _DECIDING_FILES for file in folder.glob(pattern))
    return {file for file in (*named, *matched) if file.is_file()}
