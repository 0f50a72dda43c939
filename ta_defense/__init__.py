"""Find how a text classifier is evaded, defend it, and prove how much holds.

The names in `__all__` are the public interface. Each is imported on first use, so that
`import ta_defense` is instant and `Predictor` never brings in TextAttack.
"""

import importlib
from typing import Any

_HOMES = {
    "AdversarialTraining": "defenses.adversarial",
    "AttackRound": "defenses.base",
    "Certificate": "guards.certified",
    "DPMWrapper": "wrappers.dpm",
    "Defense": "defenses.base",
    "DefenseTrainer": "training.trainer",
    "Flooding": "defenses.flooding",
    "FreeLB": "defenses.freelb",
    "Guard": "guards.base",
    "GuardContext": "guards.base",
    "Harden": "defenses.harden",
    "HttpModel": "victims.descriptions",
    "InputError": "support.errors",
    "LabelSmoothing": "defenses.label_smoothing",
    "OpenAIModel": "victims.descriptions",
    "Predictor": "api.opening",
    "PromptModel": "victims.descriptions",
    "RanMask": "defenses.ranmask",
    "SIWCon": "defenses.siwcon",
    "SIWConWrapper": "wrappers.classifier",
    "Spelling": "guards.spelling",
    "Step": "defenses.base",
    "TaDefenseError": "support.errors",
    "Threshold": "victims.decisions",
    "Training": "defenses.base",
    "Traits": "victims.base",
    "Unicode": "guards.unicode",
    "Victim": "victims.base",
    "Windows": "guards.windows",
    "analyze": "api.analyze",
    "attack": "api.attack",
    "available": "api.listing",
    "bench": "api.bench",
    "build_attack": "attacks",
    "build_transformation": "transforms.native",
    "evaluate": "api.evaluate",
    "examples": "api.examples",
    "export": "api.export",
    "guard": "api.guard",
    "inspect": "api.inspect",
    "load": "api.opening",
    "load_dataset": "data.loading",
    "predict": "api.predict",
    "rank": "api.rank",
    "register_defense": "defenses",
    "register_guard": "guards.registry",
    "scan": "api.scan",
    "setup": "api.setup",
    "train": "api.train",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        from importlib.metadata import version

        return version("ta-defense")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    except LookupError as error:
        if "stopwords" not in str(error):
            raise
        advice = "TextAttack cannot be imported without NLTK's data. Run `ta-defense setup`."
        raise __getattr__("InputError")(advice) from error


def __dir__() -> list[str]:
    return __all__
