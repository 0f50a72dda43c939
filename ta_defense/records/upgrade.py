"""Turn the result record of an earlier release into today's format."""

from typing import Any

Content = dict[str, Any]

# Run format 1 and record format 4 marked a model only by how these two notes began.
VECTORS_NOTE, SUBSET_NOTE = "its word vectors", "trained on"
_LIKE_HARDENS_NOISE = ["deepwordbug", "textbugger", "pwws"]
# Those formats were made from MR with a space for each U+0085, which changed 22 of its rows and
# so its fingerprints. Each is paired here with today's, so that all of MR's records share tables.
_MR_FINGERPRINTS = {
    "b2c9b843120ade2bfc93d5de9243244d65f79f9960b4c9a946ba65b9f1aaba07": (  # Every split
        "6ddf027ae5ca76ee75e28c2d9e06eb1705848ea2c22a35dadfdc54b60cc70cc3"
    ),
    "f9eaa8ba78005217dfe8f8fdb3e431169faab8745f72e108de627ff68bd94218": (  # Train
        "1eb8e0b045ad1d6cab79b5329d6e93e402a03b2e3f9e3b5a1a1c149f929fdcc9"
    ),
    "bb4dd7c8abb9d7546b7e847952d25f9e724b5041934a3b39b2087da4cfeb8a8f": (  # Validation
        "4995a01146cd282b6a90f36d2382aa3bdafe6e2d8d52aa15cedb427c966fdf42"
    ),
    "0e8261b2121713f1b0e1ceb4dbd5067354667d2764ac7b98e3535114db29a84b": (  # Test
        "9f6f5669f336d76650f3ca9b019b74e32c72e272dc024c2f53a787a5f4174978"
    ),
}


def upgraded_record(record: Content) -> Content:
    if record["format_version"] != 4:
        return record
    model = record["model"]
    notes = model.get("notes", [])
    marks = {
        "has_substitute_vectors": any(note.startswith(VECTORS_NOTE) for note in notes),
        "trained_on_a_subset": any(note.startswith(SUBSET_NOTE) for note in notes),
        "noise_resembles": noise_resembles((model.get("recipe") or "").split("+")),
        "baseline": model.get("recipe") and baseline_of(model["recipe"]),
        "trained_on": model.get("trained_on") and upgraded_fingerprint(model["trained_on"]),
    }
    sample = record["sample"] | {
        "is_challenge": record["sample"]["split"] == "challenge",
        "fingerprint": upgraded_fingerprint(record["sample"]["fingerprint"]),
    }
    return record | {"format_version": 5, "model": model | marks, "sample": sample}


def upgraded_fingerprint(stored: str) -> str:
    """Return today's fingerprint of the same data. A record may hold only its first characters."""
    length = len(stored)
    return {old[:length]: new[:length] for old, new in _MR_FINGERPRINTS.items()}.get(stored, stored)


def baseline_of(recipe: str) -> str:
    """Return the baseline that the earlier formats left to be read from a recipe's name."""
    return "siamese" if "siamese" in recipe else "normal"


def noise_resembles(defenses: list[str]) -> list[str]:
    return _LIKE_HARDENS_NOISE if "harden" in defenses else []
