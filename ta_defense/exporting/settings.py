"""Both formats describe a model and its tokenizer in files that transformers 4 and 5 read alike."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from ta_defense.guards.storage import CONFIG_KEY, StoredGuard
from ta_defense.inference.predictor import Predictor, texts_per_input
from ta_defense.models.interface import ignores_padding, token_limit
from ta_defense.models.transformers5 import config_for_version_4, saved_by_version_5

_SPECIAL_TOKENS = ("bos", "cls", "eos", "mask", "pad", "sep", "unk")


def write_json(file: Path, content: dict[str, Any]) -> None:
    file.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")


def network_config(predictor: Predictor) -> dict[str, Any]:
    """Return the network's config, with no guards and no path, in version 4's words."""
    config = json.loads(predictor.model.config.to_json_string(), object_hook=_without_origin)
    config |= _outputs(predictor)
    config.pop(CONFIG_KEY, None)
    # Version 5 reads those words too. An architecture that 4 lacks is left as it is.
    with suppress(NotImplementedError):
        if saved_by_version_5(config):
            config = config_for_version_4(config)
    return config


def _without_origin(section: dict[str, Any]) -> dict[str, Any]:
    if "model_type" not in section:
        return section
    left_out = ("_name_or_path", "auto_map", "custom_pipelines")
    return {key: value for key, value in section.items() if key not in left_out}


def _outputs(predictor: Predictor) -> dict[str, Any]:
    """Say what the outputs mean, in the keys that a pipeline reads."""
    config = predictor.model.config
    names = {index: str(name) for index, name in config.id2label.items()}
    return {
        "id2label": names,
        "label2id": {name: index for index, name in names.items()},
        "problem_type": "regression" if predictor.head == "score" else config.problem_type,
    }


def classifier_config(predictor: Predictor) -> dict[str, Any]:
    """Return the settings that `TextClassifier` reads."""
    guards = [StoredGuard.of(guard).model_dump() for guard in predictor.guards]
    thresholds = getattr(predictor.model.config, "label_thresholds", None)
    return {
        **_outputs(predictor),
        **({"label_thresholds": thresholds} if thresholds else {}),
        "head": predictor.head,
        "texts_per_input": texts_per_input(predictor.model),
        "network_inputs": network_inputs(predictor),
        "pads": ignores_padding(predictor.model),
        "padding_id": predictor.tokenizer.pad_token_id or 0,
        **({CONFIG_KEY: guards} if guards else {}),
    }


def network_inputs(predictor: Predictor) -> list[str]:
    """Name the arrays that the network is given."""
    given = {"input_ids", *predictor.tokenizer.model_input_names}
    if ignores_padding(predictor.model):
        given.add("attention_mask")
    return [name for name in ("input_ids", "attention_mask", "token_type_ids") if name in given]


def tokenizer_rules(predictor: Predictor) -> str:
    """Return the text of a `tokenizer.json` that cuts a text as the run does."""
    tokenizer = predictor.tokenizer
    rules = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    rules.no_padding()
    rules.enable_truncation(token_limit(tokenizer), direction=tokenizer.truncation_side)
    return rules.to_str()


def write_tokenizer(predictor: Predictor, folder: Path) -> None:
    """Write the tokenizer as its rules alone, since the two versions' classes rebuild them."""
    tokenizer, rules = predictor.tokenizer, tokenizer_rules(predictor)
    (folder / "tokenizer.json").write_text(rules, encoding="utf-8")
    special = {f"{kind}_token": getattr(tokenizer, f"{kind}_token") for kind in _SPECIAL_TOKENS}
    splitting = json.loads(rules)["pre_tokenizer"] or {}
    settings = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "model_max_length": token_limit(tokenizer),
        "model_input_names": network_inputs(predictor),
        "padding_side": tokenizer.padding_side,
        "truncation_side": tokenizer.truncation_side,
        "add_prefix_space": splitting.get("add_prefix_space", False),
    }
    named = {name: token for name, token in special.items() if token}
    write_json(folder / "tokenizer_config.json", settings | named)
