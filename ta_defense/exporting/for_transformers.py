"""This module writes a model as a folder for `transformers.pipeline`."""

from pathlib import Path

from safetensors.torch import save_file
from tokenizers import Tokenizer, processors
from tokenizers.models import BPE

from ta_defense.exporting import settings
from ta_defense.exporting.shipped_code import flat_name, requirements_of_guards, ship_code
from ta_defense.guards.certified import certifier_of
from ta_defense.inference.predictor import Predictor
from ta_defense.models.loading import OUR_CLASSES
from ta_defense.standalone import modeling

_MODULE = flat_name(modeling.__name__)
_LIBRARIES = ("torch>=2.6,<3", "transformers>=4.57,<6")
_END, _PADDING = "[END]", "[PAD]"


def needs_code(predictor: Predictor) -> bool:
    """Say whether the folder holds code, and so opens only with `trust_remote_code=True`."""
    return bool(predictor.guards) or predictor.model.config.model_type in OUR_CLASSES


def write_for_transformers(predictor: Predictor, folder: Path) -> list[str]:
    """Fill an empty folder, and return its requirements."""
    if not needs_code(predictor):
        predictor.model.save_pretrained(folder)
        settings.write_json(folder / "config.json", settings.network_config(predictor))
        settings.write_tokenizer(predictor, folder)
        return list(_LIBRARIES)
    _write_weights(predictor, folder)
    _write_config(predictor, folder)
    _write_byte_tokenizer(folder)
    _write_code(folder)
    return [*_LIBRARIES, *requirements_of_guards([guard.name for guard in predictor.guards])]


def _write_weights(predictor: Predictor, folder: Path) -> None:
    weights = predictor.model.state_dict()
    # Tied weights are written once for each of their names.
    named = {f"network.{name}": each.contiguous().clone() for name, each in weights.items()}
    save_file(named, folder / "model.safetensors", {"format": "pt"})


def _write_config(predictor: Predictor, folder: Path) -> None:
    """Write a config of a type that transformers lacks, so that nothing opens without the code."""
    config = {
        "model_type": modeling.GuardedConfig.model_type,
        "auto_map": {
            "AutoConfig": f"{_MODULE}.GuardedConfig",
            "AutoModelForSequenceClassification": f"{_MODULE}.GuardedModel",
        },
    }
    if certifier_of(predictor.guards):
        pipeline = {
            "impl": f"{_MODULE}.CertifyingPipeline",
            "pt": ["AutoModelForSequenceClassification"],
        }
        config["custom_pipelines"] = {"text-classification": pipeline}
    network = {
        # Without a number format of its own, the network takes the one that the user asks for.
        "network": settings.network_config(predictor) | {"dtype": None},
        "network_tokenizer": settings.tokenizer_rules(predictor),
    }
    content = config | settings.classifier_config(predictor) | network
    settings.write_json(folder / "config.json", content)


def _write_byte_tokenizer(folder: Path) -> None:
    tokens = {f"<0x{byte:02X}>": byte for byte in range(256)}
    tokens |= {_END: modeling.END, _PADDING: modeling.PADDING}
    # It knows no character, so it falls back on the bytes of each.
    rules = Tokenizer(BPE(tokens, [], byte_fallback=True))
    rules.post_processor = processors.TemplateProcessing(
        single=f"$A {_END}", pair=f"$A {_END} $B {_END}", special_tokens=[(_END, modeling.END)]
    )
    rules.save(str(folder / "tokenizer.json"))
    config = {
        "tokenizer_class": "ByteTokenizerFast",
        "auto_map": {"AutoTokenizer": [None, f"{_MODULE}.ByteTokenizerFast"]},
        "model_input_names": ["input_ids", "attention_mask"],
        "pad_token": _PADDING,
        "split_special_tokens": True,  # Or a text that holds "[PAD]" would lose those letters.
    }
    settings.write_json(folder / "tokenizer_config.json", config)


def _write_code(folder: Path) -> None:
    others = ship_code(modeling.__name__, folder)
    lines = [
        "\n\n# Transformers 4 copies only the modules that this file names.",
        "if False:",
        *(f"    from .{name} import __name__" for name in others),
    ]
    with (folder / f"{_MODULE}.py").open("a", encoding="utf-8") as file:
        file.write("\n".join(lines) + "\n")
