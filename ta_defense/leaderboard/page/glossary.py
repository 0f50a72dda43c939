"""The page's names for data and models, and its few words on each defense, attack and transform."""

from functools import cache

from ta_defense.attacks.recipes import RECIPES
from ta_defense.schemas.recipe_layers import shipped_recipes
from ta_defense.transforms.catalog import TRANSFORMS

_DATASETS = {
    "mr": "MR",
    "sst2": "SST-2",
    "imdb": "IMDB",
    "goemotions": "GoEmotions",
    "mrpc": "MRPC",
    "qqp": "QQP",
    "stsb": "STS-B",
    "mnli": "MNLI",
    "qnli": "QNLI",
    "rte": "RTE",
    "snli": "SNLI",
    "sick": "SICK",
    "scitail": "SciTail",
    "sms_spam": "SMS spam",
}
_MODELS = {
    "lstm": "LSTM",
    "cnn": "TextCNN",
    "bert-base-uncased": "BERT-base",
    "distilbert-base-uncased": "DistilBERT",
    "distilbert-base-uncased-finetuned-sst-2-english": "DistilBERT SST-2",
    "roberta-base": "RoBERTa-base",
    "all-MiniLM-L6-v2": "MiniLM",
}
_RECIPES = {
    "normal": ("normal training", "Ordinary training, with no defense"),
    "at": ("adversarial training", "Adversarial training, on an attack's successes"),
    "certified": ("certified word sums", "Adds sums of word scores, which can be proved"),
    "dpm": ("DPM-Net", "DPM-Net, which reads both texts at once"),
    "dpm-siamese": ("DPM-Net", "DPM-Net, which reads each text alone"),
    "flooding": ("Flooding", "Flooding, a floor under the training loss"),
    "freelb": ("FreeLB", "FreeLB, which trains on shifted embeddings"),
    "harden": ("hardening", "Trains on the worst typos and synonyms"),
    "harden-threat": ("hardening", "Trains on the worst typos and synonyms, with a fuller search"),
    "label-smoothing": ("label smoothing", "Trains on softened labels"),
    "ranmask": ("RanMASK", "RanMASK, a vote over randomly masked texts"),
    "siamese": ("siamese head", "Reads each text alone, with no defense"),
    "siwcon": ("SIWCon", "SIWCon, which evens out the influence of words"),
    "siwcon-random": ("SIWCon", "SIWCon, with words removed at random"),
    "spelling": ("spelling guard", "A guard that maps typos to words"),
    "unicode": ("Unicode guard", "A guard that undoes disguised letters"),
    "windows": ("window guard", "A guard that reads a long text in pieces"),
}
"""What each recipe is called, and what it does, in words few enough to stand under its name."""


def dataset_title(dataset: str) -> str:
    return _DATASETS.get(dataset, dataset)


def model_title(base: str) -> str:
    name = base.rpartition("/")[2]
    return _MODELS.get(name, name)


def gloss(recipe: str | None) -> str:
    """Say in a few words what a recipe does. Of a user's own recipe, nothing is known."""
    if recipe in _RECIPES:
        return _RECIPES[recipe][1]
    if all(part in _RECIPES for part in (recipe or "").split("+")):
        joined = " + ".join(titles(recipe))
        return joined[0].upper() + joined[1:]
    stem = _stem(recipe or "")
    return f"A variant of {stem}" if stem else ""


def titles(recipe: str | None) -> list[str]:
    """Return what the parts of a recipe are called in papers, which a reader may search for."""
    return [_RECIPES[part][0] for part in descriptions(recipe) if part in _RECIPES]


def descriptions(recipe: str | None) -> dict[str, str]:
    """Return the full description of each shipped recipe that is a part of `recipe`."""
    parts = (part if part in _shipped() else _stem(part) for part in (recipe or "").split("+"))
    return {part: _shipped()[part] for part in parts if part}


def check_summary(name: str) -> str:
    """Say what an attack or a transform does to a text, if it is one that ships."""
    known = RECIPES.get(name) or TRANSFORMS.get(name)
    return known.summary.rstrip(".") if known else ""


def _stem(variant: str) -> str | None:
    """Find the recipe that a suite's variant, such as `dpm-siamese-no-dot`, is named after."""
    return max((name for name in _RECIPES if variant.startswith(f"{name}-")), key=len, default=None)


@cache
def _shipped() -> dict[str, str]:
    return shipped_recipes()
