"""Track which resource profiles are prepared, and which one is in use.

A profile is a set of vectors and helper models. `reference` has those of the papers, and `portable`
has substitutes.
"""

import json
from importlib.util import find_spec
from pathlib import Path

from ta_defense.resources.first_import import check_textattack_cache, is_first_import_done
from ta_defense.resources.home import home
from ta_defense.resources.model_files import is_whole
from ta_defense.resources.nltk_data import has_nltk_data
from ta_defense.support.errors import InputError, unknown
from ta_defense.support.files import write_whole

PROFILES = ("portable", "reference")
SYNONYM_VECTORS = {
    "portable": "NLTK word2vec sample, counter-fitted to WordNet",
    "reference": "TextAttack counter-fitted vectors",
}
MASKED_MODEL = "bert-base-uncased"
REFERENCE_EXTRA = "pip install 'tensorflow-hub>=0.16.1,<0.17' 'setuptools<81'"

# This file says where the parts that live in other libraries' caches are. Those libraries cannot
# be asked again later: with TA_CACHE_DIR set, importing TextAttack moves their caches.
_LOCATIONS = "locations.json"
_HUB_MODELS = ("masked_model", "sentence_encoder")


def check_profile(name: str) -> str:
    if name not in PROFILES:
        raise unknown("resource profile", name, PROFILES)
    return name


def has_reference_extra() -> bool:
    return find_spec("tensorflow_hub") is not None


def profile_folder(profile: str) -> Path:
    return home() / check_profile(profile)


def write_locations(folder: Path, locations: dict[str, Path]) -> None:
    as_text = {part: str(path.resolve()) for part, path in locations.items()}
    (folder / _LOCATIONS).write_text(json.dumps(as_text, indent=2), encoding="utf-8")


def locations(profile: str) -> dict[str, Path]:
    stored = json.loads((profile_folder(profile) / _LOCATIONS).read_text(encoding="utf-8"))
    return {part: Path(path) for part, path in stored.items()}


def is_prepared(profile: str) -> bool:
    """Tell whether the profile's folder, and the parts outside it, are all there."""
    return (
        (profile_folder(profile) / _LOCATIONS).is_file()
        and has_nltk_data()
        and all(
            is_whole(path) if part in _HUB_MODELS else path.is_dir()
            for part, path in locations(profile).items()
        )
    )


def is_ready(profile: str) -> bool:
    """Tell whether the profile is prepared, and TextAttack can be imported offline."""
    return is_prepared(profile) and is_first_import_done()


def stored_profile() -> str | None:
    choice = home() / "profile.txt"
    return choice.read_text(encoding="utf-8").strip() if choice.is_file() else None


def store_profile(profile: str) -> None:
    write_whole(home() / "profile.txt", f"{profile}\n")


def active_profile(override: str | None = None) -> str:
    """Return `override`, or else the profile that `setup` stored. Refuse one that is not ready."""
    profile = override or stored_profile()
    if profile is None:
        raise InputError(f"No resources are prepared in {home()}. Run `ta-defense setup`.")
    check_textattack_cache()
    if not is_ready(profile):
        raise InputError(
            f"The {profile} resources are not prepared in {home()}. "
            f"Run `ta-defense setup --resources {profile}`."
        )
    return profile
