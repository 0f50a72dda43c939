"""Build the model that a recipe starts training from."""

import re
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from torch import nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ta_defense.data.examples import Example
from ta_defense.data.labels import spelling
from ta_defense.models.heads import head_of, require_one_answer, split_sigmoid
from ta_defense.models.interface import labels_of
from ta_defense.models.loading import load_model, load_tokenizer
from ta_defense.models.pair_model import PairConfig, PairModel
from ta_defense.models.vocabulary import word_vocabulary
from ta_defense.models.word_models import WORD_MODELS
from ta_defense.resources import WordVectors
from ta_defense.schemas.recipe import PairModelSettings, WordModelSettings
from ta_defense.support.errors import InputError
from ta_defense.support.progress import say


def _head_config(labels: Sequence[str]) -> dict[str, Any]:
    names = labels or ["score"]
    return {
        "id2label": dict(enumerate(names)),
        "label2id": {name: index for index, name in enumerate(names)},
        "problem_type": "single_label_classification" if labels else "regression",
    }


def _start_mid_range(head: nn.Module, score_range: Sequence[float] | None) -> None:
    """Set a new regression head's bias to the middle of the range of scores.

    A head that starts at 0 saturates its layers on the way to the mean score.
    """
    if score_range is None:
        return
    for layer in head.modules():
        if isinstance(layer, nn.Linear) and layer.out_features == 1 and layer.bias is not None:
            nn.init.constant_(layer.bias, fmean(score_range))


def new_word_model(
    family: str,
    settings: WordModelSettings,
    labels: Sequence[str],
    examples: Sequence[Example],
    vectors: WordVectors,
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """Build an untrained LSTM or TextCNN over `vectors`, and its tokenizer."""
    texts = (text for example in examples for text in example.texts)
    tokenizer, embeddings = word_vocabulary(texts, vectors.words, vectors.matrix)
    architecture = WORD_MODELS[family]
    model = architecture(
        architecture.config_class(
            vocab_size=embeddings.shape[0],
            embedding_size=embeddings.shape[1],
            hidden_size=settings.hidden_size,
            dropout=settings.dropout,
            **_head_config(labels),
        )
    )
    model.embeddings.weight.data = embeddings
    model.embeddings.requires_grad_(settings.tune_vectors)
    return model, tokenizer


def from_checkpoint(
    folder: Path,
    labels: Sequence[str],
    score_range: list[float] | None = None,
    paired: bool = False,
    multi_label: bool = False,
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase, bool]:
    """Load a checkpoint to train. Return its model, its tokenizer and whether it kept its head.

    A trained head is kept if it has as many classes as the data, if the data's labels are among its
    class names, or if the user has `paired` the labels with its classes. For `multi_label` data,
    it must be a multi-label head of the same labels, by name or as `paired`.
    """
    model, whole = load_model(folder)
    if whole:
        require_one_answer(model, folder.name)
        if head_of(model) == "multi-label" and not multi_label:
            raise InputError(
                f"{folder.name} is a multi-label model, and this data has one label for each row. "
                "Give it multi-label data, or start from another model."
            )
        if head_of(model) in ("sigmoid", "score or sigmoid") and len(labels) == 2:
            split_sigmoid(model)
    own = labels_of(model)
    own_names = {spelling(name) for name in own if not name.isdecimal()}
    are_known = bool(labels) and (set(map(spelling, labels)) <= own_names or paired)
    kept = whole and (len(own) == len(labels) or are_known)
    if multi_label and whole:
        kept = head_of(model) == "multi-label" and len(own) == len(labels)
        kept &= are_known or all(map(str.isdecimal, labels))
        if not kept:
            say("Note: its head is not one for these labels, so it gets a new one.")
    elif whole and not kept:
        say(f"Note: its head has {len(own) or 1} outputs, unlike the data, so it gets a new one.")
    if not kept:
        model, _ = load_model(folder, **_head_config(labels))
        _start_mid_range(model, score_range)
    elif not labels:
        model.config.problem_type = "regression"  # Or a pipeline would take it for a sigmoid.
    tokenizer = load_tokenizer(folder, model)
    if tokenizer.pad_token_id is None:
        raise InputError(
            f"A {model.config.model_type} model has no padding token to train in batches with. "
            "Choose an encoder, such as bert-base-uncased."
        )
    if hasattr(model, "score"):  # It is a decoder, which finds a text's end by the padding token.
        model.config.pad_token_id = tokenizer.pad_token_id
    return model, tokenizer, kept


def new_pair_model(
    folder: Path,
    settings: PairModelSettings,
    labels: Sequence[str],
    score_range: list[float] | None = None,
) -> tuple[PairModel, PreTrainedTokenizerBase]:
    """Put a new pair head on the encoder in `folder`.

    If the folder holds a pair model with the same settings and as many classes, it keeps its head.
    """
    start, _ = load_model(folder)
    tokenizer = load_tokenizer(folder, start)
    same_head = isinstance(start, PairModel) and start.settings == settings
    if same_head and len(labels_of(start)) == len(labels):
        return start, tokenizer
    backbone = start.base_model
    specials = tokenizer("a", "a", return_special_tokens_mask=True)
    # The layout of a pair has a letter for each token: separator, other special token, or word.
    layout = ""
    for token, special in zip(specials["input_ids"], specials["special_tokens_mask"], strict=True):
        if token == tokenizer.sep_token_id:
            layout += "s"
        elif special:
            layout += "c"
        else:
            layout += "w"
    joined = re.fullmatch("cw+(s+)w+s", layout)
    if joined is None or backbone.config.is_encoder_decoder:
        raise InputError(
            f"A pair model needs an encoder that reads [CLS] first [SEP] second [SEP], and a "
            f"{backbone.config.model_type} model is not one. Try --model bert-base-uncased."
        )
    config = PairConfig(
        backbone={k: v for k, v in backbone.config.to_dict().items() if not k.startswith("_")},
        settings=settings.model_dump(),
        separators=len(joined[1]),
        sep_token_id=tokenizer.sep_token_id,
        pad_token_id=tokenizer.pad_token_id,
        score_range=score_range,
        **_head_config(labels),
    )
    model = PairModel(config, backbone)
    _start_mid_range(model.head, score_range)
    return model, tokenizer
