"""This module chooses the TextAttack wrapper that suits a network."""

from pathlib import Path

from ta_defense.inference.predictor import Predictor
from ta_defense.inference.run_folder import is_run, read_run
from ta_defense.models.pair_model import PairModel
from ta_defense.wrappers.classifier import ClassifierWrapper, SIWConWrapper
from ta_defense.wrappers.dpm import DPMWrapper
from ta_defense.wrappers.one_label import OneLabelWrapper


def wrapper_for(predictor: Predictor, folder: Path, label: str | None) -> ClassifierWrapper:
    """Wrap the network that was opened from `folder`. A multi-label one shows only `label`."""
    if label is not None:
        return OneLabelWrapper(predictor, label)
    if isinstance(predictor.model, PairModel) and predictor.model.settings.head == "dpm":
        return DPMWrapper(predictor)
    if is_run(folder) and "siwcon" in read_run(folder).defenses:
        return SIWConWrapper(predictor)
    return ClassifierWrapper(predictor)
