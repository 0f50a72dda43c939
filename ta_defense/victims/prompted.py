"""`kind: prompt` is a local language model. A label's score is its likelihood after the prompt."""

import copy
import inspect
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from cachetools import LRUCache
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from ta_defense.data.examples import ModelInput
from ta_defense.inference.locating import locate_model
from ta_defense.models.interface import token_limit
from ta_defense.models.loading import opening
from ta_defense.speed.scheduler import gathered
from ta_defense.support.budget import charge, check_time
from ta_defense.support.errors import InputError
from ta_defense.victims.base import Traits, Victim
from ta_defense.victims.descriptions import PromptModel
from ta_defense.victims.outputs import Outputs
from ta_defense.victims.prompt_tokens import PromptTokens, Tokens

_TOKENS_IN_A_BATCH = 2048
_TOKENS_REMEMBERED = 5_000_000
_LEAST_SHARE = 1e-12


class PromptedVictim(Victim):
    """This victim prompts a language model. Its logits are whole labels' log-likelihoods."""

    traits = Traits(Outputs.LOGITS, batchable=True, transparent=True)
    precision = "fp32"

    def __init__(self, description: PromptModel, name: str, device: torch.device) -> None:
        self.labels, self._device = description.labels, device
        model, tokenizer = _opened(locate_model(description.model), description.model)
        self.model = model.to(device).eval()
        self._has_encoder = model.config.is_encoder_decoder
        positions = getattr(model.config.get_text_config(), "max_position_embeddings", None)
        limit = description.max_tokens or token_limit(tokenizer)
        self._tokens = PromptTokens(
            description, name, tokenizer, min(limit, positions or limit), self._has_encoder
        )
        # Others read from this how much of a text is seen.
        self.tokenizer = copy.deepcopy(tokenizer)
        self.tokenizer.model_max_length = self._tokens.room + tokenizer.num_special_tokens_to_add()
        self.tokenizer.truncation_side = "right"
        self._known: LRUCache[Tokens, tuple[np.ndarray, int]] = LRUCache(
            _TOKENS_REMEMBERED, getsizeof=lambda entry: entry[1]
        )

    def scores(self, texts: Sequence[ModelInput]) -> np.ndarray:
        charge(len(texts))
        return gathered(self._scores, list(map(self._tokens, texts)))

    def input_keys(self, texts: Sequence[ModelInput]) -> Sequence[Hashable]:
        return list(map(self._tokens, texts))

    def _scores(self, prompts: list[Tokens]) -> np.ndarray:
        rows = {prompt: self._known[prompt][0] for prompt in prompts if prompt in self._known}
        for batch in _batches([each for each in dict.fromkeys(prompts) if each not in rows]):
            check_time()
            for prompt, row in zip(batch, self._likelihoods(batch), strict=True):
                rows[prompt] = row
                self._known[prompt] = row, len(prompt)
        return np.array([rows[prompt] for prompt in prompts])

    @torch.inference_mode()
    def _likelihoods(self, batch: Sequence[Tokens]) -> np.ndarray:
        prompts, labels = torch.tensor(batch, device=self._device), self._tokens.labels
        encoded = self.model.get_encoder()(input_ids=prompts) if self._has_encoder else None
        rows, left = np.zeros((len(batch), len(labels))), dict(enumerate(labels))
        while left:
            # One pass along a label also scores each label that leaves it only at its last token.
            path = max(left.values(), key=len)[:-1]
            steps = self._next_tokens(prompts, encoded, path).log_softmax(-1)
            for index, label in list(left.items()):
                if label[:-1] == path[: len(label) - 1]:
                    chosen = steps[:, list(range(len(label))), list(left.pop(index))]
                    rows[:, index] = chosen.sum(1).cpu().numpy()
        return _without_longer_labels(rows, labels)

    def _next_tokens(self, prompts: torch.Tensor, encoded: Any, path: Tokens) -> torch.Tensor:
        """Return the logits (prompts, 1 + len(path), vocabulary) before and along `path`."""
        model, count = self.model, len(path) + 1
        start = [model.generation_config.decoder_start_token_id] if self._has_encoder else []
        written = prompts.new_tensor([*start, *path]).repeat(len(prompts), 1)
        if self._has_encoder:
            return model(encoder_outputs=encoded, decoder_input_ids=written, use_cache=False).logits
        can_skip = "logits_to_keep" in inspect.signature(model.forward).parameters
        options = {"logits_to_keep": count} if can_skip else {}
        tokens = torch.cat([prompts, written], 1)
        output = model(tokens, attention_mask=torch.ones_like(tokens), use_cache=False, **options)
        return output.logits[:, -count:]


def _opened(folder: Path, name: str) -> tuple[Any, Any]:
    with opening(folder):
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        loader = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
        model, report = loader.from_pretrained(
            folder, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
        )
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    # BERT opens as a causal model too, but its attention looks ahead.
    is_masked = any("MaskedLM" in each for each in config.architectures or ())
    if report["missing_keys"] or is_masked:
        raise InputError(f"{name} writes no text. If it is a classifier, give it as MODEL itself.")
    if not tokenizer.is_fast:
        raise InputError(f"{name} has no tokenizer.json, which a prompt needs. Choose another.")
    return model, tokenizer


def _batches(prompts: Sequence[Tokens]) -> Iterator[Sequence[Tokens]]:
    """Group prompts of one length, so that there is no padding for a model to be swayed by."""
    by_length = defaultdict(list)
    for prompt in prompts:
        by_length[len(prompt)].append(prompt)
    for length, group in by_length.items():
        size = max(1, _TOKENS_IN_A_BATCH // length)
        yield from (group[start : start + size] for start in range(0, len(group), size))


def _without_longer_labels(rows: np.ndarray, labels: Sequence[Tokens]) -> np.ndarray:
    """Take from `spam` the likelihood of `spam link`, or the longer label could never win."""
    longest_first = sorted(range(len(labels)), key=lambda index: -len(labels[index]))
    for place, index in enumerate(longest_first):
        label = labels[index]
        if longer := [i for i in longest_first[:place] if labels[i][: len(label)] == label]:
            taken = np.exp(rows[:, longer] - rows[:, [index]]).sum(1)
            rows[:, index] += np.log((1 - taken).clip(min=_LEAST_SHARE))
    return rows
