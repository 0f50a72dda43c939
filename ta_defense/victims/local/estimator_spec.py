"""A file holds a saved scikit-learn pipeline."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ta_defense.support.digests import file_digest
from ta_defense.support.errors import InputError
from ta_defense.victims.base import Victim
from ta_defense.victims.local.estimator_files import COMPRESSED, PICKLES, SKOPS, read_estimator
from ta_defense.victims.local.neighbours import modules_from
from ta_defense.victims.spec import VictimSpec

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True, kw_only=True)
class EstimatorSpec(VictimSpec):
    """This loads the pipeline in a file that the user has named. No folder is searched for one."""

    path: Path

    @classmethod
    def find(cls, model: object) -> Self | None:
        if not isinstance(model, str | Path) or Path(model).is_dir():
            return None
        path = Path(model)
        plain = Path(path.stem) if path.suffix in COMPRESSED else path
        if path.suffix != SKOPS and plain.suffix not in PICKLES:
            return None
        if not path.is_file():
            raise InputError(f"There is no file {model}.")
        return cls(name=path.name, path=path.absolute().parent.resolve() / path.name)

    def create(self, device: "torch.device") -> Victim:
        from ta_defense.victims.local.estimator import EstimatorVictim
        from ta_defense.victims.supplied import reporting_faults, supplied_victim

        with reporting_faults(str(self.path)):
            victim = EstimatorVictim(read_estimator(self.path), self.loading.probes)
        return supplied_victim(victim, self.loading.probes, str(self.path))

    def code(self) -> bytes:
        return file_digest(self.path).encode()

    def files(self) -> list[Path]:
        return [self.path]

    def moved_to(self, folder: Path) -> Self:
        return replace(self, path=folder / self.path.name)

    def copied_into(self, folder: Path) -> Path | None:
        needs_its_place = self.path.suffix != SKOPS and modules_from(self.path.parent)
        return None if needs_its_place else super().copied_into(folder)

    @property
    def texts_per_input(self) -> int:
        return 1
