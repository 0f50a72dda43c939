"""`Predictor` and `load` open a model of any kind: for predictions, and for TextAttack."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import torch
from transformers import PreTrainedModel

from ta_defense.data.label_views import label_for_textattack
from ta_defense.guards.base import Guard
from ta_defense.inference.locating import locate_model
from ta_defense.inference.predictor import Predictor as NetworkPredictor
from ta_defense.resources import use_nltk_data
from ta_defense.support.errors import InputError
from ta_defense.victims.folder_spec import FolderSpec
from ta_defense.victims.kinds import find_victims
from ta_defense.victims.one_label import OneLabel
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
        others = (*arguments, options.pop("tokenizer", None))
        may_be_any_kind = cls is Predictor and all(each is None for each in others)
        if may_be_any_kind and (spec := spec_unless_network(model)):
            return VictimPredictor(spec, **options)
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
    # These import TextAttack, which `Predictor` does without.
    from ta_defense.victims.wrapper import VictimWrapper
    from ta_defense.wrappers.choosing import wrapper_for

    if (spec := spec_unless_network(model)) is None:
        network = NetworkPredictor(model, device=device, guards=guards)
        return wrapper_for(network, locate_model(model), _one_label(network, flagged, str(model)))
    predictor = VictimPredictor(spec, device, guards)
    victim, label = predictor.victim, _one_label(predictor, flagged, spec.name)
    use_nltk_data()  # TextAttack's own recipes look for WordNet and stop words.
    return VictimWrapper(victim if label is None else OneLabel(victim, label, spec.name))


def _one_label(
    predictor: NetworkPredictor | VictimPredictor, flagged: str | None, name: str
) -> str | None:
    """Return the label of a multi-label model that TextAttack is shown. Other models have none."""
    if predictor.head == "multi-label":
        return label_for_textattack(predictor.labels) if flagged is None else str(flagged)
    if flagged is not None:
        raise InputError(f"{name} is no multi-label model. Leave out `flagged`.")
    return None


def spec_unless_network(model: object) -> VictimSpec | None:
    """Return the spec of a model, or None for a PyTorch network, which has a quicker path."""
    if model is None or isinstance(model, PreTrainedModel):
        return None
    (spec,) = find_victims([model])
    return None if isinstance(spec, FolderSpec) else spec
