"""A server or a prompted language model is described in a YAML file, or by an object."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ta_defense.inference.locating import locate_model
from ta_defense.support.digests import digest_of
from ta_defense.support.errors import InputError
from ta_defense.victims.base import Victim
from ta_defense.victims.descriptions import (
    Description,
    HttpModel,
    OpenAIModel,
    PromptModel,
    Server,
    read_description,
)
from ta_defense.victims.folder_spec import folder_digest
from ta_defense.victims.spec import VictimSpec
from ta_defense.victims.templates import environment_values, text_placeholders

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True, kw_only=True)
class DescribedSpec(VictimSpec):
    """This holds the description as it was written, so a worker reads its own environment."""

    description: Description = field(compare=False)
    digest: str
    """A digest of the settings that may change an answer."""

    @classmethod
    def find(cls, model: object) -> Self | None:
        if isinstance(model, Description):
            return cls._of(model, type(model).__name__, None)
        if not isinstance(model, str | Path) or Path(model).suffix.lower() not in (".yaml", ".yml"):
            return None
        path = Path(model).resolve()
        if not path.is_file():
            raise InputError(f"There is no file {model}. Check the model's path.")
        return cls._of(_beside(path.parent, read_description(path)), path.name, path)

    @classmethod
    def _of(cls, description: Description, name: str, path: Path | None) -> Self:
        environment_values(description.model_dump(mode="json"), name)
        settings = description.model_dump(mode="json", exclude=Server.PLUMBING)
        if isinstance(description, PromptModel):
            locate_model(settings.pop("model"))  # Its files stand for it, wherever they are.
        digest = digest_of(description.kind, settings)
        return cls(name=name, path=path, description=description, digest=digest)

    def create(self, device: "torch.device") -> Victim:
        description, probes = self.description, self.loading.probes
        if isinstance(description, PromptModel):
            from ta_defense.victims.prompted import PromptedVictim

            return PromptedVictim(description, self.name, device)

        from ta_defense.victims.remote.chat import ChatService
        from ta_defense.victims.remote.classifier import ClassifierService
        from ta_defense.victims.remote.victim import RemoteVictim

        assert isinstance(description, Server)
        description = description.model_copy(
            update={
                "concurrency": description.concurrency // self.loading.workers,
                "cache": self.loading.reuses_answers and description.cache,
            }
        )
        randomised = self.loading.was_randomised
        if isinstance(description, OpenAIModel):
            return RemoteVictim(ChatService(description, self.name), probes, randomised)
        assert isinstance(description, HttpModel)
        return RemoteVictim(ClassifierService(description, self.name), probes, randomised)

    @property
    def server(self) -> Server | None:
        return self.description if isinstance(self.description, Server) else None

    @property
    def texts_per_input(self) -> int | None:
        names = text_placeholders(self.description.model_dump(mode="json"))
        return None if "texts" in names else len(names)

    def code(self) -> bytes:
        return self.digest.encode()

    def copied_into(self, folder: Path) -> Path | None:
        if self.path is None:
            raise InputError(
                f"A run cannot store the object {self.name}. Describe it in a YAML file."
            )
        has_relative_paths = read_description(self.path) != self.description
        return None if has_relative_paths else super().copied_into(folder)

    def files_digest(self, victim: Victim) -> str:
        if isinstance(self.description, PromptModel):
            return digest_of(self.digest, folder_digest(locate_model(self.description.model)))
        return self.digest


def _beside(folder: Path, description: Description) -> Description:
    """Read a file's relative paths from its own folder, whatever the working one is."""
    if isinstance(description, PromptModel) and (folder / description.model).is_dir():
        return description.model_copy(update={"model": str(folder / description.model)})
    if isinstance(description, Server) and isinstance(description.cache, Path):
        return description.model_copy(update={"cache": folder / description.cache.expanduser()})
    return description
