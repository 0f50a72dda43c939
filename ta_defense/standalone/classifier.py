"""Both formats of export put a run's guards and tokenizer around its network in this way."""

from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from tokenizers import Encoding, Tokenizer

from ta_defense.data.examples import ModelInput, sides_of
from ta_defense.guards.base import GuardContext, guarded
from ta_defense.guards.inputs import readable
from ta_defense.guards.storage import resolve_guards, stored_guards
from ta_defense.standalone.answers import answers_to
from ta_defense.support.errors import InputError

Network = Callable[[dict[str, np.ndarray]], np.ndarray]
"""A function from a padded batch, whose arrays have their Hugging Face names, to its logits."""

_TOKENS_PER_BATCH = 4096


class TokenFinder:
    """This is as much of a Hugging Face tokenizer as a guard needs."""

    is_fast = True

    def __init__(self, rules: str) -> None:
        self._tokenizer = Tokenizer.from_str(rules)
        self.model_max_length = self._tokenizer.truncation["max_length"]
        self._tokenizer.no_truncation()

    def __call__(self, text: str, **_: Any) -> dict[str, list[tuple[int, int]]]:
        return {"offset_mapping": self._tokenizer.encode(text, add_special_tokens=False).offsets}


class TextClassifier:
    """This takes texts through the guards and the tokenizer to a network.

    Args:
        config: the content of the export's `config.json`.
        rules: the text of the network's `tokenizer.json`, which states its limit.
    """

    def __init__(self, config: Mapping[str, Any], rules: str) -> None:
        self._config, self._tokenizer = config, Tokenizer.from_str(rules)
        names = {int(index): name for index, name in config["id2label"].items()}
        self.labels = tuple(names[index] for index in range(len(names)))
        self.guards = resolve_guards(stored_guards(SimpleNamespace(**config)), ())
        multi_label = config["head"] == "multi-label"
        classes = self.labels if multi_label or config["head"] == "classes" else ()
        self._context = GuardContext(TokenFinder(rules), labels=classes, multi_label=multi_label)

    def logits(self, inputs: Sequence[ModelInput], network: Network) -> np.ndarray:
        """Return the guarded model's outputs (inputs, classes)."""
        texts, expected = readable(inputs), self._config["texts_per_input"]
        if expected and any(len(sides_of(each)) != expected for each in texts):
            kind = "single texts" if expected == 1 else "pairs of texts"
            raise InputError(f"This model reads {kind}, so give it those alone.")
        classify = guarded(self.guards, lambda new: self._unguarded(new, network), self._context)
        return classify(texts)

    def answers(self, inputs: Sequence[ModelInput], logits: np.ndarray) -> list[dict[str, Any]]:
        """Return what `ta-defense predict` makes of these inputs' logits."""
        head, thresholds = self._config["head"], self._config.get("label_thresholds", {})
        return answers_to(inputs, logits, head, self.labels, self.guards, thresholds)

    def _unguarded(self, inputs: Sequence[ModelInput], network: Network) -> np.ndarray:
        rows = self._tokenizer.encode_batch(list(inputs))
        logits = np.empty((len(rows), len(self.labels)), dtype=np.float32)
        left = sorted(range(len(rows)), key=lambda index: len(rows[index]), reverse=True)
        while left:
            # An empty text may have no tokens at all, and then the network reads one of padding.
            length = max(len(rows[left[0]]), 1)
            size = max(_TOKENS_PER_BATCH // length, 1) if self._config["pads"] else 1
            batch, left = left[:size], left[size:]
            logits[batch] = network(self._padded([rows[index] for index in batch], length))
        return logits

    def _padded(self, rows: list[Encoding], length: int) -> dict[str, np.ndarray]:
        def array(field: str, fill: int) -> np.ndarray:
            filled = [getattr(row, field) + [fill] * (length - len(row)) for row in rows]
            return np.array(filled, dtype=np.int64)

        arrays = {
            "input_ids": array("ids", self._config["padding_id"]),
            "attention_mask": array("attention_mask", 0),
            "token_type_ids": array("type_ids", 0),
        }
        return {name: arrays[name] for name in self._config["network_inputs"]}
