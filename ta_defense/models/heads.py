"""Tell what a model's outputs mean: one class of several, a score, or several answers at once."""

import re
from typing import Any, Literal

import torch
from torch import nn
from transformers import PreTrainedModel

from ta_defense.data.label_matching import two_classes
from ta_defense.support.errors import InputError

Head = Literal["classes", "score", "sigmoid", "score or sigmoid", "multi-label", "multi-score"]


def head_of(model: Any) -> Head:
    """Read the kind of head from the config, as the text-classification pipeline does."""
    problem, single = model.config.problem_type, model.config.num_labels == 1
    if problem == "regression" or (single and getattr(model.config, "score_range", None)):
        return "score" if single else "multi-score"
    if single:
        # Older regression checkpoints state no problem, and nor do most rerankers.
        return "sigmoid" if problem else "score or sigmoid"
    return "multi-label" if problem == "multi_label_classification" else "classes"


def require_one_answer(model: Any, name: str = "This") -> None:
    """Refuse a regression model of several scores, which attacks cannot judge."""
    if head_of(model) == "multi-score":
        raise InputError(
            f"{name} is a multi-score model (its problem_type is regression), and only `predict` "
            "reads those. To attack one of its outputs, give a wrapper of that output to "
            "`eval --model-from-file`."
        )


def sigmoid_classes(output: str) -> tuple[str, ...]:
    """Name the two classes that a single output of this name stands for."""
    return ("0", "1") if re.fullmatch(r"(LABEL_)?\d+", output) else two_classes(output)


def two_logit_tensor(logits: torch.Tensor) -> torch.Tensor:
    """Turn one label's logits into two classes', as `two_logits` does, and keep the gradient."""
    return torch.stack([-logits, logits], dim=1) / 2


def split_sigmoid(model: PreTrainedModel) -> None:
    """Turn a head of one output z into two classes, in place.

    The softmax of (-z / 2, z / 2) is (1 - p, p), where p is the sigmoid of z.
    """
    layers = [
        layer
        for layer in model.modules()
        if isinstance(layer, nn.Linear) and layer.out_features == 1
    ]
    if not layers:
        raise InputError(
            "This model has one output, but no linear layer that gives it. "
            "Give a wrapper that returns [1 - p, p] to `eval --model-from-file`."
        )
    last = layers[-1]
    for name, weights in list(last.named_parameters()):
        setattr(last, name, nn.Parameter(torch.cat([-weights, weights]).detach() / 2))
    last.out_features = 2
    names = sigmoid_classes(str(model.config.id2label[0]))
    model.config.id2label = dict(enumerate(names))
    model.config.label2id = {name: index for index, name in enumerate(names)}
    model.config.problem_type = "single_label_classification"
    model.num_labels = 2
