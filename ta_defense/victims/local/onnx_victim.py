"""An ONNX classifier is a victim that the package runs itself."""

import json
from collections.abc import Hashable, Sequence
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from transformers import PretrainedConfig, PreTrainedTokenizerBase

from ta_defense.data.examples import ModelInput
from ta_defense.guards.inputs import readable
from ta_defense.models.heads import head_of, require_one_answer, sigmoid_classes
from ta_defense.models.interface import labels_of, tokenize
from ta_defense.models.label_thresholds import stored_thresholds, two_logits
from ta_defense.models.loading import opening, saved_tokenizer
from ta_defense.speed.batching import Batcher, Remembered
from ta_defense.speed.packed import Tokens, as_tokens, bytes_of, ids_of, length_of
from ta_defense.support.budget import charge
from ta_defense.support.errors import InputError, first_line
from ta_defense.victims.base import Traits, Victim
from ta_defense.victims.decisions import ScoreShift
from ta_defense.victims.local.onnx_graph import Graph
from ta_defense.victims.outputs import Outputs, as_logits

_MEGABYTES, _TOKENS_PER_BATCH = 80, 1024
_TRIED = ("Thank you.", "This is the worst thing that I have seen all year!", "What time is it?")
# These number their positions from just after the padding token's id.
_OFFSET_POSITIONS = ("camembert", "longformer", "mpnet", "roberta", "xlm-roberta")


class OnnxVictim(Victim):
    """This victim runs an ONNX graph. It pads no batch, so no text sways another's answer.

    Args:
        has_classes: whether one output that the config does not explain is a sigmoid's logit.
        is_guarded: whether the config's guards will stand in front of this victim.
    """

    def __init__(self, file: Path, folder: Path, has_classes: bool, is_guarded: bool) -> None:
        self._graph = Graph(file)
        if self._graph.needs_guards and not is_guarded:
            raise InputError(f"{file} needs guards, but its config.json has none. Export it again.")
        with opening(folder):
            config = PretrainedConfig(**json.loads((folder / "config.json").read_bytes()))
        self.model = SimpleNamespace(config=config)
        self.tokenizer = _limited(saved_tokenizer(folder), config, self._graph.length)
        self._batcher = Batcher(_TOKENS_PER_BATCH if self._graph.takes_batches else 0)
        self._remembered = Remembered(self._computed, _MEGABYTES, bytes_of)
        tried = self._tried(file, config)
        require_one_answer(self.model, str(file))
        head = head_of(self.model)
        self._is_sigmoid = head == "sigmoid" or (has_classes and head == "score or sigmoid")
        self._ends_in_softmax = head == "classes" and _are_probabilities(tried)
        self.labels = labels_of(self.model)
        if self._is_sigmoid:
            self.labels = sigmoid_classes(str(config.id2label[0]))
        is_multi_label = head == "multi-label"
        self.traits = Traits(
            Outputs.LOGITS, batchable=True, transparent=True, multi_label=is_multi_label
        )
        if is_multi_label:
            self.thresholds = stored_thresholds(config, self.labels)
        if not self.labels:
            self.decision = ScoreShift()

    def scores(self, texts: Sequence[ModelInput]) -> np.ndarray:
        charge(len(texts))
        outputs = np.array(self._remembered(self._tokens(texts)))
        if self._graph.ends_in_sigmoid and (self._is_sigmoid or self.traits.multi_label):
            outputs = as_logits(outputs.astype(float), Outputs.PROBABILITIES, multi_label=True)
        if self._is_sigmoid:
            return two_logits(outputs[:, 0])
        return as_logits(outputs, Outputs.PROBABILITIES) if self._ends_in_softmax else outputs

    def input_keys(self, texts: Sequence[ModelInput]) -> Sequence[Hashable]:
        return self._tokens(texts) if texts else ()

    def _tried(self, file: Path, config: PretrainedConfig) -> np.ndarray:
        """Return the graph's outputs for a few texts, if they are those of its config's model."""
        are_pairs = getattr(config, "texts_per_input", None) == 2
        try:
            rows = self._computed(self._tokens([(t, t) if are_pairs else t for t in _TRIED]))
        except Exception as error:  # ONNX Runtime's errors have no common class.
            raise InputError(
                f"{file} fails on its tokenizer's tokens ({first_line(error)}). "
                "Check that the graph and the tokenizer are of one model."
            ) from error
        if rows[0].shape != (config.num_labels,):
            raise InputError(
                f"{file} gives a text outputs of shape {rows[0].shape}, and its config has "
                f"{config.num_labels} labels. Export it as a text classifier, with its own config."
            )
        return np.array(rows)

    def _tokens(self, texts: Sequence[ModelInput]) -> list[Tokens]:
        batch = tokenize(self.tokenizer, readable(texts), return_token_type_ids=True)
        return list(map(as_tokens, batch["input_ids"], batch["token_type_ids"]))

    def _computed(self, rows: list[Tokens]) -> list[np.ndarray]:
        return self._batcher.run(self._forward, rows, list(map(length_of, rows)), padded=False)

    def _forward(self, rows: list[Tokens]) -> np.ndarray:
        """Run rows of one length. Only an empty text, or a graph of a fixed length, is padded."""
        length = length_of(rows[0])
        shape = (len(rows), self._graph.length or max(length, 1))
        mask = np.broadcast_to(np.arange(shape[1]) < length, shape)
        ids, segments = np.full(shape, self.tokenizer.pad_token_id or 0), np.zeros(shape)
        ids[mask], segments[mask] = (ids_of(b"".join(field)) for field in zip(*rows, strict=True))
        positions = np.broadcast_to(np.arange(shape[1]), shape)
        return self._graph.outputs(
            {
                "input_ids": ids,
                "attention_mask": mask,
                "token_type_ids": segments,
                "position_ids": positions,
            }
        )


def _are_probabilities(rows: np.ndarray) -> bool:
    return bool((rows >= 0).all() and np.allclose(rows.sum(1), 1, rtol=0, atol=1e-3))


def _limited(
    tokenizer: PreTrainedTokenizerBase, config: PretrainedConfig, length: int | None
) -> PreTrainedTokenizerBase:
    """Keep a tokenizer within the model's positions and the graph's fixed length."""
    positions = getattr(config, "max_position_embeddings", None) or 0
    if positions and config.model_type in _OFFSET_POSITIONS:
        positions -= (tokenizer.pad_token_id or 0) + 1
    limits = [limit for limit in (positions, length) if limit and limit > 0]
    tokenizer.model_max_length = min([tokenizer.model_max_length, *limits])
    return tokenizer
