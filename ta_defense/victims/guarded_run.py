"""`guard` makes a run of guards and a model that is no PyTorch network."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ta_defense.guards.base import Guard
from ta_defense.guards.storage import guards_in_folder, resolve_guards
from ta_defense.inference.locating import run_or_path
from ta_defense.inference.run_folder import Wrapped, is_run, read_run
from ta_defense.support.errors import InputError
from ta_defense.victims.base import Traits, Victim
from ta_defense.victims.guarded import GuardedSpec, guards_digest
from ta_defense.victims.outputs import Outputs
from ta_defense.victims.seals import require_trust

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True, kw_only=True)
class GuardedRunSpec(GuardedSpec):
    """This loads a run whose config holds the guards, and whose `wraps` says where the model is."""

    path: Path

    @classmethod
    def find(cls, model: object) -> Self | None:
        from ta_defense.victims.kinds import find_victims  # It lists this kind.

        if not isinstance(model, str | Path) or not is_run(folder := run_or_path(model).resolve()):
            return None
        if (run := read_run(folder)).wraps is None:
            return None
        (inner,) = find_victims([_model_of(folder, run.wraps)])
        if not (guards := resolve_guards(guards_in_folder(folder), ())):
            raise InputError(f"The config.json of {model} has lost its guards. Guard it again.")
        digest = guards_digest(guards)
        return cls(
            name=folder.name, path=folder, run=run, inner=inner, guards=guards, guards_digest=digest
        )

    def create_guarded(self, device: "torch.device", guards: Sequence[Guard]) -> Victim:
        """Read the model's answers as `guard` did, whatever texts it is tried on now."""
        assert self.run and self.run.wraps
        labels, wraps = tuple(self.run.labels), self.run.wraps
        loading = replace(
            self.loading,
            labels=labels,
            has_classes=len(labels) == 2,
            known=Traits(Outputs(wraps.outputs), multi_label=wraps.multi_label),
        )
        victim = GuardedSpec.create_guarded(replace(self, loading=loading), device, guards)
        if tuple(victim.labels) != labels:
            raise InputError(
                f"{self.inner.name} had the classes {', '.join(labels)} when {self.name} was made, "
                f"and now has {', '.join(victim.labels) or 'none'}. Guard it again."
            )
        return victim

    @property
    def run_folder(self) -> Path:
        return self.path

    @property
    def texts_per_input(self) -> int | None:
        assert self.run and self.run.wraps
        return self.run.wraps.texts_per_input


def _model_of(folder: Path, wraps: Wrapped) -> str:
    """Find the model's file. It may have moved with the run, or the run may have moved alone."""
    places = [folder / wraps.file, *([Path(wraps.was_at)] if wraps.was_at else [])]
    if file := next(filter(Path.is_file, places), None):
        require_trust(folder, wraps, file)
        return f"{file}:{wraps.member}" if wraps.member else str(file)
    raise InputError(
        f"{folder} puts its guards around {places[-1]}, which is gone. Put it back, or guard it "
        "again where it is now."
    )
