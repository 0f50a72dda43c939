"""A folder holds a classifier's ONNX graph, with its config and tokenizer."""

import shutil
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ta_defense.guards.base import Guard
from ta_defense.guards.registry import register_guard, registered_guards
from ta_defense.guards.storage import StoredGuard, guards_in_folder, resolve_guards
from ta_defense.resources.model_files import weight_files
from ta_defense.resources.onnx_files import ONNX, folder_of, graphs_in
from ta_defense.support.digests import digest_of, file_digest
from ta_defense.support.errors import InputError
from ta_defense.victims.base import Victim
from ta_defense.victims.folder_spec import deciding_files
from ta_defense.victims.guarded import GuardedVictim
from ta_defense.victims.spec import VictimSpec

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True, kw_only=True)
class OnnxSpec(VictimSpec):
    """This loads the graph at `path`, behind any guards and certificate in the folder's config."""

    path: Path
    folder: Path
    guard_kinds: tuple[type[Guard], ...] = field(default=(), compare=False)
    """The guards that the user has registered, which a worker must register too."""

    @classmethod
    def find(cls, model: object) -> Self | None:
        if not isinstance(model, str | Path):
            return None
        # The last part is not resolved, since in Hugging Face's cache a file is a link to a blob.
        path = Path(model).resolve() if Path(model).is_dir() else Path(model).absolute()
        if path.is_file() and path.suffix == ONNX:
            graph = path.parent.resolve() / path.name
            folder = folder_of(graph)
            name = f"{folder.name}/{graph.name}"
        elif path.is_dir() and (graphs := graphs_in(path)):
            if len(graphs) > 1:
                names = ", ".join(str(Path(model) / each.relative_to(path)) for each in graphs)
                raise InputError(f"{model} holds several ONNX graphs. Name one: {names}")
            (graph,), name = graphs, path.name
            folder = path if (path / "config.json").is_file() else folder_of(graph)
        else:
            return None
        if not (find_spec("onnxruntime") and find_spec("onnx")):
            raise InputError(f"{model} needs ONNX Runtime: pip install onnx onnxruntime")
        return cls(name=name, path=graph, folder=folder, guard_kinds=tuple(registered_guards()))

    def create(self, device: "torch.device") -> Victim:
        from ta_defense.victims.local.onnx_victim import OnnxVictim

        for kind in self.guard_kinds:
            register_guard(kind)
        guards = resolve_guards(self.stored_guards(), ())
        victim = OnnxVictim(self.path, self.folder, self.loading.has_classes, bool(guards))
        return GuardedVictim(victim, guards) if guards else victim

    def stored_guards(self) -> list[StoredGuard]:
        return guards_in_folder(self.folder)

    def files(self) -> list[Path]:
        from ta_defense.victims.local.onnx_graph import weights_beside

        pytorch = {self.folder / name for name in weight_files(self.folder)}
        return [
            self.path,
            *weights_beside(self.path),
            *sorted(deciding_files(self.folder) - pytorch),
        ]

    def moved_to(self, folder: Path) -> Self:
        return replace(self, path=folder / self.path.name, folder=folder)

    def copied_into(self, folder: Path) -> Path:
        for file in self.files():
            shutil.copyfile(file, folder / file.name)
        return folder / self.path.name

    def code(self) -> bytes:
        return file_digest(self.path).encode()

    def files_digest(self, victim: Victim) -> str:
        return digest_of({file.name: file_digest(file) for file in self.files()})
