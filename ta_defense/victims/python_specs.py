"""A user's own model comes as a Python file, or as an object."""

import inspect
import runpy
import uuid
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ta_defense.inference.run_folder import is_run, read_run
from ta_defense.support.errors import InputError
from ta_defense.victims.base import Victim
from ta_defense.victims.folder_spec import folder_files
from ta_defense.victims.local.estimator_files import SKOPS, write_skops
from ta_defense.victims.local.neighbours import importing_beside
from ta_defense.victims.spec import Loading, VictimSpec

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True, kw_only=True)
class FileSpec(VictimSpec):
    """This runs a file that sets `model`, as TextAttack's files do, or that defines a function."""

    path: Path
    member: str | None = None
    """The model's name in the file, if the user gave one as `FILE.py:NAME`."""

    @classmethod
    def find(cls, model: object) -> Self | None:
        if not isinstance(model, str | Path):
            return None
        file, _ = _file_and_member(model)
        return cls.of(model) if file.suffix == ".py" and not file.is_dir() else None

    @classmethod
    def of(cls, model: str | Path) -> Self:
        file, member = _file_and_member(model)
        if not (path := file.resolve()).is_file():
            raise InputError(f"There is no file {path}. Check the model's path.")
        if path.name == "model.py" and is_run(path.parent):
            return cls(name=f"{path.parent.name}/{path.name}", path=path, run=read_run(path.parent))
        return cls(name=f"{path.name}:{member}" if member else path.name, path=path, member=member)

    def create(self, device: "torch.device") -> Victim:
        from ta_defense.victims.local.members import model_in
        from ta_defense.victims.supplied import reporting_faults

        try:
            with reporting_faults(str(self.path)), importing_beside(self.path):
                members = runpy.run_path(str(self.path))
                model = model_in(members, self.member, self.path.name)
        except SystemExit as error:  # With a status of 0, it would pass --fail-under.
            raise InputError(
                f"{self.path} exits when it is run. It must set `model`, and keep any script "
                'under `if __name__ == "__main__":`.'
            ) from error
        labels = members.get("LABELS", members.get("labels"))
        return _own_victim(model, self.loading, str(self.path), labels)

    def copied_into(self, folder: Path) -> None:
        """Copy nothing, since the file may import its neighbours or read weights beside it."""

    def code(self) -> bytes:
        return self.path.read_bytes() + (self.member or "").encode()

    def files(self) -> list[Path]:
        return folder_files(self.path.parent) if is_run(self.path.parent) else [self.path]

    def moved_to(self, folder: Path) -> Self:
        return replace(self, path=folder / self.path.name)


@dataclass(frozen=True, kw_only=True)
class ObjectSpec(VictimSpec):
    """This holds a `Victim`, a wrapper, a function or a pipeline. Each worker gets a copy."""

    model: object = field(compare=False)
    source: bytes
    token: uuid.UUID = field(default_factory=uuid.uuid4)
    """It tells a worker that a later copy is of the model that it has already checked."""

    @classmethod
    def find(cls, model: object) -> Self | None:
        if isinstance(model, str | Path):
            return None
        defined: Any = model if inspect.isroutine(model) else type(model)
        try:
            source = inspect.getsource(defined).encode()
        except (OSError, TypeError):  # It was typed at a prompt, or is built in.
            source = b""
        return cls(name=defined.__name__.strip("<>"), model=model, source=source)

    def create(self, device: "torch.device") -> Victim:
        return _own_victim(self.model, self.loading, self.name)

    def code(self) -> bytes:
        return self.source

    def copied_into(self, folder: Path) -> Path:
        from ta_defense.victims.local.estimator import is_estimator

        if not is_estimator(self.model):
            raise InputError(
                f"A run cannot store the object {self.name}. Name the Python file that defines "
                "it, or guard it in memory with ta_defense.Predictor(model, guards=[...])."
            )
        write_skops(self.model, file := folder / f"model{SKOPS}")
        return file


def _file_and_member(model: str | Path) -> tuple[Path, str | None]:
    file, _, member = str(model).rpartition(":")
    if file.endswith(".py") and member.isidentifier() and not Path(model).is_dir():
        return Path(file), member
    return Path(model), None


def _own_victim(model: object, loading: Loading, source: str, labels: object = None) -> Victim:
    from ta_defense.victims.local.estimator import EstimatorVictim, is_estimator
    from ta_defense.victims.local.function import FunctionVictim
    from ta_defense.victims.supplied import is_wrapper, reporting_faults, supplied_victim

    with reporting_faults(source):
        if is_estimator(model):
            model = EstimatorVictim(model, loading.probes)
        elif callable(model) and not isinstance(model, Victim | type) and not is_wrapper(model):
            model = FunctionVictim(model, loading, labels)
    return supplied_victim(model, loading.probes, source, loading.known, loading.label)
