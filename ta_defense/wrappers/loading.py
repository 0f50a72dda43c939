"""`load`: the right wrapper for a model."""

from pathlib import Path

import torch

from ta_defense.inference.locating import locate_model
from ta_defense.inference.run_folder import is_run, read_run
from ta_defense.wrappers.classifier import ClassifierWrapper, SIWConWrapper


def load(model: str | Path, *, device: str | torch.device | None = None) -> ClassifierWrapper:
    """A TextAttack `ModelWrapper` for a run folder, or for any Hugging Face classifier."""
    folder = locate_model(model)
    has_siwcon = is_run(folder) and "siwcon" in read_run(folder).defenses
    return (SIWConWrapper if has_siwcon else ClassifierWrapper)(model, device=device)
