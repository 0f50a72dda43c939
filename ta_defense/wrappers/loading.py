"""`load` opens a model in the wrapper that suits it."""

from collections.abc import Sequence
from pathlib import Path

import torch

from ta_defense.data.label_views import label_for_textattack
from ta_defense.guards.base import Guard
from ta_defense.inference.locating import locate_model
from ta_defense.inference.predictor import Predictor
from ta_defense.inference.run_folder import is_run, read_run
from ta_defense.models.pair_model import PairModel
from ta_defense.support.errors import InputError
from ta_defense.wrappers.classifier import ClassifierWrapper, SIWConWrapper
from ta_defense.wrappers.dpm import DPMWrapper
from ta_defense.wrappers.one_label import OneLabelWrapper


def load(
    model: str | Path,
    *,
    device: str | torch.device | None = None,
    guards: Sequence[Guard] = (),
    flagged: str | None = None,
) -> ClassifierWrapper:
    """Return a TextAttack `ModelWrapper` for a run folder or any Hugging Face classifier.

    That of a multi-label model has two classes: without the label `flagged`, and with it.
    """
    predictor, folder = Predictor(model, device=device, guards=guards), locate_model(model)
    if predictor.head == "multi-label":
        label = label_for_textattack(predictor.labels) if flagged is None else str(flagged)
        return OneLabelWrapper(predictor, label)
    if flagged is not None:
        raise InputError(f"{model} is no multi-label model. Leave out `flagged`.")
    if isinstance(predictor.model, PairModel) and predictor.model.settings.head == "dpm":
        return DPMWrapper(predictor)
    if is_run(folder) and "siwcon" in read_run(folder).defenses:
        return SIWConWrapper(predictor)
    return ClassifierWrapper(predictor)
