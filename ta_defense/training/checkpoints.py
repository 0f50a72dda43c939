"""A checkpoint is one safetensors file with all that training needs to go on after an epoch."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from ta_defense.speed.scheduler import random_state, set_random_state
from ta_defense.support.errors import InputError
from ta_defense.support.files import staged_file
from ta_defense.support.formats import check_version

_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Checkpoint:
    """This is the state of a training at the end of an epoch."""

    history: list[dict[str, float]]
    best_epoch: int
    schedule: dict[str, Any] | None
    generators: list[Any]
    """The states of Python's and NumPy's random generators."""
    tensors: dict[str, Tensor]
    adversarial: list[Any]
    """The texts and label of each example that adversarial training holds."""

    def part(self, prefix: str) -> dict[str, Tensor]:
        """Return the tensors of `model`, `best` or `optimizer`, by their own names."""
        return {
            name.removeprefix(f"{prefix}/"): tensor
            for name, tensor in self.tensors.items()
            if name.startswith(f"{prefix}/")
        }

    def restore(self, model: Any, optimizer: Any, scheduler: Any) -> None:
        """Put the weights, the optimizer, the schedule and the generators back as they were."""
        model.load_state_dict(self.part("model"))
        state = optimizer.state_dict()
        for name, tensor in self.part("optimizer").items():
            index, part = name.split("/")
            state["state"].setdefault(int(index), {})[part] = tensor
        if scheduler and self.schedule:
            scheduler.load_state_dict(dict(self.schedule))
            for group, rate in zip(state["param_groups"], scheduler.get_last_lr(), strict=True):
                group["lr"] = rate
        optimizer.load_state_dict(state)
        (version, words, gauss), numpy_state = self.generators
        set_random_state(((version, tuple(words), gauss), tuple(numpy_state)))
        torch.set_rng_state(self.tensors["random/cpu"])
        if "random/cuda" in self.tensors and model.device.type == "cuda":
            torch.cuda.set_rng_state(self.tensors["random/cuda"], model.device)


@dataclass(frozen=True)
class CheckpointFile:
    """This is where one training keeps its latest checkpoint."""

    path: Path
    identity: str
    """A digest of the recipe and the data. No other training may go on from this file."""

    def write(
        self,
        model: Any,
        optimizer: Any,
        scheduler: Any,
        history: list[dict[str, float]],
        best: tuple[int, dict[str, Tensor]],
        adversarial: list[Any],
    ) -> None:
        """Replace the file in one step. `best` holds the best epoch's number and weights."""
        tensors = {f"model/{name}": weights for name, weights in model.state_dict().items()}
        tensors |= {f"best/{name}": weights for name, weights in best[1].items()}
        for index, fields in optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{index}/{part}": value for part, value in fields.items()}
        tensors["random/cpu"] = torch.get_rng_state()
        if model.device.type == "cuda":
            tensors["random/cuda"] = torch.cuda.get_rng_state(model.device)
        facts = {
            "format_version": _FORMAT_VERSION,
            "identity": self.identity,
            "history": history,
            "best_epoch": best[0],
            "adversarial": adversarial,
            "schedule": scheduler and scheduler.state_dict(),
            "generators": random_state(),
        }
        # They are copied, since safetensors refuses tied weights.
        own = {name: tensor.to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}
        try:
            with staged_file(self.path, self.path.with_suffix(".partial")) as stage:
                save_file(own, stage, {"facts": json.dumps(facts, default=np.ndarray.tolist)})
        except SafetensorError as error:
            raise OSError(f"Cannot write the checkpoint {self.path}: {error}") from error

    def read(self) -> Checkpoint:
        """Read the file, and refuse it if it is damaged or belongs to another training."""
        try:
            with safe_open(self.path, "pt") as file:
                facts = json.loads(file.metadata()["facts"])
                tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        except (SafetensorError, ValueError, LookupError, TypeError) as error:
            raise InputError(f"{self.path} is damaged. Train again without --resume.") from error
        check_version(facts.pop("format_version"), _FORMAT_VERSION, self.path)
        if facts.pop("identity") != self.identity:
            raise InputError(
                f"The checkpoint {self.path} was made with other settings or data. "
                "Give the same ones again, or start afresh without --resume."
            )
        return Checkpoint(**facts, tensors=tensors)
