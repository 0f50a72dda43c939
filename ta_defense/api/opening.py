"""`Predictor` and `load` open a model of any kind: for predictions, and for TextAttack."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import torch
from transformers import PreTrainedModel

from ta_defense.guards.base import Guard
from ta_defense.inference.predictor import Predictor as NetworkPredictor
from ta_defense.models.loading import pick_device
from ta_defense.support.errors import InputError
from ta_defense.victims.folder_spec import FolderSpec
from ta_defense.victims.kinds import find_victims
from ta_defense.victims.predictor import VictimPredictor
from ta_defense.victims.spec import VictimSpec

if TYPE_CHECKING:
    from textattack.models.wrappers import ModelWrapper


class Predictor(NetworkPredictor):
    """A predictor classifies texts, or tuples of two texts. It does not import TextAttack.

    Args:
        model: whatever `evaluate` takes, or a Hugging Face model object. An object with a single
            sigmoid is copied, to read it as two classes.
        tokenizer: the tokenizer of a Hugging Face model object.
        device: by default a GPU where there is one. A model object stays where it is.
        guards: each stands in for the model's stored guard of its name, or else goes in front.
    """

    def __new__(cls, model: object = None, *arguments: Any, **options: Any) -> Any:
        # A subclass may take other arguments, and a model with a tokenizer is a network.
        may_be_other = cls is Predictor and all(
            each is None for each in (*arguments, options.get("tokenizer"))
        )
        if may_be_other and (spec := unless_a_network(model)):
            return _victims_predictor(spec, **options)
        return super().__new__(cls)


def load(
    model: Any,
    *,
    device: str | torch.device | None = None,
    guards: Sequence[Guard] = (),
    flagged: str | None = None,
) -> "ModelWrapper":
    """Return a TextAttack `ModelWrapper` for a run folder, or for any model that `evaluate` takes.

    That of a multi-label model has two classes: without the label `flagged`, and with it.
    """
    from ta_defense.data.label_views import label_for_textattack
    from ta_defense.resources import use_nltk_data
    from ta_defense.victims.one_label import OneLabel
    from ta_defense.victims.wrapper import VictimWrapper
    from ta_defense.wrappers.loading import load as load_network

    if (spec := unless_a_network(model)) is None:
        return load_network(model, device=device, guards=guards, flagged=flagged)
    victim = _victims_predictor(spec, device=device, guards=guards).victim
    if victim.traits.multi_label:
        label = label_for_textattack(victim.labels) if flagged is None else str(flagged)
        victim = OneLabel(victim, label, spec.name)
    elif flagged is not None:
        raise InputError(f"{spec.name} is no multi-label model. Leave out `flagged`.")
    use_nltk_data()  # TextAttack's own recipes look for WordNet and stop words.
    return VictimWrapper(victim)


def _victims_predictor(
    spec: VictimSpec,
    tokenizer: None = None,
    device: str | torch.device | None = None,
    guards: Sequence[Guard] = (),
) -> VictimPredictor:
    return VictimPredictor(spec, pick_device(device), guards)


def unless_a_network(model: object) -> VictimSpec | None:
    """Return the spec of a model, or None for a PyTorch network, which has a quicker path."""
    if model is None or isinstance(model, PreTrainedModel):
        return None
    (spec,) = find_victims([model])
    return None if isinstance(spec, FolderSpec) else spec
